use warploom::block::prelude::*;

#[program(shapes(a[m, k], b[k, n], d[m, n]))]
pub fn product<B: Block>(
    block: B,
    mut a: Operand<B, bf16, U128, U64, U2>,
    mut b: Operand<B, bf16, U64, U64, U2>,
    d: Output<B, bf16, U128, U64>,
) {
    let ([row, column], depth) = (block.origin(), 0..a.columns());
    let (mut a, mut b, mut sums) = (a.across(row, depth.clone()), b.down(depth, column), Tile::zeros(block));
    while let (Some(a), Some(b)) = (a.next(), b.next()) {
        sums.mma(a, b);
    }
    d.store(sums.cast());
}
