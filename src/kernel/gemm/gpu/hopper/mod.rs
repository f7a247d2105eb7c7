//! The kernel `hopper`: `wgmma`, fed by TMA.
//!
//! Blocks are persistent, and use warp specialisation. One thread, the producer, keeps a ring of stages full. Each
//! consumer is a warpgroup that takes 64 columns of a tile.
//!
//! The operands are exchanged: a consumer computes the transpose of its part of D. The rows of D are then the width of
//! a `wgmma`, which can be any multiple of 16. So one variant serves many heights of tile, and few rows waste no work.

mod cluster;
mod config;
mod consumer;
mod deferred;
mod factors;
mod fp8;
mod int4;
mod producer;
mod staged;

pub use cluster::Cluster;
use cluster::{Pieces, Workload};
pub use config::Config;
use config::Memory;
pub use config::{Large, Medium, PackedMedium, PackedSmall, PackedWide, PingPong, Small, Wide};
use consumer::Consumer;
use deferred::DeferredEpilogue;
pub use factors::Plain;
pub use factors::{Factors, Kind};
use factors::{Scalar, Stored};
pub use fp8::Promoted;
pub use int4::Unpacked;
use producer::{MapOfA, MapOfB, Producer};
use staged::StagedEpilogue;
#[cfg(feature = "std")]
pub use {config::PART, factors::multiplied_rows, fp8::Fp8, int4::Half};

use super::output::Output;
use super::schedule::Tiling;
use super::untyped::{Destination, Untyped};
use crate::backend::{Global, Hopper, Pointer, TensorMapMut, WARPGROUP_SIZE};
use crate::iterator::Pipeline;
use crate::kernel::Epilogue;
use crate::kernel::late::Late;
use crate::layout::WARP_SIZE;
use crate::shape::Extent;
use crate::tile::{Roles, SharedStorage};

type Team<C> = Roles<<C as Config>::Consumers, <C as Config>::ProducerRegisters>;

/// Whether a variant has the deferred epilogue, which needs whole buffers of rows.
pub const fn can_defer<C: Config>() -> bool {
    C::Rows::VALUE >= 64
}

/// The grid is one cluster wide. `defers` is 1 if the deferred epilogue can do all that `output` asks, or 0.
#[warploom::kernel(
    threads = Team::<C>::THREADS,
    shared_bytes = Memory::<B, F, C>::BYTES,
    blocks_per_sm = C::BLOCKS_PER_SM,
    cluster_from_grid = true,
    starts_early = true,
)]
#[expect(clippy::too_many_arguments, reason = "they are the operands and the plan")]
pub fn hopper_gemm<B: Hopper, F: Factors, C: Config, E: Epilogue<Scalar<F>>>(
    thread: B,
    a: MapOfA<B, F>,
    b: MapOfB<B, F>,
    d: Late<Destination<B, Stored<F>>>,
    groups: Late<Option<Untyped<Global<B, i32>>>>,
    cluster: Cluster,
    tiling: Tiling,
    defers: u64,
    output: Late<Output<B, F::Element, E>>,
) {
    let memory = Memory::<B, F, C>::new(thread);
    let first = memory.mbarriers.view().0.pointer;
    let ring = Pipeline::<B, C::Stages>::new(first);
    // Each consumer has two mbarriers for its staged epilogue, and one that says when it is its turn.
    let mbarrier =
        |consumer: u32, which: u32| first.offset((2 * C::Stages::VALUE as u32 + 3 * consumer + which).into());
    if thread.thread_index() == 0 {
        let releases = if matches!(F::KIND, Kind::Int4) { WARPGROUP_SIZE / WARP_SIZE } else { cluster.sources() };
        ring.init(C::Parts::VALUE as u32 * releases);
    } else if thread.thread_index() == WARP_SIZE {
        a.map.prefetch();
        b.map.prefetch();
        d.get().map.into_iter().for_each(TensorMapMut::prefetch);
    } else if thread.thread_index() == 2 * WARP_SIZE {
        for consumer in 0..C::Consumers::VALUE as u32 {
            thread.init_phases(mbarrier(consumer, 0), cluster.slices);
            thread.init_phases(mbarrier(consumer, 1), cluster.slices);
            thread.init_phases(mbarrier(consumer, 2), 1);
        }
    }
    if thread.grid().x > 1 {
        thread.publish_phases();
    } else {
        thread.barrier();
    }

    let workload = &Workload { cluster: &cluster, tiling: &tiling, groups: &groups };
    Team::<C>::run(
        thread,
        #[inline(always)]
        || {
            if thread.elect_first_lane() {
                Producer::<B, F, C> { thread, a: &a, b: &b, workload, stages: memory.stages, ring }.run();
            }
        },
        #[inline(always)]
        |number| {
            let (part, buffers) = (if C::Parts::VALUE > 1 { number } else { 0 }, memory.buffers.get(number));
            let (row_scales, stages) = (memory.row_scales.get(number), memory.stages);
            let mut consumer =
                Consumer { thread, cluster, part, row_scales, turn: 0, stages, waiting: ring, releasing: ring };
            let mut deferred = DeferredEpilogue::<B, F, C>::new(thread, &d, buffers);
            let mut staged =
                StagedEpilogue::<B, C> { buffers, mbarriers: [mbarrier(number, 0), mbarrier(number, 1)], phase: 0 };
            let (mut pieces, mut count) = (Pieces::new(thread), 0u32);
            thread.wait_for_previous_launch();
            while let Some(piece) = pieces.next::<B, F, C>(thread, workload, |size| thread.shuffle(size, 0)) {
                count += 1;
                if C::IS_PING_PONG && count % 2 == number {
                    consumer.skip(piece);
                    continue;
                } else if C::IS_PING_PONG && count > 1 {
                    thread.wait_for_phase(mbarrier(number, 2), count / 2 - 1);
                }
                // Other loops have no registers to spare for results.
                let overlaps = C::OVERLAPS && matches!(F::KIND, Kind::Plain);
                let Output { scale_a, scale_b, .. } = output.get();
                let sums = F::multiply(
                    &mut consumer,
                    piece,
                    [scale_a, scale_b],
                    #[inline(always)]
                    |step| {
                        if overlaps {
                            deferred.store_one();
                        } else if C::IS_PING_PONG && step + 1 == piece.steps {
                            thread.warpgroup_barrier();
                            if thread.thread_index().is_multiple_of(WARPGROUP_SIZE) {
                                thread.arrive_locally(mbarrier(1 - number, 2));
                            }
                        }
                    },
                );
                if overlaps {
                    deferred.store_all();
                }
                if can_defer::<C>() && defers != 0 {
                    deferred.take(&consumer, &output.get(), piece, sums);
                    if !overlaps {
                        deferred.store_all();
                    }
                } else {
                    staged.store(&consumer, (&d, tiling.size.n), &output, piece, sums);
                }
            }
            deferred.finish();
        },
    );
}
