//! Why the description of a matrix was refused.

use core::fmt;

/// The error for a [`Matrix`](super::Matrix) that is malformed, or does not fit its buffer.
///
/// ```
/// use warploom::tensor::{Matrix, MatrixError};
///
/// let data = [0.0f32; 12];
/// let matrix = Matrix::row_major(&data, 3, 4);
/// let error = matrix.with_leading_dimension(5).check(data.len()).unwrap_err();
/// assert_eq!(error, MatrixError::BufferTooShort { length: 12, needed: 14 });
/// let error = matrix.block(0..2, 3..6).check(data.len()).unwrap_err();
/// assert_eq!(error, MatrixError::BlockOutside { range: (3, 6), extent: 4 });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixError {
    /// The leading dimension is too small, so the rows, or the columns, would overlap.
    LeadingDimension {
        /// The leading dimension that was given.
        given: usize,
        /// The length of a row of a row-major matrix, or of a column of a column-major one.
        needed: usize,
    },
    /// The matrix's last element lies past the end of the buffer.
    BufferTooShort {
        /// The elements in the buffer.
        length: usize,
        /// The elements that the matrix reaches.
        needed: u128,
    },
    /// A negative stride takes the matrix back past the start of the buffer.
    #[non_exhaustive]
    StartTooEarly {
        /// The index of the element at `(0, 0)`.
        start: usize,
        /// How many elements the matrix reaches back from `start`.
        needed: u128,
    },
    /// The [strides](super::Matrix::with_strides) are not those of an order and a leading dimension, which the kernel
    /// needs.
    #[non_exhaustive]
    Strides {
        /// The distance from a row to the next.
        row_stride: isize,
        /// The distance from a column to the next.
        column_stride: isize,
    },
    /// A [block](super::Matrix::block) was asked for that the matrix does not contain.
    BlockOutside {
        /// The start and end of the range at fault.
        range: (usize, usize),
        /// The extent of the matrix along that axis.
        extent: usize,
    },
}

impl fmt::Display for MatrixError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::LeadingDimension { given, needed } => {
                write!(formatter, "its leading dimension is {given}, but must be at least {needed}")
            }
            Self::BufferTooShort { length, needed } => {
                write!(formatter, "it needs a buffer of {needed} elements, but has one of {length}")
            }
            Self::StartTooEarly { start, needed } => {
                write!(formatter, "it starts at element {start}, but its strides reach {needed} elements back")
            }
            Self::Strides { row_stride, column_stride } => {
                write!(
                    formatter,
                    "with strides of {row_stride} and {column_stride}, it is neither row-major nor column-major"
                )
            }
            Self::BlockOutside { range: (start, end), extent } => {
                write!(formatter, "the block {start}..{end} is not within 0..{extent}")
            }
        }
    }
}

impl core::error::Error for MatrixError {}
