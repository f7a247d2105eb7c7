// cannot be shared between threads safely

use warploom::backend::Simulator;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;

#[program]
fn mistake<B: Block>(x: Output<B, f32, U1, U4>) {
    let seen = &core::cell::Cell::new(0.0);
    x.store(x.load().map(move |value| seen.replace(value)));
}

fn main() {
    let _ = Mistake::run(&Simulator::new(), Tensor::row_major(&mut [0.0; 4], (4,)));
}
