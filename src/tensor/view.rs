//! A kernel's view of a matrix in memory.

use crate::layout::Layout;

/// What an iterator walks over: a [pointer](crate::backend::Pointer), a layout and an extent.
///
/// A view never yields a reference, since other threads may be writing to the same memory.
///
/// ```
/// use warploom::prelude::*;
///
/// /// The first `rows` rows of 100 elements, in a buffer whose rows are 128 apart.
/// fn padded<P: Pointer>(pointer: P, rows: i32) -> View<P, RowMajor> {
///     View::new(pointer, RowMajor::new(128), MatrixCoord::new(rows, 100))
/// }
/// ```
#[doc(alias = "TensorView", alias = "TensorRef", alias = "Params")]
#[derive(Clone, Copy)]
pub struct View<P, L: Layout> {
    /// The element at offset 0.
    pub pointer: P,
    /// Where each element lies from there.
    pub layout: L,
    /// How many elements there are along each axis.
    pub extent: L::Coord,
}

impl<P, L: Layout> View<P, L> {
    /// A view of `extent` elements.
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
