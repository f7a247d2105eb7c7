//! Rotary position embedding (RoPE), in place.

use warploom::block::prelude::*;

/// Rotates elements `i` and `i + d / 2` of each head as a pair, by an angle from the tables' row for the token's
/// position. The tokens are the batch.
#[program(
    shapes(x[heads, d], position[], cosines[positions, d / 2 <= C], sines[positions, d / 2]),
    tile(R, C),
    gpu(T = bf16, R = [16, 8, 16, 8, 4], C = [32, 32, 64, 64, 128], warps = [1, 1, 2, 2, 2]),
    cpu(R = [2, 1, 1, 1], C = [32, 48, 64, 128]),
)]
pub fn rope<B: Block, T: Float, R: Extent, C: Extent>(
    block: B,
    x: Output<B, T, R, Whole>,
    position: Input<B, i32, 0>,
    cosines: Input<B, f32>,
    sines: Input<B, f32>,
) {
    let half = x.columns() / 2;
    let window = block.window::<R, C>().until([i32::MAX, half]);
    let (low, high, position) = (x.load_at(window), x.load_at(window.moved([0, half])), position.get());
    let (cos, sin) = (cosines.at(position).per_column(window), sines.at(position).per_column(window));
    let (low, high) = (low.cast::<f32>(), high.cast::<f32>());
    x.store_at(window, high.mul_add(-&sin, &low * &cos).cast());
    x.store_at(window.moved([0, half]), low.mul_add(sin, high * cos).cast());
}
