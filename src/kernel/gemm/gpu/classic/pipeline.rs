//! The double-buffered main loop that every family runs.

use num_traits::One;
use typenum::U8;

use super::family::{Family, Sums};
use super::operand::Operand;
use super::route::Route;
use crate::backend::{Global, GlobalMut, Pointer, Volta};
use crate::iterator::Alignment;
use crate::kernel::gemm::element::Sum;
use crate::kernel::gemm::gpu::batched::matrix;
use crate::kernel::gemm::gpu::output::Output;
use crate::kernel::gemm::gpu::schedule::Tiling;
use crate::kernel::gemm::gpu::untyped::Untyped;
use crate::kernel::{Epilogue, GemmElement};
use crate::layout::{ThreadMap, WARP_SIZE};
use crate::shape::{Extent, GemmCoord};
use crate::tensor::View;
use crate::unroll;

/// The number of elements of C or D that there are registers for, beside the accumulator.
type Part = U8;

type Scalar<F> = <<F as Family>::Element as GemmElement>::Scalar;
type Destination<F> = <<F as Family>::Element as GemmElement>::Destination;

/// Each block computes one tile of D. While it multiplies one stage, the next tile is on its way from global memory,
/// and while a warp multiplies one step's operands, the next step's are on their way from shared memory.
#[warploom::kernel(
    threads = Left::Stash::THREADS,
    shared_bytes = 2 * (Left::STAGE + Right::STAGE) as usize * size_of::<F::Element>(),
    blocks_per_sm = if V::ALIGNED { F::BLOCKS_PER_SM } else { F::UNALIGNED_BLOCKS_PER_SM },
)]
pub fn classic_gemm<B: Volta, F: Family, Left: Route, Right: Route, V: Alignment, E: Epilogue<Scalar<F>>>(
    thread: B,
    a: Untyped<Global<B, F::Element>>,
    b: Untyped<Global<B, F::Element>>,
    d: Untyped<GlobalMut<B, Destination<F>>>,
    tiling: Tiling,
    output: Output<B, F::Element, E>,
) {
    let (Untyped(a), Untyped(b), Untyped(d)) = (a, b, d);
    let (work, index) = (tiling.work(thread.block_index().x, F::TILE), thread.thread_index());
    let (part, warps_down) = (F::Sums::tile(), (F::TILE.m / F::Sums::tile().row) as u32);
    let (row, column) = (index / WARP_SIZE % warps_down, index / WARP_SIZE / warps_down);
    let warp = GemmCoord::new(row as i32 * part.row, column as i32 * part.column, 0);
    let a = View { extent: work.limit.mk(), ..matrix(a, work.batch) };
    let b = View { extent: work.limit.kn(), ..matrix(b, work.batch) };
    let mut a = Operand::<B, _, Left, V>::new(a, thread.shared(), work.origin.mk(), warp.mk());
    let mut b = Operand::<B, _, Right, V>::new(b, thread.shared().offset(2 * Left::STAGE), work.origin.kn(), warp.kn());

    let mut tiles = (a.fetch(), b.fetch());
    a.stash(tiles.0);
    b.stash(tiles.1);
    thread.barrier();

    let mut sums = Sums::<F>::zero();
    let mut operands = (a.feed(0), b.feed(0));
    for _ in 0..a.tile_count() {
        tiles = (a.fetch(), b.fetch());
        unroll!(B, F::Steps, |step| {
            let next = (step + 1) % F::Steps::VALUE;
            if next == 0 {
                a.stash(tiles.0);
                b.stash(tiles.1);
                thread.barrier();
            }
            let next_operands = (a.feed(next), b.feed(next));
            F::multiply::<B, Left, Right>(thread, operands.0, operands.1, &mut sums);
            operands = next_operands;
        });
    }

    // Scaling here separates the loop's registers from the epilogue's. Without it, ptxas gives the loop register bank
    // conflicts.
    let [alpha, beta] = output.scalars;
    let sums = Sum::multiply(thread, if output.partial.is_some() { One::one() } else { alpha }, sums);
    // Finding the tile again frees for the loop the registers that would have held its position.
    let place = tiling.work(thread.pin(thread.block_index().x), F::TILE).place(row, column, part, index % WARP_SIZE);
    Output { scalars: [One::one(), beta], ..output }.store::<F::Sums, Part>(d, place, sums);
}
