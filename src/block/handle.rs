//! The handle to a block, and what each back end does with tiles.

use core::panic::Location;

use typenum::U1;

use super::elementwise::{Broadcast, Operation};
use super::matrix::GlobalMatrix;
use super::mma::InSharedMemory;
use super::parameter::Slot;
use super::raw::RawTensor;
use super::window::Window;
use crate::Sealed;
use crate::backend::{AtomicElement, Site};
use crate::shape::Extent;
use crate::tensor::{Element, Float};

/// The line of the user's program that an operation belongs to. No other crate can make one, so none can call a method
/// that takes it.
#[derive(Clone, Copy)]
pub struct Call(pub(super) Site);

impl Call {
    #[inline(always)]
    #[track_caller]
    pub(super) fn here() -> Self {
        Self(Location::caller())
    }
}

/// A handle to one block of a launch. It has no way to tell threads apart, so all of them take the same path.
///
/// A program gets it if its first parameter has this type.
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom::{backend::Simulator, tensor::Tensor};
///
/// #[program]
/// fn owners<B: Block>(block: B, out: Output<B, i32, U1, U2>) {
///     out.store(Tile::splat(block, 10 * block.batch() + block.origin()[1]));
/// }
///
/// let mut out = [0; 6];
/// Owners::run(&Simulator::new(), Tensor::row_major(&mut out, (2, 1, 3)))?;
/// assert_eq!(out, [0, 0, 2, 10, 10, 12]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Block: Sealed + Copy {
    /// The row and the column at which this block's tile of the grid starts.
    #[doc(alias = "program_id", alias = "blockIdx")]
    fn origin(self) -> [i32; 2];

    /// Its place along the batch axes, which are those before the declared ones, counted in row-major order.
    fn batch(self) -> i32;

    /// The window of `R` x `C` at its [`origin`](Self::origin).
    #[inline(always)]
    fn window<R: Extent, C: Extent>(self) -> Window<R, C> {
        Window::at(self.origin())
    }

    #[doc(hidden)]
    type Values<T: Element, R: Extent, C: Extent>: Clone;

    #[doc(hidden)]
    type Pipeline<T: Float, R: Extent, C: Extent, Stages: Extent>: Stream<Stage = Self::Stage<T>>;

    #[doc(hidden)]
    type Stage<T: Float>: Copy;

    #[doc(hidden)]
    fn convert<T: Element, U: Element>(self, _: Call, value: T) -> U;

    /// A tile for a product that does not add.
    #[doc(hidden)]
    fn allocate<R: Extent, C: Extent>(self, _: Call) -> Self::Values<f32, R, C>;

    /// `operation` of each element of three operands, which are broadcast to `R` x `C`.
    #[doc(hidden)]
    fn combine<R: Extent, C: Extent, X: Element, Y: Element, Z: Element, O: Operation<X, Y, Z>>(
        self,
        _: Call,
        operands: (&impl Broadcast<Self, X>, &impl Broadcast<Self, Y>, &impl Broadcast<Self, Z>),
        operation: O,
    ) -> Self::Values<O::Output, R, C>;

    #[doc(hidden)]
    fn cast<T: Element, U: Element, R: Extent, C: Extent>(
        self,
        _: Call,
        values: &Self::Values<T, R, C>,
    ) -> Self::Values<U, R, C>;

    /// `Rows` and `Columns` are `R` and `C`, with 1 in place of the axis `ALONG`.
    #[doc(hidden)]
    fn reduce<T: Element, R: Extent, C: Extent, Rows: Extent, Columns: Extent, const ALONG: usize>(
        self,
        _: Call,
        values: &Self::Values<T, R, C>,
        combine: impl Fn(T, T) -> T + Copy,
    ) -> Self::Values<T, Rows, Columns>;

    #[doc(hidden)]
    fn scan<T: Element, R: Extent, C: Extent, const ALONG: usize>(
        self,
        _: Call,
        values: &Self::Values<T, R, C>,
        combine: impl Fn(T, T) -> T + Copy,
    ) -> Self::Values<T, R, C>;

    /// The element at a place within the tile, as one thread has it.
    #[doc(hidden)]
    fn element<T: Element, R: Extent, C: Extent>(self, _: Call, values: &Self::Values<T, R, C>, place: [i32; 2]) -> T;

    #[doc(hidden)]
    #[inline(always)]
    fn print<T: Element, R: Extent, C: Extent>(self, _: Call, _name: &str, _values: &Self::Values<T, R, C>) {}

    /// The element at `place` of a matrix that nothing writes, or 0.
    #[doc(hidden)]
    fn read<T: Element>(self, _: Call, from: GlobalMatrix<T>, place: [i32; 2]) -> T;

    /// If there are `rows`, they take the place of those from `origin` on.
    #[doc(hidden)]
    fn load<T: Element, R: Extent, C: Extent, const READ_ONLY: bool>(
        self,
        _: Call,
        from: GlobalMatrix<T>,
        origin: [i32; 2],
        rows: Option<&Self::Values<i32, R, U1>>,
        fill: T,
    ) -> Self::Values<T, R, C>;

    #[doc(hidden)]
    fn deinterleave<T: Element, R: Extent, C: Extent, N: Extent>(
        self,
        _: Call,
        from: GlobalMatrix<T>,
        origin: [i32; 2],
        each: impl FnMut(usize, Self::Values<T, R, C>),
    );

    /// Column `c` of the tile is column `c / N` from `origin` on.
    #[doc(hidden)]
    fn load_repeated<T: Element, R: Extent, C: Extent, N: Extent>(
        self,
        _: Call,
        from: GlobalMatrix<T>,
        origin: [i32; 2],
    ) -> Self::Values<T, R, C>;

    #[doc(hidden)]
    fn gather<T: Element, R: Extent, C: Extent>(
        self,
        _: Call,
        from: GlobalMatrix<T>,
        places: [&Self::Values<i32, R, C>; 2],
        fill: T,
    ) -> Self::Values<T, R, C>;

    #[doc(hidden)]
    fn store<T: Element, R: Extent, C: Extent>(
        self,
        _: Call,
        to: GlobalMatrix<T>,
        origin: [i32; 2],
        values: &Self::Values<T, R, C>,
    );

    #[doc(hidden)]
    fn atomic_add<T: AtomicElement, R: Extent, C: Extent>(
        self,
        _: Call,
        to: GlobalMatrix<T>,
        places: [&Self::Values<i32, R, C>; 2],
        values: &Self::Values<T, R, C>,
    );

    /// Puts the block's earlier accesses before its later ones.
    #[doc(hidden)]
    fn barrier(self, _: Call);

    /// A barrier must come between this and any use of it.
    #[doc(hidden)]
    fn pipeline<T: Float, R: Extent, C: Extent, Stages: Extent>(
        self,
        _: Call,
        tensor: &RawTensor,
        slot: Slot,
    ) -> Self::Pipeline<T, R, C, Stages>;

    /// Unless `ADDS`, it overwrites the accumulator.
    #[doc(hidden)]
    fn mma<T: Float, M: Extent, N: Extent, const ADDS: bool>(
        self,
        _: Call,
        accumulator: &mut Self::Values<f32, M, N>,
        left: impl InSharedMemory<Self, T>,
        right: impl InSharedMemory<Self, T>,
    );

    #[doc(hidden)]
    fn mma_from_registers<T: Float, M: Extent, N: Extent, K: Extent, const ADDS: bool>(
        self,
        _: Call,
        accumulator: &mut Self::Values<f32, M, N>,
        left: &Self::Values<T, M, K>,
        right: impl InSharedMemory<Self, T>,
    );
}

/// The stages of one operand, and the loads that are under way into them.
pub trait Stream {
    type Stage;

    /// Ends any earlier walk, and starts loading `count` tiles that are `step` apart.
    fn start(&mut self, _: Call, origin: [i32; 2], step: [i32; 2], count: u32);

    /// Whether the walk has another tile.
    fn is_left(&self, _: Call) -> bool;

    /// Frees the last tile of the walk, and waits for the next. There must be one.
    fn take(&mut self, _: Call) -> Self::Stage;

    /// A stage that is not to be read.
    fn any_stage(&self, _: Call) -> Self::Stage;

    /// Starts a load into a free stage, if there is one.
    fn refill(&mut self, _: Call) {}

    /// Frees the last tile of the walk, whose product has just been waited for.
    fn release(&mut self, _: Call) {}

    /// Waits for the loads that are still under way, so that the block may end.
    fn drain(&mut self, _: Call) {}
}
