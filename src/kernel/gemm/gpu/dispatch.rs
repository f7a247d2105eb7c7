//! Turns a job into launches: a repack for each operand that needs one, the main kernel, and a reduction if that kernel
//! leaves partial sums.

use super::align::Aligner;
use super::hopper::Kind;
use super::info::Info;
use super::job::{Checked, Job, Problem};
use super::planner::{self, Wanted};
use super::reduce;
use super::schedule::{Split, Tiling};
use super::untyped::Lent;
use super::variant::Variant;
use crate::backend::Gpu;
use crate::backend::borrowed::Borrowed;
use crate::kernel::gemm::job::GemmOptions;
use crate::kernel::gemm::workspace::Buffers;
use crate::kernel::{Epilogue, GemmElement, GemmError, Outcome, Plan};
use crate::shape::GemmCoord;
use crate::tensor::{Element, Matrix};

/// How many of the planner's best plans the tuner times.
const TIMED: usize = 24;

/// Runs the job by the caller's plan, or else by the planner's.
pub fn run<D: Gpu, T: GemmElement, E: Epilogue<T::Scalar>>(
    device: &D,
    mut variants: Vec<Variant<D, T::Scalar, E>>,
    job: Job<'_, D, T::Scalar, E>,
    options: GemmOptions<'_, D, T>,
) -> Checked<Outcome<D::Report>, D> {
    let wanted = keep_suitable(device, &mut variants, &job.problem, &options)?;
    let infos = variants.iter().map(|variant| &variant.info);
    let plan = match options.plan {
        Some(plan) => planner::adapt(infos, &wanted, plan).ok_or_else(|| plan.refusal())?,
        None => planner::best(infos, &wanted),
    };
    let report = launch(device, &variants, job, &plan, &mut options.workspace.buffers)?;
    Ok(Outcome { kernel: plan.kernel, slices: plan.slices, report })
}

/// The plans for the job, with the best first: by the cost model, or by their times on a copy of D.
pub fn plans<D: Gpu, T: GemmElement, E: Epilogue<T::Scalar>>(
    device: &D,
    mut variants: Vec<Variant<D, T::Scalar, E>>,
    mut job: Job<'_, D, T::Scalar, E>,
    options: GemmOptions<'_, D, T>,
    are_timed: bool,
) -> Checked<Vec<Plan>, D> {
    let wanted = keep_suitable(device, &mut variants, &job.problem, &options)?;
    let mut plans = planner::ranked(variants.iter().map(|variant| &variant.info), &wanted);
    if !are_timed {
        return Ok(plans);
    }
    if device.is_capturing().map_err(GemmError::Device)? {
        let reason = "nothing can be timed while a graph is being captured".into();
        return Err(GemmError::Unsuitable { kernel: plans[0].kernel, reason });
    }
    plans.truncate(TIMED);
    job.d.buffer.redirect_to_copy(device).map_err(GemmError::Device)?;
    let mut failure = Ok(());
    let times = device.time_each(plans.len(), &mut |index| {
        if let Err(error) = launch(device, &variants, job.lend(), &plans[index], &mut options.workspace.buffers) {
            failure = Err(error);
        }
    });
    let times = failure.and(times.map_err(GemmError::Device))?;
    let mut order = Vec::from_iter(0..plans.len());
    order.sort_by_key(|&index| times.get(index));
    Ok(order.into_iter().map(|index| plans[index]).collect())
}

/// Keeps the variants of the first kernel that can do the job.
fn keep_suitable<D: Gpu, T: GemmElement, E>(
    device: &D,
    variants: &mut Vec<Variant<D, T::Scalar, E>>,
    problem: &Problem,
    options: &GemmOptions<'_, D, T>,
) -> Checked<Wanted, D> {
    const NOT_FUSED: &str = "`fuse!` does not list it for this epilogue";
    let capability = device.capability().map_err(GemmError::Device)?;
    let mut refusal = GemmError::Unsuitable { kernel: variants[0].info.kernel, reason: NOT_FUSED.into() };
    variants.retain(|Variant { info, .. }| {
        let is_fused = options.fused.contains(&info.kernel);
        if !options.kernel.map_or(is_fused, |name| name == info.kernel) {
            return false;
        }
        let unfused = (!is_fused).then(|| NOT_FUSED.into());
        let Some(reason) = unfused.or_else(|| info.why_unsuitable(capability, problem)) else { return true };
        // The reason that matters for groups is that of the one kernel that has them.
        if problem.groups.is_none() || info.kind().is_some() || options.kernel.is_some() || info.operand_bytes == 4 {
            refusal = GemmError::Unsuitable { kernel: info.kernel, reason };
        }
        false
    });
    let kernel = variants.first().ok_or(refusal)?.info.kernel;
    variants.retain(|variant| variant.info.kernel == kernel);
    let multiprocessors = device.multiprocessors().map_err(GemmError::Device)?;
    Ok(Wanted { problem: *problem, kernel, slices: options.slices, multiprocessors })
}

/// The plan must be one that the planner has given for these variants and this job.
fn launch<D: Gpu, S: Element, E: Epilogue<S>>(
    device: &D,
    variants: &[Variant<D, S, E>],
    mut job: Job<'_, D, S, E>,
    plan: &Plan,
    Buffers { a: copy_of_a, b: copy_of_b, sums }: &mut Buffers<D>,
) -> Checked<D::Report, D> {
    let variant = variants.iter().find(|variant| variant.info.name == plan.variant).expect("the plan is for one");
    let (info, Problem { size, batches, groups, .. }) = (&variant.info, job.problem);
    if size.m == 0 || size.n == 0 || batches == 0 || groups == Some(0) {
        return Ok(D::Report::default());
    }
    let main_tiling = tiling(info, &job.problem, plan).map_err(GemmError::TooManyTiles)?;
    let leaves_sums = size.k > 0 && (plan.slices > plan.slices_in_cluster() || !info.finishes(&job.problem));
    let reduce_tiling = (leaves_sums || size.k == 0)
        .then(|| Tiling::new(size, batches, reduce::TILE, Split { slices: 1, depth: 0 }))
        .transpose()
        .map_err(GemmError::TooManyTiles)?;

    let (mut report, mut loans) = (D::Report::default(), [None, None, None]);
    let ([loan_of_a, loan_of_b, loan_of_sums], mut job) = (loans.each_mut(), job.lend());
    if leaves_sums {
        // This cannot overflow: there are no more layers than work items, which `Tiling::new` has counted.
        let (layers, rows, columns) = ((plan.slices * batches) as usize, size.m as usize, (size.n as usize + 3) & !3);
        let form = Matrix::row_major((), rows, columns).batched(layers, rows * columns);
        let buffer = sums.reserve(device, layers * rows * columns * size_of::<S>()).map_err(GemmError::Device)?;
        let buffer = loan_of_sums.insert(Borrowed::<D, u8>::Write(buffer));
        job.ending.partial = Some(Lent { buffer, form, element_bytes: size_of::<S>() });
    }
    if size.k > 0 {
        let (mut aligner, mut job) = (Aligner { device, needs: info.needs, report }, job.lend());
        job.a = aligner.align(job.a, copy_of_a, loan_of_a)?;
        job.b = aligner.align(job.b, copy_of_b, loan_of_b)?;
        // SAFETY: the variant was made for these types and orders, and the lines above have met its other conditions.
        let main = unsafe { (variant.launch)(device, job, plan, main_tiling) };
        report = D::join(aligner.report, main.map_err(GemmError::Device)?);
    }
    if let Some(tiling) = reduce_tiling {
        if info.kind() == Some(Kind::Fp8) {
            // Its main loop has applied them.
            job.ending.scales = [None, None];
        }
        // SAFETY: the main kernel has written these sums, and the job's matrices lie within their buffers.
        let last = unsafe { (variant.reduce)(device, job, plan, tiling) };
        report = D::join(report, last.map_err(GemmError::Device)?);
    }
    Ok(report)
}

/// Fails with the number of work items, if that is too many.
fn tiling(info: &Info, problem: &Problem, plan: &Plan) -> Result<Tiling, u64> {
    let tile = GemmCoord::new((plan.down * plan.rows) as i32, plan.across as i32 * info.tile.n, info.tile.k);
    let depth = info.steps(problem).div_ceil(plan.slices) as i32 * tile.k;
    let split = Split { slices: plan.slices / plan.slices_in_cluster(), depth };
    let mut tiling = Tiling::new(problem.size, problem.batches, tile, split)?;
    // Each group may end in a short tile.
    let more = u64::from(problem.groups.unwrap_or(0)) * (problem.size.n as u64).div_ceil(tile.n as u64);
    let most = u64::from(tiling.count) + more;
    tiling.count = i32::try_from(most).map_err(|_| most)?.cast_unsigned();
    Ok(tiling)
}
