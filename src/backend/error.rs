//! The error of a safe launch.

use std::error::Error;
use std::fmt;

/// The error of a [block program](crate::block) or a [ready kernel](mod@crate::kernel) that did not run.
///
/// Arguments are checked before anything is written.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::{KernelError, Transpose};
/// use warploom::tensor::Matrix;
///
/// // Five elements are too few for a 2 x 3 matrix.
/// let (x, mut y) = ([1u32; 5], [0; 6]);
/// let result = Transpose::new(&Cpu::new(), Matrix::row_major(&x, 2, 3)).store(Matrix::row_major(&mut y, 3, 2));
/// assert!(matches!(result, Err(KernelError::Argument { name: "x", .. })));
/// assert_eq!(y, [0; 6]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KernelError<DeviceError> {
    /// An argument is wrong.
    #[non_exhaustive]
    Argument {
        /// The name of its parameter.
        name: &'static str,
        /// What is wrong with it, in words that may change.
        reason: String,
    },
    /// The device lacks what the call needs, such as an architecture or shared memory. The text may change.
    Unsupported(String),
    /// The device failed. In the simulator, this holds the report of a launch that was not clean.
    Device(DeviceError),
}

impl<DeviceError> KernelError<DeviceError> {
    pub(crate) fn argument(name: &'static str, reason: impl ToString) -> Self {
        Self::Argument { name, reason: reason.to_string() }
    }
}

impl<DeviceError: fmt::Display> fmt::Display for KernelError<DeviceError> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument { name, reason } => write!(formatter, "`{name}` is refused: {reason}"),
            Self::Unsupported(reason) => formatter.write_str(reason),
            Self::Device(error) => error.fmt(formatter),
        }
    }
}

impl<DeviceError: Error> Error for KernelError<DeviceError> {}
