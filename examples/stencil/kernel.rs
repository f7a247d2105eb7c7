//! A five-point stencil.

use warploom::block::prelude::*;

/// Each point of `out` is a weighted sum of the same point of `u` and its four neighbours. Points past the edge are 0.
#[program(
    shapes(u[m, n], out[m, n]),
    gpu(R = [4, 8, 2], C = [256, 64, 256], warps = 4),
    cpu(R = 4, C = 16),
)]
pub fn stencil<B: Block, R: Extent, C: Extent>(centre: f64, edge: f64, u: Input<B, f64>, out: Output<B, f64, R, C>) {
    let at = |distance| u.load(out.window().moved(distance));
    let (own, neighbours) = (at([0, 0]), at([-1, 0]) + at([1, 0]) + at([0, -1]) + at([0, 1]));
    out.store(neighbours.mul_add(edge, own * centre));
}
