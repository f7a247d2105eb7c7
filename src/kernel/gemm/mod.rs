//! GEMM: a checked call, and a kernel for each kind of device.

#[cfg(feature = "ndarray")]
mod array_views;
#[cfg(feature = "std")]
mod call;
#[cfg(feature = "std")]
mod cpu;
mod element;
mod epilogue;
#[cfg(feature = "std")]
mod error;
mod fuse;
pub(super) mod gpu;
mod int4;
#[cfg(feature = "std")]
mod job;
#[cfg(feature = "std")]
mod operands;
#[cfg(feature = "std")]
mod plan;
#[cfg(feature = "std")]
mod storage;
#[cfg(feature = "std")]
mod workspace;

#[cfg(feature = "std")]
pub use call::{Gemm, Outcome};
#[cfg(feature = "std")]
pub use cpu::Prepacked;
pub use element::GemmElement;
pub use epilogue::{Activation, Epilogue, Fused, Position};
#[cfg(feature = "std")]
pub use error::{GemmError, Operand};
#[cfg(feature = "std")]
pub use int4::{Int4, Int4Weights};
#[cfg(feature = "std")]
pub use job::Multiply;
#[cfg(feature = "std")]
pub use plan::Plan;
#[cfg(feature = "std")]
pub use storage::{Factor, GemmInput, GemmOutput};
#[cfg(feature = "std")]
pub(super) use workspace::GrowingBuffer;
#[cfg(feature = "std")]
pub use workspace::Workspace;
