//! A kernel's view of a matrix in memory.

use crate::layout::Layout;

/// A kernel's view of a matrix, as iterators take it: a [pointer](crate::backend::Pointer), a layout and an extent.
///
/// A view never yields a reference, since other threads may be writing to the same memory.
///
/// ```
/// # use warploom::{backend::Simulator, prelude::*, typenum::{U2, U4, U8}};
/// type Tiles<P> = PredicatedTileIterator<P, RowMajor, Stripmined<PitchLinearShape<U4, U2>, U8>, Rows>;
///
/// #[warploom::kernel(threads = 8)]
/// fn fill<B: Backend>(thread: B, x: GlobalMut<B, i32>) {
///     // Two rows of three elements, with a leading dimension of 5.
///     let view = View::new(x, RowMajor::new(5), MatrixCoord::new(2, 3));
///     Tiles::new(view, thread.thread_index(), MatrixCoord::default()).store([1].into());
/// }
///
/// let mut x = [0; 10];
/// assert!(Fill::simulate(&Simulator::new(), 1, &mut x).is_clean());
/// assert_eq!(x, [1, 1, 1, 0, 0, 1, 1, 1, 0, 0]);
/// ```
#[doc(alias = "TensorView", alias = "TensorRef", alias = "Params")]
#[derive(Clone, Copy)]
pub struct View<P, L: Layout> {
    /// The address of the element at offset 0.
    pub pointer: P,
    /// The layout, which gives each element's offset from `pointer`.
    pub layout: L,
    /// How many elements there are along each axis.
    pub extent: L::Coord,
}

impl<P, L: Layout> View<P, L> {
    /// A view of `extent` elements, which lie where `layout` says.
    #[inline(always)]
    pub fn new(pointer: P, layout: L, extent: L::Coord) -> Self {
        Self { pointer, layout, extent }
    }

    /// A view of `extent` elements, stored with no padding.
    #[inline(always)]
    pub fn packed(pointer: P, extent: L::Coord) -> Self {
        Self::new(pointer, L::packed(extent), extent)
    }
}
