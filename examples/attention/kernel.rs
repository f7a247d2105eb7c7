//! Causal self-attention, with an online softmax.

use warploom::block::prelude::*;

/// A block takes `R` queries of one head, and walks the keys that they see, `C` at a time.
#[program(
    shapes(q[n, d <= D], k[n, d], v[n, d], out[n, d]),
    gpu(T = bf16, D = [64, 64, 128, 128, 128], Stages = 2),
    gpu(R = [64, 128, 128, 128, 64], C = [128, 64, 64, 128, 64], blocks_per_sm = [0, 2, 2, 0, 0]),
    cpu(D = [64, 128], R = 64, C = 64, Stages = 1),
)]
pub fn attention<B: Block, T: Float, D: Extent, R: Extent, C: Extent, Stages: Extent>(
    block: B,
    scale: f32,
    mut q: Operand<B, T, R, D>,
    mut k: Operand<B, T, C, D, Stages>,
    mut v: Operand<B, T, C, D, Stages>,
    out: Output<B, T, R, D>,
) {
    let ([first, _], scale) = (block.origin(), scale * core::f32::consts::LOG2_E);
    let seen = 0..k.rows().min(first + R::VALUE as i32);
    let (mut keys, mut values, queries) = (k.down(seen.clone(), 0), v.down(seen, 0), q.tile([first, 0]));
    let [mut top, mut total] = [f32::MIN, 0.0].map(|start| PerRow::<B, f32, R>::splat(block, start));
    let (mut sums, mut key) = (Tile::zeros(block), 0);
    while let Some(keys) = keys.next() {
        let mut scores = mma(&queries, keys.transposed());
        if key + C::VALUE as i32 > first {
            let ahead = first - key;
            scores = scores.mask(move |row, column| column <= row + ahead, f32::NEG_INFINITY);
        }
        let higher = top.max(scores.rows().max() * scale);
        let (weights, decay) = (scores.mul_add(scale, -&higher).exp2(), (top - &higher).exp2());
        (top, total, key) = (higher, total.mul_add(&decay, weights.rows().sum()), key + C::VALUE as i32);
        sums *= decay;
        if let Some(values) = values.next() {
            sums.mma(weights.cast::<T>(), values);
        }
    }
    out.store((sums * total.reciprocal()).cast());
}
