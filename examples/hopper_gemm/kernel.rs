//! `D = A Bᵀ` in bf16 on Hopper: persistent, warp-specialised, and with B multicast across a cluster of two.

use warploom::backend::Hopper;
use warploom::half::bf16;
use warploom::layout::WarpgroupC;
use warploom::tile::{ByTma, Ring, Roles, Schedule, SharedArray, SharedStorage, SharedTile, Tile, TmaInput, TmaOutput};
use warploom::typenum::{U0, U1, U2, U4, U24, U64, U128, U256};
use warploom::unroll;

/// A cluster's tile of D is a square of this side. Each of its four consumer warpgroups takes 64 rows.
pub const SIDE: i32 = 256;

type Team = Roles<U2, U24>;
type Operand<B> = TmaInput<B, bf16, U128, U64, (i32, i32)>;

#[derive(SharedStorage)]
struct Stage<B: Hopper> {
    a: SharedTile<B, bf16, U128, U64>,
    b: SharedTile<B, bf16, U256, U64>,
}

#[derive(SharedStorage)]
struct Memory<B: Hopper> {
    ring: Ring<Stage<B>, U4, ByTma<U2, U2>>,
    results: SharedArray<SharedTile<B, bf16, U64, U128>, U2>,
}

/// A is M x K, B is N x K and D is M x N. The grid is any even number of blocks.
#[warploom::kernel(threads = Team::THREADS, shared_bytes = Memory::<B>::BYTES, cluster = 2)]
pub fn gemm<B: Hopper>(thread: B, a: Operand<B>, b: Operand<B>, d: TmaOutput<B, bf16, U64, U128, (i32, i32)>) {
    let Memory { mut ring, results } = Memory::new(thread);
    let ((m, k), (n, _), first_row) = (a.extents(), b.extents(), 128 * thread.cluster_rank() as i32);
    let tiles = || Schedule::in_bands(thread, 2, [(m - 1) / SIDE + 1, (n - 1) / SIDE + 1], 8);
    let steps = ((k - 1) / 64).max(0) + 1;
    Team::run(
        thread,
        move || {
            for [row, column] in tiles() {
                for step in 0..steps {
                    let (stage, tma) = ring.acquire();
                    tma.load(stage.a, a, [SIDE * row + first_row, 64 * step]);
                    tma.multicast(stage.b, b, [SIDE * column, 64 * step]);
                }
            }
            ring.drain();
        },
        move |consumer| {
            for [row, column] in tiles() {
                let mut sums = Tile::<B, f32, WarpgroupC<U256>>::zero(thread).into_pending();
                for step in 0..steps {
                    let stage = ring.wait();
                    sums.mma(stage.a.part::<U64, U64>(consumer, 0), stage.b.transposed());
                    // One group of `wgmma`s stays in flight, so the tensor cores never idle.
                    sums.wait_for_operands::<U1>();
                    if step > 0 {
                        ring.release_relaxed();
                    }
                }
                let (sums, staging) = (sums.wait().cast::<bf16>(), results.get(consumer));
                ring.release_relaxed();
                unroll!(B, U2, |half| {
                    let origin = [SIDE * row + first_row + 64 * consumer as i32, SIDE * column + 128 * half as i32];
                    sums.part::<WarpgroupC<U128>>(0, half).store_by_tma(staging, |tma| tma.store(staging, d, origin));
                });
            }
            thread.wait_for_bulk_stores::<U0>();
        },
    );
}
