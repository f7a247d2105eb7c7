//! Turns a job into launches: a repack for each operand that needs one, the main kernel, and a reduce if K is split.

use half::{bf16, f16};

use super::align::Aligner;
use super::classic::Family;
use super::launch::{Variant, ampere, classic, hopper};
use super::output::layer_extent;
use super::schedule::{Schedule, Split};
use super::{Dp4a, EarlyReduce, Narrow, Reduce, Simt, VoltaMma, Wide, reduce};
use crate::backend::Gpu;
use crate::iterator::{Aligned, AnyAlignment};
use crate::kernel::gemm::job::{Job, Multiply, Wishes};
use crate::kernel::gemm::operands::Request;
use crate::kernel::gemm::problem::Problem;
use crate::kernel::gemm::workspace::Workspace;
use crate::kernel::{Fused, GemmElement, GemmError, Outcome};
use crate::layout::{ColumnMajor, RowMajor};

/// Evaluates `$variants` with `$a` and `$b` as the orders of the problem's A and B.
macro_rules! by_orders {
    ($problem:expr, |$a:ident, $b:ident| $variants:expr) => {
        match ($problem.a.is_row_major(), $problem.b.is_row_major()) {
            (true, true) => by_orders!($a = RowMajor, $b = RowMajor, $variants),
            (true, false) => by_orders!($a = RowMajor, $b = ColumnMajor, $variants),
            (false, true) => by_orders!($a = ColumnMajor, $b = RowMajor, $variants),
            (false, false) => by_orders!($a = ColumnMajor, $b = ColumnMajor, $variants),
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
        by_orders!($problem, |Left, Right| if $problem.a.alignment.min($problem.b.alignment) >= <$family>::ACCESS_BYTES
        {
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

            fn run<E: Fused<$element>>(
                &self,
                request: Request<'_, D, $element, E>,
                wishes: Wishes<'_, D, $element>,
            ) -> Result<Outcome<D::Report>, GemmError<D::Error>> {
                let job = request.into_job()?;
                let $problem = job.problem;
                run(self, job, wishes, Vec::from_iter($variants))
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
// `Traits::obstacle` rules the first three out for any other orders.
multiply!(i8, ["hopper", "ampere", "dp4a"], |problem| {
    tensor_core_variants!(i8, RowMajor, ColumnMajor).into_iter().chain([classic_variant!(Dp4a, problem)])
});

/// `variants` are for the job's orders, with those of the fastest kernel first.
fn run<D: Gpu, T: GemmElement, E: Fused<T>>(
    device: &D,
    job: Job<'_, D, T, E>,
    wishes: Wishes<'_, D, T>,
    variants: Vec<Variant<D, T, E>>,
) -> Result<Outcome<D::Report>, GemmError<D::Error>> {
    let (variant, split) = choose(device, &job.problem, &wishes, variants)?;
    let outcome = |report| Outcome { kernel: variant.traits.name, slices: split.slices, report };
    if job.is_empty() {
        return Ok(outcome(D::Report::default()));
    }
    let Job { a, b, c, bias, d, problem, scalars, epilogue } = job;
    let Workspace { a: room_for_a, b: room_for_b, sums } = wishes.workspace;
    let schedule =
        |tile, split| Schedule::new(problem.size, problem.batches, tile, split).map_err(GemmError::TooManyTiles);
    let main_schedule = schedule(variant.traits.tile, split)?;
    let reduces = split.slices > 1 || problem.size.k == 0;
    let reduce_schedule = reduces.then(|| schedule(reduce::TILE, Split { slices: 1, depth: 0 })).transpose()?;

    let (mut report, mut partial) = (D::Report::default(), None);
    if split.slices > 1 {
        let layer = layer_extent(&problem);
        let length = layer.row as usize * layer.column as usize * split.slices as usize * problem.batches as usize;
        partial = Some(sums.reserve(device, length).map_err(GemmError::Device)?);
    }
    if problem.size.k > 0 {
        let mut aligner = Aligner { device, needs: variant.needs, batches: problem.batches, report };
        let (a, placed_a) = aligner.align::<T>(a, problem.a, problem.size.mk(), room_for_a)?;
        let (b, placed_b) = aligner.align::<T>(b, problem.b, problem.size.kn(), room_for_b)?;
        let job = Job {
            a,
            b,
            c,
            bias,
            d: &mut *d,
            problem: Problem { a: placed_a, b: placed_b, ..problem },
            scalars,
            epilogue,
        };
        // SAFETY: the variant was made for these orders, and the lines above have seen to all else that it asks.
        let main = unsafe { (variant.launch)(device, job, main_schedule, partial.as_deref_mut()) };
        report = D::join(aligner.report, main.map_err(GemmError::Device)?);
    }
    if let Some(schedule) = reduce_schedule {
        let (partial, slices) = (partial.as_deref(), split.slices);
        let launch = if variant.reduces_early { EarlyReduce::<T, E>::launch } else { Reduce::<T, E>::launch };
        // SAFETY: the main kernel has written these sums, and the job's matrices lie within their buffers.
        let last = unsafe {
            launch(device, schedule.count, partial, slices, c, bias, d, problem, schedule, scalars, epilogue)
        };
        report = D::join(report, last.map_err(GemmError::Device)?);
    }
    Ok(outcome(report))
}

type Choice<D, T, E> = (Variant<D, T, E>, Split);

/// The best variant of the first kernel that can do the job, and how that splits K.
fn choose<D: Gpu, T: GemmElement, E: Fused<T>>(
    device: &D,
    problem: &Problem,
    wishes: &Wishes<'_, D, T>,
    mut variants: Vec<Variant<D, T, E>>,
) -> Result<Choice<D, T, E>, GemmError<D::Error>> {
    let capability = device.capability().map_err(GemmError::Device)?;
    let multiprocessors = device.multiprocessors().map_err(GemmError::Device)?;
    let mut refusal = GemmError::Unsuitable { kernel: variants[0].traits.name, reason: NOT_FUSED.into() };
    variants.retain(|Variant { traits, .. }| {
        if !wishes.kernel.map_or(E::KERNELS.contains(&traits.name), |name| name == traits.name) {
            return false;
        }
        let unfused = (!E::KERNELS.contains(&traits.name)).then(|| NOT_FUSED.into());
        let Some(reason) = unfused.or(traits.obstacle(capability, problem)) else { return true };
        refusal = GemmError::Unsuitable { kernel: traits.name, reason };
        false
    });
    let first = variants.first().map(|variant| variant.traits.name);
    let splits = variants.into_iter().filter(|variant| Some(variant.traits.name) == first).map(|variant| {
        let (split, time) = variant.traits.split(problem, wishes.slices, multiprocessors);
        (time, (variant, split))
    });
    splits.min_by_key(|(time, _)| *time).map(|(_, choice)| choice).ok_or(refusal)
}

const NOT_FUSED: &str = "`fuse!` does not list it for this epilogue";
