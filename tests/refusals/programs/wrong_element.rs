// mismatched types

use warploom::backend::Simulator;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;

#[program]
fn mistake<B: Block>(x: Output<B, f32, U1, U4>) {
    x.store(x.load());
}

fn main() {
    let _ = Mistake::run(&Simulator::new(), Tensor::row_major(&mut [0_i32; 4][..], (4,)));
}
