//! An online softmax, along rows of any length.

use warploom::block::prelude::*;

#[program(
    shapes(x[m, n], y[m, n]), tile(R, C), cpu(R = [1, 2, 1, 1], C = [2048, 1024, 256, 128]), gpu(T = bf16),
    gpu(R = [1, 1, 1, 1, 1, 4, 8], C = [16384, 8192, 4096, 2048, 1024, 256, 128], warps = [0, 0, 0, 2, 2, 0, 0]),
)]
pub fn softmax<B: Block, T: Float, R: Extent, C: Extent>(block: B, x: Input<B, T>, y: Output<B, T, R, Whole>) {
    let windows = block.window::<R, C>().across(0..y.columns());
    let logits = |window| x.load_or(window, f32::NEG_INFINITY).cast::<f32>() * core::f32::consts::LOG2_E;
    let [mut top, mut total] = [f32::MIN, 0.0].map(|start| PerRow::<B, f32, R>::splat(block, start));
    let mut last = Tile::zeros(block);
    for logits in windows.clone().map(logits) {
        let higher = top.max(logits.rows().max());
        last = (logits - &higher).exp2();
        (total, top) = (total.mul_add((top - &higher).exp2(), last.rows().sum()), higher);
    }
    // Go backwards: the last tile is already computed, and the tiles just before it are the likeliest to be cached.
    for (index, window) in windows.rev().enumerate() {
        last = if index == 0 { last } else { (logits(window) - &top).exp2() };
        y.store_at(window, (&last * total.reciprocal()).cast());
    }
}
