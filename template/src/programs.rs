//! This module is also compiled for the GPU, where it has only `core` and `warploom`.

use warploom::block::prelude::*;

/// Each block divides one row by its root mean square. A launch takes the narrowest tile that holds a row.
#[program(shapes(x[m, n <= C], y[m, n]), C = [1024, 4096])]
pub fn rms_norm<B: Block, C: Extent>(x: Input<B, f16>, y: Output<B, f16, U1, C>) {
    let row = x.load(y.window()).cast::<f32>();
    let mean_square = (&row * &row).rows().sum() / y.columns() as f32;
    y.store((row * (mean_square + 1e-6).rsqrt()).cast());
}
