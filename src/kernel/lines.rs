//! Where a matrix lies in its buffer, as it crosses to a kernel.

use bytemuck::{Pod, Zeroable};

use crate::backend::Pointer;
use crate::layout::{Layout, RowMajor};
use crate::shape::MatrixCoord;
use crate::tensor::View;

/// A batch of matrices, each as its lines: the rows of a row-major one, or the columns of a column-major one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Lines {
    pub start: i64,
    pub stride: i64,
    pub batch_stride: i64,
    /// The lines, and their length.
    pub extent: MatrixCoord,
    pub batches: u32,
    /// 1 if the address and the size of every line are multiples of 16 bytes, or 0.
    pub aligned: u32,
}

impl Lines {
    /// One matrix of the batch, in the buffer at `pointer`.
    #[inline(always)]
    pub fn view<P: Pointer>(self, pointer: P, batch: u32) -> View<P, RowMajor> {
        let first = pointer.offset(self.start + i64::from(batch) * self.batch_stride);
        View::new(first, RowMajor::new(self.stride), self.extent)
    }

    /// The start of one line.
    #[inline(always)]
    pub fn line<P: Pointer>(self, pointer: P, batch: u32, line: u32) -> P {
        self.view(pointer, batch).pointer.offset(i64::from(line) * self.stride)
    }
}

/// The quotient and the remainder, with no path that panics.
#[inline(always)]
pub fn divide(dividend: u32, divisor: u32) -> (u32, u32) {
    (dividend / divisor.max(1), dividend % divisor.max(1))
}
