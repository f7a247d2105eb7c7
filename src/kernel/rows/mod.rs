//! The row kernels. Softmax and the norms are one kernel, which takes a statistic of each row and then rescales the row
//! by it. Argmax shares its teams of threads, and their walk along a row.

mod argmax;
#[cfg(feature = "std")]
mod call;
mod config;
#[cfg(feature = "std")]
mod cpu;
mod exponentials;
mod kernel;
#[cfg(feature = "std")]
mod launch;
mod moments;
mod packed;
mod row;
mod statistics;
mod team;

pub use argmax::{FindGreatest, FindGreatestInClusters};
#[cfg(feature = "std")]
pub use call::{Argmax, LayerNorm, LogSoftmax, RmsNorm, Softmax};
pub use config::{FewRows, MediumRows, NarrowOddRows, NarrowRows, WideOddRows, WideRows};
pub use exponentials::Exponentials;
pub use kernel::{Normalise, NormaliseInClusters};
pub use moments::{MeanSquare, Variance};
#[cfg(feature = "std")]
pub(super) use {config::Config, statistics::Statistic};
