//! Block programs: say what one block does to whole tiles, and run it safely on a GPU, a CPU or the simulator.
//!
//! A program never sees a thread, a barrier or shared memory. [`#[program]`](macro@crate::program) gives it a launcher,
//! whose grid follows from its outputs.
//!
//! | to | use |
//! |---|---|
//! | take a tensor | [`Input`], [`Output`], [`AtomicOutput`], and [`Operand`] for `mma` |
//! | say where a tile lies in it | [`Window`] |
//! | compute | [`Tile`], [`PerRow`], [`PerColumn`] |
//! | reduce, scan, or find an argmax | [`Tile::rows`], [`Tile::columns`] |
//! | multiply | [`mma`](fn@mma), [`Tile::mma`] |
//! | pick tile sizes | [`Choice`] |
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
