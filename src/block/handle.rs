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

/// The call site of an operation in the user's program. No other crate can make one, so none can call a method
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

/// A handle to the thread block that is running a program: it gives the block's position, and makes tiles.
///
/// Every program is generic over this trait, and gets the handle if its first parameter has the type `B`. The handle
/// has no way to tell threads apart, so all of them take the same path.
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
#[doc(alias = "CTA")]
pub trait Block: Sealed + Copy {
    /// The row and the column at which this block's tile of the grid starts.
    ///
    /// They count elements and not blocks: this is Triton's program id, already multiplied by the block size.
    #[doc(alias = "program_id", alias = "blockIdx", alias = "tl.program_id")]
    fn origin(self) -> [i32; 2];

    /// The index of this block's batch, counted in row-major order over the batch axes.
    ///
    /// A tensor's batch axes are those before the axes that `shapes(..)` names. The program's tensors already point to
    /// this batch.
    #[doc(alias = "tl.program_id")]
    fn batch(self) -> i32;

    /// The window of `R` x `C` that starts at the block's [`origin`](Self::origin).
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

    /// An accumulator with arbitrary elements, for an MMA that overwrites it.
    #[doc(hidden)]
    fn allocate<R: Extent, C: Extent>(self, _: Call) -> Self::Values<f32, R, C>;

    /// Applies `operation` to each element of three operands, which are broadcast to `R` x `C`.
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

    /// Reduces along an axis. `Rows` and `Columns` are `R` and `C`, with 1 in place of the axis `ALONG`.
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

    /// The element at `place` in the tile. Every thread gets the same thread's copy of it.
    #[doc(hidden)]
    fn element<T: Element, R: Extent, C: Extent>(self, _: Call, values: &Self::Values<T, R, C>, place: [i32; 2]) -> T;

    #[doc(hidden)]
    #[inline(always)]
    fn print<T: Element, R: Extent, C: Extent>(self, _: Call, _name: &str, _values: &Self::Values<T, R, C>) {}

    /// The element at `place` of a matrix that nothing writes, or 0.
    #[doc(hidden)]
    fn read<T: Element>(self, _: Call, from: GlobalMatrix<T>, place: [i32; 2]) -> T;

    /// Loads the tile at `origin`. With `rows`, it gathers those rows instead of consecutive ones.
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

    /// Orders the block's earlier accesses before its later ones.
    #[doc(hidden)]
    fn barrier(self, _: Call);

    /// Sets up an operand's pipeline. A barrier must come between this call and the pipeline's first use.
    #[doc(hidden)]
    fn pipeline<T: Float, R: Extent, C: Extent, Stages: Extent>(
        self,
        _: Call,
        tensor: &RawTensor,
        slot: Slot,
    ) -> Self::Pipeline<T, R, C, Stages>;

    /// Adds the product to the accumulator, or unless `ADDS` overwrites the accumulator with it.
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

/// The pipeline of one operand: its stages, and the loads that are under way into them.
pub trait Stream {
    type Stage;

    /// Ends any earlier walk, and starts loading `count` tiles that are `step` apart.
    fn start(&mut self, _: Call, origin: [i32; 2], step: [i32; 2], count: u32);

    /// Whether the walk has another tile.
    fn is_left(&self, _: Call) -> bool;

    /// Frees the last tile of the walk, and waits for the next. There must be one.
    fn take(&mut self, _: Call) -> Self::Stage;

    /// A placeholder for a stage, which must not be read.
    fn any_stage(&self, _: Call) -> Self::Stage;

    /// Starts a load into a free stage, if there is one.
    fn refill(&mut self, _: Call) {}

    /// Frees the last tile of the walk, whose MMA has just been waited for.
    fn release(&mut self, _: Call) {}

    /// Waits for the loads that are still under way, so that the block may end.
    fn drain(&mut self, _: Call) {}
}
