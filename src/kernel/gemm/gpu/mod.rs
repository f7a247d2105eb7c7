//! The GEMM kernels for GPUs.
//!
//! The main kernels differ in their main loops. They share a [schedule] of tiles and an [output] stage, which is the
//! epilogue. A [repack] runs first if a kernel cannot read an operand, and a [reduce] runs last if K is split.

#[cfg(feature = "std")]
mod align;
mod ampere;
mod batched;
mod classic;
#[cfg(feature = "std")]
mod dispatch;
mod hopper;
#[cfg(feature = "std")]
pub(super) mod job;
#[cfg(feature = "std")]
mod launch;
mod output;
#[cfg(feature = "std")]
mod plan;
mod reduce;
mod repack;
mod schedule;
mod staging;
mod tensor_core;

pub use ampere::AmpereGemm;
pub use classic::{ClassicVariant, Dp4a, Simt, VoltaMma};
pub use hopper::{HopperGemm, Narrow, Wide};
pub use reduce::{EarlyReduce, Reduce};
pub use repack::Repack;
#[cfg(feature = "std")]
pub(in crate::kernel) use {
    classic::{ClassicGemm, Family, Route},
    hopper::Config,
    tensor_core::{Order, TensorCoreGemm},
};
