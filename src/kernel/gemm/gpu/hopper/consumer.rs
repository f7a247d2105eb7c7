//! A consumer's side of the ring.

use typenum::U1;

use super::cluster::{Cluster, Piece, Seat};
use super::config::{Config, PART, RowScales, Stage};
use super::factors::Factors;
use crate::backend::{Hopper, WARPGROUP_SIZE, Wire};
use crate::iterator::Pipeline;
use crate::layout::{ThreadMap, WARP_SIZE, WarpgroupC};
use crate::shape::Extent;
use crate::tensor::Element;
use crate::tile::{Pending, SharedArray};

/// What a main loop works with.
pub struct Consumer<B: Hopper, F: Factors, C: Config> {
    pub thread: B,
    pub cluster: Cluster,
    /// The part of the tile that this warpgroup multiplies.
    pub part: u32,
    pub row_scales: RowScales<B, C>,
    /// Which of the `row_scales` is filled next.
    pub turn: u32,
    pub stages: SharedArray<Stage<B, F, C>, C::Stages>,
    pub waiting: Pipeline<B, C::Stages>,
    pub releasing: Pipeline<B, C::Stages>,
}

impl<B: Hopper, F: Factors, C: Config> Consumer<B, F, C> {
    /// The thread's index in its warpgroup. The pin keeps what follows from it out of a loop's registers.
    #[inline(always)]
    pub fn index(&self) -> u32 {
        self.thread.pin(self.thread.thread_index()) % WARPGROUP_SIZE
    }

    #[inline(always)]
    pub fn seat(&self) -> Seat {
        self.cluster.pinned(self.thread).seat(self.thread.pin(self.thread.block_index().x))
    }

    /// The two columns of D that the thread has sums in.
    #[inline(always)]
    pub fn columns(&self, piece: Piece) -> [i32; 2] {
        let first = piece.origin.n + self.part as i32 * PART + WarpgroupC::<C::Rows>::initial_offset(self.index()).row;
        [first, first + 8]
    }

    /// Waits until the next stage is full.
    #[inline(always)]
    pub fn wait(&mut self) -> Stage<B, F, C> {
        let stage = self.stages.get(self.waiting.stage());
        self.waiting.wait();
        self.waiting.advance();
        stage
    }

    /// Gives the oldest stage, which only `wgmma` has read, back to each producer that fills it.
    #[inline(always)]
    pub fn release(&mut self) {
        let (index, rank) = (self.thread.thread_index() % WARPGROUP_SIZE, self.thread.block_index().x);
        if index < self.cluster.sources() {
            // One thread tells each block of this row, and the next tells the other block of this column.
            self.releasing.release_relaxed(rank ^ index);
        }
        self.releasing.advance();
    }

    /// Waits for the `wgmma`s of the step before this one, and releases its stage.
    #[inline(always)]
    pub fn release_behind<S: Element, N: Extent>(&mut self, sums: &Pending<B, S, WarpgroupC<N>>, step: u32) {
        sums.wait_for_operands::<U1>();
        if step > 0 {
            self.release();
        }
    }

    /// Gives back the oldest stage, which this warp's threads have read. Such a stage is never multicast.
    #[inline(always)]
    pub fn release_from_warp(&mut self) {
        self.thread.warp_barrier();
        if self.thread.thread_index().is_multiple_of(WARP_SIZE) {
            self.releasing.release_locally();
        }
        self.releasing.advance();
    }

    /// Passes over the stages of the other consumer's piece.
    #[inline(always)]
    pub fn skip(&mut self, piece: Piece) {
        for _ in 0..piece.steps {
            self.thread.keep_rolled();
            self.waiting.advance();
        }
        self.releasing = self.waiting;
    }
}
