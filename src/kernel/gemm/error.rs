//! Why a product was refused.

use std::error::Error;
use std::fmt;

use crate::backend::error::KernelError;
use crate::tensor::MatrixError;

/// The most rows or columns that a matrix may have. Coordinates are `i32`, and a tile may reach past the edge.
pub(super) const MAX_EXTENT: usize = (1 << 31) - (1 << 16);

/// One of the matrices of `D = alpha * A * B + beta * C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operand {
    /// The left factor.
    A,
    /// The right factor.
    B,
    /// The matrix that is added.
    C,
    /// The row that is added to every row.
    Bias,
    /// The result.
    D,
}

/// Why a [`Gemm`](super::Gemm) failed, on a device whose own errors are `E`. Only after one of those may D have
/// changed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GemmError<E> {
    /// An operand does not describe a matrix in its buffer.
    Matrix(Operand, MatrixError),
    /// An operand's size does not fit those before it.
    #[non_exhaustive]
    Shape {
        /// The one at fault.
        operand: Operand,
        /// Its rows and columns.
        given: (usize, usize),
        /// The rows and columns that would fit.
        needed: (usize, usize),
    },
    /// An operand is neither one matrix, nor a batch of as many as D.
    #[non_exhaustive]
    Batches {
        /// The one at fault.
        operand: Operand,
        /// Its matrices.
        given: usize,
        /// D's.
        needed: usize,
    },
    /// With these strides, two elements of D may have one address.
    #[non_exhaustive]
    OverlappingElements {
        /// The distance from a row to the next.
        row_stride: isize,
        /// The distance from a column to the next.
        column_stride: isize,
    },
    /// With this stride, the matrices of D's batch neither follow one another nor have their lines side by side.
    OverlappingBatch(usize),
    /// K was to be split into no slices.
    NoSlices,
    /// A launch would need this many blocks, which is 2^31 or more.
    TooManyTiles(u64),
    /// The kernel that was asked for, or else the last that there is, cannot do this product.
    #[non_exhaustive]
    Unsuitable {
        /// Its name.
        kernel: &'static str,
        /// Why not, in words that may change.
        reason: String,
    },
    /// An operand has this many rows, columns or matrices, which is more than 2^31 - 2^16.
    TooLarge(Operand, usize),
    /// The device has no kernel of that name for these elements.
    #[non_exhaustive]
    UnknownKernel {
        /// The name that was asked for.
        name: String,
        /// The type of A and B.
        element: &'static str,
        /// The names that there are.
        available: &'static [&'static str],
    },
    /// The launch failed, or the simulator found a fault.
    Device(E),
}

impl fmt::Display for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::Bias { formatter.write_str("the bias") } else { fmt::Debug::fmt(self, formatter) }
    }
}

impl<E: fmt::Display> fmt::Display for GemmError<E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Matrix(operand, error @ MatrixError::Strides { .. }) => {
                write!(formatter, "only a CPU can take this {operand}: {error}")
            }
            Self::Matrix(operand, error) => write!(formatter, "{operand} is not a valid matrix: {error}"),
            Self::Shape { operand: Operand::B, given, needed } => {
                write!(formatter, "B is {} x {}, but needs {} rows to match A's columns", given.0, given.1, needed.0)
            }
            Self::Shape { operand: Operand::Bias, given, needed } => {
                write!(formatter, "the bias has {} elements, but the product has {} columns", given.1, needed.1)
            }
            Self::Batches { operand, given, needed } => {
                write!(formatter, "{operand} is a batch of {given} matrices, but D is one of {needed}")
            }
            Self::OverlappingElements { row_stride, column_stride } => {
                write!(formatter, "the elements of D may overlap, with strides of {row_stride} and {column_stride}")
            }
            Self::OverlappingBatch(stride) => {
                write!(formatter, "the matrices of D may overlap, {stride} elements apart")
            }
            Self::NoSlices => formatter.write_str("K cannot be split into 0 slices"),
            Self::TooManyTiles(blocks) => {
                write!(formatter, "the product needs {blocks} blocks, and a launch has under 2^31")
            }
            Self::Unsuitable { kernel, reason } => {
                write!(formatter, "the kernel `{kernel}` cannot do this product: {reason}")
            }
            Self::Shape { operand, given, needed } => {
                write!(
                    formatter,
                    "{operand} is {} x {}, but the product is {} x {}",
                    given.0, given.1, needed.0, needed.1
                )
            }
            Self::TooLarge(operand, extent) => {
                write!(formatter, "{operand} has {extent} rows, columns or matrices, and the limit is {MAX_EXTENT}")
            }
            Self::UnknownKernel { name, element, available } => {
                write!(formatter, "this device has no kernel `{name}` for {element}: it has {}", available.join(", "))
            }
            Self::Device(error) => error.fmt(formatter),
        }
    }
}

impl<E: Error> Error for GemmError<E> {}

/// So one `?` serves for every ready kernel.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::{Gemm, KernelError};
/// use warploom::tensor::Matrix;
///
/// let (row, mut d) = (Matrix::row_major(&[1.0f32; 2], 1, 2), [0.0; 2]);
/// let error = Gemm::new(&Cpu::new(), row, row).store(Matrix::row_major(&mut d, 1, 2)).unwrap_err();
/// assert!(matches!(KernelError::from(error), KernelError::Argument { name: "b", .. }));
/// ```
impl<DeviceError: fmt::Display> From<GemmError<DeviceError>> for KernelError<DeviceError> {
    fn from(error: GemmError<DeviceError>) -> Self {
        let name = match error {
            GemmError::Device(error) => return Self::Device(error),
            GemmError::TooManyTiles(_) | GemmError::Unsuitable { .. } => return Self::Unsupported(error.to_string()),
            GemmError::Matrix(operand, _)
            | GemmError::TooLarge(operand, _)
            | GemmError::Shape { operand, .. }
            | GemmError::Batches { operand, .. } => ["a", "b", "c", "bias", "d"][operand as usize],
            GemmError::OverlappingElements { .. } | GemmError::OverlappingBatch(_) => "d",
            GemmError::NoSlices => "slices",
            GemmError::UnknownKernel { .. } => "kernel",
        };
        Self::argument(name, error)
    }
}
