//! Runs [warploom](https://docs.rs/warploom) kernels on an NVIDIA GPU, through [`cudarc`].
//!
//! A [`Cuda`] is a warploom device on one of your streams, and its buffers are your `CudaSlice`s, or through
//! [`Cuda::views`] any memory on the card. A launch never synchronises, and can be captured in a CUDA graph. A GEMM
//! allocates only if it needs a workspace and was given none. The driver is loaded at run time, unless another crate
//! has cudarc link it, so building needs no CUDA toolkit: only `rustup component add rust-src`.
//!
//! The default feature `ready-kernels` compiles GEMM and the other ready kernels, which takes some minutes once. Turn
//! it off if you launch only kernels of your own, or name just the families that you use: `attention`, `rows` (softmax,
//! the norms and argmax), `layer` (RoPE, SwiGLU and embeddings), `transpose`, `gemm-bf16`, `gemm-f16`, `gemm-f32`,
//! `gemm-i8`, `gemm-fp8` and `gemm-int4`.
//!
//! ```no_run
//! use warploom::backend::Device;
//! use warploom::kernel::Gemm;
//! use warploom::tensor::Matrix;
//! use warploom_cuda::Cuda;
//!
//! let cuda = Cuda::on_device(0)?;
//! let a = cuda.upload(&[1.0f32, 2.0, 3.0, 4.0])?;
//! let mut d = cuda.upload(&[0.0f32; 4])?;
//! let a = Matrix::row_major(&a, 2, 2);
//! Gemm::new(&cuda, a, a).store(Matrix::row_major(&mut d, 2, 2))?;
//! assert_eq!(cuda.download(&d)?, [7.0, 10.0, 15.0, 22.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cuda;
mod device;
mod error;
#[cfg(feature = "ready-kernels")]
mod kernels;
mod loans;
mod memory;
mod modules;
mod pool;
mod programs;
mod raw;
mod tensor_map;

pub use cuda::Cuda;
pub use cudarc;
pub use error::CudaError;
pub use memory::{Buffers, CudaMemory, Slices, Views};
pub use raw::RawSlice;
