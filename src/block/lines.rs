//! Reductions and scans along the rows or the columns of a tile.

use core::marker::PhantomData;

use typenum::U1;

use super::handle::{Block, Call};
use super::{Number, Tile};
use crate::shape::{Columns, Extent, Rows};
use crate::tensor::Element;

/// The rows or the columns of a tile, ready for a reduction or a scan. [`Tile::rows`] and [`Tile::columns`] give it.
///
/// A *line* is one row, or one column. Reducing the rows gives a [`PerRow`](super::PerRow), as `axis=1` does in Triton,
/// and reducing the columns gives a [`PerColumn`](super::PerColumn).
///
/// Every element of the tile takes part, even one that was loaded from outside its matrix. Where zeros would change the
/// result, use [`load_or`](super::Input::load_or) or [`mask`](Tile::mask) first.
///
/// The order of a sum is fixed for each back end and [`Choice`](super::Choice), but differs between them.
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom::{backend::Simulator, tensor::Tensor};
///
/// #[program(shapes(x[m, n <= 256], best[m]))]
/// fn running<B: Block>(x: Output<B, i32, U4, U256>, best: Output<B, i32, U4>) {
///     let sums = x.load().rows().scan(|a, b| a.wrapping_add(b));
///     best.store(sums.rows().argmax());
///     x.store(sums);
/// }
///
/// let (mut x, mut best) = ([1, 5, -2, 3, -1, -1], [0; 2]);
/// Running::run(&Simulator::new(), Tensor::row_major(&mut x, (2, 3)), Tensor::row_major(&mut best, (2,)))?;
/// assert_eq!((x, best), ([1, 6, 4, 3, 2, 1], [1, 0]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use]
pub struct Lines<'a, B: Block, T: Element, R: Extent, C: Extent, A>(&'a Tile<B, T, R, C>, PhantomData<A>);

impl<B: Block, T: Element, R: Extent, C: Extent> Tile<B, T, R, C> {
    /// The tile's rows, to reduce or scan each: `tile.rows().sum()` has one sum for each row.
    #[inline(always)]
    pub fn rows(&self) -> Lines<'_, B, T, R, C, Rows> {
        Lines(self, PhantomData)
    }

    /// The tile's columns, to reduce or scan each: `tile.columns().sum()` has one sum for each column.
    #[inline(always)]
    pub fn columns(&self) -> Lines<'_, B, T, R, C, Columns> {
        Lines(self, PhantomData)
    }
}

macro_rules! lines {
    ($axis:ident along $along:literal => $rows:ty, $columns:ty) => {
        impl<B: Block, T: Element, R: Extent, C: Extent> Lines<'_, B, T, R, C, $axis> {
            /// Reduces each line to one value with `combine`.
            ///
            /// The result is arbitrary unless `combine` is commutative and associative.
            #[doc(alias = "tl.reduce", alias = "tl.xor_sum")]
            #[inline(always)]
            #[track_caller]
            pub fn reduce(self, combine: impl Fn(T, T) -> T + Copy + Sync + 'static) -> Tile<B, T, $rows, $columns> {
                let Tile { block, ref values } = *self.0;
                Tile { block, values: block.reduce::<T, R, C, $rows, $columns, $along>(Call::here(), values, combine) }
            }

            /// The inclusive scan of each line, such as its cumulative sum or product.
            ///
            /// `combine` must be associative, and gets the earlier elements as its first argument.
            ///
            /// # Compile-time rules
            ///
            /// On a GPU, the partial results that cross warps must fit in the block's scratch memory. If a line is too
            /// long for that, give the program more `warps`.
            #[doc(alias = "cumsum", alias = "associative_scan", alias = "tl.cumsum", alias = "tl.cumprod")]
            #[doc(alias = "tl.associative_scan")]
            #[inline(always)]
            #[track_caller]
            pub fn scan(self, combine: impl Fn(T, T) -> T + Copy + Sync + 'static) -> Tile<B, T, R, C> {
                let Tile { block, ref values } = *self.0;
                Tile { block, values: block.scan::<T, R, C, $along>(Call::here(), values, combine) }
            }
        }

        impl<B: Block, T: Number, R: Extent, C: Extent> Lines<'_, B, T, R, C, $axis> {
            /// The sum of each line.
            #[doc(alias = "tl.sum")]
            #[inline(always)]
            #[track_caller]
            pub fn sum(self) -> Tile<B, T, $rows, $columns> {
                self.reduce(|a, b| (T::OPERATORS.add)(a, b))
            }

            /// The greatest element of each line. A NaN loses to a number.
            #[doc(alias = "tl.max")]
            #[inline(always)]
            #[track_caller]
            pub fn max(self) -> Tile<B, T, $rows, $columns> {
                self.reduce(|a, b| (T::OPERATORS.max)(a, b))
            }

            /// The least element of each line. A NaN loses to a number.
            #[doc(alias = "tl.min")]
            #[inline(always)]
            #[track_caller]
            pub fn min(self) -> Tile<B, T, $rows, $columns> {
                self.reduce(|a, b| (T::OPERATORS.min)(a, b))
            }

            /// The index in each line of its first greatest element, counted from the tile's edge.
            ///
            /// It is 0 for a line of NaNs.
            #[doc(alias = "tl.argmax")]
            #[inline(always)]
            #[track_caller]
            pub fn argmax(self) -> Tile<B, i32, $rows, $columns> {
                let tile = self.0;
                let others =
                    tile.zip_map(self.max(), |value, greatest: T| if value == greatest { 0 } else { i32::MAX });
                let places = others.map_at(|other, row, column| other | [row, column][$along]);
                let first = Lines::<B, i32, R, C, $axis>(&places, PhantomData).min();
                first.map(|place| if place == i32::MAX { 0 } else { place })
            }
        }
    };
}

lines!(Rows along 1 => R, U1);
lines!(Columns along 0 => U1, C);
