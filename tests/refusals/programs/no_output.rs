// a program needs an `Output` or an `AtomicOutput`

use warploom::backend::Cpu;
use warploom::block::prelude::*;
use warploom::tensor::Tensor;

#[program]
fn mistake<B: Block>(_x: Input<B, f32>) {}

fn main() {
    let _ = Mistake::run(&Cpu::new(), Tensor::row_major(&[0.0; 4], (4,)));
}
