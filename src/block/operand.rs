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

/// A program's parameter: a matrix whose tiles of `R` x `C` are operands of [`mma`](fn@super::mma), which has an
/// example.
///
/// On a GPU they come through `Stages` stages of shared memory: by TMA on Hopper, and by `cp.async` before it. `C` is a
/// multiple of 64 there, and `R` at most 256. That needs rows that are contiguous and start at multiples of 16 bytes.
/// With any other operand, the program gives the same result, far more slowly. Whatever lies outside the matrix loads as 0.
#[doc(alias = "TMA", alias = "num_stages", alias = "TensorDescriptor")]
pub struct Operand<B: Block, T: Float, R: Extent, C: Extent, Stages: Extent = U1> {
    block: B,
    extents: [i32; 2],
    /// The launch keeps it, so that it can wait for the last loads whatever becomes of this value.
    pipeline: *mut B::Pipeline<T, R, C, Stages>,
}

/// The tiles of an [`Operand`] along a row or a column. Those after the current one are already being loaded.
///
/// It is not an `Iterator`, since a tile lasts only until the next is taken. [`mma`](fn@super::mma) has an example.
#[must_use]
pub struct Walk<'a, B: Block, T: Float, R: Extent, C: Extent, Stages: Extent> {
    block: B,
    pipeline: &'a mut B::Pipeline<T, R, C, Stages>,
}

/// A tile of an [`Operand`], or with `ColumnMajor` its transpose. [`mma`](fn@super::mma) has an example.
///
/// Passed to `mma` by value, its stage is free for the next load at once. Passed by reference, it can be used again.
#[must_use]
pub struct Staged<'a, B: Block, T: Float, R: Extent, C: Extent, Stages: Extent, L = RowMajor> {
    pub(super) block: B,
    /// The cell keeps an `Option` from putting a null pointer here.
    pub(super) pipeline: Cell<&'a mut B::Pipeline<T, R, C, Stages>>,
    pub(super) stage: B::Stage<T>,
    order: PhantomData<L>,
}

impl<B: Block, T: Float, R: Extent, C: Extent, Stages: Extent> Operand<B, T, R, C, Stages> {
    /// How many rows it has.
    #[inline(always)]
    pub fn rows(&self) -> i32 {
        self.extents[0]
    }

    /// How many columns it has.
    #[inline(always)]
    pub fn columns(&self) -> i32 {
        self.extents[1]
    }

    /// The tiles from `row` down that start in `columns`, from left to right. The last may reach past the range's end.
    #[inline(always)]
    #[track_caller]
    pub fn across(&mut self, row: i32, columns: Range<i32>) -> Walk<'_, B, T, R, C, Stages> {
        self.walk([row, columns.start], [0, C::VALUE as i32], steps(columns, C::VALUE))
    }

    /// The tiles from `column` on that start in `rows`, from top to bottom. The last may reach past the range's end.
    #[inline(always)]
    #[track_caller]
    pub fn down(&mut self, rows: Range<i32>, column: i32) -> Walk<'_, B, T, R, C, Stages> {
        self.walk([rows.start, column], [R::VALUE as i32, 0], steps(rows, R::VALUE))
    }

    /// The one tile whose first element is at this row and column.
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
    /// Waits for the next tile, if there is one.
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
    /// Its transpose. No element moves.
    #[doc(alias = "trans")]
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
