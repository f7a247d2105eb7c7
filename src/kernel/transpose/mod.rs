//! The transposing copy.

#[cfg(feature = "std")]
mod call;
#[cfg(feature = "std")]
mod cpu;
mod kernel;
mod patch;

#[cfg(feature = "std")]
pub use call::Transpose;
#[cfg(feature = "std")]
pub(super) use kernel::TransposeTile;
pub use kernel::{ByElement, ByVector};
