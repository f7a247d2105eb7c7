//! A linear layer, with a bias and GELU.

use warploom::block::prelude::*;

/// `d = gelu(a wᵀ + bias)`.
#[program(
    shapes(a[m, k], w[n, k], bias[n], d[m, n]),
    gpu(T = bf16, R = [128, 128, 128, 64, 64, 64], C = [256, 128, 128, 128, 64, 32]),
    gpu(K = [64, 64, 64, 128, 256, 256], Stages = [4, 3, 6, 4, 3, 4], blocks_per_sm = [0, 2, 0, 0, 0, 0]),
    cpu(R = [512, 128, 128, 32], C = [256, 256, 64, 64], K = 1024, Stages = 1),
)]
pub fn matmul<B: Block, T: Float, R: Extent, C: Extent, K: Extent, Stages: Extent>(
    block: B,
    mut a: Operand<B, T, R, K, Stages>,
    mut w: Operand<B, T, C, K, Stages>,
    bias: Input<B, T, 1>,
    d: Output<B, T, R, C>,
) {
    let ([row, column], depth) = (block.origin(), 0..a.columns());
    let (mut a, mut w, mut sums) = (a.across(row, depth.clone()), w.across(column, depth), Tile::zeros(block));
    while let (Some(a), Some(w)) = (a.next(), w.next()) {
        sums.mma(a, w.transposed());
    }
    d.store((sums + bias.per_column(d.window()).cast()).gelu().cast());
}
