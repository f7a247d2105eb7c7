//! Softmax and layer norm: one kernel, which takes a statistic of each row and then rescales the row by it.

#[cfg(feature = "std")]
mod call;
mod config;
mod kernel;
#[cfg(feature = "std")]
mod launch;
mod statistics;

#[cfg(feature = "std")]
pub use call::{LayerNorm, Softmax};
pub use config::{AlignedRows, AnyRows};
pub use kernel::Normalise;
pub use statistics::{Exponentials, Moments};
#[cfg(feature = "std")]
pub(super) use {
    config::Config,
    launch::{Job, on_cpu, on_gpu},
    statistics::Statistic,
};
