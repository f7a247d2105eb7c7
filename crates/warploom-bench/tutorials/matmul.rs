//! The kernel of `docs/tutorials/matmul.md`.

use warploom::block::prelude::*;

#[program(
    shapes(a[m, k], w[n, k], d[m, n]),
    gpu(R = 128, C = 256, K = 64, Stages = 4),
    cpu(R = 128, C = 256, K = 1024, Stages = 1),
)]
pub fn matmul<B: Block, R: Extent, C: Extent, K: Extent, Stages: Extent>(
    block: B,
    mut a: Operand<B, bf16, R, K, Stages>,
    mut w: Operand<B, bf16, C, K, Stages>,
    d: Output<B, bf16, R, C>,
) {
    let ([row, column], depth) = (block.origin(), 0..a.columns());
    let (mut a, mut w) = (a.across(row, depth.clone()), w.across(column, depth));
    let mut accumulator = Tile::zeros(block);
    while let (Some(a), Some(w)) = (a.next(), w.next()) {
        accumulator.mma(a, w.transposed());
    }
    d.store(accumulator.max(0.0).cast());
}
