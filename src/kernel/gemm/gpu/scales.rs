//! The scales of A's rows or of B's columns.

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

/// Reads the scales of one line, block after block of K.
pub struct Walk<B: Backend> {
    next: Option<Global<B, f32>>,
    stride: i64,
}

impl<B: Backend> Walk<B> {
    /// A line past the edge has the scales of the last one.
    #[inline(always)]
    pub fn new(scales: Option<Scales<B>>, batch: u32, line: i32, block: i32) -> Self {
        let Some(Scales { values: Untyped(values), shift }) = scales else { return Self { next: None, stride: 0 } };
        let (matrices, lines, blocks) = values.extents();
        let at =
            [(batch as i32).min(matrices - 1), line.wrapping_shr(shift as u32).min(lines - 1), block.min(blocks - 1)];
        Self { next: Some(values.at(at)), stride: if blocks > 1 { values.layout().strides().2 } else { 0 } }
    }

    /// The next scale, which is 1 if there are none.
    #[inline(always)]
    pub fn next(&mut self) -> f32 {
        let Some(next) = self.next else { return 1.0 };
        self.next = Some(next.offset(self.stride));
        next.read()
    }
}

#[inline(always)]
pub fn vary_along_k<B: Backend>(scales: Option<Scales<B>>) -> bool {
    scales.is_some_and(|scales| scales.values.0.extents().2 > 1)
}
