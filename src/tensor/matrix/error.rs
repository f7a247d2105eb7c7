//! Why the description of a matrix was refused.

use core::fmt;

/// Why a [`Matrix`](super::Matrix) does not describe a matrix in its buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixError {
    /// Its rows, or its columns, would overlap.
    LeadingDimension {
        /// The distance between them.
        given: usize,
        /// Their length.
        needed: usize,
    },
    /// Its last element lies past the end of the buffer.
    BufferTooShort {
        /// The elements in the buffer.
        length: usize,
        /// The elements that the matrix reaches.
        needed: u128,
    },
    /// A negative stride takes it back past the start of the buffer.
    #[non_exhaustive]
    StartTooEarly {
        /// The index of its first element.
        start: usize,
        /// How far back from there it reaches.
        needed: u128,
    },
    /// Its [strides](super::Matrix::with_strides) are not those of an order and a leading dimension, which the kernel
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
