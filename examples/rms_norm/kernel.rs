//! RMSNorm of a residual stream, as between the layers of a transformer.

use warploom::block::prelude::*;

/// Adds `x` to `residual` in place. `y` gets that sum with each row scaled to a root mean square of 1, times `weight`.
#[program(
    shapes(x[m, n <= C], weight[n], residual[m, n], y[m, n]),
    gpu(T = bf16, R = 1, C = [1024, 2048, 4096, 4096, 8192, 16384], warps = [4, 4, 8, 4, 16, 32]),
    cpu(R = 1, C = [768, 1024, 1536, 2048, 2560, 3072, 3584, 4096, 5120, 8192, 16384]),
)]
pub fn rms_norm<B: Block, T: Float, R: Extent, C: Extent>(
    epsilon: f32,
    x: Input<B, T>,
    weight: Input<B, T, 1>,
    residual: Output<B, T, R, C>,
    y: Output<B, T, R, C>,
) {
    let (sum, weight) = (x.load(y.window()).cast::<f32>() + residual.load().cast(), weight.per_column(y.window()));
    residual.store(sum.cast());
    let scale = (&sum * &sum).rows().sum().divide(y.columns() as f32) + epsilon;
    y.store((sum * scale.rsqrt() * weight.cast()).cast());
}
