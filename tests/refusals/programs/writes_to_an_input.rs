// no method named `store`

use warploom::backend::Simulator;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;

#[program]
fn mistake<B: Block>(x: Input<B, f32>, y: Output<B, f32, U1, U4>) {
    x.store(y.load());
}

fn main() {
    let _ = Mistake::run(&Simulator::new(), Tensor::row_major(&[0.0; 4], (4,)), Tensor::row_major(&mut [0.0; 4], (4,)));
}
