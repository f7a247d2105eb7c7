//! A tensor whose tiles go to `mma` through a pipeline.

use core::cell::Cell;
use core::marker::PhantomData;
use core::ops::Range;

use typenum::{B0, U0, U1};

use super::handle::{Block, Call, Stream};
use super::parameter::{Kind, Parameter, Role, Slot, borrows};
use super::raw::RawTensor;
use super::window::steps;
use crate::layout::{MatrixLayout, RowMajor};
use crate::rule::rule;
use crate::shape::Extent;
use crate::tensor::Float;

/// A program's parameter for a GEMM: a matrix whose tiles of `R` x `C` are pipelined to [`mma`](fn@super::mma).
///
/// Declare it `mut`. [`across`](Self::across) and [`down`](Self::down) loop over its tiles, and [`tile`](Self::tile)
/// takes a single one. An element outside the matrix loads as 0.
///
/// On a GPU, which must be sm_80 or later, the tiles come through `Stages` stages of shared memory: by TMA on Hopper,
/// and by `cp.async` before it. That needs rows that are contiguous and start at multiples of 16 bytes. With any other
/// operand, the program gives the same result, far more slowly.
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom::{backend::Simulator, tensor::Tensor};
///
/// /// `d = a bᵀ`.
/// #[program(shapes(a[m, k], b[n, k], d[m, n]))]
/// fn matmul<B: Block>(
///     block: B,
///     mut a: Operand<B, f16, U64, U64, U2>,
///     mut b: Operand<B, f16, U32, U64, U2>,
///     d: Output<B, f32, U64, U32>,
/// ) {
///     let ([row, column], k) = (block.origin(), a.columns());
///     let (mut a, mut b, mut accumulator) = (a.across(row, 0..k), b.across(column, 0..k), Tile::zeros(block));
///     while let (Some(a), Some(b)) = (a.next(), b.next()) {
///         accumulator.mma(a, b.transposed());
///     }
///     d.store(accumulator);
/// }
///
/// let (ones, mut d) = (Tensor::row_major(&[f16::ONE; 2 * 72][..], (2, 72)), [0.0; 4]);
/// Matmul::run(&Simulator::new(), ones, ones, Tensor::row_major(&mut d, (2, 2)))?;
/// assert_eq!(d, [72.0; 4]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compile-time rules
///
/// `R`, `C` and `Stages` are at least 1. On a GPU, `R` is a multiple of 16 up to 256, and `C` is a multiple of 64.
#[doc(alias = "TMA", alias = "num_stages", alias = "TensorDescriptor", alias = "tl.make_tensor_descriptor")]
pub struct Operand<B: Block, T: Float, R: Extent, C: Extent, Stages: Extent = U1> {
    block: B,
    extents: [i32; 2],
    /// The launch owns the pipeline, so that it can wait for the last loads whatever becomes of this value.
    pipeline: *mut B::Pipeline<T, R, C, Stages>,
}

/// A pipelined loop over the tiles of an [`Operand`], from [`Operand::across`] or [`Operand::down`].
///
/// While the program uses one tile, the next tiles are already being loaded. This is not an `Iterator`, since a tile
/// lasts only until the next is taken, so loop with `while let`.
///
/// ```
/// # use warploom::block::prelude::*;
/// # use warploom::{backend::Simulator, tensor::Tensor};
/// /// Adds up the rows of `x`, by multiplying it by ones.
/// #[program(shapes(x[_, n], totals[1, n]))]
/// fn column_sums<B: Block>(block: B, mut x: Operand<B, f16, U16, U64, U2>, totals: Output<B, f32, U64, U64>) {
///     let (ones, mut accumulator) = (Tile::<B, f16, U64, U16>::splat(block, f16::ONE), Tile::zeros(block));
///     let mut tiles = x.down(0..x.rows(), block.origin()[1]);
///     while let Some(tile) = tiles.next() {
///         accumulator.mma(&ones, tile);
///     }
///     totals.store(accumulator);
/// }
///
/// let (x, mut totals) = (Tensor::row_major(&[f16::ONE; 40 * 8][..], (40, 8)), [0.0; 8]);
/// ColumnSums::run(&Simulator::new(), x, Tensor::row_major(&mut totals, (1, 8)))?;
/// assert_eq!(totals, [40.0; 8]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "main loop", alias = "software pipelining")]
#[must_use]
pub struct Walk<'a, B: Block, T: Float, R: Extent, C: Extent, Stages: Extent> {
    block: B,
    pipeline: &'a mut B::Pipeline<T, R, C, Stages>,
}

/// One tile of an [`Operand`] in its pipeline stage, ready for [`mma`](fn@super::mma).
///
/// With `L = ColumnMajor` it is the tile's transpose. Passed to `mma` by value, its stage is free for the next load at
/// once. Passed by reference, it can be used again:
///
/// ```
/// # use warploom::block::prelude::*;
/// # use warploom::{backend::Simulator, tensor::Tensor};
/// /// `d = 2 a bᵀ`.
/// #[program(shapes(a[m <= 64, k <= 64], b[n <= 32, k], d[m, n]))]
/// fn twice<B: Block>(
///     mut a: Operand<B, f16, U64, U64>,
///     mut b: Operand<B, f16, U32, U64>,
///     d: Output<B, f32, U64, U32>,
/// ) {
///     let (a, b) = (a.tile([0, 0]), b.tile([0, 0]).transposed());
///     let mut accumulator = mma(&a, &b);
///     accumulator.mma(a, b);
///     d.store(accumulator);
/// }
///
/// let (ones, mut d) = (Tensor::row_major(&[f16::ONE; 8][..], (1, 8)), [0.0]);
/// Twice::run(&Simulator::new(), ones, ones, Tensor::row_major(&mut d, (1, 1)))?;
/// assert_eq!(d, [16.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Staged<'a, B: Block, T: Float, R: Extent, C: Extent, Stages: Extent, L = RowMajor> {
    pub(super) block: B,
    /// The cell keeps an `Option` from putting a null pointer here.
    pub(super) pipeline: Cell<&'a mut B::Pipeline<T, R, C, Stages>>,
    pub(super) stage: B::Stage<T>,
    order: PhantomData<L>,
}

impl<B: Block, T: Float, R: Extent, C: Extent, Stages: Extent> Operand<B, T, R, C, Stages> {
    /// The number of rows in the matrix.
    #[inline(always)]
    pub fn rows(&self) -> i32 {
        self.extents[0]
    }

    /// The number of columns in the matrix.
    #[inline(always)]
    pub fn columns(&self) -> i32 {
        self.extents[1]
    }

    /// Starts a loop from left to right, over the tiles whose top row is `row` and whose first column is in `columns`.
    ///
    /// The last tile is not masked at the range's end, and may reach past it.
    #[doc(alias = "tl.range")]
    #[inline(always)]
    #[track_caller]
    pub fn across(&mut self, row: i32, columns: Range<i32>) -> Walk<'_, B, T, R, C, Stages> {
        self.walk([row, columns.start], [0, C::VALUE as i32], steps(columns, C::VALUE))
    }

    /// Starts a loop from top to bottom, over the tiles whose first column is `column` and whose top row is in `rows`.
    ///
    /// The last tile is not masked at the range's end, and may reach past it.
    #[inline(always)]
    #[track_caller]
    pub fn down(&mut self, rows: Range<i32>, column: i32) -> Walk<'_, B, T, R, C, Stages> {
        self.walk([rows.start, column], [R::VALUE as i32, 0], steps(rows, R::VALUE))
    }

    /// Loads the one tile whose first element is at `[row, column]`, and waits for it.
    #[doc(alias = "tl.load_tensor_descriptor")]
    #[inline(always)]
    #[track_caller]
    pub fn tile(&mut self, origin: [i32; 2]) -> Staged<'_, B, T, R, C, Stages> {
        let Walk { block, pipeline } = self.walk(origin, [0, 0], 1);
        Staged { block, stage: pipeline.take(Call::here()), pipeline: Cell::new(pipeline), order: PhantomData }
    }

    #[inline(always)]
    #[track_caller]
    fn walk(&mut self, origin: [i32; 2], step: [i32; 2], count: u32) -> Walk<'_, B, T, R, C, Stages> {
        // SAFETY: only this value points to the pipeline while the program runs. It cannot outlast the program, which
        // is generic over `B`, and so cannot know that it is `'static`.
        let pipeline = unsafe { &mut *self.pipeline };
        pipeline.start(Call::here(), origin, step, count);
        Walk { block: self.block, pipeline }
    }
}

impl<B: Block, T: Float, R: Extent, C: Extent, Stages: Extent> Walk<'_, B, T, R, C, Stages> {
    /// Waits for the next tile, or returns `None` after the last.
    #[inline(always)]
    #[track_caller]
    #[expect(clippy::should_implement_trait, reason = "an iterator's items cannot borrow from it")]
    pub fn next(&mut self) -> Option<Staged<'_, B, T, R, C, Stages>> {
        let is_left = self.pipeline.is_left(Call::here());
        let stage = if is_left { self.pipeline.take(Call::here()) } else { self.pipeline.any_stage(Call::here()) };
        // The pointer is written on both paths. If it depended on the path, the pipeline would stay in local memory.
        let mut next =
            Some(Staged { block: self.block, pipeline: Cell::new(self.pipeline), stage, order: PhantomData });
        if !is_left {
            next = None;
        }
        next
    }
}

impl<'a, B: Block, T: Float, R: Extent, C: Extent, Stages: Extent, L: MatrixLayout> Staged<'a, B, T, R, C, Stages, L> {
    /// The tile's transpose. No element moves.
    #[doc(alias = "trans", alias = "tl.trans")]
    #[inline(always)]
    pub fn transposed(self) -> Staged<'a, B, T, R, C, Stages, L::Transposed> {
        Staged { block: self.block, pipeline: self.pipeline, stage: self.stage, order: PhantomData }
    }
}

impl<B: Block, T: Float, R: Extent, C: Extent, Stages: Extent> Parameter<B> for Operand<B, T, R, C, Stages> {
    type Element = T;
    type State = (B, [i32; 2], B::Pipeline<T, R, C, Stages>);
    type Operands = U1;
    type IsOutput = B0;
    type Rows = U0;
    type Columns = U0;
    type Vector = U0;
    const ROLE: Role = {
        rule!(R::VALUE * C::VALUE * Stages::VALUE > 0, "an operand has at least 1 stage, which is not empty");
        Role::of::<T>(Kind::Operand { tile: [R::VALUE, C::VALUE], stages: Stages::VALUE })
    };

    borrows!(Read);

    #[inline(always)]
    fn prepare(block: B, call: Call, tensor: &RawTensor, slot: Slot) -> Self::State {
        (block, tensor.inner.extents, block.pipeline(call, tensor, slot))
    }

    #[inline(always)]
    fn receive(_: Call, (block, extents, pipeline): &mut Self::State) -> Self {
        Self { block: *block, extents: *extents, pipeline }
    }

    #[inline(always)]
    fn finish(call: Call, (.., pipeline): &mut Self::State) {
        pipeline.drain(call);
    }
}
