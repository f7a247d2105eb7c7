//! Where each sequence's queries and keys lie. What is read from device memory may be anything, and is made safe here.

use core::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};
use typenum::U1;

use crate::backend::{Backend, Global, KernelArgument, Pointer};
use crate::tensor::Tensor;

type PageTable<B> = Tensor<Global<B, i32>, (i32, i32), (i64, U1)>;

#[derive(Clone, Copy, KernelArgument)]
pub struct Sequences<B: Backend> {
    /// Each has one more element than there are sequences.
    pub query_starts: Option<Global<B, i32>>,
    pub key_starts: Option<Global<B, i32>>,
    pub key_lengths: Option<Global<B, i32>>,
    pub page_table: Option<PageTable<B>>,
    pub bounds: Bounds,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Bounds {
    pub sequences: u32,
    /// The tokens of Q.
    pub queries: i32,
    /// The tokens of K, or those that a row of the page table has room for.
    pub keys: i32,
    pub page_bits: u32,
}

/// Some tokens of a tensor.
#[derive(Clone, Copy)]
pub struct Span {
    /// Their index along the tensor's first axis.
    pub batch: i32,
    pub first: i32,
    pub length: i32,
}

#[derive(Clone, Copy)]
pub struct Sequence {
    pub index: i32,
    pub queries: Span,
    pub keys: Span,
}

impl<B: Backend> Sequences<B> {
    #[inline(always)]
    pub fn are_in_memory(&self) -> bool {
        self.query_starts.is_some() | self.key_starts.is_some() | self.key_lengths.is_some() | self.page_table.is_some()
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> Sequence {
        self.find(
            index,
            #[inline(always)]
            |middle, _| middle <= index,
        )
    }

    /// If the queries are packed, the last sequence whose index and first token are `reached`. If not, that of `index`.
    #[inline(always)]
    pub fn find(&self, index: u32, reached: impl Fn(u32, i32) -> bool) -> Sequence {
        let whole = |batch: u32, length| Span { batch: batch as i32, first: 0, length };
        let (index, queries) = match self.query_starts {
            Some(starts) => self.search(starts, self.bounds.queries, reached),
            None => (index, whole(index, self.bounds.queries)),
        };
        let mut keys = whole(index, self.bounds.keys);
        if let Some(starts) = self.key_starts {
            let start = |index: u32| starts.offset(index.into()).read().max(0).min(self.bounds.keys);
            let (first, end) = (start(index), start(index + 1));
            keys = Span { batch: 0, first, length: (end - first).max(0) };
        }
        if let Some(lengths) = self.key_lengths {
            keys.length = lengths.offset(index.into()).read().max(0).min(keys.length);
        }
        Sequence { index: index as i32, queries, keys }
    }

    /// A binary search that confines each start to those above it in the tree. So even if the starts are out of order,
    /// no two sequences share a token, and no two blocks write one result.
    #[inline(always)]
    fn search(&self, starts: Global<B, i32>, tokens: i32, reached: impl Fn(u32, i32) -> bool) -> (u32, Span) {
        let start = |index: u32, least: i32, most: i32| starts.offset(index.into()).read().max(least).min(most);
        let (mut low, mut high) = (0, self.bounds.sequences);
        let mut end = start(high, 0, tokens);
        let mut first = start(low, 0, end);
        // The count of steps is fixed, since ptxas would take any other loop for divergent.
        for _ in 0..u32::BITS - (high - 1).leading_zeros() {
            starts.thread().keep_rolled();
            let middle = (low + high) / 2;
            let token = start(middle, first, end);
            let is_later = (middle == low) | reached(middle, token);
            (low, first) = select_unpredictable(is_later, (middle, token), (low, first));
            (high, end) = select_unpredictable(is_later, (high, end), (middle, token));
        }
        (low, Span { batch: 0, first, length: end - first })
    }

    /// The index along the first axis of K that has this key, or -1 past the sequence's end. It may be out of range.
    #[inline(always)]
    pub fn page(&self, sequence: &Sequence, key: i32) -> i32 {
        match self.page_table {
            _ if key >= sequence.keys.length => -1,
            Some(table) => table.at([sequence.index, key.wrapping_shr(self.bounds.page_bits)]).read(),
            None => sequence.keys.batch,
        }
    }

    /// The index of this key along the axis of tokens.
    #[inline(always)]
    pub fn token(&self, sequence: &Sequence, key: i32) -> i32 {
        (sequence.keys.first + key) & 1i32.wrapping_shl(self.bounds.page_bits).wrapping_sub(1)
    }
}
