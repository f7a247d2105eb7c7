//! The kernel of `docs/tutorials/attention.md`.

use warploom::block::prelude::*;

#[program(
    shapes(q[m, d <= D], k[n, d], v[n, d], out[m, d]),
    gpu(D = 128, R = 128, C = 128, Stages = 2),
    cpu(D = 128, R = 64, C = 64, Stages = 1),
)]
pub fn attention<B: Block, D: Extent, R: Extent, C: Extent, Stages: Extent>(
    block: B,
    scale: f32,
    mut q: Operand<B, bf16, R, D>,
    mut k: Operand<B, bf16, C, D, Stages>,
    mut v: Operand<B, bf16, C, D, Stages>,
    out: Output<B, bf16, R, D>,
) {
    let (mut keys_left, scale) = (k.rows(), scale * core::f32::consts::LOG2_E);
    let (queries, mut keys, mut values) = (q.tile(block.origin()), k.down(0..keys_left, 0), v.down(0..keys_left, 0));
    let [mut max, mut total] = [f32::MIN, 0.0].map(|start| PerRow::<B, f32, R>::splat(block, start));
    let mut accumulator = Tile::zeros(block);
    while let Some(keys) = keys.next() {
        let mut scores = mma(&queries, keys.transposed());
        if keys_left < C::VALUE as i32 {
            scores = scores.mask(move |_, key| key < keys_left, f32::NEG_INFINITY);
        }
        let new_max = max.max(scores.rows().max() * scale);
        let (weights, decay) = (scores.mul_add(scale, -&new_max).exp2(), (max - &new_max).exp2());
        (max, total, keys_left) = (new_max, total.mul_add(&decay, weights.rows().sum()), keys_left - C::VALUE as i32);
        accumulator *= decay;
        if let Some(values) = values.next() {
            accumulator.mma(weights.cast::<bf16>(), values);
        }
    }
    out.store((accumulator * total.reciprocal()).cast());
}
