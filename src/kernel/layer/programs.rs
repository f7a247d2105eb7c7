//! The block programs.

use crate::block::prelude::*;

/// The tokens are the batch. A block rotates some heads of one.
#[program(
    __ready,
    shapes(x[heads, size], positions[], cosines[length, pairs], sines[length, pairs]),
    tile(R, C),
    gpu(R = 8, C = 64, warps = 2),
    cpu(R = 4, C = 32),
)]
pub fn rope<B: Block, T: Float, R: Extent, C: Extent>(
    block: B,
    x: Output<B, T, R, Whole>,
    positions: Input<B, i32, 0>,
    cosines: Input<B, f32>,
    sines: Input<B, f32>,
) {
    let (pairs, position) = (cosines.columns(), positions.get());
    for window in block.window::<R, C>().until([i32::MAX, pairs]).across(0..pairs) {
        let (low, high) = (x.load_at(window).cast::<f32>(), x.load_at(window.moved([0, pairs])).cast::<f32>());
        let (cos, sin) = (cosines.at(position).per_column(window), sines.at(position).per_column(window));
        x.store_at(window, high.mul_add(-&sin, &low * &cos).cast());
        x.store_at(window.moved([0, pairs]), low.mul_add(sin, high * cos).cast());
    }
}

#[program(__ready, shapes(gate[m, n], up[m, n], y[m, n]), gpu(R = 1, C = 1024), cpu(R = 1, C = 256))]
pub fn swiglu<B: Block, T: Float, R: Extent, C: Extent>(gate: Input<B, T>, up: Input<B, T>, y: Output<B, T, R, C>) {
    y.store((gate.load(y.window()).cast::<f32>().silu() * up.load(y.window()).cast()).cast());
}

#[program(__ready, shapes(table[_, n], indices[m], y[m, n]), gpu(R = 1, C = 1024), cpu(R = 1, C = 1024))]
pub fn embedding<B: Block, T: Float, R: Extent, C: Extent>(
    table: Input<B, T>,
    indices: Input<B, i32, 1>,
    y: Output<B, T, R, C>,
) {
    y.store(table.gather_rows(&indices.per_row_or(y.window(), -1), y.window(), 0));
}
