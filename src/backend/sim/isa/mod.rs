//! The instructions, as the PTX ISA defines them.
//!
//! Generic code is compiled in the user's crate, often without optimisation. So each trait method here only passes
//! bytes to a plain function, which does the work.

mod ampere;
mod base;
mod hopper;
mod memory;
mod numbers;
mod warp;

pub use ampere::CopyQueue;
pub use hopper::HopperState;

/// The registers that one lane passes to a warp-wide instruction.
pub type Operand = [u32; 8];
