//! The kernel `hopper`: f16, bf16 and i8 on `wgmma`, fed by TMA.
//!
//! Blocks are persistent: there is one on each multiprocessor, and it takes tile after tile. They use warp
//! specialisation. One thread, the producer, keeps a ring of stages full. Two warpgroups, the consumers, each multiply
//! 64 rows of the tile.

mod config;
mod deferred;

pub use config::{Config, Narrow, Wide, tile};
use config::{Memory, Side, Swizzle};
use deferred::{DeferredEpilogue, MapOfD, PerPatch};
use typenum::{U1, U2, U24, U64, U128};

use super::output::Output;
use super::schedule::Tiling;
use super::tensor_core::{Line, Order, TensorCoreGemm};
use crate::backend::{Batch, GlobalMut, Hopper, TensorMapMut};
use crate::kernel::Epilogue;
use crate::layout::{TensorLayout, ThreadMap, WARP_SIZE, WarpgroupC};
use crate::shape::{Extent, GemmCoord, MatrixCoord};
use crate::tensor::Tensor;
use crate::tile::{Roles, Schedule, SharedStorage, Tile, TmaInput};

type Team = Roles<U2, U24>;
type Accumulator<C> = WarpgroupC<Side<C>>;

/// D's buffer comes either as `d`, or in the tensor map `d_map` if TMA can write it. `d_layout` is D's origin, batch
/// stride and row stride.
#[warploom::kernel(
    threads = Team::THREADS,
    shared_bytes = Memory::<B, T, C, Left, Right>::BYTES,
    cluster = C::Cluster::VALUE as u32,
)]
#[expect(clippy::too_many_arguments, reason = "D has two forms")]
pub fn hopper_gemm<B: Hopper, T: TensorCoreGemm, C: Config, Left: Order, Right: Order, E: Epilogue<T::Scalar>>(
    thread: B,
    a: TmaInput<B, T, U128, Line<T>, Batch, Swizzle<T, Left>>,
    b: TmaInput<B, T, Line<T>, U128, Batch, Swizzle<T, Right>>,
    d: Option<GlobalMut<B, T::Destination>>,
    d_map: Option<MapOfD<B, T::Destination>>,
    d_layout: [i64; 3],
    tiling: Tiling,
    output: Output<B, T, E>,
) {
    let Some(d) = d.or(d_map.map(TensorMapMut::buffer)) else { return };
    let layout = TensorLayout::new((i32::MAX, tiling.size.m, tiling.size.n), (d_layout[1], d_layout[2], 1));
    let (d, index) = (Tensor::new(d, layout.starting_at(d_layout[0])), thread.thread_index());
    if index == WARP_SIZE {
        a.prefetch();
        b.prefetch();
        d_map.into_iter().for_each(TensorMapMut::prefetch);
    }
    let Memory { mut ring, patches } = Memory::<B, T, C, Left, Right>::new(thread);
    thread.allow_next_launch();

    let (tile, rank) = (tile::<T, C>(), if C::Cluster::VALUE > 1 { thread.cluster_rank() } else { 0 });
    let pieces = || Schedule::new(thread, C::Cluster::VALUE as u32, tiling.count);
    Team::run(
        thread,
        move || {
            for piece in pieces() {
                let work = tiling.work(piece, tile);
                let GemmCoord { m, n, k } = work.origin;
                let matrix = |(matrices, ..): (i32, i32, i32)| if matrices > 1 { work.batch as i32 } else { 0 };
                for step in 0..work.steps(tile) as i32 {
                    let (stage, tma) = ring.acquire();
                    tma.load(stage.a, a, [matrix(a.extents()), m + 128 * rank as i32, k + step * tile.k]);
                    tma.multicast(stage.b, b, [matrix(b.extents()), k + step * tile.k, n]);
                }
            }
            ring.drain();
        },
        move |consumer| {
            let (warp, lane) = (index / WARP_SIZE % 4, index % WARP_SIZE);
            let mut deferred = DeferredEpilogue::<B, T>::new(d, d_map, patches.get(4 * consumer + warp), lane);
            for piece in pieces() {
                let work = tiling.work(piece, tile);
                let mut sums = Tile::<B, T::Scalar, Accumulator<C>>::zero(thread).into_pending();
                // ptxas serialises the `wgmma`s if it sees a path that skips them all.
                for step in 0..work.steps(tile).max(1) {
                    let stage = ring.wait();
                    sums.mma(stage.a.part::<U64, Line<T>>(consumer, 0), stage.b);
                    sums.wait_for_operands::<U1>();
                    if step > 0 {
                        ring.release_relaxed();
                    }
                    deferred.store_one();
                }
                let mut sums = sums.wait().into_fragment();
                ring.release_relaxed();
                deferred.store_all();

                let place = work.place(2 * rank + consumer, 0, Accumulator::<C>::tile(), thread.pin(index));
                if !output.store_partial::<Accumulator<C>>(place, sums) {
                    output.complete::<Accumulator<C>, PerPatch<T>>(d, place, &mut sums);
                    deferred.take(place.batch, place.origin + MatrixCoord::new(16 * warp as i32, 0), sums);
                }
            }
            deferred.finish();
        },
    );
}
