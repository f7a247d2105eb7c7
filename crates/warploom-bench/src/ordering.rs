//! Kernels that show whether two pieces of work are ordered.

use warploom::backend::{Hopper, Ordering, Scope};
use warploom::prelude::*;

/// In each round, the first block of a cluster writes the round's number, and the second adds what it reads to `sums`.
/// The shared memory keeps them on different multiprocessors, and so behind different L1 caches.
#[warploom::kernel(threads = 32, shared_bytes = 128 << 10, cluster = 2)]
pub fn relay<B: Hopper>(thread: B, words: GlobalMut<B, u32>, sums: GlobalMut<B, u32>, rounds: u32) {
    let (barrier, cluster) = (thread.shared(), i64::from(thread.block_index().x / 2));
    let (word, mut sum) = (words.offset(cluster), 0);
    if thread.thread_index() == 0 {
        thread.init_phases(barrier, 1);
    }
    thread.publish_phases();
    if thread.thread_index() > 0 {
        return;
    }
    for round in 0..rounds {
        if thread.cluster_rank() == 0 {
            word.write(round);
            thread.arrive(barrier, 1);
            thread.wait_for_phase(barrier, round);
        } else {
            thread.wait_for_phase(barrier, round);
            sum += word.read();
            thread.arrive(barrier, 0);
        }
    }
    if thread.cluster_rank() == 1 {
        sums.offset(cluster).write(sum);
    }
}

/// Copies one element, after `delay` trips to the L2 cache.
#[warploom::kernel(threads = 1)]
pub fn slow_copy<B: Backend>(_thread: B, from: Global<B, f32>, to: GlobalMut<B, f32>, delay: u32) {
    for _ in 0..delay {
        to.atomic_load(Ordering::Acquire);
    }
    to.write(from.read());
}

/// Each block gets the sum of all the blocks' numbers, through a barrier across the grid.
#[warploom::kernel(threads = 256, cooperative = true)]
pub fn all_reduce<B: Backend>(
    thread: B,
    words: GlobalMut<B, u32>,
    arrived: GlobalMut<B, u32>,
    sums: GlobalMut<B, u32>,
) {
    let (block, blocks) = (thread.block_index().x, thread.grid().x);
    if thread.thread_index() == 0 {
        words.offset(block.into()).write(block);
        thread.fence(Scope::Gpu);
        arrived.atomic_add(1, Ordering::Relaxed);
        while arrived.atomic_load(Ordering::Relaxed) < blocks {}
        thread.fence(Scope::Gpu);
    }
    thread.barrier();
    if thread.thread_index() == 255 {
        let sum = (0..blocks).map(|block| words.offset(block.into()).read()).sum();
        thread.print(format_args!("the sum is {sum}"));
        sums.offset(block.into()).write(sum);
    }
}
