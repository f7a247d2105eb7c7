//! The kernel of `docs/tutorials/tiles.md`.

use warploom::backend::Hopper;
use warploom::half::bf16;
use warploom::layout::WarpgroupC;
use warploom::tile::{ByTma, Ring, Roles, SharedArray, SharedStorage, SharedTile, Tile, TmaInput, TmaOutput};
use warploom::typenum::{U0, U1, U2, U4, U64, U128, U256};

type Input<B, Rows> = TmaInput<B, bf16, Rows, U64, (i32, i32)>;
type Output<B> = TmaOutput<B, bf16, U64, U128, (i32, i32)>;

#[derive(SharedStorage)]
struct Stage<B: Hopper> {
    a: SharedTile<B, bf16, U128, U64>,
    w: SharedTile<B, bf16, U256, U64>,
}

#[derive(SharedStorage)]
struct Memory<B: Hopper> {
    ring: Ring<Stage<B>, U4, ByTma<U2>>,
    staging: SharedArray<SharedTile<B, bf16, U64, U128>, U2>,
}

#[warploom::kernel(threads = Roles::<U2>::THREADS, shared_bytes = Memory::<B>::BYTES)]
pub fn specialised<B: Hopper>(thread: B, a: Input<B, U128>, w: Input<B, U256>, d: Output<B>) {
    let Memory { mut ring, staging } = Memory::new(thread);
    let (row, column) = (128 * thread.block_index().x as i32, 256 * thread.block_index().y as i32);
    let steps = (a.extents().1 - 1).max(0) / 64 + 1;
    let produce = move || {
        for step in 0..steps {
            let (stage, tma) = ring.acquire();
            tma.load(stage.a, a, [row, 64 * step]);
            tma.load(stage.w, w, [column, 64 * step]);
        }
    };
    Roles::<U2>::run(thread, produce, move |consumer| {
        let mut accumulator = Tile::<B, f32, WarpgroupC<U256>>::zero(thread).into_pending();
        for step in 0..steps {
            let stage = ring.wait();
            accumulator.mma(stage.a.part::<U64, U64>(consumer, 0), stage.w.transposed());
            accumulator.wait_for_operands::<U1>();
            if step > 0 {
                ring.release_relaxed();
            }
        }
        let (results, staging) = (accumulator.wait().map(|sum| sum.max(0.0)).cast::<bf16>(), staging.get(consumer));
        warploom::unroll!(B, U2, |half| {
            let origin = [row + 64 * consumer as i32, column + 128 * half as i32];
            results.part::<WarpgroupC<U128>>(0, half).store_by_tma(staging, |tma| tma.store(staging, d, origin));
        });
        thread.wait_for_bulk_stores::<U0>();
    });
}
