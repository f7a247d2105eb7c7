//! Tells a whole block which of its tiles of queries to compute again.

use typenum::{U1, U8};

use crate::backend::{Hopper, Pointer, PointerMut};
use crate::layout::{RowMajor, WARP_SIZE};
use crate::tile::{Mbarrier, SharedStorage, SharedTile};

/// The number of consumer warps.
type Warps = U8;

/// A set of a block's tiles, with a bit for each in the order that the block takes them. After 32 the bits repeat.
pub type TileMask = u32;

#[derive(SharedStorage)]
pub struct Retries<B: Hopper> {
    sets: SharedTile<B, TileMask, U1, Warps, RowMajor>,
    requested: Mbarrier<B, Warps>,
}

impl<B: Hopper> Retries<B> {
    /// Requests a retry of the tiles in `mask`. Each consumer thread calls this once.
    #[inline(always)]
    pub fn request(self, thread: B, mask: TileMask) {
        let mask = thread.reduce_lanes(WARP_SIZE, mask, |a, b| a | b);
        if thread.thread_index().is_multiple_of(WARP_SIZE) {
            self.sets.view().0.pointer.offset((thread.thread_index() / WARP_SIZE % 8).into()).write(mask);
            self.requested.arrive();
        }
    }

    /// Waits for every consumer's request, and returns the tiles that any thread has asked for.
    #[inline(always)]
    pub fn wait(self) -> TileMask {
        self.requested.wait(0);
        self.sets.view().0.pointer.load::<Warps>().reduce(|a, b| a | b)
    }
}
