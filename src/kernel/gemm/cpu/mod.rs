//! The kernel `simd`: a GEMM of every element type, on a CPU.
//!
//! D is cut into *shares*, the tasks that threads take in turn. For each block of K, a share packs its columns of B in
//! *strips* (micro-panels of B), a few vectors wide, that together stay in the L2 cache. The micro-kernel then
//! multiplies each *panel* (a micro-panel of A, a few rows) by every strip, with its accumulator in registers.
//!
//! The loops only work out addresses, and so are compiled once. Memory is touched by *routines*, which are compiled for
//! each instruction set. The micro-kernel sees only *words*: an `f32`, an `f64`, or two `i16` along K. For a
//! dot-product instruction, a word is two `bf16` or four bytes.

mod amx;
mod blocks;
mod buffers;
mod convert;
mod dispatch;
mod dots;
mod finish;
mod gather;
mod int4;
mod loops;
mod matrices;
mod micro_kernel;
mod pack;
mod panel;
mod plan;
mod prepacked;
mod product;
mod shares;
mod small;
mod stream;
mod sums;
mod tiles;
mod transpose;
mod vnni;
mod widened;
mod word;

pub use prepacked::Prepacked;
pub(super) use widened::{element_at, from_f32, to_f32};
