//! Why the GPU could not be used.

use std::error::Error;
use std::fmt;

use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;
use warploom::layout::TensorError;

use crate::modules::{FUSED, RESERVED};

/// The error of a [`Cuda`](crate::Cuda) device that could not be made, refused a launch, or failed in the driver.
///
/// ```
/// use warploom_cuda::{Cuda, CudaError};
///
/// // No machine has this GPU, and some have no driver.
/// let error = Cuda::on_device(usize::MAX).unwrap_err();
/// assert!(matches!(error, CudaError::NoDriver | CudaError::NoDevice(usize::MAX)));
/// assert!(error.to_string().contains("NVIDIA driver"));
/// ```
#[doc(alias = "cudaError_t", alias = "CUresult")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CudaError {
    /// This machine has no NVIDIA driver.
    NoDriver,
    /// There is no GPU with this number.
    NoDevice(usize),
    /// No module has the entry point of this name.
    MissingKernel(&'static str),
    /// The buffer that was passed for this parameter belongs to another context.
    ForeignBuffer(&'static str),
    /// The matrix that was passed for this parameter cannot be a tensor map, for this reason.
    TensorMap(&'static str, String),
    /// The driver refused to launch the kernel with this entry point.
    Launch(&'static str, DriverError),
    /// Another call to the driver failed. A fault in a kernel shows up this way, at the next call that waits for it.
    Driver(DriverError),
    /// The tensor that was passed for this parameter does not fit its buffer or its type.
    Tensor(&'static str, TensorError),
    /// The block program of this name has no PTX for this card, for this reason.
    Program(&'static str, String),
}

impl From<DriverError> for CudaError {
    fn from(error: DriverError) -> Self {
        Self::Driver(error)
    }
}

impl fmt::Display for CudaError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoDriver => formatter.write_str("no NVIDIA driver is installed: its library, libcuda, was not found"),
            Self::NoDevice(ordinal) => write!(formatter, "the NVIDIA driver has no GPU number {ordinal}"),
            Self::MissingKernel(symbol) if symbol.starts_with(RESERVED) && !symbol.starts_with(FUSED) => {
                write!(
                    formatter,
                    "no module has the kernel `{symbol}`: turn on warploom-cuda's feature for it, or `ready-kernels` for all"
                )
            }
            Self::MissingKernel(symbol) => {
                let method = if symbol.starts_with(FUSED) { "with_epilogues" } else { "with_module" };
                write!(formatter, "no module has the kernel `{symbol}`: give its PTX to `Cuda::{method}`")
            }
            Self::TensorMap(name, cause) => write!(formatter, "`{name}` cannot be a tensor map: {cause}"),
            Self::Tensor(name, error) => write!(formatter, "`{name}` is refused: {error}"),
            Self::Program(name, reason) => write!(formatter, "the program `{name}` cannot run: {reason}"),
            Self::ForeignBuffer(name) => write!(formatter, "the buffer `{name}` belongs to another GPU or context"),
            Self::Launch(symbol, error) => write!(formatter, "cannot launch `{symbol}`: {}", describe(*error)),
            Self::Driver(DriverError(CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION)) => {
                formatter.write_str("the NVIDIA driver is too old: PTX 8.7 needs the driver of CUDA 12.8 or later")
            }
            Self::Driver(DriverError(CUresult::CUDA_ERROR_STREAM_CAPTURE_ISOLATION)) => formatter.write_str(
                "a launch that is being captured in a graph cannot wait for an event from before the capture: call \
                 cudarc's `disable_event_tracking` first",
            ),
            Self::Driver(error) => write!(formatter, "the NVIDIA driver failed: {}", describe(*error)),
        }
    }
}

fn describe(error: DriverError) -> String {
    match error.error_string() {
        Ok(text) => format!("{} ({:?})", text.to_string_lossy(), error.0),
        Err(_) => format!("{:?}", error.0),
    }
}

impl Error for CudaError {}
