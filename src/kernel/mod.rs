//! Ready kernels, behind safe wrappers. They are written on the same iterators that your own kernels use.

mod gemm;

pub use gemm::{Activation, Epilogue, Fused, GemmElement, Position};
#[cfg(feature = "std")]
pub use gemm::{Gemm, GemmError, GemmInput, GemmOutput, Multiply, Operand, Outcome, Prepacked, Workspace};

/// What the entry points of the ready kernels are written with. None of it is stable.
#[doc(hidden)]
pub mod internal {
    pub use core::primitive::{f32, f64, i8};

    pub use half::{bf16, f16};

    pub use super::gemm::gpu::*;
    pub use crate::iterator::{Aligned, AnyAlignment};
    pub use crate::layout::{ColumnMajor, RowMajor};
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/gemm.md")]
struct Manual;
