//! Merges the results of attention to parts of the keys, from global memory.

#[cfg(feature = "std")]
pub mod call;

use bytemuck::{Pod, Zeroable};
use typenum::{U4, U8};

use super::Axes;
use super::results::{COLUMNS, Partial, Parts, Results};
use super::sequences::Sequences;
use crate::backend::{Backend, Global, Hopper, KernelArgument, Pointer};
use crate::kernel::cluster::{Cluster, Clustered};
use crate::shape::{Divisor, Extent};
use crate::tensor::{Float, Tensor};

/// The groups of [`COLUMNS`] that a block takes.
pub const PER_BLOCK: u32 = 128;

#[derive(KernelArgument)]
pub struct Merged<B: Backend, From: Float, T: Float> {
    pub parts: Parts<Global<B, From>>,
    /// With these, the parts are normalised. With none, they are as [`Results::parts`] has them.
    pub log_sum_exps: Option<Tensor<Global<B, f32>, Axes>>,
    pub sequences: Sequences<B>,
    pub results: Results<B, T>,
    pub shape: Shape,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Shape {
    /// The groups of columns in all, and in a row.
    pub count: u32,
    pub groups: Divisor,
    pub queries: Divisor,
    pub heads: Divisor,
    pub scale_log2: f32,
}

/// A thread takes a group of columns of one row at a time.
#[warploom::kernel(threads = Threads::VALUE as u32)]
pub fn merge<B: Backend, From: Float, T: Float, Threads: Extent>(thread: B, merged: Merged<B, From, T>) {
    let first = thread.block_index().x * PER_BLOCK + thread.thread_index();
    for step in 0..PER_BLOCK / Threads::VALUE as u32 {
        merged.merge(thread, first + step * Threads::VALUE as u32);
    }
}

/// As [`merge`], but it starts while the parts are still being computed.
#[warploom::kernel(threads = PER_BLOCK, starts_early = true)]
pub fn early_merge<B: Hopper, T: Float>(thread: B, merged: Merged<B, f32, T>) {
    Clustered::wait_for_previous_launch(thread);
    merged.merge(thread, Clustered::item(thread) * PER_BLOCK + thread.thread_index());
}

impl<B: Backend, From: Float, T: Float> Merged<B, From, T> {
    #[inline(always)]
    fn merge(&self, thread: B, number: u32) {
        let (Shape { count, groups, queries, heads, scale_log2 }, (parts, ..)) = (&self.shape, self.parts.extents());
        if number >= *count {
            return;
        }
        let (rest, group) = groups.divide(number);
        let (rest, query) = queries.divide(rest);
        let (index, head) = heads.divide(rest);
        let (sequence, at) = (self.sequences.get(index), [head as i32, query as i32, group as i32 * COLUMNS]);
        // A longer sequence is another launch's.
        if !(query + 1..=queries.value()).contains(&(sequence.queries.length as u32)) {
            return;
        }
        let (mut merged, mut first) = (Partial::empty(), 0);
        while first < parts {
            // The loads of eight parts wait for the memory together.
            merged = merged.merge::<B, U8>(
                thread,
                *scale_log2,
                #[inline(always)]
                |step| {
                    let part = self.load(thread, (first + step as i32).min(parts - 1), index, at);
                    part.unless(first + step as i32 >= parts)
                },
            );
            first += 8;
        }
        self.results.store(thread, (&sequence, 0), at, *scale_log2, merged);
    }

    #[inline(always)]
    fn load(&self, thread: B, part: i32, sequence: u32, [head, query, column]: [i32; 3]) -> Partial {
        let load = |column| thread.to_f32(self.parts.at([part, sequence as i32, head, query, column]).load::<U4>());
        let values = load(column);
        match self.log_sum_exps {
            Some(tensor) => {
                let max = tensor.at([part, sequence as i32, head, query]).read();
                Partial { max, sum: 1.0, values }.unless(max == f32::NEG_INFINITY)
            }
            None => {
                let ends = load(self.results.o.extents().3);
                Partial { max: ends[0], sum: ends[1], values }
            }
        }
    }
}
