//! An elementwise sum, with broadcasting.

use warploom::block::prelude::*;

/// `sum = x + y`. Either input may lack any axis of `sum`, or have an extent of 1 along it.
#[program(gpu(R = [1, 4], C = [1024, 256]), cpu(R = [1, 4], C = [128, 32]))]
pub fn add<B: Block, R: Extent, C: Extent>(x: Input<B, f32>, y: Input<B, f32>, sum: Output<B, f32, R, C>) {
    sum.store(x.load(sum.window()) + y.load(sum.window()));
}
