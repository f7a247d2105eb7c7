//! The alignment and the tile order of a predicated iterator, as types.

use crate::Sealed;

/// The alignment that a [`PredicatedTileIterator`](super::PredicatedTileIterator) may assume of its view: [`Aligned`]
/// or [`AnyAlignment`].
///
/// ```
/// use warploom::iterator::{Aligned, Alignment, AnyAlignment};
///
/// /// Whether the variant `V` of a kernel with accesses of 4 elements can take packed rows of this length.
/// fn takes<V: Alignment>(columns: usize) -> bool {
///     !V::ALIGNED || columns % 4 == 0
/// }
///
/// assert!(takes::<Aligned>(44) && !takes::<Aligned>(45) && takes::<AnyAlignment>(45));
/// ```
pub trait Alignment: Sealed + Copy + 'static {
    /// Whether this is [`Aligned`].
    const ALIGNED: bool;
}

/// The order in which a [`PredicatedTileIterator`](super::PredicatedTileIterator) visits its tiles: [`InOrder`] or
/// [`ResidueFirst`].
///
/// ```
/// use warploom::iterator::{InOrder, ResidueFirst, TileOrder};
///
/// /// The one position at which a loop that is generic over the order can meet a partial tile.
/// fn residue_position<O: TileOrder>(tile_count: i32) -> i32 {
///     if O::RESIDUE_FIRST { 0 } else { tile_count - 1 }
/// }
///
/// assert_eq!((residue_position::<InOrder>(4), residue_position::<ResidueFirst>(4)), (3, 0));
/// ```
pub trait TileOrder: Sealed + Copy + 'static {
    /// Whether this is [`ResidueFirst`].
    const RESIDUE_FIRST: bool;
}

/// The default [`Alignment`], which takes a view of any address, stride and extent.
///
/// A GPU moves one element at a time, and a CPU moves vectors, masked at the edges.
///
/// ```
/// # use warploom::{backend::Simulator, iterator::AnyAlignment, prelude::*, typenum::{U1, U2, U4, U8}};
/// type Map = Stripmined<PitchLinearShape<U8, U1>, U2, U4>;
/// type Tiles<P> = PredicatedTileIterator<P, RowMajor, Map, Rows, AnyAlignment>;
///
/// #[warploom::kernel(threads = 2)]
/// fn fill<B: Backend>(thread: B, x: GlobalMut<B, i32>) {
///     // Neither the address nor the length is a multiple of the access of 4.
///     let view = View::packed(x.offset(1), MatrixCoord::new(1, 5));
///     Tiles::new(view, thread.thread_index(), MatrixCoord::default()).store([1; 4].into());
/// }
///
/// let mut x = [0; 8];
/// assert!(Fill::simulate(&Simulator::new(), 1, &mut x).is_clean());
/// assert_eq!(x, [0, 1, 1, 1, 1, 1, 0, 0]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct AnyAlignment;

/// The [`Alignment`] that gives a predicated iterator vectorised loads and stores on a GPU.
///
/// The view's address, stride and contiguous extent must be multiples of the access, or of 16 bytes on a GPU if that is
/// less. Each access is then all in or all out, and moves as a vector. A contiguous extent or origin that breaks this
/// rule ends the launch, through [`require`](crate::backend::Backend::require).
///
/// ```
/// # use warploom::{backend::Simulator, prelude::*, typenum::{U1, U2, U4, U8}};
/// type Map = Stripmined<PitchLinearShape<U8, U1>, U2, U4>;
/// type Tiles<P> = PredicatedTileIterator<P, RowMajor, Map, Rows, Aligned>;
///
/// #[warploom::kernel(threads = 2)]
/// fn fill<B: Backend>(thread: B, x: GlobalMut<B, i32>, length: i32) {
///     let view = View::packed(x, MatrixCoord::new(1, length));
///     Tiles::new(view, thread.thread_index(), MatrixCoord::default()).store([1; 4].into());
/// }
///
/// let mut x = [0; 8];
/// assert!(Fill::simulate(&Simulator::new(), 1, &mut x, 4).is_clean());
/// assert_eq!(x, [1, 1, 1, 1, 0, 0, 0, 0]);
/// // A length of 5 would cut an access of 4.
/// assert!(!Fill::simulate(&Simulator::new(), 1, &mut x, 5).is_clean());
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Aligned;

/// The default [`TileOrder`], which starts at the origin: position `p` visits tile `p`.
///
/// Of `n` tiles, the last, `n - 1`, is the one that may be partial.
///
/// ```
/// # use warploom::{backend::Simulator, iterator::{AnyAlignment, InOrder}, prelude::*, typenum::{U1, U3}};
/// type Map = Stripmined<PitchLinearShape<U3, U1>, U3>;
/// type Tiles<P> = PredicatedTileIterator<P, RowMajor, Map, Columns, AnyAlignment, InOrder>;
///
/// #[warploom::kernel(threads = 3)]
/// fn number<B: Backend>(thread: B, x: GlobalMut<B, i32>) {
///     let view = View::packed(x, MatrixCoord::new(1, 8));
///     let mut tiles = Tiles::new(view, thread.thread_index(), MatrixCoord::default());
///     for position in 0..tiles.tile_count() {
///         tiles.store_and_advance([position].into());
///     }
/// }
///
/// let mut x = [-1; 8];
/// assert!(Number::simulate(&Simulator::new(), 1, &mut x).is_clean());
/// assert_eq!(x, [0, 0, 0, 1, 1, 1, 2, 2]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct InOrder;

/// The [`TileOrder`] that visits the last tile, the *residue*, first, and then the others from the origin on.
///
/// The residue is the only tile that the far edge can cut, so after it the bounds along the iterator's axis need no
/// more checks. Of `n` tiles, position `p` visits
///
/// ```text
/// tile(p) = n - 1   if p = 0
///           p - 1   if 0 < p < n
///           p       otherwise
///
/// elements  |........|........|........|...     |
/// position      1        2        3        0
/// ```
///
/// Here four threads walk tiles of 2 x 4 from row 1 and column 2. Each cell is `position:thread`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("walk-residue-first"))]
///
/// ```
/// # use warploom::{backend::Simulator, iterator::{AnyAlignment, ResidueFirst}, prelude::*, typenum::{U1, U3}};
/// type Map = Stripmined<PitchLinearShape<U3, U1>, U3>;
/// type Tiles<P> = PredicatedTileIterator<P, RowMajor, Map, Columns, AnyAlignment, ResidueFirst>;
///
/// #[warploom::kernel(threads = 3)]
/// fn number<B: Backend>(thread: B, x: GlobalMut<B, i32>) {
///     let view = View::packed(x, MatrixCoord::new(1, 8));
///     let mut tiles = Tiles::new(view, thread.thread_index(), MatrixCoord::default());
///     for position in 0..tiles.tile_count() {
///         tiles.store_and_advance([position].into());
///     }
/// }
///
/// let mut x = [-1; 8];
/// assert!(Number::simulate(&Simulator::new(), 1, &mut x).is_clean());
/// assert_eq!(x, [1, 1, 1, 2, 2, 2, 0, 0]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ResidueFirst;

impl Sealed for AnyAlignment {}
impl Sealed for Aligned {}
impl Sealed for InOrder {}
impl Sealed for ResidueFirst {}

impl Alignment for AnyAlignment {
    const ALIGNED: bool = false;
}

impl Alignment for Aligned {
    const ALIGNED: bool = true;
}

impl TileOrder for InOrder {
    const RESIDUE_FIRST: bool = false;
}

impl TileOrder for ResidueFirst {
    const RESIDUE_FIRST: bool = true;
}
