// cannot borrow `walk` as mutable more than once

use warploom::backend::Simulator;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;

#[program]
fn mistake<B: Block>(mut a: Operand<B, f32, U64, U64, U2>, d: Output<B, f32, U64, U64>) {
    let mut walk = a.across(0, 0..128);
    if let (Some(first), Some(second)) = (walk.next(), walk.next()) {
        d.store(mma(first, second));
    }
}

fn main() {
    let _ = Mistake::run(&Simulator::new(), Tensor::row_major(&[0.0], (1,)), Tensor::row_major(&mut [0.0], (1,)));
}
