//! Reductions and scans along the rows or the columns of a tile.

mod levels;
mod scratch;

use core::marker::PhantomData;
use core::panic::Location;

use levels::Walk;
pub use scratch::Scratch;
use scratch::Through;

use super::vector::Slots;
use super::{PerLine, Tile};
use crate::backend::{Backend, Site};
use crate::layout::ThreadMap;
use crate::shape::{Axis, Columns, Coordinate, MatrixCoord, Rows};
use crate::tensor::{Element, Fragment, Scalar};
use crate::unroll;

/// The rows or the columns of a tile, ready for a reduction or a scan. [`Tile::rows`] and [`Tile::columns`] give it.
///
/// A *line* is one row, or one column. The map says which threads share a line, so any map works. Registers are
/// combined first, and lanes by shuffles. If a line crosses warps, the rest goes [`through`](Self::through) shared
/// memory, between two barriers of the tile's threads: those of a warpgroup, or else of the block. The order is fixed,
/// and all the threads of a line get the same bits.
///
/// ```
/// use warploom::backend::{Backend, GlobalMut, Simulator};
/// use warploom::layout::Stripmined;
/// use warploom::shape::{PitchLinearShape, Rows};
/// use warploom::tensor::Tensor;
/// use warploom::tile::{Scratch, SharedStorage, Tile};
/// use warploom::typenum::{U2, U64, U128};
///
/// // Two warps share each row.
/// type Map = Stripmined<PitchLinearShape<U128, U2>, U64>;
/// type Room<B> = Scratch<B, i32, Map, Rows>;
///
/// #[warploom::kernel(threads = 64, shared_bytes = Room::<B>::BYTES)]
/// fn running<B: Backend>(thread: B, x: Tensor<GlobalMut<B, i32>, (U2, U128)>, best: Tensor<GlobalMut<B, i32>, (U2,)>) {
///     let sums = Tile::<B, i32, Map>::load(x, [0, 0]).rows().through(Room::new(thread)).scan(|a, b| a + b);
///     sums.store(x, [0, 0]);
///     sums.rows().through(Room::new(thread)).argmax().store(best, 0);
/// }
///
/// let (mut x, mut best) = ([[1; 128], [-1; 128]].concat(), [0; 2]);
/// let report = Running::simulate(&Simulator::new(), 1, Tensor::row_major(&mut x, (2, 128)), Tensor::row_major(&mut best, (2,)));
/// assert!(report.is_clean(), "{report}");
/// assert_eq!((x[99], x[255], best), (100, -128, [127, 0]));
/// ```
///
/// # Compile-time rules
///
/// If shuffles cannot reach all of a line, [`through`](Self::through) must come before the reduction or the scan.
#[doc(alias = "BlockReduce", alias = "WarpReduce", alias = "BlockScan", alias = "WarpScan")]
#[must_use]
pub struct Lines<B, T: Element, M: ThreadMap, A, S = ()> {
    tile: Tile<B, T, M>,
    scratch: S,
    axis: PhantomData<A>,
}

impl<B: Backend, T: Element, M: ThreadMap> Tile<B, T, M> {
    /// The tile's rows, to reduce or scan each: `tile.rows().sum()` has one sum for each row.
    #[doc(alias = "row_sum", alias = "row_max")]
    #[inline(always)]
    pub fn rows(self) -> Lines<B, T, M, Rows> {
        Lines { tile: self, scratch: (), axis: PhantomData }
    }

    /// The tile's columns, to reduce or scan each: `tile.columns().sum()` has one sum for each column.
    #[inline(always)]
    pub fn columns(self) -> Lines<B, T, M, Columns> {
        Lines { tile: self, scratch: (), axis: PhantomData }
    }
}

impl<B: Backend, T: Element, M: ThreadMap, A: Axis<Coord = MatrixCoord>> Lines<B, T, M, A> {
    /// Gives the reduction or the scan shared memory, so that lines may cross warps. `scratch` is free again
    /// afterwards.
    #[inline(always)]
    pub fn through(self, scratch: Scratch<B, T, M, A>) -> Lines<B, T, M, A, Scratch<B, T, M, A>> {
        Lines { tile: self.tile, scratch, axis: PhantomData }
    }

    /// Combines `start` with this thread's own elements of each line, and no other thread's.
    ///
    /// A loop can keep such partial results, and [finish](PerLine::finish) them once, after its end.
    ///
    /// ```
    /// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
    /// # use warploom::layout::{TensorOpC, WarpgroupC};
    /// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
    /// use warploom::tile::{PerRow, Tile};
    ///
    /// type Map = TensorOpC<U16, U8>;
    ///
    /// #[warploom::kernel(threads = 32)]
    /// fn add_up<B: Backend>(thread: B, x: Tensor<Global<B, i32>, (i32, i32)>, y: Tensor<GlobalMut<B, i32>, (i32,)>) {
    ///     let mut partial = PerRow::<B, i32, Map>::splat(thread, 0);
    ///     for column in (0..x.extents().1).step_by(8) {
    ///         partial = Tile::load(x, [0, column]).rows().fold_own(partial, |a, b| a + b);
    ///     }
    ///     partial.finish(|a, b| a + b).store(y, 0);
    /// }
    ///
    /// let (x, mut y) = (Tensor::row_major(&[1; 40][..], (2, 20)), [0; 2]);
    /// assert!(AddUp::simulate(&Simulator::new(), 1, x, Tensor::row_major(&mut y, (2,))).is_clean());
    /// assert_eq!(y, [20, 20]);
    /// ```
    #[inline(always)]
    pub fn fold_own(self, mut start: PerLine<B, T, M, A>, combine: impl Fn(T, T) -> T) -> PerLine<B, T, M, A> {
        unroll!(B, M::Length, |index| {
            let slot = usize::from(Slots::<M, A>::LINES.slot_of[index]);
            start.values[slot] = combine(start.values[slot], self.tile.values[index]);
        });
        start
    }
}

impl<B: Backend, T: Element, M: ThreadMap, A: Axis<Coord = MatrixCoord>> PerLine<B, T, M, A> {
    /// Combines the partial results of [`fold_own`](Lines::fold_own) among the lanes that share each line.
    ///
    /// # Compile-time rules
    ///
    /// Shuffles must reach all of a line, so no line may cross warps.
    #[inline(always)]
    #[track_caller]
    pub fn finish(self, combine: impl Fn(T, T) -> T) -> Self {
        let () = Walk::<B, M, A, ()>::CHECKED;
        Walk::<B, M, A, _>::new(self.thread, (), Location::caller()).reduce(self, &combine)
    }
}

impl<B: Backend, T: Element, M: ThreadMap, A: Axis<Coord = MatrixCoord>, S: Through<B>> Lines<B, T, M, A, S> {
    /// Reduces each line to one value. `combine` must be commutative and associative.
    #[inline(always)]
    #[track_caller]
    pub fn reduce(self, combine: impl Fn(T, T) -> T) -> PerLine<B, T, M, A> {
        let () = Walk::<B, M, A, S>::CHECKED;
        self.reduce_at(Location::caller(), combine)
    }

    #[inline(always)]
    pub(crate) fn reduce_at(self, site: Site, combine: impl Fn(T, T) -> T) -> PerLine<B, T, M, A> {
        let (lines, mut own) = (Slots::<M, A>::LINES, PerLine::splat(self.tile.thread, T::zero()));
        unroll!(B, M::Length, |index| {
            let (slot, value) = (usize::from(lines.slot_of[index]), self.tile.values[index]);
            own.values[slot] =
                if index == usize::from(lines.first_of[slot]) { value } else { combine(own.values[slot], value) };
        });
        Walk::<B, M, A, S>::new(self.tile.thread, self.scratch, site).reduce(own, &combine)
    }

    /// The inclusive scan of each line, such as its cumulative sum.
    ///
    /// `combine` must be associative, and gets the earlier elements as its first argument.
    #[doc(alias = "cumsum", alias = "inclusive_scan", alias = "associative_scan")]
    #[inline(always)]
    #[track_caller]
    pub fn scan(self, combine: impl Fn(T, T) -> T) -> Tile<B, T, M> {
        let () = Walk::<B, M, A, S>::CHECKED;
        self.scan_at(Location::caller(), combine)
    }

    #[inline(always)]
    pub(crate) fn scan_at(self, site: Site, combine: impl Fn(T, T) -> T) -> Tile<B, T, M> {
        let walk = Walk::<B, M, A, S>::new(self.tile.thread, self.scratch, site);
        Tile::new(self.tile.thread, walk.scan(self.tile.values, &combine))
    }
}

impl<B: Backend, T: Scalar, M: ThreadMap, A: Axis<Coord = MatrixCoord>, S: Through<B>> Lines<B, T, M, A, S> {
    /// The sum of each line.
    #[inline(always)]
    #[track_caller]
    pub fn sum(self) -> PerLine<B, T, M, A> {
        let () = Walk::<B, M, A, S>::CHECKED;
        self.reduce_at(Location::caller(), T::add)
    }

    /// The greatest element of each line. A NaN loses to a number.
    #[inline(always)]
    #[track_caller]
    pub fn max(self) -> PerLine<B, T, M, A> {
        let () = Walk::<B, M, A, S>::CHECKED;
        self.reduce_at(Location::caller(), T::greater)
    }

    /// The least element of each line. A NaN loses to a number.
    #[inline(always)]
    #[track_caller]
    pub fn min(self) -> PerLine<B, T, M, A> {
        let () = Walk::<B, M, A, S>::CHECKED;
        self.reduce_at(Location::caller(), T::lesser)
    }

    /// The index in each line of its first greatest element. It is 0 for a line of NaNs.
    #[inline(always)]
    #[track_caller]
    pub fn argmax(self) -> PerLine<B, i32, M, A> {
        let () = Walk::<B, M, A, S>::CHECKED;
        let (tile, scratch, greatest) = (self.tile, self.scratch, self.reduce_at(Location::caller(), T::greater));
        let places = Fragment::from_fn(
            #[inline(always)]
            |index| {
                let is_greatest = tile.values[index] == super::Broadcast::<M, T>::at(&greatest, index);
                if is_greatest { tile.coordinate(index).ranks()[A::RANK ^ 1] } else { i32::MAX }
            },
        );
        let first = Lines::<B, i32, M, A, S> { tile: Tile::new(tile.thread, places), scratch, axis: PhantomData }
            .reduce_at(Location::caller(), i32::min);
        first.map(
            #[inline(always)]
            |place| if place == i32::MAX { 0 } else { place },
        )
    }
}
