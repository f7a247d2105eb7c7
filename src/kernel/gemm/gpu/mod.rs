//! The GEMM kernels for GPUs.
//!
//! The main kernels differ in their main loops. They share a [schedule] of tiles and the [output]'s parameters.
//! A [repack] runs first if a kernel cannot read an operand, and a [reduce] runs last if K is split.

#[cfg(feature = "std")]
mod align;
mod ampere;
mod batched;
mod classic;
#[cfg(feature = "std")]
mod cost;
#[cfg(feature = "std")]
mod dispatch;
mod finish;
mod hopper;
#[cfg(feature = "std")]
mod info;
#[cfg(feature = "std")]
mod job;
#[cfg(feature = "std")]
mod menu;
mod output;
#[cfg(feature = "std")]
mod planner;
mod reduce;
mod repack;
pub(super) mod scales;
mod schedule;
mod staging;
mod tensor_core;
mod tiny;
mod untyped;
#[cfg(feature = "std")]
mod variant;

pub use ampere::AmpereGemm;
pub use classic::{ClassicVariant, Dp4a, Simt, VoltaMma};
pub use hopper::{
    HopperGemm, Large, Medium, PackedMedium, PackedSmall, PackedWide, PingPong, Plain, Promoted, Small, Unpacked, Wide,
};
pub use reduce::{EarlyReduce, Reduce};
pub use repack::Repack;
pub use tiny::TinyGemm;
#[cfg(feature = "std")]
pub(in crate::kernel) use {
    classic::{ClassicGemm, Family, Route},
    hopper::{Config, Factors},
    tensor_core::{Order, TensorCoreGemm, orders},
};
