//! Turns a job into launches: a repack for each operand that needs one, the main kernel, and a reduce if K is split.

use half::{bf16, f16};

use super::align::Aligner;
use super::classic::Family;
use super::job::{Job, Problem, tensor};
use super::launch::{Variant, ampere, classic, hopper};
use super::schedule::{Split, Tiling};
use super::{Dp4a, EarlyReduce, Narrow, Reduce, Simt, VoltaMma, Wide, reduce};
use crate::backend::Gpu;
use crate::iterator::{Aligned, AnyAlignment};
use crate::kernel::gemm::job::{GemmOptions, Multiply};
use crate::kernel::gemm::operands::Request;
use crate::kernel::gemm::workspace::Workspace;
use crate::kernel::{Fused, GemmElement, GemmError, Outcome};
use crate::layout::{ColumnMajor, RowMajor};
use crate::tensor::{Order, Tensor};

/// Evaluates `$variants` with `$a` and `$b` as the orders of the problem's A and B.
macro_rules! by_orders {
    ($problem:expr, |$a:ident, $b:ident| $variants:expr) => {
        match $problem.orders {
            [Order::RowMajor, Order::RowMajor] => by_orders!($a = RowMajor, $b = RowMajor, $variants),
            [Order::RowMajor, Order::ColumnMajor] => by_orders!($a = RowMajor, $b = ColumnMajor, $variants),
            [Order::ColumnMajor, Order::RowMajor] => by_orders!($a = ColumnMajor, $b = RowMajor, $variants),
            [Order::ColumnMajor, Order::ColumnMajor] => by_orders!($a = ColumnMajor, $b = ColumnMajor, $variants),
        }
    };
    ($a:ident = $left:ty, $b:ident = $right:ty, $variants:expr) => {{
        type $a = $left;
        type $b = $right;
        $variants
    }};
}

macro_rules! classic_variant {
    ($family:ty, $problem:expr) => {
        by_orders!($problem, |Left, Right| if $problem.alignment >= <$family>::ACCESS_BYTES {
            classic::<D, $family, Left, Right, Aligned, E>()
        } else {
            classic::<D, $family, Left, Right, AnyAlignment, E>()
        })
    };
}

macro_rules! tensor_core_variants {
    ($element:ty, $a:ty, $b:ty) => {
        [
            hopper::<D, $element, Wide, $a, $b, E>(),
            hopper::<D, $element, Narrow, $a, $b, E>(),
            ampere::<D, $element, $a, $b, E>(),
        ]
    };
}

macro_rules! multiply {
    ($element:ty, $names:expr, |$problem:ident| $variants:expr) => {
        impl<D: Gpu> Multiply<$element> for D {
            const KERNELS: &'static [&'static str] = &$names;

            #[doc(hidden)]
            fn run<E: Fused<$element>>(
                &self,
                request: Request<'_, D, $element, E>,
                options: GemmOptions<'_, D, $element>,
            ) -> Result<Outcome<D::Report>, GemmError<D::Error>> {
                let (job, $problem) = Job::new(request)?;
                run(self, job, $problem, options, Vec::from_iter($variants))
            }
        }
    };
}

multiply!(f32, ["simt"], |problem| [classic_variant!(Simt, problem)]);
multiply!(bf16, ["hopper", "ampere"], |problem| by_orders!(problem, |Left, Right| tensor_core_variants!(
    bf16, Left, Right
)));
multiply!(f16, ["hopper", "ampere", "volta"], |problem| {
    let variants = by_orders!(problem, |Left, Right| tensor_core_variants!(f16, Left, Right));
    variants.into_iter().chain([classic_variant!(VoltaMma, problem)])
});
// `KernelInfo::why_unsuitable` rules the three tensor-core variants out for any other orders.
multiply!(i8, ["hopper", "ampere", "dp4a"], |problem| {
    tensor_core_variants!(i8, RowMajor, ColumnMajor).into_iter().chain([classic_variant!(Dp4a, problem)])
});

/// Chooses a variant and launches it. `variants` are for the job's orders, and the fastest kernel's come first.
fn run<D: Gpu, T: GemmElement, E: Fused<T>>(
    device: &D,
    mut job: Job<'_, D, T, E>,
    problem: Problem,
    options: GemmOptions<'_, D, T>,
    variants: Vec<Variant<D, T, E>>,
) -> Result<Outcome<D::Report>, GemmError<D::Error>> {
    let (variant, split) = choose(device, &problem, &options, variants)?;
    let outcome = |report| Outcome { kernel: variant.info.name, slices: split.slices, report };
    let Problem { size, batches, .. } = problem;
    if size.m == 0 || size.n == 0 || batches == 0 {
        return Ok(outcome(D::Report::default()));
    }
    let Workspace { a: copy_of_a, b: copy_of_b, sums } = options.workspace;
    let tiling = |tile, split| Tiling::new(size, batches, tile, split).map_err(GemmError::TooManyTiles);
    let main_tiling = tiling(variant.info.tile, split)?;
    let reduces = split.slices > 1 || size.k == 0;
    let reduce_tiling = reduces.then(|| tiling(reduce::TILE, Split { slices: 1, depth: 0 })).transpose()?;

    // This cannot overflow: there are no more layers than work items, which `Tiling::new` has counted.
    let layers = ((split.slices * batches) as i32, size.m, (size.n + 3) & !3);
    let (mut report, mut partial) = (D::Report::default(), None);
    if split.slices > 1 {
        let length = layers.0 as usize * layers.1 as usize * layers.2 as usize;
        partial = Some(sums.reserve(device, length).map_err(GemmError::Device)?);
    }
    if size.k > 0 {
        let mut aligner = Aligner { device, needs: variant.needs, report };
        let mut job = job.lend(partial.as_deref_mut().map(|sums| Tensor::row_major(sums, layers)));
        (job.a, job.b) = (aligner.align::<T>(job.a, copy_of_a)?, aligner.align::<T>(job.b, copy_of_b)?);
        // SAFETY: the variant was made for these orders, and the lines above have met its other conditions.
        let main = unsafe { (variant.launch)(device, job, main_tiling) };
        report = D::join(aligner.report, main.map_err(GemmError::Device)?);
    }
    if let Some(tiling) = reduce_tiling {
        let Job { d, output, .. } = job.lend(partial.map(|sums| Tensor::row_major(sums, layers)));
        let launch = if variant.reduces_early { EarlyReduce::<T, E>::launch } else { Reduce::<T, E>::launch };
        // SAFETY: the main kernel has written these sums, and the job's matrices lie within their buffers.
        let last = unsafe { launch(device, tiling.count, tensor(d), split.slices.into(), tiling, output) };
        report = D::join(report, last.map_err(GemmError::Device)?);
    }
    Ok(outcome(report))
}

type Choice<D, T, E> = (Variant<D, T, E>, Split);

/// The best variant of the first kernel that can do the job, and how it splits K.
fn choose<D: Gpu, T: GemmElement, E: Fused<T>>(
    device: &D,
    problem: &Problem,
    options: &GemmOptions<'_, D, T>,
    mut variants: Vec<Variant<D, T, E>>,
) -> Result<Choice<D, T, E>, GemmError<D::Error>> {
    let capability = device.capability().map_err(GemmError::Device)?;
    let multiprocessors = device.multiprocessors().map_err(GemmError::Device)?;
    let mut refusal = GemmError::Unsuitable { kernel: variants[0].info.name, reason: NOT_FUSED.into() };
    variants.retain(|Variant { info, .. }| {
        if !options.kernel.map_or(E::KERNELS.contains(&info.name), |name| name == info.name) {
            return false;
        }
        let unfused = (!E::KERNELS.contains(&info.name)).then(|| NOT_FUSED.into());
        let Some(reason) = unfused.or(info.why_unsuitable(capability, problem)) else { return true };
        refusal = GemmError::Unsuitable { kernel: info.name, reason };
        false
    });
    let first = variants.first().map(|variant| variant.info.name);
    let splits = variants.into_iter().filter(|variant| Some(variant.info.name) == first).map(|variant| {
        let (split, time) = variant.info.split(problem, options.slices, multiprocessors);
        (time, (variant, split))
    });
    splits.min_by_key(|(time, _)| *time).map(|(_, choice)| choice).ok_or(refusal)
}

const NOT_FUSED: &str = "`fuse!` does not list it for this epilogue";
