//! The traits of tile iterators: loads, stores and masks.

use super::Predicates;
use crate::Sealed;
use crate::shape::Coordinate;

/// A tile iterator: one thread's position among the tiles of a view, and the loads that it can make there.
///
/// ```
/// # use warploom::{backend::Simulator, prelude::*, typenum::{U1, U4}};
/// /// Adds up this thread's elements of `count` tiles, from any iterator.
/// #[inline(always)]
/// fn sum(mut tiles: impl TileIterator<Fragment = Fragment<i32, U1>>, count: i32) -> i32 {
///     (0..count).map(|_| tiles.load_and_advance()[0]).sum()
/// }
///
/// #[warploom::kernel(threads = 4)]
/// fn column_sums<B: Backend>(thread: B, x: Global<B, i32>, sums: GlobalMut<B, i32>) {
///     type Tiles<P> = RegularTileIterator<P, RowMajor, Stripmined<PitchLinearShape<U4, U1>, U4>, Rows>;
///     let (view, index) = (View::packed(x, MatrixCoord::new(2, 4)), thread.thread_index());
///     sums.offset(index.into()).write(sum(Tiles::new(view, index, MatrixCoord::default()), 2));
/// }
///
/// let mut sums = [0; 4];
/// assert!(ColumnSums::simulate(&Simulator::new(), 1, &[1, 2, 3, 4, 10, 20, 30, 40], &mut sums).is_clean());
/// assert_eq!(sums, [11, 22, 33, 44]);
/// ```
pub trait TileIterator: Sealed + Copy {
    /// The memory that it walks: a [`View`](crate::tensor::View), or a pair of them for a [`Zip`](super::Zip).
    type View: Copy;

    /// The view's coordinates.
    type Coord: Coordinate;

    /// This thread's part of one tile.
    type Fragment: Copy;

    #[doc(hidden)]
    const WALK: Walk;

    /// Makes the iterator of `thread`, the index that its thread map takes, with its tiles starting at `origin`.
    ///
    /// Each iterator's page gives its rules for the view and the origin.
    #[doc(alias = "local_tile", alias = "partition_S", alias = "partition_D")]
    #[track_caller]
    fn new(view: Self::View, thread: u32, origin: Self::Coord) -> Self;

    /// The residue tile and the steps made since it, for an iterator that visits the residue first.
    #[doc(hidden)]
    #[inline(always)]
    fn residue(&self) -> Residue {
        Residue { tile: 0, steps: 0 }
    }

    /// Ends the launch unless `residue` is the iterator's own.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn require_residue_at(&self, _residue: Residue) {}

    /// The coordinate in the view of element `index` of the fragment.
    #[doc(alias = "make_identity_tensor")]
    fn coordinate(&self, index: usize) -> Self::Coord;

    /// Loads the accesses that `predicates` allows, from the tile that is `offset` elements from this one along each
    /// axis.
    ///
    /// The other accesses are zero. Every other load is a special case of this one.
    #[track_caller]
    fn load_with(&self, offset: Self::Coord, predicates: Predicates) -> Self::Fragment;

    /// Makes `count` steps along the iterator's axis, or steps back if `count` is negative.
    fn step(&mut self, count: i32);

    /// Moves by whole tiles along each axis. Along the iterator's own axis, that raises its position.
    #[doc(alias = "add_tile_offset")]
    fn move_tiles(&mut self, tiles: Self::Coord);

    /// Adds `elements` to every address, after any swizzle. Coordinates and bounds stay as they were.
    #[doc(alias = "add_pointer_offset")]
    fn move_elements(&mut self, elements: i64);

    /// Steps forwards once.
    #[doc(alias = "increment")]
    #[inline(always)]
    fn advance(&mut self) {
        self.step(1);
    }

    /// Steps back once.
    #[doc(alias = "decrement")]
    #[inline(always)]
    fn retreat(&mut self) {
        self.step(-1);
    }

    /// Loads this thread's part of the tile.
    #[doc(alias = "copy")]
    #[inline(always)]
    #[track_caller]
    fn load(&self) -> Self::Fragment {
        self.load_if(Predicates::ALL)
    }

    /// Loads, then advances.
    #[doc(alias = "load_post_increment")]
    #[inline(always)]
    #[track_caller]
    fn load_and_advance(&mut self) -> Self::Fragment {
        let fragment = self.load();
        self.advance();
        fragment
    }

    /// Loads the accesses that `predicates` allows. The others are zero.
    #[doc(alias = "copy_if")]
    #[inline(always)]
    #[track_caller]
    fn load_if(&self, predicates: Predicates) -> Self::Fragment {
        self.load_with(Self::Coord::default(), predicates)
    }

    /// Loads from the tile that is `offset` elements from this one along each axis.
    #[inline(always)]
    #[track_caller]
    fn load_at(&self, offset: Self::Coord) -> Self::Fragment {
        self.load_with(offset, Predicates::ALL)
    }

    /// Loads with `elements` added to every address, as if after [`move_elements`](Self::move_elements).
    #[doc(alias = "load_with_pointer_offset")]
    #[inline(always)]
    #[track_caller]
    fn load_at_element(&self, elements: i64) -> Self::Fragment {
        let mut moved = *self;
        moved.move_elements(elements);
        moved.load()
    }

    /// Makes predicates that allow the accesses whose first element's [coordinate](Self::coordinate) passes `test`.
    ///
    /// # Compile-time rules
    ///
    /// The fragment has at most 128 accesses.
    #[inline(always)]
    fn predicates_where(&self, mut test: impl FnMut(Self::Coord) -> bool) -> Predicates {
        const { Predicates::check_length(Self::WALK.accesses) }
        let allowed =
            (0..Self::WALK.accesses).map(|access| (access, test(self.coordinate(access * Self::WALK.access_length))));
        allowed.fold(Predicates::NONE, |predicates, (access, allowed)| predicates.with(access, allowed))
    }

    /// Makes predicates that allow the accesses that lie wholly within `extent`.
    ///
    /// # Compile-time rules
    ///
    /// The fragment has at most 128 accesses.
    #[doc(alias = "initialize_predicates")]
    #[inline(always)]
    fn predicates_within(&self, extent: Self::Coord) -> Predicates {
        let (extent, access) = (extent.ranks(), Self::WALK.access);
        self.predicates_where(|first| {
            let first = first.ranks();
            (0..2).all(|rank| first[rank] >= 0 && first[rank] + access[rank] <= extent[rank])
        })
    }
}

/// A [`TileIterator`] over writable memory, which can store fragments too.
///
/// ```
/// # use warploom::{backend::Simulator, prelude::*, typenum::{U1, U4}};
/// type Tiles<P> = RegularTileIterator<P, RowMajor, Stripmined<PitchLinearShape<U4, U1>, U4>, Rows>;
///
/// #[warploom::kernel(threads = 4)]
/// fn lower_triangle<B: Backend>(thread: B, x: GlobalMut<B, i32>) {
///     let view = View::packed(x, MatrixCoord::new(3, 4));
///     let mut rows = Tiles::new(view, thread.thread_index(), MatrixCoord::default());
///     for _ in 0..3 {
///         rows.store_if(rows.predicates_where(|at| at.column <= at.row), [1].into());
///         rows.advance();
///     }
/// }
///
/// let mut x = [0; 12];
/// assert!(LowerTriangle::simulate(&Simulator::new(), 1, &mut x).is_clean());
/// assert_eq!(x, [1, 0, 0, 0, 1, 1, 0, 0, 1, 1, 1, 0]);
/// ```
pub trait TileIteratorMut: TileIterator {
    /// Stores the accesses that `predicates` allows, to the tile that is `offset` elements from this one along each
    /// axis.
    ///
    /// Every other store is a special case of this one.
    #[track_caller]
    fn store_with(&self, offset: Self::Coord, predicates: Predicates, fragment: Self::Fragment);

    /// Stores this thread's part of the tile.
    #[doc(alias = "copy")]
    #[inline(always)]
    #[track_caller]
    fn store(&self, fragment: Self::Fragment) {
        self.store_if(Predicates::ALL, fragment);
    }

    /// Stores, then advances.
    #[doc(alias = "store_post_increment")]
    #[inline(always)]
    #[track_caller]
    fn store_and_advance(&mut self, fragment: Self::Fragment) {
        self.store(fragment);
        self.advance();
    }

    /// Stores the accesses that `predicates` allows.
    #[doc(alias = "copy_if")]
    #[inline(always)]
    #[track_caller]
    fn store_if(&self, predicates: Predicates, fragment: Self::Fragment) {
        self.store_with(Self::Coord::default(), predicates, fragment);
    }

    /// Stores to the tile that is `offset` elements from this one along each axis.
    #[inline(always)]
    #[track_caller]
    fn store_at(&self, offset: Self::Coord, fragment: Self::Fragment) {
        self.store_with(offset, Predicates::ALL, fragment);
    }

    /// Stores with `elements` added to every address, as if after [`move_elements`](TileIterator::move_elements).
    #[doc(alias = "store_with_pointer_offset")]
    #[inline(always)]
    #[track_caller]
    fn store_at_element(&self, elements: i64, fragment: Self::Fragment) {
        let mut moved = *self;
        moved.move_elements(elements);
        moved.store(fragment);
    }
}

/// A predicated [`TileIterator`]: it keeps to the bounds of its view, and has a mask that switches further accesses
/// off.
///
/// [`restore_mask`](Self::restore_mask) has an example of a mask in use.
pub trait Masked: TileIterator {
    /// How many tiles lie between the origin and the end of the view, along the iterator's axis.
    fn tile_count(&self) -> i32;

    /// The accesses that a load would make here: the ones that the mask allows and that start within bounds.
    ///
    /// The result includes this tile's bounds, so `set_mask(mask())` on a partial tile cuts every later tile in the
    /// same way. To put a mask back, use [`restore_mask`](Self::restore_mask).
    ///
    /// # Compile-time rules
    ///
    /// The fragment has at most 128 accesses.
    #[doc(alias = "get_mask")]
    fn mask(&self) -> Predicates;

    /// Allows just these accesses from now on. No mask allows an access that is out of bounds.
    fn set_mask(&mut self, mask: Predicates);

    /// Takes the mask of `saved`, a copy of the iterator, but neither its position nor its tile's bounds. Each half of
    /// a zip gets its own mask back.
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::prelude::*;
    /// use warploom::typenum::{U1, U32};
    ///
    /// type Tiles<P> = PredicatedTileIterator<P, RowMajor, Stripmined<PitchLinearShape<U32, U1>, U32>, Columns>;
    ///
    /// #[warploom::kernel(threads = 32)]
    /// fn fill_even_tiles<B: Backend>(thread: B, x: GlobalMut<B, i32>, extent: MatrixCoord) {
    ///     let mut tiles = Tiles::new(View::packed(x, extent), thread.thread_index(), MatrixCoord::default());
    ///     let saved = tiles;
    ///     for tile in 0..tiles.tile_count() {
    ///         if tile % 2 == 1 {
    ///             tiles.clear_mask();
    ///         }
    ///         tiles.store_and_advance([1].into());
    ///         tiles.restore_mask(&saved);
    ///     }
    /// }
    ///
    /// let mut x = [0; 70];
    /// assert!(FillEvenTiles::simulate(&Simulator::new(), 1, &mut x, MatrixCoord::new(1, 70)).is_clean());
    /// assert_eq!((x[31], x[32], x[63], x[64]), (1, 0, 0, 1));
    /// ```
    #[doc(alias = "get_mask", alias = "save_mask")]
    fn restore_mask(&mut self, saved: &Self);

    /// Allows no access from now on.
    #[inline(always)]
    fn clear_mask(&mut self) {
        self.set_mask(Predicates::NONE);
    }

    /// Allows every access that is within bounds, as a new iterator does.
    #[inline(always)]
    fn enable_mask(&mut self) {
        self.set_mask(Predicates::ALL);
    }
}

/// An iterator's tile, axis, order and accesses, indexed by the ranks of its own coordinates.
#[derive(Clone, Copy)]
pub struct Walk {
    pub(super) tile: [i32; 2],
    pub(super) rank: usize,
    pub(super) residue_first: bool,
    /// The steps in a group, and the tiles skipped after each group.
    pub(super) skip: (i32, i32),
    pub(super) access: [i32; 2],
    pub(super) access_length: usize,
    pub(super) accesses: usize,
}

/// The state that decides how far each step goes, for an iterator that visits the residue first.
#[derive(Clone, Copy)]
pub struct Residue {
    /// The tile that a new iterator visits first.
    pub(super) tile: i32,
    /// The steps made since then.
    pub(super) steps: i32,
}
