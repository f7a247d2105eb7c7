//! Moves an operand through registers to a double buffer in shared memory, and from there to a warp.

use super::route::{AlongK, Fetch, Route};
use crate::backend::{Backend, Global, Pointer, Shared};
use crate::iterator::{Alignment, Masked, MmaTileIterator, RegularTileIterator, TileIterator, TileIteratorMut};
use crate::layout::{ThreadMap, WARP_SIZE};
use crate::shape::MatrixCoord;
use crate::tensor::{Element, Fragment, View};

/// A thread's part of a tile, on its way to shared memory.
pub type Fetched<T, R> = Fragment<T, <<R as Route>::Fetch as Fetch>::Length>;

/// A lane's operand for one step.
pub type Fed<T, R> = Fragment<T, <<R as Route>::Feed as ThreadMap>::Length>;

type Fetching<P, R, V> = <<R as Route>::Fetch as Fetch>::Tiles<P, <R as Route>::Order, AlongK<R>, V>;

/// One thread's iterators over an operand: `fetch` loads from global memory, `stash` stores to one stage of shared
/// memory, and `feed` loads from the other stage.
pub struct Operand<B: Backend, T: Element, R: Route, V: Alignment> {
    fetch: Fetching<Global<B, T>, R, V>,
    stash: RegularTileIterator<Shared<B, T>, R::Staged, R::Stash, AlongK<R>>,
    feed: MmaTileIterator<Shared<B, T>, R::Staged, R::Feed>,
    /// The offset from the stage being stored to the other stage.
    to_other_stage: i32,
}

impl<B: Backend, T: Element, R: Route, V: Alignment> Operand<B, T, R, V> {
    /// `block` is the origin of the block's first tile in `matrix`, and `warp` is the origin of the warp's part of a
    /// tile.
    #[inline(always)]
    pub fn new(
        matrix: View<Global<B, T>, R::Order>,
        stages: Shared<B, T>,
        block: MatrixCoord,
        warp: MatrixCoord,
    ) -> Self {
        let thread = stages.thread().thread_index();
        Self {
            fetch: TileIterator::new(matrix, thread, block),
            stash: TileIterator::new(R::stage(stages, 0), thread, MatrixCoord::default()),
            feed: TileIterator::new(R::stage(stages, 1), thread % WARP_SIZE, warp),
            to_other_stage: R::STAGE as i32,
        }
    }

    #[inline(always)]
    pub fn tile_count(&self) -> i32 {
        self.fetch.tile_count()
    }

    /// Loads the next tile from global memory. Past the last, it gives zeros and reads nothing.
    #[inline(always)]
    #[track_caller]
    pub fn fetch(&mut self) -> Fetched<T, R> {
        self.fetch.load_and_advance()
    }

    /// Stores a tile and exchanges the stages. After a barrier, `feed` reads that tile.
    #[inline(always)]
    #[track_caller]
    pub fn stash(&mut self, tile: Fetched<T, R>) {
        self.stash.store(tile.recast());
        self.stash.move_elements(self.to_other_stage.into());
        self.to_other_stage = -self.to_other_stage;
        self.feed.move_elements(self.to_other_stage.into());
    }

    #[inline(always)]
    #[track_caller]
    pub fn feed(&self, step: usize) -> Fed<T, R> {
        let mut feed = self.feed;
        feed.step(step as i32);
        feed.load()
    }
}
