//! Tells a whole block which of its tiles of queries to compute again.

use typenum::{U1, U4};

use crate::backend::{Hopper, Pointer, PointerMut};
use crate::layout::{RowMajor, WARP_SIZE};
use crate::shape::{Extent, Times};
use crate::tile::{Mbarrier, SharedStorage, SharedTile};
use crate::unroll;

/// A set of a block's tiles, with a bit for each in the order that the block takes them. After 32 the bits repeat.
pub type TileMask = u32;

/// A set for each warp of the consumers.
#[derive(SharedStorage)]
pub struct Retries<B: Hopper, Consumers: Extent> {
    sets: SharedTile<B, TileMask, U1, Times<Consumers, U4>, RowMajor>,
    requested: Mbarrier<B, Times<Consumers, U4>>,
}

impl<B: Hopper, Consumers: Extent> Retries<B, Consumers> {
    /// Requests a retry of the tiles in `mask`. Each consumer thread calls this once.
    #[inline(always)]
    pub fn request(self, thread: B, mask: TileMask) {
        let mask = thread.reduce_lanes(WARP_SIZE, mask, |a, b| a | b);
        if thread.thread_index().is_multiple_of(WARP_SIZE) {
            let warp = thread.thread_index() / WARP_SIZE % (4 * Consumers::VALUE as u32);
            self.sets.view().0.pointer.offset(warp.into()).write(mask);
            self.requested.arrive();
        }
    }

    /// Waits for every consumer's request, and returns the tiles that any thread has asked for.
    #[inline(always)]
    pub fn wait(self) -> TileMask {
        self.requested.wait(0);
        let (sets, mut all) = (self.sets.view().0.pointer, 0);
        unroll!(B, Consumers, |consumer| all |= sets.offset(4 * consumer as i64).load::<U4>().reduce(|a, b| a | b));
        all
    }
}
