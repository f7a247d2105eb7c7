//! The iterator that keeps to the bounds of its view.

use core::marker::PhantomData;
use core::panic::Location;

use super::cursor::{Cursor, Vectors, along};
use super::traits::{Residue, Walk};
use super::{Alignment, AnyAlignment, InOrder, Masked, Predicates, TileIterator, TileIteratorMut, TileOrder};
use crate::backend::{Address, Backend, Pointer, PointerMut, Site, Window};
use crate::layout::{CONTIGUOUS, Layout, STRIDED, ThreadMap};
use crate::rule::rule;
use crate::shape::{Axis, Coordinate, Count, Extent, PitchLinearCoord};
use crate::tensor::{Fragment, View};
use crate::{Sealed, unroll};

/// A tile iterator with bounds checks, for global memory, where the edges of the view may cut its tiles.
///
/// The thread map `M` gives the tile. The iterator starts with the tile at its origin, and each step moves one whole
/// tile along the axis `A`. [`tile_count`](Masked::tile_count) tiles reach the edge of the view. At position `p`,
/// element `e` of thread `t` is
///
/// ```text
/// coord = origin + p * step + M::initial_offset(t) + M::element_offset(e)
/// value = if 0 <= coord < extent, and the mask allows it { memory[layout(coord)] } else { 0 }
/// ```
///
/// where `step` is the tile's extent along `A`, and 0 along the other axis. An element outside the view is never
/// stored. That holds on every side and at any position, so a loop may run ahead of the last tile.
///
/// With [`Aligned`](super::Aligned) as `V`, a GPU makes vector accesses. With [`ResidueFirst`](super::ResidueFirst) as
/// `O`, the iterator starts with the last tile instead, and then needs fewer checks.
///
/// Four threads walk tiles of 2 x 4 along the columns, from row 1 and column 2. Each cell is `position:thread`, and the
/// edge cuts the last tile.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("walk-in-order"))]
///
/// ```
/// use warploom::backend::{Backend, Global, GlobalMut, Simulator};
/// use warploom::iterator::{Masked, PredicatedTileIterator, TileIterator, TileIteratorMut};
/// use warploom::layout::{RowMajor, Stripmined};
/// use warploom::shape::{MatrixCoord, PitchLinearShape, Rows};
/// use warploom::tensor::View;
/// use warploom::typenum::{U8, U32, U64};
///
/// type Tiles<P> = PredicatedTileIterator<P, RowMajor, Stripmined<PitchLinearShape<U32, U8>, U64>, Rows>;
///
/// #[warploom::kernel(threads = 64)]
/// fn copy<B: Backend>(thread: B, from: Global<B, f32>, to: GlobalMut<B, f32>, extent: MatrixCoord) {
///     let origin = MatrixCoord::new(0, 32 * thread.block_index().x as i32);
///     let mut from = Tiles::new(View::packed(from, extent), thread.thread_index(), origin);
///     let mut to = Tiles::new(View::packed(to, extent), thread.thread_index(), origin);
///     for _ in 0..from.tile_count() {
///         to.store_and_advance(from.load_and_advance());
///     }
/// }
///
/// let from: Vec<f32> = (0..19 * 45).map(|index| index as f32).collect();
/// let mut to = vec![0.0; from.len()];
/// assert!(Copy::simulate(&Simulator::new(), 2, &from, &mut to, MatrixCoord::new(19, 45)).is_clean());
/// assert_eq!(to, from);
/// ```
///
/// # Panics
///
/// An `Aligned` iterator [ends the launch](Backend::require) if its contiguous origin or extent, or the contiguous
/// offset of a load or a store, is not a multiple of [`VECTOR_LENGTH`](Self::VECTOR_LENGTH).
///
/// # Compile-time rules
///
/// A layout that is made for one size of element gets elements of that size.
#[doc(alias = "PredicatedTileAccessIterator", alias = "PredicatedTileIterator2dThreadTile")]
pub struct PredicatedTileIterator<P, L, M, A, V = AnyAlignment, O = InOrder> {
    cursor: Cursor<P, L, M>,
    extent: PitchLinearCoord,
    position: i32,
    tile_count: i32,
    /// Whether no tile starts before the view does, along the iterator's axis.
    starts_inside: bool,
    mask: Predicates,
    policy: PhantomData<(A, V, O)>,
}

/// The address and the predicate of one vector access of a [`PredicatedTileIterator`].
///
/// [`PredicatedTileIterator::vector`] gives it, for a kernel that issues the instruction itself.
///
/// ```
/// # use warploom::{backend::Simulator, prelude::*, typenum::{U1, U2, U4, U8}};
/// type Tiles<P> = PredicatedTileIterator<P, RowMajor, Stripmined<PitchLinearShape<U8, U1>, U4, U2>, Rows, Aligned>;
///
/// #[warploom::kernel(threads = 4)]
/// fn mark_starts<B: Backend>(thread: B, x: GlobalMut<B, i32>) {
///     let view = View::packed(x, MatrixCoord::new(1, 6));
///     let vector = Tiles::new(view, thread.thread_index(), MatrixCoord::default()).vector(0);
///     if vector.enabled {
///         vector.pointer.write(1);
///     }
/// }
///
/// // Each vector is two elements, and the last thread's lies outside the view.
/// let mut x = [0; 8];
/// assert!(MarkStarts::simulate(&Simulator::new(), 1, &mut x).is_clean());
/// assert_eq!(x, [1, 0, 1, 0, 1, 0, 0, 0]);
/// ```
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Vector<P> {
    /// The address of the vector's first element.
    pub pointer: P,
    /// Whether the first element is within bounds, and its access is allowed by the mask.
    pub enabled: bool,
    /// Which of the vector's elements are within bounds and allowed by the mask.
    window: Window,
}

impl<P: Copy, L: Copy, M, A, V, O> Copy for PredicatedTileIterator<P, L, M, A, V, O> {}

impl<P: Copy, L: Copy, M, A, V, O> Clone for PredicatedTileIterator<P, L, M, A, V, O> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, L, M, A, V, O> Sealed for PredicatedTileIterator<P, L, M, A, V, O> {}

impl<P: Pointer, L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>, V: Alignment, O: TileOrder>
    PredicatedTileIterator<P, L, M, A, V, O>
{
    /// The number of elements in one [`Vector`].
    pub const VECTOR_LENGTH: usize =
        // A swizzle keeps only aligned runs of elements together.
        if V::ALIGNED || L::VALUE.period()[CONTIGUOUS] == 1 { Vectors::<P, L, M, true>::LENGTH } else { 1 };

    /// The index of the iterator's axis in a (contiguous, strided) coordinate.
    const AXIS: usize = A::RANK ^ L::STRIDED_FIRST as usize;

    /// The vector that starts at element `index` of the fragment, a multiple of [`VECTOR_LENGTH`](Self::VECTOR_LENGTH).
    ///
    /// This is the level under `load` and `store`, for instructions such as
    /// [`copy_async`](crate::backend::Ampere::copy_async).
    #[doc(alias = "PredicatedTileAccessIterator")]
    #[inline(always)]
    pub fn vector(&self, index: usize) -> Vector<P> {
        self.vector_with(PitchLinearCoord::default(), Predicates::ALL, index)
    }

    /// Loads the `N` elements of the fragment from index `N * part` on.
    ///
    /// Use it where a whole fragment would not fit in the registers, such as beside a large accumulator. It is not
    /// checked that the part lies within the fragment.
    ///
    /// # Compile-time rules
    ///
    /// `N` is a whole number of accesses, and divides the length of the fragment.
    #[inline(always)]
    #[track_caller]
    pub fn load_part<N: Extent>(&self, part: usize) -> Fragment<P::Element, N> {
        self.load_elements(Location::caller(), PitchLinearCoord::default(), Predicates::ALL, part * N::VALUE)
    }

    /// Stores `values` as the `N` elements of the fragment from index `N * part` on.
    ///
    /// # Compile-time rules
    ///
    /// `N` is a whole number of accesses, and divides the length of the fragment.
    #[inline(always)]
    #[track_caller]
    pub fn store_part<N: Extent>(&self, part: usize, values: Fragment<P::Element, N>)
    where
        P: PointerMut,
    {
        self.store_elements(Location::caller(), PitchLinearCoord::default(), Predicates::ALL, part * N::VALUE, values);
    }

    #[inline]
    fn vector_with(&self, offset: PitchLinearCoord, predicates: Predicates, index: usize) -> Vector<P> {
        let element = Cursor::<P, L, M>::element(index);
        let (coord, extent) = ((self.cursor.position() + offset + element).ranks(), self.extent.ranks());
        let steady = self.in_steady_state() & (offset == PitchLinearCoord::default());
        let line = |axis: usize| Window { first: coord[axis], line_length: extent[axis].cast_unsigned() };
        let inside = |axis: usize| (steady & (axis == Self::AXIS)) | line(axis).contains(0);
        let in_some_line = (self.mask & predicates).allows(index / M::ELEMENTS_PER_ACCESS) & inside(STRIDED);
        let window = if steady & (Self::AXIS == CONTIGUOUS) {
            Window { first: 0, line_length: u32::MAX }
        } else {
            line(CONTIGUOUS)
        };

        let mut moved = self.cursor;
        moved.move_by(offset);
        Vector {
            pointer: moved.pointer(element),
            enabled: in_some_line & inside(CONTIGUOUS),
            window: Window { line_length: if in_some_line { window.line_length } else { 0 }, ..window },
        }
    }

    /// Whether the tile is known to be whole along the iterator's axis.
    #[inline(always)]
    fn in_steady_state(&self) -> bool {
        O::RESIDUE_FIRST & self.starts_inside & (self.position > 0) & (self.position < self.tile_count)
    }

    /// The tile that a position visits. Positions outside `0..tile_count` are outside the view in either order.
    #[inline(always)]
    fn tile_at(&self, position: i32) -> i32 {
        if !O::RESIDUE_FIRST || position < 0 || position >= self.tile_count {
            position
        } else if position == 0 {
            self.tile_count - 1
        } else {
            position - 1
        }
    }

    #[inline(always)]
    pub(super) fn thread(&self) -> P::Backend {
        self.cursor.thread()
    }

    /// Ends the launch if an aligned iterator's vectors, moved by `contiguous`, could cross an edge of the view.
    #[inline(always)]
    #[track_caller]
    fn require_whole_vectors(&self, contiguous: i32) {
        let misfit = contiguous & (Self::VECTOR_LENGTH as i32 - 1);
        // Branching here lets the compiler drop the `require` wherever it can see the answer.
        if V::ALIGNED && misfit != 0 {
            let requirement = "an aligned iterator's contiguous origin, offset and extent are multiples of its access";
            self.thread().require(false, requirement);
        }
    }

    #[inline(always)]
    fn load_elements<N: Extent>(
        &self,
        site: Site,
        offset: PitchLinearCoord,
        predicates: Predicates,
        first: usize,
    ) -> Fragment<P::Element, N> {
        let mut fragment = Fragment::zero();
        unroll!(P::Backend, Part<Self, N>, |vector| {
            let index = vector * Self::VECTOR_LENGTH;
            let Vector { pointer, enabled, window } = self.vector_with(offset, predicates, first + index);
            let into = &mut fragment[index..][..Self::VECTOR_LENGTH];
            if V::ALIGNED { pointer.address().load_if(site, into, enabled) } else { pointer.address().load_window(site, into, window) }
        });
        fragment
    }

    #[inline(always)]
    fn store_elements<N: Extent>(
        &self,
        site: Site,
        offset: PitchLinearCoord,
        predicates: Predicates,
        first: usize,
        fragment: Fragment<P::Element, N>,
    ) {
        unroll!(P::Backend, Part<Self, N>, |vector| {
            let index = vector * Self::VECTOR_LENGTH;
            let Vector { pointer, enabled, window } = self.vector_with(offset, predicates, first + index);
            let from = &fragment[index..][..Self::VECTOR_LENGTH];
            if V::ALIGNED { pointer.address().store_if(site, from, enabled) } else { pointer.address().store_window(site, from, window) }
        });
    }
}

/// Counts the vectors in `N` elements of an iterator's fragment.
struct Part<I, N>(PhantomData<(I, N)>);

impl<P: Pointer, L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>, V: Alignment, O: TileOrder, N: Extent> Count
    for Part<PredicatedTileIterator<P, L, M, A, V, O>, N>
{
    const COUNT: usize = {
        rule!(
            N::VALUE % M::ELEMENTS_PER_ACCESS == 0 && M::Length::VALUE % N::VALUE == 0,
            "parts of {} elements do not divide a fragment of {} into whole accesses of {}",
            N::VALUE,
            M::Length::VALUE,
            M::ELEMENTS_PER_ACCESS,
        );
        N::VALUE / PredicatedTileIterator::<P, L, M, A, V, O>::VECTOR_LENGTH
    };
}

impl<P: Pointer, L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>, V: Alignment, O: TileOrder> TileIterator
    for PredicatedTileIterator<P, L, M, A, V, O>
{
    type View = View<P, L>;
    type Coord = L::Coord;
    type Fragment = Fragment<P::Element, M::Length>;
    const WALK: Walk = Walk { residue_first: O::RESIDUE_FIRST, ..Cursor::<P, L, M>::walk(A::RANK) };

    #[inline(always)]
    fn new(view: View<P, L>, thread: u32, origin: L::Coord) -> Self {
        view.pointer.thread().expect_threads(M::THREADS);
        let extent = L::to_pitch_linear(view.extent);
        let extent = PitchLinearCoord::new(extent.contiguous.max(0), extent.strided.max(0));
        let ahead = (extent.ranks()[Self::AXIS] - origin.ranks()[A::RANK]).max(0);
        let mut iterator = Self {
            cursor: Cursor::new(view.pointer, view.layout, thread, origin),
            extent,
            position: 0,
            tile_count: ahead.cast_unsigned().div_ceil(Self::WALK.tile[A::RANK] as u32).cast_signed(),
            starts_inside: origin.ranks()[A::RANK] >= 0,
            mask: Predicates::ALL,
            policy: PhantomData,
        };
        iterator.require_whole_vectors(L::to_pitch_linear(origin).contiguous | extent.contiguous);
        iterator.cursor.move_tiles(along(Self::AXIS, iterator.tile_at(0)));
        iterator
    }

    #[inline(always)]
    fn residue(&self) -> Residue {
        Residue { tile: self.tile_at(0), steps: self.position }
    }

    #[inline(always)]
    fn require_residue_at(&self, residue: Residue) {
        let (thread, own) = (self.thread(), self.residue());
        thread.require(own.tile == residue.tile, "the halves of a zip have their residue in the same tile");
        // Branching here lets the compiler drop the `require` wherever it can see the answer.
        if own.steps != residue.steps {
            thread.require(false, "the halves of a zip have made as many steps from their residue as each other");
        }
    }

    #[inline(always)]
    fn coordinate(&self, index: usize) -> L::Coord {
        L::from_pitch_linear(self.cursor.position() + Cursor::<P, L, M>::element(index))
    }

    #[inline(always)]
    fn load_with(&self, offset: L::Coord, predicates: Predicates) -> Self::Fragment {
        self.require_whole_vectors(L::to_pitch_linear(offset).contiguous);
        self.load_elements(Location::caller(), L::to_pitch_linear(offset), predicates, 0)
    }

    #[inline(always)]
    fn step(&mut self, count: i32) {
        let tiles =
            if O::RESIDUE_FIRST { self.tile_at(self.position + count) - self.tile_at(self.position) } else { count };
        self.cursor.move_tiles(along(Self::AXIS, tiles));
        self.position += count;
    }

    #[inline(always)]
    fn move_tiles(&mut self, tiles: L::Coord) {
        self.step(tiles.ranks()[A::RANK]);
        self.cursor.move_tiles(along(Self::AXIS ^ 1, tiles.ranks()[A::RANK ^ 1]));
    }

    #[inline(always)]
    fn move_elements(&mut self, elements: i64) {
        self.cursor.move_elements(elements);
    }
}

impl<P: PointerMut, L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>, V: Alignment, O: TileOrder> TileIteratorMut
    for PredicatedTileIterator<P, L, M, A, V, O>
{
    #[inline(always)]
    fn store_with(&self, offset: L::Coord, predicates: Predicates, fragment: Self::Fragment) {
        self.require_whole_vectors(L::to_pitch_linear(offset).contiguous);
        self.store_elements(Location::caller(), L::to_pitch_linear(offset), predicates, 0, fragment);
    }
}

impl<P: Pointer, L: Layout, M: ThreadMap, A: Axis<Coord = L::Coord>, V: Alignment, O: TileOrder> Masked
    for PredicatedTileIterator<P, L, M, A, V, O>
{
    #[inline(always)]
    fn tile_count(&self) -> i32 {
        self.tile_count
    }

    #[inline(always)]
    fn mask(&self) -> Predicates {
        const { Predicates::check_length(Self::WALK.accesses) }
        let enabled = |access: usize| self.vector(access * M::ELEMENTS_PER_ACCESS).enabled;
        (0..Self::WALK.accesses).fold(Predicates::NONE, |mask, access| mask.with(access, enabled(access)))
    }

    #[inline(always)]
    fn set_mask(&mut self, mask: Predicates) {
        self.mask = mask;
    }

    #[inline(always)]
    fn restore_mask(&mut self, saved: &Self) {
        self.mask = saved.mask;
    }
}
