//! The thread maps and iterators of a warp of one lane, which has each tile to itself.

use typenum::U1;

use crate::backend::{Pointer, PointerMut, Simd};
use crate::iterator::{
    AnyAlignment, InOrder, PredicatedTileIterator, RegularTileIterator, TileIterator, TileIteratorMut,
};
use crate::layout::{Layout, MmaMap, RowMajor, SimtA, SimtB, SimtPolicy};
use crate::shape::{Columns, Extent, GemmShape, MatrixCoord, MatrixShape, SharedBy};
use crate::tensor::{Fragment, View};

/// The size of a cache line, in bytes.
pub const CACHE_LINE: usize = 64;

type OneLane<M, N, K> = SimtPolicy<MatrixShape<U1, U1>, RowMajor, GemmShape<M, N, K>>;

/// A number of rows of A, or of columns of B, with the maps that feed `K` elements of each to the micro-kernel.
pub trait Side: Extent {
    type FeedA<K: Extent>: MmaMap;
    type FeedB<K: Extent>: MmaMap;
}

impl<N: Extent> Side for N
where
    MatrixShape<N, U1>: SharedBy<U1>,
{
    type FeedA<K: Extent> = SimtA<MatrixShape<N, K>, OneLane<U1, U1, K>>;
    type FeedB<K: Extent> = SimtB<MatrixShape<K, N>, OneLane<U1, N, K>>;
}

/// A CPU back end with the bounds on its lanes that every routine needs, so that no routine repeats them.
pub trait Core: Simd<Singles: Side, Doubles: Side> {}

impl<B: Simd<Singles: Side, Doubles: Side>> Core for B {}

/// `N` elements of one row, in one access.
type Run<N> = <U1 as Side>::FeedA<N>;

/// An iterator along a row, `N` elements at a time, with no bounds checks.
pub type Regular<P, N> = Runs<RegularTileIterator<P, RowMajor, Run<N>, Columns>>;

/// An iterator like `Regular` that loads zeros outside its view, and stores nothing there.
pub type Predicated<P, N> = Runs<PredicatedTileIterator<P, RowMajor, Run<N>, Columns, AnyAlignment, InOrder>>;

/// An iterator of a lone thread over runs of a row, whose fragments are recast to the length that their user names.
#[derive(Clone, Copy)]
pub struct Runs<I>(I);

impl<P, L, I> Runs<I>
where
    P: Pointer,
    L: Extent,
    I: TileIterator<View = View<P, RowMajor>, Coord = MatrixCoord, Fragment = Fragment<P::Element, L>>,
{
    /// Starts at `row` and `column`. It moves the view, and not the origin, so that every coordinate in the iterator is
    /// a constant.
    #[inline(always)]
    pub fn new(view: View<P, RowMajor>, row: i32, column: i32) -> Self {
        let pointer = view.pointer.offset(i64::from(row) * view.layout.stride() + i64::from(column));
        let extent = MatrixCoord::new(view.extent.row - row, view.extent.column - column);
        Self(I::new(View::new(pointer, view.layout, extent), 0, MatrixCoord::new(0, 0)))
    }

    /// The run that is `rows` further down.
    #[inline(always)]
    pub fn below<N: Extent>(&self, rows: i32) -> Fragment<P::Element, N> {
        self.at(rows, 0)
    }

    /// The run that is `rows` further down, and `runs` further along.
    #[inline(always)]
    pub fn at<N: Extent>(&self, rows: i32, runs: usize) -> Fragment<P::Element, N> {
        self.0.load_at(MatrixCoord::new(rows, (runs * N::VALUE) as i32)).recast()
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.0.advance();
    }

    /// Loads, then advances.
    #[inline(always)]
    pub fn take<N: Extent>(&mut self) -> Fragment<P::Element, N> {
        self.0.load_and_advance().recast()
    }

    /// Stores where [`at`](Self::at) loads.
    #[inline(always)]
    pub fn put_at<N: Extent>(&self, rows: i32, runs: usize, values: Fragment<P::Element, N>)
    where
        P: PointerMut,
        I: TileIteratorMut,
    {
        self.0.store_at(MatrixCoord::new(rows, (runs * N::VALUE) as i32), values.recast());
    }

    /// Stores, then advances.
    #[inline(always)]
    pub fn put<N: Extent>(&mut self, values: Fragment<P::Element, N>)
    where
        P: PointerMut,
        I: TileIteratorMut,
    {
        self.0.store_and_advance(values.recast());
    }
}
