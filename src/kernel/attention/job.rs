//! A call of attention that has passed its checks, and the devices that take it.

use std::num::NonZero;

use super::batching::Batching;
use super::heads::check_output;
use super::merge::{MergedOnHost, Shape};
use super::results::{COLUMNS, ResultsOnHost};
use super::scores::{ModifiersOnHost, ScoreMod};
use super::sequences::{Bounds, SequencesOnHost};
use super::work::{Items, Problem, Window};
use super::{Axes, FusedScores, Half, OperandsOnHost, cpu, launch};
use crate::backend::{Cpu, Device, Gpu};
use crate::kernel::arguments::{check_strided, grid, require_apart};
use crate::kernel::device::Launched;
use crate::kernel::gemm::GrowingBuffer;
use crate::kernel::{KernelError, ReadyDevice};
use crate::shape::Divisor;
use crate::tensor::{Float, Tensor};

/// A [`Device`] that runs [`Attention`](super::Attention) on elements of `T`, with the [`ScoreMod`] `S`.
///
/// A [`Cpu`] takes `f32`, `f16` and `bf16`, and a [`Gpu`] the last two. Use it as the bound of code for every device.
///
/// ```
/// use warploom::backend::{Cpu, Simulator};
/// use warploom::half::f16;
/// use warploom::kernel::{Attend, Attention};
/// use warploom::tensor::Matrix;
///
/// fn to_itself<D: Attend<f16>>(device: &D, token: [f16; 8]) -> Vec<f16> {
///     let (x, mut o) = (device.upload(&token).unwrap(), device.upload(&[f16::ZERO; 8]).unwrap());
///     let x = Matrix::row_major(&*x, 1, 8);
///     Attention::<D, f16>::new(device, x, x, x).store(Matrix::row_major(&mut *o, 1, 8)).unwrap();
///     device.download(&o).unwrap()
/// }
///
/// assert_eq!(to_itself(&Cpu::new(), [f16::PI; 8]), [f16::PI; 8]);
/// assert_eq!(to_itself(&Simulator::new(), [f16::PI; 8]), [f16::PI; 8]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no attention for elements of `{T}`",
    note = "a GPU takes `f16` and `bf16`, and a `ScoreMod` that is named in `warploom::fuse_scores!`"
)]
pub trait Attend<T: Float, S: ScoreMod = ()>: ReadyDevice {
    #[doc(hidden)]
    fn attend(&self, job: &Job<'_, Self, T, S>, outputs: Outputs<'_, Self, T>) -> Launched<Self>;
}

impl<T: Float, S: ScoreMod> Attend<T, S> for Cpu {
    fn attend(&self, job: &Job<'_, Self, T, S>, outputs: Outputs<'_, Self, T>) -> Launched<Self> {
        cpu::run(self, job, outputs)
    }
}

impl<D: Gpu, T: Half, S: FusedScores<T>> Attend<T, S> for D {
    #[doc(hidden)]
    fn attend(&self, job: &Job<'_, Self, T, S>, outputs: Outputs<'_, Self, T>) -> Launched<Self> {
        launch::run(self, job, outputs)
    }
}

pub type LogSumExp<'a, D> = Option<Tensor<&'a mut <D as Device>::Buffer<f32>, (i32, i32, i32)>>;

/// Every tensor lies within its buffer, is aligned as its device needs, and agrees with `bounds`. There is a result.
pub struct Job<'a, D: Device, T: Float, S: ScoreMod> {
    pub(super) inputs: [Tensor<&'a D::Buffer<T>, Axes>; 3],
    pub(super) batching: Batching<'a, D>,
    pub(super) bounds: Bounds,
    pub(super) modifiers: Option<ModifiersOnHost<'a, D, T, S>>,
    pub(super) window: Window,
    pub(super) scale_log2: f32,
    pub(super) kernel: Option<&'a str>,
    pub(super) splits: Option<NonZero<u32>>,
}

pub struct Outputs<'a, D: Device, T: Float> {
    pub(super) o: Tensor<&'a mut D::Buffer<T>, Axes>,
    pub(super) log_sum_exp: LogSumExp<'a, D>,
    /// The memory for partial results.
    pub(super) workspace: &'a mut GrowingBuffer<D, f32>,
}

pub type PartsOnHost<Buffer> = Tensor<Buffer, (i32, i32, i32, i32, i32)>;

/// Lends the outputs to one launch.
pub fn results<'a, D: Device, T: Float>(
    o: &'a mut Tensor<&mut D::Buffer<T>, Axes>,
    log_sum_exp: &'a mut LogSumExp<'_, D>,
    parts: Option<PartsOnHost<&'a mut D::Buffer<f32>>>,
) -> ResultsOnHost<'a, D, T> {
    ResultsOnHost { o: o.reborrow(), log_sum_exp: log_sum_exp.as_mut().map(Tensor::reborrow), parts }
}

/// How one launch divides its work.
#[derive(Clone, Copy)]
pub struct Division {
    /// The rows in a tile, and the heads that share them.
    pub side: u32,
    pub packing: u32,
    /// The least and the most queries of a sequence that it takes.
    pub queries: [i32; 2],
    /// The parts of the keys that a second launch merges, and the blocks that share each.
    pub parts: u32,
    pub blocks: u32,
}

/// How much of the L2 cache the keys and values of neighbouring items may take.
const CACHED_BYTES: usize = 24 << 20;

impl<D: ReadyDevice, T: Float, S: ScoreMod> Job<'_, D, T, S> {
    /// The heads of Q for each head of K.
    pub(super) fn group(&self) -> u32 {
        (self.inputs[0].extents().1 / self.inputs[1].extents().1) as u32
    }

    /// The most keys that a tile of few queries sees.
    pub(super) fn visible_keys(&self) -> u32 {
        (self.window.before as u32 + self.window.after as u32 + 1).min(self.bounds.keys as u32)
    }

    pub(super) fn problem(&self, division: Division) -> Result<Problem, KernelError<D::Error>> {
        let (Division { side, packing, queries, parts, blocks }, sequences) = (division, self.bounds.sequences);
        let (heads, rows) = (self.inputs[0].extents().1 as u32 / packing, grid(&[queries[1] as u32, packing])?);
        let spans = self.batching.query_starts.is_some() && queries[1] == self.bounds.queries && parts == 1;
        let (tiles, batches) = if spans { (rows / side + sequences, 1) } else { (rows.div_ceil(side), sequences) };
        let count = grid(&[tiles, heads, parts, batches])?;
        // These many heads have keys and values that the cache can keep. Tiles of equal work need no such order.
        let bytes = 2 * size_of::<T>() * self.bounds.keys as usize * self.inputs[1].extents().3 as usize;
        let is_uneven = D::IS_GPU && self.window.after < Window::UNLIMITED && queries[1] > 16;
        let most = if is_uneven { CACHED_BYTES / bytes.max(1) * (self.group() / packing) as usize } else { 1 };
        let all = count / tiles;
        let together = (1..=all.min(most.min(1024) as u32)).rfind(|&some| all.is_multiple_of(some)).unwrap_or(1);
        let [together, tiles, heads, parts, shares, packing, group] =
            [together, tiles, heads, parts, parts * blocks, packing, self.group()]
                .map(|count| Divisor::new(count.into()));
        let items = Items {
            count,
            together,
            tiles,
            heads,
            parts,
            shares,
            packing,
            group,
            spans_sequences: spans.into(),
            queries,
        };
        Ok(Problem { window: self.window, items, scale_log2: self.scale_log2 })
    }

    pub(super) fn sequences(&self) -> SequencesOnHost<'_, D> {
        self.batching.sequences(self.bounds)
    }

    pub(super) fn operands<'b>(&'b self, results: ResultsOnHost<'b, D, T>) -> OperandsOnHost<'b, D, T, S> {
        let [q, k, v] = self.inputs;
        OperandsOnHost { q, k, v, sequences: self.sequences(), results, modifiers: self.modifiers() }
    }

    pub(super) fn modifiers(&self) -> Option<ModifiersOnHost<'_, D, T, S>> {
        let &ModifiersOnHost { bias, mask, scale, cap, custom } = self.modifiers.as_ref()?;
        Some(ModifiersOnHost { bias, mask, scale, cap, custom })
    }

    /// The extents of the partial results of a launch that has parts, and their number of elements.
    pub(super) fn parts(&self, division: Division) -> ((i32, i32, i32, i32, i32), usize) {
        let (_, heads, _, size) = self.inputs[0].extents();
        let extents = [division.parts as i32, self.bounds.sequences as i32, heads, division.queries[1], size + COLUMNS];
        (extents.into(), extents.iter().fold(1, |length, &extent| usize::saturating_mul(length, extent as usize)))
    }

    /// The arguments of the launch that merges these partial results.
    pub(super) fn merge<'b>(
        &'b self,
        parts: PartsOnHost<&'b D::Buffer<f32>>,
        results: ResultsOnHost<'b, D, T>,
    ) -> Result<MergedOnHost<'b, D, f32, T>, KernelError<D::Error>> {
        let (_, sequences, heads, queries, size) = parts.extents();
        let shape = Shape::new((sequences, heads, queries, size - COLUMNS), self.scale_log2)?;
        Ok(MergedOnHost { parts, log_sum_exps: None, sequences: self.sequences(), results, shape })
    }
}

pub fn check_results<D: ReadyDevice, T: Float>(
    device: &D,
    o: &Tensor<&mut D::Buffer<T>, Axes>,
    log_sum_exp: &LogSumExp<'_, D>,
    extents: Axes,
) -> Result<(), KernelError<D::Error>> {
    check_output::<D, T, _>(device, "o", o, extents)?;
    log_sum_exp.iter().try_for_each(|tensor| {
        check_strided::<D, f32, _>(device, "log_sum_exp", tensor, (extents.0, extents.1, extents.2))?;
        require_apart("log_sum_exp", tensor.layout())
    })
}
