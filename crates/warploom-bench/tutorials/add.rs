//! The kernel of `docs/tutorials/add.md`.

use warploom::block::prelude::*;

#[program(gpu(C = 1024), cpu(C = 128))]
pub fn add<B: Block, C: Extent>(x: Input<B, f32>, y: Input<B, f32>, sum: Output<B, f32, U1, C>) {
    let window = sum.window();
    sum.store(x.load(window) + y.load(window));
}
