//! Why a call was refused, or failed.

use std::fmt;

use warploom::kernel::{GemmError, KernelError};

/// The error of a call on [`Array`](crate::Array)s.
///
/// ```
/// use warploom_interop::{Array, Error};
///
/// let error = Array::from_vec(vec![1.0f32; 5], &[2, 3]).unwrap_err();
/// assert!(matches!(error, Error::Argument(_)));
/// assert_eq!(error.to_string(), "`values` is refused: it has 5 elements, and the shape is [2, 3]");
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// An array has the wrong type of element. In Python it is a `TypeError`.
    Type(String),
    /// An argument has the wrong shape, device or value. In Python it is a `ValueError`.
    Argument(String),
    /// The device has no kernel for this, or a gradient was asked for. In Python it is a `NotImplementedError`.
    Unsupported(String),
    /// The device failed, or a kernel panicked. In Python it is a `RuntimeError`.
    Failed(String),
    /// The framework's own error, as when it cannot allocate a result.
    Framework(Box<dyn std::error::Error + Send + Sync>),
}

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn argument(name: &str, reason: impl fmt::Display) -> Self {
        Self::Argument(format!("`{name}` is refused: {reason}"))
    }

    pub(crate) fn data_type(name: &str, given: crate::DataType, needed: impl fmt::Display) -> Self {
        Self::Type(format!("`{name}` is refused: it is of {given}, but must be of {needed}"))
    }
}

impl<E: fmt::Display> From<KernelError<E>> for Error {
    fn from(error: KernelError<E>) -> Self {
        match error {
            KernelError::Unsupported(reason) => Self::Unsupported(reason),
            KernelError::Device(_) => Self::Failed(error.to_string()),
            _ => Self::Argument(error.to_string()),
        }
    }
}

impl<E: fmt::Display> From<GemmError<E>> for Error {
    fn from(error: GemmError<E>) -> Self {
        match error {
            GemmError::Unsuitable { .. } => Self::Unsupported(error.to_string()),
            GemmError::Device(_) => Self::Failed(error.to_string()),
            _ => Self::Argument(error.to_string()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Type(text) | Self::Argument(text) | Self::Unsupported(text) | Self::Failed(text) => {
                formatter.write_str(text)
            }
            Self::Framework(error) => error.fmt(formatter),
        }
    }
}

impl std::error::Error for Error {}
