//! Picks a GPU's kernels for a call, and how many blocks share the keys.

use typenum::{U64, U96, U128, U160, U192, U256};

use super::ampere::KEYS;
use super::heads::require_ampere;
use super::hopper::{CacheOnHost, MapsOnHost, QUERIES};
use super::job::{Division, Job, Outputs, results};
use super::merge::call as merge;
use super::work::{Items, Window};
use super::{
    AmpereAttention, Config, Decoding, EarlyMerge, FusedScores, Half, HopperAttention, HopperDecoding, Modified,
    Prompts, Tiling, Unmodified,
};
use crate::backend::Gpu;
use crate::kernel::KernelError;
use crate::kernel::cluster::Clustered;
use crate::kernel::device::Launched;
use crate::shape::{Dims, Divisor};
use crate::tensor::Tensor;

/// A sequence with at most this many queries is decoding.
const MOST_DECODED: u32 = 16;

struct Launch<'a, 'job, D: Gpu, T: Half, S: FusedScores<T>> {
    gpu: &'a D,
    job: &'a Job<'job, D, T, S>,
    is_hopper: bool,
    multiprocessors: u32,
}

pub fn run<D: Gpu, T: Half, S: FusedScores<T>>(
    gpu: &D,
    job: &Job<'_, D, T, S>,
    mut outputs: Outputs<'_, D, T>,
) -> Launched<D> {
    let multiprocessors = gpu.multiprocessors().map_err(KernelError::Device)?;
    let launch = Launch { gpu, job, is_hopper: is_hopper::<D, T, S>(gpu, job.kernel)?, multiprocessors };
    // The host does not know the lengths of a packed batch. So there are two launches, and each skips the other's sequences.
    let (tokens, group) = (job.bounds.queries as u32, job.group());
    let decoded = match job.batching.query_starts {
        None if tokens > MOST_DECODED => 0,
        None => tokens,
        Some(_) => tokens.div_ceil(job.bounds.sequences).max(16 / group).min(MOST_DECODED).min(tokens),
    };
    let mut report = D::Report::default();
    if decoded > 0 {
        report = launch.by_warps([1, decoded as i32], &mut outputs)?;
    }
    if decoded < tokens {
        let queries = [decoded as i32 + 1, tokens as i32];
        // A tensor map cannot be empty, so with no keys the kernel `ampere` writes the zeros.
        let has_maps = launch.is_hopper && job.inputs[1].extents().size() > 0;
        let later =
            if has_maps { launch.by_warpgroups(queries, &mut outputs) } else { launch.by_warps(queries, &mut outputs) };
        report = D::join(report, later?);
    }
    Ok(report)
}

fn is_hopper<D: Gpu, T: Half, S: FusedScores<T>>(gpu: &D, kernel: Option<&str>) -> Result<bool, KernelError<D::Error>> {
    match (kernel, require_ampere(gpu)?) {
        (None | Some("hopper"), 90) if S::HAS_HOPPER => Ok(true),
        (None | Some("ampere"), _) => Ok(false),
        (Some("hopper"), 90) => Err(KernelError::argument("kernel", "`fuse_scores!` has not listed `hopper`")),
        (Some("hopper"), other) => {
            Err(KernelError::Unsupported(format!("the kernel `hopper` needs sm_90, and the GPU is sm_{other}")))
        }
        (Some(name), _) => Err(KernelError::argument("kernel", format!("it is `{name}`, not `hopper` or `ampere`"))),
    }
}

impl<D: Gpu, T: Half, S: FusedScores<T>> Launch<'_, '_, D, T, S> {
    fn by_warps(&self, queries: [i32; 2], outputs: &mut Outputs<'_, D, T>) -> Launched<D> {
        match self.job.inputs[0].extents().3 {
            ..=64 => self.by_warps_of::<Decoding<U64>, Prompts<U64>>(queries, outputs),
            65..=128 => self.by_warps_of::<Decoding<U128>, Prompts<U128>>(queries, outputs),
            _ => self.by_warps_of::<Decoding<U256>, Prompts<U256>>(queries, outputs),
        }
    }

    fn by_warps_of<Few: Tiling, Many: Tiling>(
        &self,
        queries: [i32; 2],
        Outputs { o, log_sum_exp, workspace }: &mut Outputs<'_, D, T>,
    ) -> Launched<D> {
        let (&Self { gpu, job, is_hopper, .. }, packing) = (self, self.job.group());
        let are_few = queries[1] as u64 * u64::from(packing) <= Few::ROWS.into();
        let side = if are_few { Few::ROWS } else { Many::ROWS };
        let whole = Division { side, packing, queries, parts: 1, blocks: 1 };
        let most_blocks = if are_few && is_hopper { Clustered::MOST_BLOCKS } else { 1 };
        let splits = match job.splits {
            // The merge takes every sequence up to the longest, and so would overwrite those of an earlier launch.
            _ if queries[0] > 1 || queries[1] > MOST_DECODED as i32 => 1,
            Some(splits) => splits.get(),
            None if are_few => self.splits::<Few>(&job.problem(whole)?.items, most_blocks),
            None => self.splits::<Many>(&job.problem(whole)?.items, most_blocks),
        };
        let blocks = if splits <= most_blocks { splits } else { 1 };
        let division = Division { parts: splits / blocks, blocks, ..whole };
        let (problem, (extents, length)) = (job.problem(division)?, job.parts(division));
        let mut memory =
            (division.parts > 1).then(|| workspace.reserve(gpu, length)).transpose().map_err(KernelError::Device)?;

        let parts = memory.as_deref_mut().map(|memory| Tensor::row_major(memory, extents));
        let (operands, items) = (job.operands(results::<D, T>(o, log_sum_exp, parts)), problem.items.count);
        // SAFETY: the job's tensors are aligned and lie within their buffers, and the kernel confines all that it reads
        // from the device to them. Each result belongs to one thread.
        let launched = unsafe {
            match (are_few, is_hopper) {
                (true, true) => {
                    HopperDecoding::<T, Few, S>::launch(gpu, Clustered::grid(blocks, items), problem, operands)
                }
                (true, false) => AmpereAttention::<T, Few, S>::launch(gpu, items, problem, operands),
                (false, _) => AmpereAttention::<T, Many, S>::launch(gpu, items, problem, operands),
            }
        };
        let report = launched.map_err(KernelError::Device)?;
        let Some(memory) = memory else { return Ok(report) };
        let merged = job.merge(Tensor::row_major(&*memory, extents), results::<D, T>(o, log_sum_exp, None))?;
        let later = if is_hopper {
            // SAFETY: the parts are as long as their extents say, and each result belongs to one thread.
            unsafe { EarlyMerge::<T>::launch(gpu, Clustered::grid(1, merged.shape.blocks()), merged) }
                .map_err(KernelError::Device)
        } else {
            merge::launch::<D, f32, T, U128>(gpu, merged)
        };
        Ok(D::join(report, later?))
    }

    /// How many blocks should share the keys of each of these tiles. Up to `most_blocks` need no second launch.
    ///
    /// The times are microseconds, fitted on Hopper to the sweep `splits` of `peers/ready_serving.py` in `warploom-bench`.
    fn splits<C: Tiling>(&self, items: &Items, most_blocks: u32) -> u32 {
        let (job, multiprocessors, tiles) = (self.job, self.multiprocessors, items.count);
        let (steps, at_once) = (job.visible_keys().div_ceil(KEYS).max(1), multiprocessors * C::BLOCKS_PER_SM);
        let share = |blocks: u64| blocks as f32 / multiprocessors as f32;
        // The tiles of one sequence share what they read.
        let of_memory = 0.0085 * job.inputs[0].extents().3 as f32 / items.tiles.value() as f32;
        let cost = |splits: u32| {
            // Blocks on one multiprocessor slow each other.
            let step = |blocks| (C::STEP * (0.4 + 0.6 * share(blocks).ceil())).max(of_memory * share(blocks));
            let wave = |blocks| 0.5 + steps.div_ceil(splits) as f32 * step(blocks);
            let (blocks, at_once) = (u64::from(tiles) * u64::from(splits), u64::from(at_once));
            let merge = if splits > most_blocks { 1.8 + 0.07 * splits as f32 } else { 0.3 } + 0.7 * share(blocks);
            let waves = ((blocks - 1) / at_once) as f32 * wave(at_once) + wave((blocks - 1) % at_once + 1);
            if splits > 1 { waves + merge } else { waves }
        };
        let most = steps.min(at_once.div_ceil(tiles).max(Clustered::MOST_BLOCKS));
        (1..=most).min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or(1)
    }

    fn by_warpgroups(&self, queries: [i32; 2], outputs: &mut Outputs<'_, D, T>) -> Launched<D> {
        let size = self.job.inputs[0].extents().3;
        if const { S::IS_CUSTOM } || self.job.modifiers.is_some() {
            return match size {
                ..=64 => self.by_warpgroups_of::<Modified<U64>>(queries, outputs),
                65..=128 => self.by_warpgroups_of::<Modified<U128>>(queries, outputs),
                _ => self.by_warpgroups_of::<Modified<U256>>(queries, outputs),
            };
        }
        match size {
            ..=64 => self.by_warpgroups_of::<Unmodified<U64>>(queries, outputs),
            65..=96 => self.by_warpgroups_of::<Unmodified<U96>>(queries, outputs),
            97..=128 => self.by_warpgroups_of::<Unmodified<U128>>(queries, outputs),
            129..=160 => self.by_warpgroups_of::<Unmodified<U160>>(queries, outputs),
            161..=192 => self.by_warpgroups_of::<Unmodified<U192>>(queries, outputs),
            _ => self.by_warpgroups_of::<Unmodified<U256>>(queries, outputs),
        }
    }

    fn by_warpgroups_of<C: Config>(&self, queries: [i32; 2], outputs: &mut Outputs<'_, D, T>) -> Launched<D> {
        let Self { gpu, job, multiprocessors, .. } = *self;
        let mut problem = job.problem(Division { side: QUERIES, packing: 1, queries, parts: 1, blocks: 1 })?;
        let (items, [q, k, v]) = (problem.items, job.inputs);
        let is_causal = job.window.after < Window::UNLIMITED && job.window.before == Window::UNLIMITED;
        // The hardware balances long causal tiles better than persistent blocks do, but starting a block costs much beside a
        // short one. Many of a packed batch's items are empty.
        let (is_triangular, tiles) = (is_causal && items.spans_sequences == 0, items.tiles.value());
        // Persistent blocks fall out of step with groups of a few rounds, and some then get only the longest tiles.
        let is_lopsided = is_triangular && items.together.value() * tiles < items.count.min(4 * multiprocessors);
        let is_long = is_triangular && tiles > if is_lopsided { 12 } else { 32 };
        if is_lopsided && !is_long {
            problem.items.together = Divisor::new(1);
        }
        let blocks = if is_long { items.count } else { items.count.min(multiprocessors) };
        let maps = match job.batching.page_table {
            Some(_) => MapsOnHost { q, contiguous: None, paged: Some(CacheOnHost { k, v }) },
            None => MapsOnHost { q, contiguous: Some(CacheOnHost { k, v }), paged: None },
        };
        let results = results::<D, T>(&mut outputs.o, &mut outputs.log_sum_exp, None);
        // SAFETY: the job's tensors are aligned and lie within their buffers, and tensor maps and predicated iterators keep
        // to them. Each result belongs to one thread.
        unsafe {
            HopperAttention::<T, C, S>::launch(gpu, blocks, problem, maps, job.sequences(), results, job.modifiers())
        }
        .map_err(KernelError::Device)
    }
}
