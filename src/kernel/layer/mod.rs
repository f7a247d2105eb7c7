//! The rest of a decoder layer, as block programs: RoPE, SwiGLU and the gather of embeddings.

#[cfg(feature = "std")]
mod call;
mod programs;

#[cfg(feature = "std")]
pub use call::{Embedding, Rope, SwiGlu};
pub use programs::{Embedding as EmbeddingProgram, Rope as RopeProgram, Swiglu as SwigluProgram};

use crate::block::internal::{Configuration, GpuKernel};

/// The launcher of a ready program, whose entry points `warploom-cuda` builds. It has one size of tile on a GPU.
pub trait ReadyProgram {
    type Configuration: Configuration;
}

/// The program's entry point with scalar accesses, or with `Vectors`.
pub type ProgramEntry<P, Vectors> = GpuKernel<<P as ReadyProgram>::Configuration, Vectors>;
