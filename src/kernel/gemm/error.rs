//! The errors of a GEMM.

use std::error::Error;
use std::fmt;

use crate::backend::error::KernelError;
use crate::tensor::MatrixError;

/// The most rows or columns that a matrix may have. Coordinates are `i32`, and a tile may reach past the edge.
pub(super) const MAX_EXTENT: usize = (1 << 31) - (1 << 16);

/// The name of an operand of `D = alpha * A * B + beta * C`, by which a [`GemmError`] says which is at fault.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::{Gemm, GemmError, Operand};
/// use warploom::tensor::Matrix;
///
/// // D needs four elements, and its buffer has three.
/// let (a, mut d) = (Matrix::row_major(&[1.0f32; 4], 2, 2), [0.0; 3]);
/// let result = Gemm::new(&Cpu::new(), a, a).store(Matrix::row_major(&mut d, 2, 2));
/// assert!(matches!(result, Err(GemmError::Matrix(Operand::D, _))));
/// ```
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
    /// The scales of A.
    ScaleA,
    /// The scales of B.
    ScaleB,
    /// The sizes of the groups.
    Groups,
}

/// The error of a [`Gemm`](super::Gemm), on a device whose own errors are `E`.
///
/// D is unchanged after any error but [`Device`](Self::Device). It converts to a [`KernelError`].
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::{Gemm, GemmError, Operand};
/// use warploom::tensor::Matrix;
///
/// let (a, mut d) = (Matrix::row_major(&[1.0f32; 6], 2, 3), [7.0; 6]);
/// let error = Gemm::new(&Cpu::new(), a, a).store(Matrix::row_major(&mut d, 2, 3)).unwrap_err();
/// assert!(matches!(error, GemmError::Shape { operand: Operand::B, given: (2, 3), needed: (3, 3), .. }));
/// assert_eq!(error.to_string(), "B is 2 x 3, but needs 3 rows to match A's columns");
/// assert_eq!(d, [7.0; 6]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(alias = "cublasStatus_t")]
#[non_exhaustive]
pub enum GemmError<E> {
    /// An operand does not describe a matrix in its buffer.
    Matrix(Operand, MatrixError),
    /// An operand's shape does not agree with the operands before it, in the order A, B, C, D, bias.
    #[non_exhaustive]
    Shape {
        /// The operand at fault.
        operand: Operand,
        /// Its rows and columns.
        given: (usize, usize),
        /// The rows and columns that would fit.
        needed: (usize, usize),
    },
    /// An operand is neither one matrix, nor a batch of as many as D.
    #[non_exhaustive]
    Batches {
        /// The operand at fault.
        operand: Operand,
        /// The number of matrices in its batch.
        given: usize,
        /// The number of matrices in D's batch.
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
    /// With this batch stride, the matrices of D neither follow one another nor have their lines side by side.
    OverlappingBatch(usize),
    /// K was to be split into 0 slices.
    NoSlices,
    /// A launch would need this many blocks, which is 2^31 or more.
    TooManyTiles(u64),
    /// The kernel that was forced cannot do this GEMM, or none was forced and no kernel can.
    #[non_exhaustive]
    Unsuitable {
        /// The name of the forced kernel, or else of the last that was tried.
        kernel: &'static str,
        /// Why it cannot, in words that may change.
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
        /// The names of the kernels that the device has.
        available: &'static [&'static str],
    },
    /// The launch failed, or the simulator found a fault.
    Device(E),
    /// An operand does not suit the scales, the groups or the gate that were asked for.
    #[non_exhaustive]
    Invalid {
        /// The operand at fault.
        operand: Operand,
        /// Why it does not, in words that may change.
        reason: String,
    },
}

impl fmt::Display for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bias => formatter.write_str("the bias"),
            Self::ScaleA => formatter.write_str("A's matrix of scales"),
            Self::ScaleB => formatter.write_str("B's matrix of scales"),
            Self::Groups => formatter.write_str("the list of groups"),
            _ => fmt::Debug::fmt(self, formatter),
        }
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
            Self::Invalid { operand, reason } => write!(formatter, "{operand} is refused: {reason}"),
            Self::Device(error) => error.fmt(formatter),
        }
    }
}

impl<E: Error> Error for GemmError<E> {}

/// Converts to the error of the other ready kernels, so that one `?` serves for them all.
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
            | GemmError::Invalid { operand, .. }
            | GemmError::Batches { operand, .. } => {
                ["a", "b", "c", "bias", "d", "scale_a", "scale_b", "sizes"][operand as usize]
            }
            GemmError::OverlappingElements { .. } | GemmError::OverlappingBatch(_) => "d",
            GemmError::NoSlices => "slices",
            GemmError::UnknownKernel { .. } => "kernel",
        };
        Self::argument(name, error)
    }
}
