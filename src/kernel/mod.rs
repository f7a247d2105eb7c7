//! Ready-made kernels behind safe calls: GEMM, fused attention, softmax, layer norm and transpose.
//!
//! Each is a builder: `new` takes the device and the inputs, further methods set options, and `store` takes the output
//! and runs it. They are written on the same tiles and iterators that your own kernels use. The manual has a page on
//! [GEMM](crate::manual::gemm) and one on [the others](crate::manual::kernels).

#[cfg(feature = "std")]
mod arguments;
mod attention;
#[cfg(feature = "std")]
mod device;
mod gemm;
mod matrices;
mod registry;
mod rows;
mod transpose;

pub use gemm::{Activation, Epilogue, Fused, GemmElement, Position};
#[cfg(feature = "std")]
pub use gemm::{
    Gemm, GemmError, GemmInput, GemmOutput, Int4, Int4Weights, Multiply, Operand, Outcome, Plan, Prepacked, Workspace,
};
#[cfg(feature = "std")]
pub use {
    crate::backend::error::KernelError,
    attention::Attention,
    device::ReadyDevice,
    rows::{LayerNorm, Softmax},
    transpose::Transpose,
};

/// The types that the ready kernels' entry points name. None of them is stable.
#[doc(hidden)]
pub mod internal {
    pub use core::primitive::{f32, f64, i8, u8, u16, u32, u64};

    pub use half::{bf16, f16};
    pub use typenum::{U1, U2, U4, U8, U16, U64, U128};

    pub use super::Activation;
    pub use super::attention::{AmpereAttention, HopperAttention};
    pub use super::gemm::gpu::*;
    #[cfg(feature = "std")]
    pub use super::registry::is_named;
    pub use super::rows::{AnyRows, Exponentials, Moments, Normalise, Rows128, Rows192, Rows256};
    pub use super::transpose::{ByElement, ByVector};
    pub use crate::iterator::{Aligned, AnyAlignment};
    pub use crate::layout::{ColumnMajor, RowMajor};
    pub use crate::tensor::{F8E4M3, F8E5M2};
}
