//! The kernel of `docs/tutorials/softmax.md`.

use warploom::block::prelude::*;

#[program(shapes(x[m, n <= C], y[m, n]), C = [1024, 4096])]
pub fn softmax<B: Block, C: Extent>(x: Input<B, bf16>, y: Output<B, bf16, U1, C>) {
    let logits = x.load_or(y.window(), bf16::NEG_INFINITY).cast::<f32>();
    let weights = (&logits - logits.rows().max()).exp();
    y.store((&weights * weights.rows().sum().reciprocal()).cast());
}
