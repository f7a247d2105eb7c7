//! Matrices in memory, as the loops pass them to routines.

use std::marker::PhantomData;

use typenum::{U0, U1};

use crate::backend::{Backend, GlobalMut};
use crate::layout::{Layout, RowMajor, TensorLayout};
use crate::shape::MatrixCoord;
use crate::tensor::{Element, Tensor, View};

/// All of the host's memory, as one buffer of `T`. The type has no size.
#[derive(Clone, Copy)]
pub struct AddressSpace<T>(PhantomData<T>);

/// A matrix whose origin is its address, counted in elements. Unlike a [`View`] it belongs to no instruction set.
pub type HostMatrix<T> = Tensor<AddressSpace<T>, (i32, i32), (i64, i64)>;

/// The matrix whose first element is at `address`, which must be aligned for it.
#[inline(always)]
pub fn matrix_at<T: Element>(address: u64, [down, along]: [i64; 2], extent: [i32; 2]) -> HostMatrix<T> {
    let layout = TensorLayout::new(extent.into(), (down, along));
    Tensor::new(AddressSpace(PhantomData), layout.starting_at((address / size_of::<T>() as u64) as i64))
}

/// No view here is checked: the loops keep to the extents themselves.
impl<T: Element> HostMatrix<T> {
    #[inline(always)]
    pub(super) fn rows(self) -> i32 {
        self.extents().0
    }

    #[inline(always)]
    pub(super) fn columns(self) -> i32 {
        self.extents().1
    }

    /// The strides from a row to the next, and from a column to the next.
    #[inline(always)]
    pub(super) fn strides(self) -> [i64; 2] {
        self.layout().strides().into()
    }

    /// Whether the elements of a row are adjacent, as most routines need.
    pub(super) fn is_row_major(self) -> bool {
        self.strides()[1] == 1
    }

    pub(super) fn is_column_major(self) -> bool {
        self.strides()[0] == 1
    }

    pub(super) fn transposed(self) -> Self {
        Self::new(AddressSpace(PhantomData), self.layout().select::<(U1, U0)>())
    }

    /// The address of its first element.
    #[inline(always)]
    pub(super) fn address(self) -> u64 {
        (self.layout().origin() as u64).wrapping_mul(size_of::<T>() as u64)
    }

    /// The address of an element, which may lie outside.
    #[inline(always)]
    pub(super) fn address_of(self, row: i32, column: i32) -> u64 {
        self.starting_at(row, column).address()
    }

    #[inline(always)]
    pub(super) fn after(self, elements: i64) -> Self {
        Self::new(AddressSpace(PhantomData), self.layout().starting_at(self.layout().origin().wrapping_add(elements)))
    }

    #[inline(always)]
    pub(super) fn with_extent(self, rows: i32, columns: i32) -> Self {
        self.with_layout((rows, columns), self.strides())
    }

    #[inline(always)]
    pub(super) fn with_row_stride(self, stride: i32) -> Self {
        self.with_layout(self.extents(), [stride.into(), self.strides()[1]])
    }

    /// At most `count` of its rows, from `first` on.
    pub(super) fn rows_from(self, first: i32, count: i32) -> Self {
        self.starting_at(first, 0).with_extent(count.min(self.rows() - first), self.columns())
    }

    /// At most `count` of its columns, from `first` on.
    pub(super) fn columns_from(self, first: i32, count: i32) -> Self {
        self.starting_at(0, first).with_extent(self.rows(), count.min(self.columns() - first))
    }

    /// The same memory as elements of `U`, which must have the size of `T`.
    pub(super) fn cast<U: Element>(self) -> HostMatrix<U> {
        Tensor::new(AddressSpace(PhantomData), self.layout())
    }

    /// The rows, or else the columns, as rows of bytes. It is empty if neither are adjacent elements.
    pub(super) fn lines_of_bytes(self) -> HostMatrix<u8> {
        let (lines, size) = (if self.is_row_major() { self } else { self.transposed() }, size_of::<T>() as i32);
        let extent = [lines.rows() * i32::from(lines.is_row_major()), lines.columns() * size];
        matrix_at(lines.address(), [lines.strides()[0].wrapping_mul(size.into()), 1], extent)
    }

    /// The same rows as elements of `W`, if each is a whole number of those, and is aligned for them.
    pub(super) fn as_words<W: Element>(self) -> Option<HostMatrix<W>> {
        let (count, stride) = ((size_of::<W>() / size_of::<T>()) as i64, self.strides()[0]);
        let is_whole = (self.layout().origin() | stride | i64::from(self.columns())) % count == 0;
        is_whole.then(|| matrix_at(self.address(), [stride / count, 1], [self.rows(), self.columns() / count as i32]))
    }

    #[inline(always)]
    fn starting_at(self, row: i32, column: i32) -> Self {
        Self::new(AddressSpace(PhantomData), self.layout().starting_at(self.layout().offset([row, column])))
    }

    #[inline(always)]
    fn with_layout(self, extents: (i32, i32), strides: [i64; 2]) -> Self {
        Self::new(
            AddressSpace(PhantomData),
            TensorLayout::new(extents, strides.into()).starting_at(self.layout().origin()),
        )
    }

    /// The view of a matrix, which must be [row-major](Self::is_row_major).
    #[inline(always)]
    pub(super) fn view<B: Backend>(self, thread: B) -> View<GlobalMut<B, T>, RowMajor> {
        View::new(
            pointer(thread, self.address()),
            RowMajor::new(self.strides()[0]),
            MatrixCoord::new(self.rows(), self.columns()),
        )
    }
}

#[inline(always)]
pub fn pointer<B: Backend, T: Element>(thread: B, address: u64) -> GlobalMut<B, T> {
    GlobalMut::at(thread, thread.global_address(address))
}

/// A matrix whose rows are cut into strips, each as wide as the micro-kernel's tile.
#[derive(Clone, Copy)]
pub struct Strips<T> {
    /// The first strip, but with the extent of them all.
    pub whole: HostMatrix<T>,
    /// The elements from a strip to the next.
    pub stride: i64,
}

impl<T: Element> Strips<T> {
    /// The strips, `width` wide, of a plain row-major matrix.
    pub fn side_by_side(whole: HostMatrix<T>, width: i32) -> Self {
        Self { whole, stride: width.into() }
    }

    pub fn cast<U: Element>(self) -> Strips<U> {
        Strips { whole: self.whole.cast(), stride: self.stride }
    }

    #[inline(always)]
    pub fn strip(self, index: i32) -> HostMatrix<T> {
        self.whole.after(i64::from(index) * self.stride)
    }
}

/// The address of part of a thread's scratch memory, or of any other memory that its holder has to itself.
#[derive(Clone, Copy)]
pub struct Scratch(pub u64);

impl Scratch {
    /// A matrix in this memory, whose rows are `stride` apart.
    pub fn matrix<T: Element>(self, stride: i32, extent: [i32; 2]) -> HostMatrix<T> {
        matrix_at(self.0, [stride.into(), 1], extent)
    }
}

/// The number of pieces that cover `length`.
#[inline(always)]
pub fn pieces(length: i32, piece: i32) -> i32 {
    // A division would be a noticeable cost in a small GEMM.
    if length <= piece { length.min(1) } else { length.cast_unsigned().div_ceil(piece.cast_unsigned()).cast_signed() }
}

/// Rounds `length` up to a multiple of `unit`, which is a power of two.
#[inline(always)]
pub fn round_up(length: i32, unit: i32) -> i32 {
    (length + unit - 1) & -unit
}

/// Counts `0`, `step` and so on, below `length`. `step_by` would divide.
#[inline(always)]
pub fn starts(length: i32, step: i32) -> impl Iterator<Item = i32> {
    std::iter::successors(Some(0), move |start: &i32| Some(start.wrapping_add(step)))
        .take_while(move |&start| start < length)
}
