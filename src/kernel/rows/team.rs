//! The threads that share a row.

use core::marker::PhantomData;
use core::panic::Location;

use typenum::{U1, U2, U18};

use crate::backend::{Backend, Pointer, PointerMut, Shared};
use crate::kernel::cluster::Cluster;
use crate::layout::{RowMajor, WARP_SIZE};
use crate::tensor::Element;
use crate::tile::{SharedStorage, SharedTile};

/// A word for each warp, through which a team's warps reduce, and a vector that the cluster's other blocks read.
pub type Scratch<B> = SharedTile<B, u64, U1, U18, RowMajor>;

/// Some neighbouring threads of a block, or all the threads of each block of a cluster.
pub struct Team<B: Backend, Blocks> {
    pub thread: B,
    /// Its threads in this block.
    size: u32,
    block_size: u32,
    blocks: PhantomData<Blocks>,
}

impl<B: Backend, Blocks> Copy for Team<B, Blocks> {}

impl<B: Backend, Blocks> Clone for Team<B, Blocks> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Backend, Blocks: Cluster<B>> Team<B, Blocks> {
    #[inline(always)]
    pub fn new(thread: B, size: u32, block_size: u32) -> Self {
        Self { thread, size, block_size, blocks: PhantomData }
    }

    /// This thread's index in the team, and the number of its threads.
    #[inline(always)]
    pub fn member(self) -> [u32; 2] {
        let own = self.thread.thread_index() & (self.size - 1);
        [Blocks::rank(self.thread) * self.size + own, Blocks::blocks(self.thread) * self.size]
    }

    /// Reduces across the team's threads in this block.
    #[inline(always)]
    pub fn reduce<T: Element>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        self.thread.reduce(self.size, value, self.scratch().cast(), combine)
    }

    /// Combines the results of [`reduce`](Self::reduce) across the team's blocks, in their order.
    #[inline(always)]
    pub fn across_blocks(self, value: u64, combine: impl Fn(u64, u64) -> u64) -> u64 {
        let (thread, blocks, own) = (self.thread, Blocks::blocks(self.thread), self.scratch().offset(16));
        if blocks == 1 {
            return value;
        }
        if thread.thread_index() == 0 {
            own.store::<U2>([value; 2].into());
        }
        Blocks::barrier(thread);
        // Each lane fetches one block's, so that the loads wait together.
        let (fetched, site) = (Blocks::load(own, (thread.thread_index() % 8).min(blocks - 1))[0], Location::caller());
        let mut combined = thread.exchange(site, fetched, 0);
        for rank in 1..blocks {
            thread.keep_rolled();
            combined = combine(combined, thread.exchange(site, fetched, rank));
        }
        // No block may overwrite its value, or end, while another reads it.
        Blocks::barrier(thread);
        combined
    }

    /// Orders the team's reads before its later writes, where a reduction by shuffles alone has not.
    #[inline(always)]
    pub fn order_reads(self) {
        self.thread.team_barrier(Location::caller(), self.block_size.min(WARP_SIZE));
    }

    /// Whether `predicate` holds for this team, or for any other team that shares the shuffles and barriers of its
    /// reductions.
    #[inline(always)]
    pub fn vote_any(self, predicate: bool) -> bool {
        let poll = |size| Self { size, ..self }.reduce(u32::from(predicate), |a, b| a | b) != 0;
        match self.size {
            size if size == self.block_size || size == WARP_SIZE => predicate,
            ..WARP_SIZE => poll(WARP_SIZE),
            _ => poll(self.block_size),
        }
    }

    #[inline(always)]
    fn scratch(self) -> Shared<B, u64> {
        Scratch::new(self.thread).view().0.pointer
    }
}
