//! One value for each row or each column of a tile.

use core::marker::PhantomData;
use core::panic::Location;

use super::Tile;
use crate::backend::{Address, Backend, Math, Pointer, PointerMut};
use crate::layout::{AsMatrix, Lines, ThreadMap};
use crate::shape::{Axis, Columns, Coordinate, Count, Dims, MatrixCoord, Rows};
use crate::tensor::{Element, Fragment, Tensor};
use crate::unroll;

/// A column vector in registers, with one value for each row of a tile of the map `M`. [`PerLine`] has its methods.
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{PerRow, Tile};
///
/// #[warploom::kernel(threads = 32)]
/// fn subtract_max<B: Backend>(_thread: B, x: Tensor<GlobalMut<B, i32>, (i32, i32)>) {
///     let tile = Tile::<B, i32, TensorOpC<U16, U8>>::load(x, [0, 0]);
///     let top: PerRow<B, i32, _> = tile.rows().max();
///     (tile - top).store(x, [0, 0]);
/// }
///
/// let mut x = [1, 3, 20, 10];
/// assert!(SubtractMax::simulate(&Simulator::new(), 1, Tensor::row_major(&mut x, (2, 2))).is_clean());
/// assert_eq!(x, [-2, 0, 0, -10]);
/// ```
pub type PerRow<B, T, M> = PerLine<B, T, M, Rows>;

/// A row vector in registers, with one value for each column of a tile of the map `M`. [`PerLine`] has its methods.
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{PerColumn, Tile};
///
/// type Map = TensorOpC<U16, U8>;
///
/// #[warploom::kernel(threads = 32)]
/// fn shift<B: Backend>(_thread: B, bias: Tensor<Global<B, i32>, (i32,)>, x: Tensor<GlobalMut<B, i32>, (i32, i32)>) {
///     (Tile::<B, i32, Map>::load(x, [0, 0]) + PerColumn::<B, i32, Map>::load(bias, 0)).store(x, [0, 0]);
/// }
///
/// let (bias, mut x) = (Tensor::row_major(&[10, 20][..], (2,)), [1, 2, 3, 4]);
/// assert!(Shift::simulate(&Simulator::new(), 1, bias, Tensor::row_major(&mut x, (2, 2))).is_clean());
/// assert_eq!(x, [11, 22, 13, 24]);
/// ```
pub type PerColumn<B, T, M> = PerLine<B, T, M, Columns>;

/// A vector with one value for each row or each column of a tile, as a reduction gives: a [`PerRow`] or a
/// [`PerColumn`].
///
/// A *line* is one row, or one column. Each thread has the values of the lines that it holds part of.
///
/// The vector has the operators and functions of a [`Tile`]. It broadcasts over a tile of any map that gives each
/// thread the same lines, so an online softmax can scale attention's output by the maximum of its scores.
///
/// ```
/// use warploom::backend::{Backend, Global, GlobalMut, Simulator};
/// use warploom::layout::TensorOpC;
/// use warploom::tensor::Tensor;
/// use warploom::tile::{PerColumn, PerRow, Tile};
/// use warploom::typenum::{U8, U16};
///
/// type Map = TensorOpC<U16, U8>;
///
/// #[warploom::kernel(threads = 32)]
/// fn outer<B: Backend>(thread: B, x: Tensor<Global<B, i32>, (i32,)>, sums: Tensor<GlobalMut<B, i32>, (i32,)>) {
///     let (rows, columns) = (PerRow::<B, i32, Map>::from_fn(thread, |row| row), PerColumn::<B, _, Map>::load(x, 0));
///     ((Tile::<B, i32, Map>::zero(thread) + rows) * columns).rows().sum().store(sums, 0);
/// }
///
/// let (x, mut sums) = (Tensor::row_major(&[1, 2, 3][..], (3,)), [0; 4]);
/// assert!(Outer::simulate(&Simulator::new(), 1, x, Tensor::row_major(&mut sums, (4,))).is_clean());
/// assert_eq!(sums, [0, 6, 12, 18]);
/// ```
#[doc(alias = "row_vec", alias = "col_vec")]
#[must_use]
pub struct PerLine<B, T: Element, M: ThreadMap, A> {
    pub(super) thread: B,
    /// Only the first `Slots::COUNT` values are used. No type can give that length, and the compiler drops the rest.
    pub(super) values: Fragment<T, M::Length>,
    lines: PhantomData<(M, A)>,
}

impl<B: Copy, T: Element, M: ThreadMap, A> Copy for PerLine<B, T, M, A> {}

impl<B: Copy, T: Element, M: ThreadMap, A> Clone for PerLine<B, T, M, A> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

/// Counts the lines of which each thread holds a part. A slot is the index of one such line.
pub struct Slots<M, A>(PhantomData<(M, A)>);

impl<M: ThreadMap, A: Axis> Slots<M, A> {
    pub(super) const LINES: &'static Lines = &AsMatrix::<M>::PARTITION.lines(A::RANK);
}

impl<M: ThreadMap, A: Axis> Count for Slots<M, A> {
    const COUNT: usize = Self::LINES.slots;
}

impl<B: Backend, T: Element, M: ThreadMap, A: Axis<Coord = MatrixCoord>> PerLine<B, T, M, A> {
    /// A vector with `value` for every line.
    #[inline(always)]
    pub fn splat(thread: B, value: T) -> Self {
        Self::from_slots(
            thread,
            #[inline(always)]
            |_| value,
        )
    }

    #[inline(always)]
    pub(crate) fn slot(&self, slot: usize) -> T {
        self.values[slot]
    }

    /// A vector whose values are `value(line)`, for the index of each line in the tile.
    #[inline(always)]
    pub fn from_fn(thread: B, value: impl Fn(i32) -> T) -> Self {
        Self::from_slots(
            thread,
            #[inline(always)]
            |slot| value(Self::first_element(thread, slot)[A::RANK]),
        )
    }

    /// Loads the elements of `vector` from index `first` on, with zeros past its ends.
    #[inline(always)]
    #[track_caller]
    pub fn load<P: Pointer<Backend = B, Element = T>, E: Dims, S: Dims>(
        vector: Tensor<P, (E,), (S,)>,
        first: i32,
    ) -> Self {
        let (thread, site) = (vector.at([0]).thread(), Location::caller());
        Self::from_fn(
            thread,
            #[inline(always)]
            |line| {
                let (mut value, is_inside) =
                    ([T::zero()], (0..vector.extents().size()).contains(&(first + line).into()));
                vector.at([first + line]).address().load_if(site, &mut value, is_inside);
                value[0]
            },
        )
    }

    /// Stores the values to `vector` from index `first` on, and skips any past its ends.
    #[inline(always)]
    #[track_caller]
    pub fn store<P: PointerMut<Backend = B, Element = T>, E: Dims, S: Dims>(
        self,
        vector: Tensor<P, (E,), (S,)>,
        first: i32,
    ) {
        let (site, is_first_copy) = (Location::caller(), Tile::<B, T, M>::is_first_copy(self.thread));
        unroll!(B, Slots<M, A>, |slot| {
            let element = Self::first_element(self.thread, slot);
            let line = first + element[A::RANK];
            // The thread that holds a line's first element stores for all that share the line.
            let stores = is_first_copy & (element[A::RANK ^ 1] == 0) & (0..vector.extents().size()).contains(&line.into());
            vector.at([line]).address().store_if(site, &[self.values[slot]], stores);
        });
    }

    /// Converts each value to `U`, by [`Math::cast`].
    #[inline(always)]
    pub fn cast<U: Element>(self) -> PerLine<B, U, M, A> {
        self.map(
            #[inline(always)]
            |value| self.thread.cast(value),
        )
    }

    /// Combines the values of the lines that this thread has elements of. Threads may get different results.
    ///
    /// ```
    /// use warploom::backend::{Backend, GlobalMut, Pointer, PointerMut, Simulator};
    /// use warploom::layout::TensorOpC;
    /// use warploom::tile::PerRow;
    /// use warploom::typenum::{U8, U16};
    ///
    /// #[warploom::kernel(threads = 32)]
    /// fn last_rows<B: Backend>(thread: B, out: GlobalMut<B, i32>) {
    ///     let rows = PerRow::<B, i32, TensorOpC<U16, U8>>::from_fn(thread, |row| row);
    ///     out.offset(thread.thread_index().into()).write(rows.reduce_own(i32::max));
    /// }
    ///
    /// let mut out = [0; 32];
    /// assert!(LastRows::simulate(&Simulator::new(), 1, &mut out).is_clean());
    /// assert_eq!([out[0], out[31]], [8, 15]);
    /// ```
    #[inline(always)]
    pub fn reduce_own(self, combine: impl Fn(T, T) -> T) -> T {
        let mut result = self.values[0];
        unroll!(B, Slots<M, A>, |slot| result = if slot == 0 { result } else { combine(result, self.values[slot]) });
        result
    }

    #[inline(always)]
    pub(super) fn from_slots(thread: B, value: impl Fn(usize) -> T) -> Self {
        let mut values = Fragment::zero();
        unroll!(B, Slots<M, A>, |slot| values[slot] = value(slot));
        Self { thread, values, lines: PhantomData }
    }

    #[inline(always)]
    pub(super) fn with<U: Element>(self, value: impl Fn(usize) -> U) -> PerLine<B, U, M, A> {
        PerLine::from_slots(self.thread, value)
    }

    #[inline(always)]
    fn first_element(thread: B, slot: usize) -> [i32; 2] {
        let element = AsMatrix::<M>::element_offset(Slots::<M, A>::LINES.first_of[slot].into());
        (AsMatrix::<M>::initial_offset(thread.thread_index()) + element).ranks()
    }
}
