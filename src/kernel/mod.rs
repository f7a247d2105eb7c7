//! Ready-made kernels behind safe calls: GEMM, attention, softmax, the norms and the rest of a decoder layer.
//!
//! Each is a builder: `new` takes the device and the inputs, further methods set options, and `store` takes the output
//! and runs it. They are written on the same tiles and iterators that your own kernels use. The manual has pages on
//! [GEMM](crate::manual::gemm), [attention](crate::manual::attention) and [the others](crate::manual::kernels).

#[cfg(feature = "std")]
mod arguments;
mod attention;
mod cluster;
#[cfg(feature = "std")]
mod device;
mod gemm;
mod late;
mod layer;
mod matrices;
mod registry;
mod rows;
mod transpose;

pub use attention::{FusedScores, ScoreMod, ScorePosition};
pub use gemm::{Activation, Epilogue, Fused, GemmElement, Position};
#[cfg(feature = "std")]
pub use gemm::{
    Factor, Gemm, GemmError, GemmInput, GemmOutput, Int4, Int4Weights, Multiply, Operand, Outcome, Plan, Prepacked,
    Workspace,
};
#[cfg(feature = "std")]
pub use {
    crate::backend::error::KernelError,
    attention::{AppendToCache, Attend, Attention, MergeAttention},
    device::ReadyDevice,
    layer::{Embedding, Rope, SwiGlu},
    rows::{Argmax, LayerNorm, LogSoftmax, RmsNorm, Softmax},
    transpose::Transpose,
};

/// The types that the ready kernels' entry points name. None of them is stable.
#[doc(hidden)]
pub mod internal {
    pub use core::primitive::{f32, f64, i8, u8, u16, u32, u64};

    pub use half::{bf16, f16};
    pub use typenum::{B0, B1, U1, U2, U4, U8, U16, U64, U96, U128, U160, U192, U256};

    pub use super::Activation;
    pub use super::attention::{
        AmpereAttention, Append, Decoding, EarlyMerge, HopperAttention, HopperDecoding, Merge, Modified, Prompts,
        Unmodified,
    };
    pub use super::gemm::gpu::*;
    pub use super::layer::{EmbeddingProgram, ProgramEntry, RopeProgram, SwigluProgram};
    #[cfg(feature = "std")]
    pub use super::registry::is_named;
    pub use super::rows::{
        Exponentials, FewRows, FindGreatest, FindGreatestInClusters, MeanSquare, MediumRows, NarrowOddRows, NarrowRows,
        Normalise, NormaliseInClusters, Variance, WideOddRows, WideRows,
    };
    pub use super::transpose::{ByElement, ByVector};
    pub use crate::iterator::{Aligned, AnyAlignment};
    pub use crate::layout::{ColumnMajor, RowMajor};
    pub use crate::tensor::{F8E4M3, F8E5M2};
}
