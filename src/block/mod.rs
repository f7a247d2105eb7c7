//! Block programs, as in Triton: say what one block does to whole tiles, and run it on a GPU, a CPU or the simulator.
//!
//! A program never sees a thread, a barrier or shared memory. [`#[program]`](macro@crate::program) gives it a safe
//! launcher, whose grid follows from its outputs. This one is `y = a x + y`:
//!
//! ```
//! use warploom::backend::{Cpu, Simulator};
//! use warploom::block::prelude::*;
//! use warploom::tensor::Tensor;
//!
//! #[program]
//! fn saxpy<B: Block>(a: f32, x: Input<B, f32>, y: Output<B, f32, U1, U1024>) {
//!     y.store(x.load(y.window()) * a + y.load());
//! }
//!
//! let (x, mut y) = (Tensor::row_major(&[1.0, 2.0, 3.0][..], (3,)), [10.0; 3]);
//! Saxpy::run(&Cpu::new(), 2.0, x, Tensor::row_major(&mut y, (3,)))?;
//! Saxpy::run(&Simulator::new(), 2.0, x, Tensor::row_major(&mut y, (3,)))?;
//! assert_eq!(y, [14.0, 18.0, 22.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Writing a program
//!
//! 1. Import the [`prelude`]. Mark a function `#[program]`, and make `B:` [`Block`] its first type parameter.
//! 2. Give it an [`Output`], whose type says how many rows and columns each block owns. That sets the grid.
//! 3. Read an [`Input`] through a [`Window`], which is the position of a tile. Every access is masked at the tensor's
//!    edges, so the tiles need not divide it.
//! 4. Compute on [`Tile`]s, and store the result. For a matrix product, take [`Operand`]s and call [`mma`](fn@mma).
//! 5. Unless all the tensors are matrices of one shape, name their axes in the attribute's `shapes(..)`.
//! 6. Call `run` on the launcher, which has the function's name in upper camel case. It takes a device that [`Runs`]
//!    the program, and a [`Tensor`](crate::tensor::Tensor) for each tensor. [`Choice`] shows how to tune the sizes.
//!
//! [The manual](crate::manual::programs) has whole programs, such as softmax and attention, and advice on sizes. For a
//! card, a [build script](crate::manual::building_kernels) compiles the program to PTX.
//! [Coming from Triton](crate::manual::triton) maps its names to these, and says what is lacking.

#![doc(alias = "triton", alias = "triton.jit", alias = "triton.language", alias = "num_warps")]

mod atomic;
#[cfg(feature = "std")]
mod cpu;
mod elementwise;
mod gpu;
mod grid;
mod handle;
#[cfg(feature = "std")]
mod host;
mod input;
mod lines;
mod matrix;
mod mma;
mod number;
mod operand;
mod output;
mod parameter;
pub mod prelude;
mod raw;
mod signature;
mod tile;
mod window;

pub use atomic::AtomicOutput;
#[cfg(feature = "std")]
pub(crate) use cpu::MicroKernel;
pub use elementwise::Broadcast;
pub use handle::Block;
#[cfg(feature = "std")]
pub use host::{Choice, Runs};
pub use input::Input;
pub use lines::Lines;
#[cfg(feature = "std")]
pub(crate) use matrix::GlobalMatrix;
pub use mma::{Multiplicand, mma};
pub use number::{Integer, Number};
pub use operand::{Operand, Staged, Walk};
pub use output::{Output, Span, Whole};
pub use tile::{PerColumn, PerRow, Tile};
pub use window::Window;

/// What the expansion of `#[program]` uses. None of it is stable.
#[doc(hidden)]
pub mod internal {
    pub use super::gpu::{Configuration, GpuKernel, Unplaced};
    #[cfg(feature = "std")]
    pub use super::host::{Candidate, Loan, OnCpu, OnGpu, Program, choices, run, tune};
    pub use super::parameter::Parameter;
    pub use super::raw::Arguments;
    pub use super::signature::{Axis, Body, Declared};
}
