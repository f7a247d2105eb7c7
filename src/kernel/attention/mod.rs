//! Fused attention, forward.
//!
//! A block takes a tile of queries through the keys, one tile of keys at a time. The scores stay in registers: they
//! become softmax weights relative to the running maximum, are rounded, and are multiplied by the values. The two
//! kernels differ in their MMA instructions, and share the division of [work] and the [online softmax](softmax).

mod ampere;
#[cfg(feature = "std")]
mod call;
mod hopper;
mod retry;
mod softmax;
mod work;

pub use ampere::AmpereAttention;
#[cfg(feature = "std")]
pub use call::Attention;
pub use hopper::HopperAttention;

use crate::backend::TensorCoreElement;
use crate::tensor::Float;

/// An element type of attention: `f16` or `bf16`.
pub trait Half: Float + TensorCoreElement<Sum = f32> {}

impl<T: Float + TensorCoreElement<Sum = f32>> Half for T {}
