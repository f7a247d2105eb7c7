//! Causal attention in bf16 on Hopper, for heads of 128: an online softmax, with TMA, `wgmma` and warp specialisation.

use warploom::backend::{GlobalMut, Hopper};
use warploom::half::bf16;
use warploom::layout::WarpgroupC;
use warploom::tensor::Tensor;
use warploom::tile::{ByTma, PerRow, Ring, Roles, SharedStorage, SharedTile, Tile, TmaInput, mma};
use warploom::typenum::{U0, U1, U2, U64, U128};

/// The tokens in a tile of queries or of keys. Each of the two consumer warpgroups takes 64 queries.
pub const SIDE: i32 = 128;

/// The axes of every tensor: heads, tokens and the head dimension.
type Axes = (i32, i32, U128);
type Input<B> = TmaInput<B, bf16, U128, U128, Axes>;
type Output<B> = Tensor<GlobalMut<B, bf16>, Axes, (i64, i64, U1)>;
type Stages<B, Count> = Ring<SharedTile<B, bf16, U128, U128>, Count, ByTma<U2>>;
type Map = WarpgroupC<U128>;

#[derive(SharedStorage)]
struct Memory<B: Hopper> {
    queries: Stages<B, U1>,
    keys: Stages<B, U2>,
    values: Stages<B, U2>,
}

/// `O = softmax(Q Kᵀ / √128) V`, where each token sees itself and earlier tokens. The grid is query tiles by heads.
#[warploom::kernel(threads = Roles::<U2>::THREADS, shared_bytes = Memory::<B>::BYTES)]
pub fn attention<B: Hopper>(thread: B, q: Input<B>, k: Input<B>, v: Input<B>, o: Output<B>) {
    let Memory { mut queries, mut keys, mut values } = Memory::new(thread);
    // The tiles with most keys start first. Each goes backwards from the diagonal, so only its first keys need a mask.
    let (head, diagonal) = (thread.block_index().y as i32, (thread.grid().x - 1 - thread.block_index().x) as i32);
    let rate = core::f32::consts::LOG2_E * thread.rsqrt(128.0);
    Roles::<U2>::run(
        thread,
        move || {
            let (stage, tma) = queries.acquire();
            tma.load(stage, q, [head, SIDE * diagonal, 0]);
            // The keys run one tile ahead of the values.
            for tile in (-1..=diagonal).rev() {
                if tile >= 0 {
                    let (stage, tma) = keys.acquire();
                    tma.load(stage, k, [head, SIDE * tile, 0]);
                }
                if tile < diagonal {
                    let (stage, tma) = values.acquire();
                    tma.load(stage, v, [head, SIDE * (tile + 1), 0]);
                }
            }
        },
        move |consumer| {
            let (q, first) = (queries.wait().part::<U64, U128>(consumer, 0), 64 * consumer as i32);
            let scores: Tile<B, f32, Map> = mma(q, keys.wait().transposed()).wait();
            keys.release_relaxed();
            let scores = scores.mask(|query, key| key <= first + query, f32::NEG_INFINITY);
            let mut max = scores.rows().max();
            let weights = ((scores - max) * rate).exp2();
            let (mut sum, mut decay) = (weights.rows().sum(), PerRow::<B, f32, Map>::splat(thread, 0.0));
            let (mut latest, mut output) = (weights.cast::<bf16>(), Tile::<B, f32, Map>::zero(thread));
            let (mut left, mut next_keys) = (diagonal, (diagonal > 0).then(|| keys.wait()));
            while let Some(k) = next_keys {
                // The softmax of these scores overlaps the `wgmma` of the previous tile's weights and values.
                let scores = mma::<B, f32, Map, _, _>(q, k.transposed());
                let sums = (output * decay).mma(latest, values.wait());
                let scores = scores.wait_before::<U1>();
                keys.release_relaxed();
                let highest = max.max(scores.rows().max());
                let weights = ((scores - highest) * rate).exp2();
                (decay, max, left) = (((max - highest) * rate).exp2(), highest, left - 1);
                sum = sum.mul_add(decay, weights.rows().sum());
                // With no branch here, ptxas would wait for the output before it starts on the softmax.
                next_keys = (left > 0).then(|| keys.wait());
                (output, latest) = (sums.wait(), weights.cast());
                values.release_relaxed();
            }
            let output = (output * decay).mma(latest, values.wait()).wait();
            (output * sum.reciprocal()).cast::<bf16>().store(o.index::<U0>(head), [SIDE * diagonal + first, 0]);
        },
    );
}
