//! What helps to debug a kernel's values: printing, and tracing a NaN.

mod nans;
mod printing;

pub use nans::NanTrace;
pub use printing::Notes;
