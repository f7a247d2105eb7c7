//! The iterator with no bounds checks.

use core::marker::PhantomData;
use core::panic::Location;

use super::cursor::{Cursor, Vectors, along};
use super::traits::Walk;
use super::{Predicates, TileIterator, TileIteratorMut};
use crate::backend::{Address, Backend, Pointer, PointerMut, Site};
use crate::layout::{Layout, ThreadMap};
use crate::shape::Axis;
use crate::tensor::{Fragment, View};
use crate::{Sealed, unroll};

/// A tile iterator with no bounds checks, for shared memory and any other view whose tiles are all whole.
///
/// The thread map `M` gives the tile. The iterator starts with the tile at its origin, and each step moves one whole
/// tile along the axis `A`. It never reads the view's extent, so it neither stops nor wraps at the edge. At position
/// `p`, element `e` of thread `t` is at
///
/// ```text
/// layout(origin + p * step + M::initial_offset(t) + M::element_offset(e))
/// ```
///
/// where `step` is the tile's extent along `A`, and 0 along the other axis.
///
/// It takes any layout, and makes the widest accesses that the layout allows. On a GPU, the view's address, its stride
/// and the origin must be multiples of the access. On a CPU only the origin must be, and only in a swizzled layout.
///
/// Four threads walk tiles of 2 x 4 down the rows, from column 4. Each cell is `position:thread`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("walk-regular"))]
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::layout::Transposed;
/// use warploom::prelude::*;
/// use warploom::typenum::{U8, U32};
///
/// type Map = Stripmined<PitchLinearShape<U8, U8>, U32>;
///
/// #[warploom::kernel(threads = Map::THREADS)]
/// fn transpose<B: Backend>(thread: B, x: GlobalMut<B, u32>) {
///     let (tile, index, corner) = (View::packed(x, MatrixCoord::new(8, 8)), thread.thread_index(), Default::default());
///     let rows = RegularTileIterator::<_, RowMajor, Map, Rows>::new(tile, index, corner).load();
///     thread.barrier();
///     RegularTileIterator::<_, RowMajor, Transposed<Map>, Rows>::new(tile, index, corner).store(rows);
/// }
///
/// let mut x = Vec::from_iter(0..64);
/// assert!(Transpose::simulate(&Simulator::new(), 1, &mut x).is_clean());
/// assert_eq!(x[..3], [0, 8, 16]);
/// ```
///
/// # Compile-time rules
///
/// - The tile is made of whole [atoms](crate::layout::LayoutValue::atom) of the layout, or lies within a layout that
///   has an extent of its own.
/// - A layout that is made for one size of element gets elements of that size.
#[doc(alias = "RegularTileAccessIterator", alias = "RegularTileIterator2dThreadTile")]
pub struct RegularTileIterator<P, L, M, A> {
    cursor: Cursor<P, L, M>,
    axis: PhantomData<A>,
}

impl<P: Copy, L: Copy, M, A> Copy for RegularTileIterator<P, L, M, A> {}

impl<P: Copy, L: Copy, M, A> Clone for RegularTileIterator<P, L, M, A> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, L, M, A> Sealed for RegularTileIterator<P, L, M, A> {}

impl<P: Pointer, L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>> RegularTileIterator<P, L, M, A> {
    /// Makes the iterator without `new`'s checks, for a warp that reads a slice of a larger tile, and so need not cover
    /// whole atoms.
    #[inline(always)]
    pub(crate) fn within_tile(view: View<P, L>, thread: u32, origin: L::Coord) -> Self {
        Self { cursor: Cursor::new(view.pointer, view.layout, thread, origin), axis: PhantomData }
    }

    /// The address of element `index` of the fragment, for instructions such as
    /// [`copy_async`](crate::backend::Ampere::copy_async).
    #[doc(alias = "RegularTileAccessIterator")]
    #[inline(always)]
    pub fn pointer(&self, index: usize) -> P {
        self.cursor.pointer(Cursor::<P, L, M>::element(index))
    }

    /// Does `load_with`, and has the simulator attribute the accesses to the source line `site`.
    #[inline(always)]
    pub(crate) fn load_for(
        &self,
        site: Site,
        offset: L::Coord,
        predicates: Predicates,
    ) -> Fragment<P::Element, M::Length> {
        let length = Vectors::<P, L, M, false>::LENGTH;
        let mut fragment = Fragment::zero();
        self.for_each_vector(
            offset,
            predicates,
            #[inline(always)]
            |address, first, allowed| match predicates {
                Predicates::ALL => address.load(site, &mut fragment[first..][..length]),
                _ => address.load_if(site, &mut fragment[first..][..length], allowed),
            },
        );
        fragment
    }

    /// Calls `visit` with the address, the first element and the predicate of each vector.
    #[inline(always)]
    fn for_each_vector(
        &self,
        offset: L::Coord,
        predicates: Predicates,
        mut visit: impl FnMut(P::Address, usize, bool),
    ) {
        let mut moved = *self;
        moved.cursor.move_by(L::to_pitch_linear(offset));
        unroll!(P::Backend, Vectors<P, L, M, false>, |vector| {
            let first = vector * Vectors::<P, L, M, false>::LENGTH;
            visit(moved.pointer(first).address(), first, predicates.allows(first / M::ELEMENTS_PER_ACCESS));
        });
    }
}

impl<P: Pointer, L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>> TileIterator for RegularTileIterator<P, L, M, A> {
    type View = View<P, L>;
    type Coord = L::Coord;
    type Fragment = Fragment<P::Element, M::Length>;
    const WALK: Walk = Cursor::<P, L, M>::walk(A::RANK);

    #[inline(always)]
    fn new(view: View<P, L>, thread: u32, origin: L::Coord) -> Self {
        const { L::VALUE.check_tile(Cursor::<P, L, M>::TILE) }
        view.pointer.thread().expect_threads(M::THREADS);
        Self::within_tile(view, thread, origin)
    }

    #[inline(always)]
    fn coordinate(&self, index: usize) -> L::Coord {
        L::from_pitch_linear(self.cursor.position() + Cursor::<P, L, M>::element(index))
    }

    #[inline(always)]
    fn load_with(&self, offset: L::Coord, predicates: Predicates) -> Self::Fragment {
        self.load_for(Location::caller(), offset, predicates)
    }

    #[inline(always)]
    fn step(&mut self, count: i32) {
        self.move_tiles(along(A::RANK, count));
    }

    #[inline(always)]
    fn move_tiles(&mut self, tiles: L::Coord) {
        self.cursor.move_tiles(L::to_pitch_linear(tiles));
    }

    #[inline(always)]
    fn move_elements(&mut self, elements: i64) {
        self.cursor.move_elements(elements);
    }
}

impl<P: PointerMut, L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>> TileIteratorMut
    for RegularTileIterator<P, L, M, A>
{
    #[inline(always)]
    fn store_with(&self, offset: L::Coord, predicates: Predicates, fragment: Self::Fragment) {
        let (site, length) = (Location::caller(), Vectors::<P, L, M, false>::LENGTH);
        self.for_each_vector(
            offset,
            predicates,
            #[inline(always)]
            |address, first, allowed| match predicates {
                Predicates::ALL => address.store(site, &fragment[first..][..length]),
                _ => address.store_if(site, &fragment[first..][..length], allowed),
            },
        );
    }
}
