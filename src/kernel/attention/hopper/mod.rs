//! The attention kernel for prompts on Hopper, with warp specialisation: one producer thread keeps the rings full by TMA,
//! and each consumer warpgroup takes 64 queries.
//!
//! A warpgroup computes the softmax of one tile of scores while the tensor cores multiply the previous tile's weights
//! by its values. A test for huge scores in that loop would slow it. So a block first computes its tiles with no test,
//! and then repeats the tiles that turn out to need it. With a sliding window or modifiers it makes only that second pass.

mod config;
mod consumer;
mod producer;

#[cfg(feature = "std")]
pub use config::QUERIES;
pub use config::{Config, Modified, Unmodified};
use config::{Consumers, Memory};
use consumer::Consumer;
#[cfg(feature = "std")]
pub use producer::{CacheOnHost, MapsOnHost};
use producer::{Maps, produce};

use super::Half;
use super::results::Results;
use super::retry::TileMask;
use super::scores::{Modifiers, ScoreMod};
use super::sequences::Sequences;
use super::work::{Problem, Window};
use crate::backend::Hopper;
use crate::kernel::cluster::{Cluster, Clustered};
use crate::kernel::late::Late;
use crate::tile::{Roles, SharedStorage};

/// The producer needs more registers than usual, for its lookups.
type Team = Roles<Consumers, typenum::U56>;

/// Blocks may be persistent, so that the next tile's loads overlap the end of the previous one.
#[warploom::kernel(threads = Team::THREADS, shared_bytes = Memory::<B, T, C>::BYTES, starts_early = true)]
pub fn hopper_attention<B: Hopper, T: Half, C: Config, S: ScoreMod>(
    thread: B,
    problem: Problem,
    maps: Late<Maps<B, T, C>>,
    sequences: Late<Sequences<B>>,
    results: Late<Results<B, T>>,
    modifiers: Late<Option<Modifiers<B, T, S>>>,
) {
    let (mut memory, problem, sequences) = (Memory::<B, T, C>::new(thread), &problem, &sequences);
    let (maps, results, modifiers) = (&maps, &results, &modifiers);
    let first_pass = move || if problem.window.before < Window::UNLIMITED { 0 } else { TileMask::MAX };
    if thread.thread_index() == 0 {
        maps.get().prefetch();
    }
    Clustered::wait_for_previous_launch(thread);
    Team::run(
        thread,
        #[inline(always)]
        move || {
            let passes = if C::IS_MODIFIED { 1 } else { 2 };
            for pass in 0..if thread.elect_first_lane() { passes } else { 0 } {
                thread.keep_rolled();
                let mask = if pass == 1 {
                    memory.retries.wait()
                } else if C::IS_MODIFIED {
                    TileMask::MAX
                } else {
                    first_pass()
                };
                for_each_tile(
                    (thread, problem.items.count),
                    mask,
                    #[inline(always)]
                    |tile, _| produce(thread, &mut memory, problem, (maps, sequences), tile),
                );
            }
        },
        #[inline(always)]
        move |number| {
            let mut consumer =
                Consumer { thread, number, memory, problem, sequences, results, modifiers, clearings: 0 };
            let mut left = TileMask::MAX;
            if const { !C::IS_MODIFIED } {
                left = !first_pass();
                for_each_tile(
                    (thread, problem.items.count),
                    first_pass(),
                    #[inline(always)]
                    |tile, bit| left |= if consumer.consume::<false>(tile) { bit } else { 0 },
                );
                memory.retries.request(thread, left);
                left = thread.shuffle(memory.retries.wait(), 0);
            }
            for_each_tile(
                (thread, problem.items.count),
                left,
                #[inline(always)]
                |tile, _| _ = consumer.consume::<true>(tile),
            );
        },
    );
}

/// Visits each of the block's items that is in `mask`, and passes the item's bit too. Some may be past the last.
///
/// The blocks take every other round of items backwards, so that none always gets the longest.
#[inline(always)]
fn for_each_tile((thread, count): (impl Hopper, u32), mask: TileMask, mut visit: impl FnMut(u32, TileMask)) {
    let (mut bit, mut first): (TileMask, _) = (1, 0);
    while first < count && mask != 0 {
        let (block, blocks) = (thread.block_index().x, thread.grid().x);
        if mask & bit != 0 {
            visit(first + if bit & 0x5555_5555 == 0 { blocks - 1 - block } else { block }, bit);
        }
        (bit, first) = (bit.rotate_left(1), first + blocks);
    }
}
