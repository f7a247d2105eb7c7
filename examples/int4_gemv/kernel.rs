//! A GEMV: a matrix of 4-bit quantised weights times a vector.

use warploom::block::prelude::*;

/// Each word holds eight weights from its low bits up, each stored as 8 more than its value. Each group of 128 weights
/// shares a scale.
#[program(
    shapes(x[k], words[n, k / 8], scales[n, k / 128], y[n]),
    tile(R, C),
    gpu(T = bf16, R = [8, 16, 4, 4], C = [64, 32, 128, 256], warps = [1, 1, 1, 2]),
    cpu(R = 4, C = 16),
)]
pub fn int4_gemv<B: Block, T: Float, R: Extent, C: Extent>(
    block: B,
    x: Input<B, T, 1>,
    words: Input<B, u32>,
    scales: Input<B, T>,
    y: Output<B, T, R>,
) {
    let first = block.window::<R, C>();
    let load = |window| (words.load(window), scales.load_repeated::<U16, R, C>(window));
    let (mut sums, mut next) = (Tile::zeros(block), load(first));
    for window in first.across(0..words.columns()) {
        // The next tile is on its way while this one is worked on.
        let (words, scales) = core::mem::replace(&mut next, load(first.moved([0, window.column() + C::VALUE as i32])));
        let (mut products, mut excess) = (Tile::zeros(block), PerColumn::zeros(block));
        // Converting integers to floats would be the bottleneck. So a weight is masked into the mantissa of a power of
        // two, and the offset that this adds is subtracted once for all the rows.
        let ones = f32::INFINITY.to_bits();
        let thirds = [&words << 11 | ones, &words | ones, (&words >> 9) + ones];
        x.deinterleave_columns::<U8, C>(window, |part, x| {
            let (third, bit) = [(0, 11), (0, 15), (0, 19), (1, 12), (1, 16), (2, 11), (2, 15), (2, 19)][part];
            let (power, x) = ((1 << (23 - bit)) as f32, x.cast::<f32>());
            let weights = thirds[third].map(move |word| f32::from_bits(word & (15 << bit | power.to_bits())));
            (products, excess) = (weights.mul_add(&x, &products), x.mul_add(power + 8.0, &excess));
        });
        sums = (products - excess).mul_add(scales.cast(), sums);
    }
    y.store(sums.rows().sum().cast());
}
