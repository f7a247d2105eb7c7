//! Where a tile lies in a matrix.

use core::marker::PhantomData;
use core::ops::Range;

use crate::shape::Extent;

/// The position of a tile of `R` x `C` in a matrix, which takes the place of pointer offsets and a mask.
///
/// It may lie partly or wholly outside the matrix. An element outside loads as the fill value, and is not stored. A
/// window belongs to no tensor, so one serves for several. [`Block::window`](super::Block::window) and
/// [`Output::window`](super::Output::window) give the block's own.
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom::{backend::Simulator, tensor::Tensor};
///
/// /// Each element but the last gets its right neighbour.
/// #[program]
/// fn shift<B: Block>(block: B, x: Input<B, i32>, y: Output<B, i32, U1, Whole>) {
///     for window in block.window::<U1, U2>().across(0..y.columns() - 1) {
///         y.store_at(window, x.load(window.moved([0, 1])));
///     }
/// }
///
/// let mut y = [0; 4];
/// Shift::run(&Simulator::new(), Tensor::row_major(&[1, 2, 3, 4], (4,)), Tensor::row_major(&mut y, (4,)))?;
/// assert_eq!(y, [2, 3, 4, 0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "block_ptr", alias = "mask", alias = "tl.make_block_ptr")]
#[derive(Clone, Copy)]
#[must_use]
pub struct Window<R, C> {
    pub(super) origin: [i32; 2],
    /// The row and the column from which accesses are masked off.
    pub(super) end: [i32; 2],
    shape: PhantomData<(R, C)>,
}

impl<R: Extent, C: Extent> Window<R, C> {
    /// The window whose first element is at `[row, column]`.
    #[inline(always)]
    pub fn at(origin: [i32; 2]) -> Self {
        Self { origin, end: [i32::MAX; 2], shape: PhantomData }
    }

    /// The index in the matrix of the window's first row.
    #[inline(always)]
    pub fn row(self) -> i32 {
        self.origin[0]
    }

    /// The index in the matrix of the window's first column.
    #[inline(always)]
    pub fn column(self) -> i32 {
        self.origin[1]
    }

    /// The window shifted by `[rows, columns]`, which may be negative. A limit from [`until`](Self::until) moves too.
    #[doc(alias = "halo", alias = "offset", alias = "tl.advance")]
    #[inline(always)]
    pub fn moved(mut self, distance: [i32; 2]) -> Self {
        let end = |end: i32, distance: i32| if end == i32::MAX { end } else { end.saturating_add(distance) };
        self.origin = [self.origin[0].saturating_add(distance[0]), self.origin[1].saturating_add(distance[1])];
        self.end = [end(self.end[0], distance[0]), end(self.end[1], distance[1])];
        self
    }

    /// The window with a mask: elements at or past the row or the column `end` count as outside the matrix.
    ///
    /// `end` is a position in the matrix, and `i32::MAX` leaves an axis unmasked.
    ///
    /// ```
    /// use warploom::block::prelude::*;
    /// use warploom::{backend::Cpu, tensor::Tensor};
    ///
    /// #[program]
    /// fn keep_two<B: Block>(x: Output<B, i32, U1, U4>) {
    ///     x.store(x.load_at(x.window().until([i32::MAX, 2])));
    /// }
    ///
    /// let mut x = [7; 3];
    /// KeepTwo::run(&Cpu::new(), Tensor::row_major(&mut x, (3,)))?;
    /// assert_eq!(x, [7, 7, 0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline(always)]
    pub fn until(self, end: [i32; 2]) -> Self {
        Self { end: [self.end[0].min(end[0]), self.end[1].min(end[1])], ..self }
    }

    /// The windows in the same rows that cover `columns`, from left to right.
    ///
    /// Each is masked at the range's end, which replaces any earlier limit on the columns.
    #[doc(alias = "tl.range")]
    #[inline(always)]
    pub fn across(self, columns: Range<i32>) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.along::<1>(columns, C::VALUE)
    }

    /// The windows in the same columns that cover `rows`, from top to bottom.
    ///
    /// Each is masked at the range's end, which replaces any earlier limit on the rows.
    #[inline(always)]
    pub fn down(self, rows: Range<i32>) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.along::<0>(rows, R::VALUE)
    }

    #[inline(always)]
    fn along<const AXIS: usize>(self, range: Range<i32>, step: usize) -> impl DoubleEndedIterator<Item = Self> + Clone {
        let Range { start, end } = range;
        (0..steps(range, step)).map(
            #[inline(always)]
            move |index| {
                let mut window = self;
                (window.origin[AXIS], window.end[AXIS]) = (start.wrapping_add_unsigned(index * step as u32), end);
                window
            },
        )
    }
}

/// How many steps of this length cover `range`.
#[inline(always)]
pub(super) fn steps(range: Range<i32>, step: usize) -> u32 {
    if range.start < range.end { (range.start.abs_diff(range.end) - 1) / step as u32 + 1 } else { 0 }
}
