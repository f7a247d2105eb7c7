//! The scales of A's rows or of B's columns.

use super::batched::pinned;
use super::untyped::Untyped;
use crate::backend::{Backend, Global, KernelArgument, Pointer};

/// How many lines, or steps of K, can share a scale without all of them doing so.
pub const BLOCK: usize = 128;

#[derive(Clone, Copy, KernelArgument)]
pub struct Scales<B: Backend> {
    /// The axes are the batch, the lines and the blocks of K. An extent of 1 serves the whole of its axis.
    pub values: Untyped<Global<B, f32>>,
    /// The base-2 logarithm of the number of lines that share a scale.
    pub shift: u64,
}

/// The scale of a line, in a block of K. Past the edge, it is the last one.
#[inline(always)]
pub fn scale<B: Backend>(scales: Option<Scales<B>>, batch: u32, line: i32, block: i32) -> f32 {
    let Some(Scales { values: Untyped(values), shift }) = scales else { return 1.0 };
    let (pin, (matrices, lines, blocks)) =
        (|number| values.into_parts().0.thread().pin(number as u32) as i32, values.extents());
    let (matrices, lines, blocks) = (pin(matrices), pin(lines), pin(blocks));
    let line = line.wrapping_shr(shift as u32);
    pinned(values).at([(batch as i32).min(matrices - 1), line.min(lines - 1), block.min(blocks - 1)]).read()
}

#[inline(always)]
pub fn vary_along_k<B: Backend>(scales: Option<Scales<B>>) -> bool {
    scales.is_some_and(|scales| scales.values.0.extents().2 > 1)
}
