//! Why a safe launch refused.

use std::error::Error;
use std::fmt;

/// Why a [block program](crate::block) or a [ready kernel](mod@crate::kernel) did not run. Arguments are checked before
/// anything is written.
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
    /// The device cannot do this, for a reason whose words may change.
    Unsupported(String),
    /// The device failed.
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
