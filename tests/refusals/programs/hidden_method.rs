// takes 1 argument

use warploom::backend::Simulator;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;

#[program]
fn mistake<B: Block>(block: B, x: Output<B, f32, U1, U4>) {
    block.barrier();
    x.store(x.load());
}

fn main() {
    let _ = Mistake::run(&Simulator::new(), Tensor::row_major(&mut [0.0; 4], (4,)));
}
