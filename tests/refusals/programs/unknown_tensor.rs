// the program has no tensor of this name

use warploom::backend::Simulator;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;

#[program(shapes(y[n]))]
fn mistake<B: Block>(x: Output<B, f32, U1, U4>) {
    x.store(x.load());
}

fn main() {
    let _ = (Simulator::new(), Tensor::row_major(&[0.0], (1,)));
}
