//! The tensor type in which a ready kernel takes a batch of matrices.

use typenum::U1;

use crate::tensor::Tensor;

/// A tensor whose axes are the batch, the lines and the elements of a line. The lines are the rows of a row-major
/// matrix, or the columns of a column-major one.
pub type Matrices<P, Length = i32> = Tensor<P, (i32, i32, Length), (i64, i64, U1)>;

/// The quotient and the remainder, with no path that panics.
#[inline(always)]
pub fn divide(dividend: u32, divisor: u32) -> (u32, u32) {
    (dividend / divisor.max(1), dividend % divisor.max(1))
}
