// cannot be applied to type

use warploom::backend::Simulator;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;

#[program]
fn mistake<B: Block>(x: Output<B, f32, U1, U4>) {
    if x.load() == x.load() {
        x.store(x.load());
    }
}

fn main() {
    let _ = Mistake::run(&Simulator::new(), Tensor::row_major(&mut [0.0; 4], (4,)));
}
