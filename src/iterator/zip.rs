//! Two iterators as one.

use super::traits::{Residue, Walk};
use super::{Masked, Predicates, TileIterator, TileIteratorMut};
use crate::Sealed;
use crate::rule::rule;

/// A pair of tile iterators that move together, as one iterator whose views and fragments are pairs.
///
/// Every step and move goes to both halves, and each visits the tiles that it would visit alone. At position `p`,
///
/// ```text
/// fragment(p) = (first.fragment(p), second.fragment(p))
/// ```
///
/// The first half gives the coordinates and makes the predicates, which both obey. Either half may be a zip itself.
/// [`new`](TileIterator::new) gives both halves one origin, and [`from_halves`](Self::from_halves) takes them wherever
/// they are.
///
/// These halves start at rows 0 and 3 of one matrix. Each cell is `position:thread`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("walk-zip"))]
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::iterator::Zip;
/// use warploom::prelude::*;
/// use warploom::typenum::{U1, U32};
///
/// type Tiles<P> = PredicatedTileIterator<P, RowMajor, Stripmined<PitchLinearShape<U32, U1>, U32>, Columns>;
///
/// #[warploom::kernel(threads = 32)]
/// fn swap<B: Backend>(thread: B, x: GlobalMut<B, i32>, y: GlobalMut<B, i32>, extent: MatrixCoord) {
///     let views = (View::packed(x, extent), View::packed(y, extent));
///     let mut both = Zip::<Tiles<_>, Tiles<_>>::new(views, thread.thread_index(), MatrixCoord::default());
///     for _ in 0..both.tile_count() {
///         let (x, y) = both.load();
///         both.store_and_advance((y, x));
///     }
/// }
///
/// let (mut x, mut y) = ([1; 50], [2; 50]);
/// assert!(Swap::simulate(&Simulator::new(), 1, &mut x, &mut y, MatrixCoord::new(1, 50)).is_clean());
/// assert_eq!((x, y), ([2; 50], [1; 50]));
/// ```
///
/// # Panics
///
/// Halves that visit the residue first [end the launch](crate::backend::Backend::require) unless they have their
/// residue in the same tile, as they do when they have as many tiles as each other.
///
/// # Compile-time rules
///
/// The halves have the same tile, axis, tile order and skips over K, and the same number and length of accesses.
#[doc(alias = "ZipTileIterator", alias = "ZipFragment", alias = "ZipTensorRef", alias = "ZipTensorView")]
#[derive(Clone, Copy)]
pub struct Zip<First, Second>(First, Second);

impl<First, Second> Sealed for Zip<First, Second> {}

impl<First: TileIterator, Second: TileIterator<Coord = First::Coord>> Zip<First, Second> {
    /// Joins two iterators. Each keeps its origin, its position, its bounds and its mask.
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::iterator::Zip;
    /// use warploom::prelude::*;
    /// use warploom::typenum::{U1, U32};
    ///
    /// type Tiles<P> = PredicatedTileIterator<P, RowMajor, Stripmined<PitchLinearShape<U32, U1>, U32>, Columns>;
    ///
    /// #[warploom::kernel(threads = 32)]
    /// fn swap_rows<B: Backend>(thread: B, x: GlobalMut<B, i32>, extent: MatrixCoord) {
    ///     let row = |row| Tiles::new(View::packed(x, extent), thread.thread_index(), MatrixCoord::new(row, 0));
    ///     let mut both = Zip::from_halves(row(0), row(1));
    ///     for _ in 0..both.tile_count() {
    ///         let (upper, lower) = both.load();
    ///         both.store_and_advance((lower, upper));
    ///     }
    ///     let (_, lower) = both.into_halves();
    ///     assert_eq!(lower.coordinate(0), MatrixCoord::new(1, 64 + thread.thread_index() as i32));
    /// }
    ///
    /// let mut x = [[1; 50], [2; 50]].concat();
    /// assert!(SwapRows::simulate(&Simulator::new(), 1, &mut x, MatrixCoord::new(2, 50)).is_clean());
    /// assert_eq!(x, [[2; 50], [1; 50]].concat());
    /// ```
    ///
    /// # Panics
    ///
    /// Halves that visit the residue first [end the launch](crate::backend::Backend::require) unless they have their
    /// residue in the same tile, and have made as many steps as each other.
    ///
    /// # Compile-time rules
    ///
    /// The halves must agree, as [for any zip](Zip#compile-time-rules).
    #[inline(always)]
    #[track_caller]
    pub fn from_halves(first: First, second: Second) -> Self {
        if Self::WALK.residue_first {
            second.require_residue_at(first.residue());
        }
        Self(first, second)
    }

    /// Splits the zip into its two iterators, at their current positions. See [`from_halves`](Self::from_halves).
    #[doc(alias = "first", alias = "second", alias = "unzip")]
    #[inline(always)]
    pub fn into_halves(self) -> (First, Second) {
        (self.0, self.1)
    }
}

impl<First: TileIterator, Second: TileIterator<Coord = First::Coord>> TileIterator for Zip<First, Second> {
    type View = (First::View, Second::View);
    type Coord = First::Coord;
    type Fragment = (First::Fragment, Second::Fragment);
    const WALK: Walk = common_walk(First::WALK, Second::WALK);

    #[inline(always)]
    fn new(view: Self::View, thread: u32, origin: Self::Coord) -> Self {
        // A call of `from_halves` would put this line, and not the user's, in the error of halves that disagree.
        let zip = Self(First::new(view.0, thread, origin), Second::new(view.1, thread, origin));
        if Self::WALK.residue_first {
            zip.1.require_residue_at(zip.0.residue());
        }
        zip
    }

    #[inline(always)]
    fn residue(&self) -> Residue {
        self.0.residue()
    }

    #[inline(always)]
    fn require_residue_at(&self, residue: Residue) {
        self.0.require_residue_at(residue);
    }

    #[inline(always)]
    fn coordinate(&self, index: usize) -> Self::Coord {
        self.0.coordinate(index)
    }

    #[inline(always)]
    fn load_with(&self, offset: Self::Coord, predicates: Predicates) -> Self::Fragment {
        (self.0.load_with(offset, predicates), self.1.load_with(offset, predicates))
    }

    #[inline(always)]
    fn step(&mut self, count: i32) {
        self.0.step(count);
        self.1.step(count);
    }

    #[inline(always)]
    fn move_tiles(&mut self, tiles: Self::Coord) {
        self.0.move_tiles(tiles);
        self.1.move_tiles(tiles);
    }

    #[inline(always)]
    fn move_elements(&mut self, elements: i64) {
        self.0.move_elements(elements);
        self.1.move_elements(elements);
    }
}

impl<First: TileIteratorMut, Second: TileIteratorMut<Coord = First::Coord>> TileIteratorMut for Zip<First, Second> {
    #[inline(always)]
    fn store_with(&self, offset: Self::Coord, predicates: Predicates, fragment: Self::Fragment) {
        self.0.store_with(offset, predicates, fragment.0);
        self.1.store_with(offset, predicates, fragment.1);
    }
}

impl<First: Masked, Second: Masked<Coord = First::Coord>> Masked for Zip<First, Second> {
    #[inline(always)]
    fn tile_count(&self) -> i32 {
        self.0.tile_count()
    }

    #[inline(always)]
    fn mask(&self) -> Predicates {
        self.0.mask()
    }

    #[inline(always)]
    fn set_mask(&mut self, mask: Predicates) {
        self.0.set_mask(mask);
        self.1.set_mask(mask);
    }

    #[inline(always)]
    fn restore_mask(&mut self, saved: &Self) {
        self.0.restore_mask(&saved.0);
        self.1.restore_mask(&saved.1);
    }
}

#[track_caller]
const fn common_walk(first: Walk, second: Walk) -> Walk {
    rule!(
        first.tile[0] == second.tile[0] && first.tile[1] == second.tile[1],
        "the halves of a zip disagree: their tiles are {} x {} and {} x {}",
        first.tile[0],
        first.tile[1],
        second.tile[0],
        second.tile[1],
    );
    rule!(
        first.rank == second.rank,
        "the halves of a zip disagree: they step along ranks {} and {}",
        first.rank,
        second.rank
    );
    rule!(
        first.residue_first == second.residue_first,
        "the halves of a zip disagree: half {} visits the residue tile first, but half {} goes in order",
        1 + second.residue_first as i32,
        1 + first.residue_first as i32,
    );
    rule!(
        first.skip.0 == second.skip.0 && first.skip.1 == second.skip.1,
        "the halves of a zip disagree: one skips {} tiles every {} steps, and the other {} every {}",
        first.skip.1,
        first.skip.0,
        second.skip.1,
        second.skip.0,
    );
    rule!(
        first.accesses == second.accesses && first.access_length == second.access_length,
        "the halves of a zip disagree: one makes {} accesses of {} elements, and the other {} of {}",
        first.accesses,
        first.access_length,
        second.accesses,
        second.access_length,
    );
    first
}
