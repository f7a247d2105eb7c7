//! Matrices in memory, as the loops pass them to routines.

use std::marker::PhantomData;

use crate::backend::{Backend, GlobalMut};
use crate::layout::{Layout, RowMajor};
use crate::shape::{Coordinate, MatrixCoord};
use crate::tensor::{Element, View};

/// A matrix at an address. Unlike a [`View`] it belongs to no instruction set, and has any strides.
#[derive(Clone, Copy)]
pub struct Region<T> {
    /// Of the element (0, 0).
    pub address: u64,
    /// From a row to the next, and from a column to the next.
    pub strides: [i64; 2],
    pub rows: i32,
    pub columns: i32,
    element: PhantomData<T>,
}

impl<T: Element> Region<T> {
    pub fn new(address: u64, strides: [i64; 2], [rows, columns]: [i32; 2]) -> Self {
        Self { address, strides, rows, columns, element: PhantomData }
    }

    /// Whether the elements of a row are adjacent, as most routines need.
    pub fn has_rows(self) -> bool {
        self.strides[1] == 1
    }

    pub fn has_columns(self) -> bool {
        self.strides[0] == 1
    }

    pub fn transposed(self) -> Self {
        Self::new(self.address, [self.strides[1], self.strides[0]], [self.columns, self.rows])
    }

    /// The address of an element, which may lie outside.
    #[inline(always)]
    pub fn address_of(self, row: i32, column: i32) -> u64 {
        let elements = i64::from(row).wrapping_mul(self.strides[0]);
        self.after(elements.wrapping_add(i64::from(column).wrapping_mul(self.strides[1]))).address
    }

    #[inline(always)]
    pub fn after(self, elements: i64) -> Self {
        Self { address: self.address.wrapping_add_signed(elements.wrapping_mul(size_of::<T>() as i64)), ..self }
    }

    /// At most `count` of its rows, from `first` on.
    pub fn rows_from(self, first: i32, count: i32) -> Self {
        Self { address: self.address_of(first, 0), rows: count.min(self.rows - first), ..self }
    }

    /// At most `count` of its columns, from `first` on.
    pub fn columns_from(self, first: i32, count: i32) -> Self {
        Self { address: self.address_of(0, first), columns: count.min(self.columns - first), ..self }
    }

    /// The same memory under another name for its type, which has the same size.
    pub fn cast<U: Element>(self) -> Region<U> {
        Region::new(self.address, self.strides, [self.rows, self.columns])
    }

    /// It must [have rows](Self::has_rows).
    #[inline(always)]
    pub fn view<B: Backend>(self, thread: B) -> View<GlobalMut<B, T>, RowMajor> {
        let extent = MatrixCoord::from_ranks([self.rows, self.columns]);
        View::new(pointer(thread, self.address), RowMajor::new(self.strides[0]), extent)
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
    pub whole: Region<T>,
    /// From a strip to the next.
    pub stride: i64,
}

impl<T: Element> Strips<T> {
    /// A matrix that has rows, whose strips of `width` lie side by side.
    pub fn side_by_side(whole: Region<T>, width: i32) -> Self {
        Self { whole, stride: width.into() }
    }

    pub fn cast<U: Element>(self) -> Strips<U> {
        Strips { whole: self.whole.cast(), stride: self.stride }
    }

    #[inline(always)]
    pub fn strip(self, index: i32) -> Region<T> {
        self.whole.after(i64::from(index) * self.stride)
    }
}

/// Part of a thread's scratch memory, or of any other that its holder has to itself.
#[derive(Clone, Copy)]
pub struct Room(pub u64);

impl Room {
    /// A matrix here, whose rows are `stride` apart.
    pub fn matrix<T: Element>(self, stride: i32, extent: [i32; 2]) -> Region<T> {
        Region::new(self.0, [stride.into(), 1], extent)
    }
}

#[inline(always)]
pub fn pieces(length: i32, piece: i32) -> i32 {
    // A small product would notice the divisions.
    if length <= piece { length.min(1) } else { length.cast_unsigned().div_ceil(piece.cast_unsigned()).cast_signed() }
}

/// `unit` is a power of two.
#[inline(always)]
pub fn round_up(length: i32, unit: i32) -> i32 {
    (length + unit - 1) & -unit
}

/// `0`, `step` and so on, up to `length`. `step_by` would divide.
#[inline(always)]
pub fn starts(length: i32, step: i32) -> impl Iterator<Item = i32> {
    std::iter::successors(Some(0), move |start: &i32| Some(start.wrapping_add(step)))
        .take_while(move |&start| start < length)
}
