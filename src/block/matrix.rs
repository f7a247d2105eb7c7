//! The matrix that a load or a store goes to.

use core::marker::PhantomData;

use crate::backend::{Address, Backend, GlobalMut, Pointer};
use crate::tensor::Element;

/// A strided matrix in global memory, all of whose elements lie in a buffer of the launch.
///
/// Each method keeps that invariant, and a back end touches no element outside the extents.
#[derive(Clone, Copy)]
pub struct GlobalMatrix<T> {
    /// The buffer's address, as the device lent it.
    pub(crate) address: u64,
    /// The offset from `address` to element (0, 0), in elements.
    pub(crate) start: i64,
    pub(crate) strides: [i32; 2],
    /// The rows and the columns. Neither count is negative.
    pub(crate) extents: [i32; 2],
    /// A constant. Unless it is 0, rows are contiguous, and start at multiples of this many elements.
    pub(super) aligned_to: usize,
    element: PhantomData<T>,
}

impl<T: Element> GlobalMatrix<T> {
    #[inline(always)]
    pub(super) fn new(address: u64, start: i64, strides: [i32; 2], extents: [i32; 2]) -> Self {
        Self { address, start, strides, extents, aligned_to: 0, element: PhantomData }
    }

    /// Tells the compiler what the host has checked, which spares it the code for any other matrix. The columns too are
    /// a multiple of `aligned_to`, unless that is 0.
    #[inline(always)]
    pub(super) fn assuming(self, aligned_to: usize) -> Self {
        if aligned_to == 0 {
            return self;
        }
        let aligned_to = aligned_to.min(16 / size_of::<T>());
        Self { extents: [self.extents[0], self.extents[1] & -(aligned_to as i32)], aligned_to, ..self.contiguous() }
    }

    /// The same matrix, for a caller that knows its rows to be contiguous.
    #[inline(always)]
    pub(super) fn contiguous(self) -> Self {
        Self { strides: [self.strides[0], 1], ..self }
    }

    /// Whether the runs of `length` from `column` on are aligned vectors, each wholly inside or wholly outside.
    #[inline(always)]
    pub(super) fn has_vectors(self, thread: impl Backend, column: i32, length: usize) -> bool {
        let start = self.pointer(thread, [0, 0]).address().misalignment() / size_of::<T>() as u32;
        let rows_are_aligned = (start | self.strides[0] as u32).is_multiple_of(length as u32) & (self.strides[1] == 1);
        ((self.aligned_to >= length) | rows_are_aligned) & ((column | self.extents[1]) & (length as i32 - 1) == 0)
    }

    #[inline(always)]
    pub(super) fn transposed(self) -> Self {
        Self::new(self.address, self.start, [self.strides[1], self.strides[0]], [self.extents[1], self.extents[0]])
    }

    /// The submatrix before the row and the column `end`.
    #[inline(always)]
    pub(super) fn until(self, end: [i32; 2]) -> Self {
        let cut = |axis: usize| {
            if end[axis] == i32::MAX { self.extents[axis] } else { self.extents[axis].min(end[axis].max(0)) }
        };
        Self { extents: [cut(0), cut(1)], ..self }
    }

    /// The submatrix from `origin` on. `origin` must not be negative, and its column is a multiple of `step`, a
    /// constant.
    #[inline(always)]
    pub(super) fn starting_at(self, origin: [i32; 2], step: usize) -> Self {
        let aligned_to = self.aligned_to.min(1 << step.trailing_zeros().min(4));
        let extents = [(self.extents[0] - origin[0]).max(0), (self.extents[1] - origin[1]).max(0)];
        Self { start: self.offset(origin), extents, aligned_to, ..self }
    }

    #[inline(always)]
    pub(super) fn has(self, axis: usize, index: i32) -> bool {
        // A negative index becomes a large one, so one comparison checks both ends.
        index.cast_unsigned() < self.extents[axis].cast_unsigned()
    }

    #[inline(always)]
    pub(super) fn contains(self, place: [i32; 2]) -> bool {
        self.has(0, place[0]) & self.has(1, place[1])
    }

    /// The offset, in elements, of a move by `places` along `axis`.
    #[inline(always)]
    pub(super) fn distance(self, axis: usize, places: i32) -> i64 {
        i64::from(places) * i64::from(self.strides[axis])
    }

    #[inline(always)]
    fn offset(self, [row, column]: [i32; 2]) -> i64 {
        let (down, along) = (self.distance(0, row), self.distance(1, column));
        self.start.wrapping_add(down).wrapping_add(along)
    }

    /// The raw pointer to `place`, in a launch on the CPU. It may lie outside the matrix.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(super) fn on_cpu(self, place: [i32; 2]) -> *mut T {
        core::ptr::with_exposed_provenance_mut::<T>(self.address as usize).wrapping_offset(self.offset(place) as isize)
    }

    /// The pointer to `place`, which may lie outside.
    #[inline(always)]
    pub(super) fn pointer<B: Backend>(self, thread: B, place: [i32; 2]) -> GlobalMut<B, T> {
        GlobalMut::at(thread, thread.global_address(self.address)).offset(self.offset(place))
    }
}

/// Adds `distance` to `origin`. A coordinate that overflows becomes negative, and so lies outside every matrix.
#[inline(always)]
pub(super) fn moved(origin: [i32; 2], distance: [i32; 2]) -> [i32; 2] {
    [origin[0].wrapping_add(distance[0]), origin[1].wrapping_add(distance[1])]
}
