//! What a kernel may use of Hopper's launches, so that its one source serves older devices too.

#[cfg(feature = "std")]
use crate::backend::Dim3;
use crate::backend::{Backend, Global, Hopper, Pointer, Shared};
use crate::tensor::{Element, Fragment};

/// The blocks that share one item of a kernel's work.
pub trait Cluster<B: Backend> {
    /// The number of the item, which may be past the last.
    fn item(thread: B) -> u32;
    /// Waits until the launch ahead has ended. All accesses to global memory follow this.
    fn wait_for_previous_launch(_thread: B) {}
    /// Brings a cache line into the L2 cache.
    fn prefetch<T: Element>(_line: Global<B, T>) {}
    fn blocks(thread: B) -> u32;
    fn rank(thread: B) -> u32;
    /// A barrier that orders only the accesses to shared memory.
    fn barrier(thread: B);
    /// Loads from this address in the shared memory of block `rank`.
    fn load<T: Element>(from: Shared<B, T>, rank: u32) -> Fragment<T, T::PerVector>;
}

/// A block for each item, on any back end.
pub struct OneBlock;

/// A thread block cluster for each item. The kernel has `cluster_from_grid` and `starts_early`.
pub struct Clustered;

impl<B: Backend> Cluster<B> for OneBlock {
    #[inline(always)]
    fn item(thread: B) -> u32 {
        thread.block_index().x
    }

    #[inline(always)]
    fn blocks(_: B) -> u32 {
        1
    }

    #[inline(always)]
    fn rank(_: B) -> u32 {
        0
    }

    #[inline(always)]
    fn barrier(thread: B) {
        thread.barrier();
    }

    #[inline(always)]
    fn load<T: Element>(from: Shared<B, T>, _: u32) -> Fragment<T, T::PerVector> {
        from.load()
    }
}

impl<B: Hopper> Cluster<B> for Clustered {
    #[inline(always)]
    fn item(thread: B) -> u32 {
        thread.block_index().y + thread.block_index().z * thread.grid().y
    }

    #[inline(always)]
    fn wait_for_previous_launch(thread: B) {
        thread.wait_for_previous_launch();
        // This follows the wait, so that the next launch can count on all that came before this one.
        thread.allow_next_launch();
    }

    #[inline(always)]
    fn prefetch<T: Element>(line: Global<B, T>) {
        line.thread().prefetch_line(line.cast());
    }

    #[inline(always)]
    fn blocks(thread: B) -> u32 {
        thread.grid().x
    }

    #[inline(always)]
    fn rank(thread: B) -> u32 {
        thread.block_index().x
    }

    #[inline(always)]
    fn barrier(thread: B) {
        if thread.grid().x > 1 { thread.cluster_barrier_for_shared() } else { thread.barrier() }
    }

    #[inline(always)]
    fn load<T: Element>(from: Shared<B, T>, rank: u32) -> Fragment<T, T::PerVector> {
        from.thread().load_from_block(from, rank)
    }
}

#[cfg(feature = "std")]
impl Clustered {
    /// The most blocks in a cluster, on any card.
    pub const MOST_BLOCKS: u32 = 8;

    /// The grid of `items` clusters of `blocks`. Its second axis alone is too short for them.
    pub fn grid(blocks: u32, items: u32) -> Dim3 {
        let layers = items.div_ceil(u16::MAX.into()).max(1);
        [blocks, items.div_ceil(layers), layers].into()
    }
}
