//! Aids for debugging a kernel's values: printing, and tracing a NaN.

mod nans;
mod printing;

pub use nans::NanTrace;
pub use printing::PrintBuffer;
