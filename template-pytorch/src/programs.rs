//! This module is also compiled for the GPU, where it has only `core` and `warploom`.

use warploom::block::prelude::*;

#[program(gpu(C = 2048), cpu(C = 128))]
pub fn swiglu<B: Block, C: Extent>(gate: Input<B, bf16>, up: Input<B, bf16>, out: Output<B, bf16, U1, C>) {
    let (gate, up) = (gate.load(out.window()).cast::<f32>(), up.load(out.window()).cast::<f32>());
    out.store((gate.silu() * up).cast());
}
