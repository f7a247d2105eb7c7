//! The attention kernel for Hopper, with warp specialisation: one producer thread keeps the rings full by TMA, and two
//! consumer warpgroups each take 64 queries.
//!
//! A warpgroup computes the softmax of one tile of scores while the tensor cores multiply the previous tile's weights
//! by its values. A test for huge scores in that loop would slow it. So a block first computes its tiles with no test,
//! and then repeats the tiles that turn out to need it.

use typenum::{U0, U1, U2, U64, U128};

use super::Half;
use super::retry::{Retries, TileMask};
use super::softmax::OnlineSoftmax;
use super::work::{Problem, Work};
use crate::backend::{GlobalMut, Hopper, Pointer};
use crate::iterator::Aligned;
use crate::kernel::matrices::Matrices;
use crate::layout::WarpgroupC;
use crate::shape::Extent;
use crate::tile::{ByTma, Ring, Roles, Schedule, SharedStorage, SharedTile, Tile, TmaInput, mma};

/// The number of queries in a tile, and of keys.
pub const SIDE: i32 = 128;

type Scores = WarpgroupC<U128>;
type Input<B, T, H> = TmaInput<B, T, U128, H, (i32, i32, H)>;
type Stages<B, T, H, Count> = Ring<SharedTile<B, T, U128, H>, Count, ByTma<U2>>;

#[derive(SharedStorage)]
struct Memory<B: Hopper, T: Half, H: Extent> {
    queries: Stages<B, T, H, U1>,
    keys: Stages<B, T, H, U2>,
    values: Stages<B, T, H, U2>,
    retries: Retries<B>,
}

/// Blocks are persistent, so that the next tile's loads overlap the end of the previous one. `H` is the head dimension.
#[warploom::kernel(threads = Roles::<U2>::THREADS, shared_bytes = Memory::<B, T, H>::BYTES)]
pub fn hopper_attention<B: Hopper, T: Half, H: Extent>(
    thread: B,
    q: Input<B, T, H>,
    k: Input<B, T, H>,
    v: Input<B, T, H>,
    o: Matrices<GlobalMut<B, T>, H>,
    problem: Problem,
) {
    let (mut memory, problem) = (Memory::new(thread), &problem);
    let tiles = move || Schedule::new(thread, 1, problem.query_tiles * o.extents().0 as u32);
    Roles::<U2>::run(
        thread,
        #[inline(always)]
        move || {
            for_each_tile(tiles(), TileMask::MAX, |tile, _| memory.produce(problem.work(tile, SIDE), [q, k, v]));
            for_each_tile(tiles(), memory.retries.wait(), |tile, _| {
                memory.produce(problem.work(tile, SIDE), [q, k, v])
            });
        },
        #[inline(always)]
        move |consumer| {
            let mut huge = 0;
            for_each_tile(tiles(), TileMask::MAX, |tile, bit| {
                huge |= if memory.consume::<false>(problem, tile, consumer, o) { bit } else { 0 };
            });
            memory.retries.request(thread, huge);
            for_each_tile(tiles(), thread.shuffle(memory.retries.wait(), 0), |tile, _| {
                memory.consume::<true>(problem, tile, consumer, o);
            });
        },
    );
}

/// Visits each of the block's tiles that is in `mask`, and passes the tile's bit too.
#[inline(always)]
fn for_each_tile(tiles: Schedule, mask: TileMask, mut visit: impl FnMut(u32, TileMask)) {
    let mut bit: TileMask = 1;
    for tile in tiles.take_while(|_| mask != 0) {
        if mask == TileMask::MAX || mask & bit != 0 {
            visit(tile, bit);
        }
        bit = bit.rotate_left(1);
    }
}

impl<B: Hopper, T: Half, H: Extent> Memory<B, T, H> {
    /// Loads the tiles in the order that they are needed: the keys run one ahead of the values.
    #[inline(always)]
    fn produce(&mut self, work: Work, [q, k, v]: [Input<B, T, H>; 3]) {
        fill(&mut self.keys, k, [work.kv_head, 0, 0]);
        fill(&mut self.queries, q, [work.head, work.first_query, 0]);
        for tile in 0..work.key_tiles {
            if tile + 1 < work.key_tiles {
                fill(&mut self.keys, k, [work.kv_head, (tile + 1) * SIDE, 0]);
            }
            fill(&mut self.values, v, [work.kv_head, tile * SIDE, 0]);
        }
    }

    /// Computes and stores this consumer's queries of a tile. Returns whether any of the thread's rows needs
    /// `ANY_SIZE`.
    #[inline(always)]
    fn consume<const ANY_SIZE: bool>(
        &mut self,
        problem: &Problem,
        tile: u32,
        consumer: u32,
        o: Matrices<GlobalMut<B, T>, H>,
    ) -> bool {
        let (thread, work) = (o.at([0; 3]).thread(), problem.work(tile, SIDE));
        let first_query = work.first_query + 64 * consumer as i32;
        let mut softmax = OnlineSoftmax::<B, Scores, ANY_SIZE>::new(thread, problem, first_query);
        let q = self.queries.wait().part::<U64, H>(consumer, 0);
        let scores = mma(q, self.keys.wait().transposed()).wait();
        self.keys.release_relaxed();
        let (mut latest, mut output) =
            (softmax.weigh(0, scores).cast::<T>(), Tile::<B, f32, WarpgroupC<H>>::zero(thread));
        // The maximum only rises, so if its magnitude is ever huge, it is huge now or at the end.
        let began_huge = softmax.is_huge();
        let (mut tile, mut next_keys) = (1, (work.key_tiles > 1).then(|| self.keys.wait()));
        while let Some(k) = next_keys {
            let scores = mma::<B, f32, Scores, _, _>(q, k.transposed());
            let sums = (output * softmax.decay).mma(latest, self.values.wait());
            let scores = scores.wait_before::<U1>();
            self.keys.release_relaxed();
            let weights = softmax.weigh(tile * SIDE, scores);
            tile += 1;
            // With no branch here, ptxas would wait for the output's `wgmma` before it starts on the softmax.
            next_keys = (tile < work.key_tiles).then(|| self.keys.wait());
            output = sums.wait();
            self.values.release_relaxed();
            latest = weights.cast();
        }
        self.queries.release_relaxed();
        let output = (output * softmax.decay).mma(latest, self.values.wait()).wait();
        self.values.release_relaxed();
        let huge = began_huge | softmax.is_huge();
        (output * softmax.finish()).cast::<T>().store_as::<Aligned, _, _>(o.index::<U0>(work.head), [first_query, 0]);
        huge
    }
}

#[inline(always)]
fn fill<B: Hopper, T: Half, H: Extent>(ring: &mut Stages<B, T, H, impl Extent>, map: Input<B, T, H>, origin: [i32; 3]) {
    let (stage, tma) = ring.acquire();
    tma.load(stage, map, origin);
}
