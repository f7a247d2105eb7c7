//! This module is also compiled for the GPU.

use warploom::block::prelude::*;

/// Moves `x` towards `target` by this fraction of the way.
#[program(gpu(C = 1024), cpu(C = 128))]
pub fn lerp<B: Block, C: Extent>(x: Input<B, f32>, target: Input<B, f32>, fraction: f32, y: Output<B, f32, U1, C>) {
    let x = x.load(y.window());
    y.store((target.load(y.window()) - &x) * fraction + x);
}
