// needs 1 value or 3, not 2

use warploom::backend::Simulator;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;

#[program(R = [1, 2], C = [4, 8, 16])]
fn mistake<B: Block, R: Extent, C: Extent>(x: Output<B, f32, R, C>) {
    x.store(x.load());
}

fn main() {
    let _ = (Simulator::new(), Tensor::row_major(&[0.0], (1,)));
}
