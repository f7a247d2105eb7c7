//! The mbarriers of a ring of stages in shared memory, between a producer thread and its consumers.

use core::marker::PhantomData;

use crate::backend::{Hopper, Pointer, Shared};
use crate::shape::Extent;

/// A producer-consumer pipeline of mbarriers, for TMA loads into a ring of `Stages` stages. It needs sm_90a.
///
/// Each stage has two mbarriers (phase barriers): one says that the stage is full, and the other that it is free again.
/// The producer calls [`acquire`](Self::acquire) and starts its TMA loads. Each consumer calls [`wait`](Self::wait),
/// uses the stage, and [`release`](Self::release)s it. With warp specialisation they are different warps.
/// [`Ring`](crate::tile::Ring) is the shorter way to write this.
///
/// Every thread has its own copy of this value, and [`advance`](Self::advance)s it once for each stage. It goes through
/// the stages in turn, and then wraps. After `p` advances:
///
/// ```text
/// stage  = p % Stages
/// parity = p / Stages % 2
/// ```
///
/// One thread loads three tiles through two stages, and another reads the first element of each:
///
/// ```
/// use warploom::backend::{Hopper, Simulator, TensorMap};
/// use warploom::iterator::{BulkTileIterator, Pipeline};
/// use warploom::layout::{AsRowMajor, Swizzled128};
/// use warploom::prelude::*;
/// use warploom::shape::MatrixShape;
/// use warploom::tensor::Matrix;
/// use warploom::typenum::{U2, U8, U32};
///
/// type Tile = MatrixShape<U8, U32>;
///
/// #[warploom::kernel(threads = 64, shared_bytes = 2 * 1024 + 32)]
/// fn corners<B: Hopper>(thread: B, x: TensorMap<B, u32, AsRowMajor<Swizzled128<u32>>, Tile>, out: GlobalMut<B, u32>) {
///     let stage = |number: u32| thread.shared::<u32>().offset(256 * i64::from(number));
///     let mut ring = Pipeline::<B, U2>::new(stage(2).cast());
///     if thread.thread_index() == 0 {
///         ring.init(1);
///     }
///     thread.barrier();
///     let mut tiles = BulkTileIterator::<_, Rows>::new(x, 0, MatrixCoord::default());
///     for tile in 0..3 {
///         if thread.thread_index() == 0 {
///             tiles.load(View::packed(stage(ring.stage()), Tile::EXTENT), ring.acquire(1024));
///         } else if thread.thread_index() == 32 {
///             ring.wait();
///             out.offset(tile).write(stage(ring.stage()).read());
///             ring.release(0);
///         }
///         tiles.advance();
///         ring.advance();
///     }
/// }
///
/// let (x, mut out) = (Vec::from_iter(0..24 * 32), [0; 3]);
/// assert!(Corners::simulate(&Simulator::new(), 1, Matrix::row_major(&x, 24, 32), &mut out).is_clean());
/// assert_eq!(out, [0, 256, 512]);
/// ```
#[doc(alias = "PipelineTmaAsync", alias = "PipelineState", alias = "mbarrier")]
#[derive(Clone, Copy)]
pub struct Pipeline<B: Hopper, Stages> {
    barriers: Shared<B, u64>,
    stage: u32,
    /// The mbarriers' parity, which flips when the ring wraps.
    parity: u32,
    stages: PhantomData<Stages>,
}

impl<B: Hopper, Stages: Extent> Pipeline<B, Stages> {
    /// The bytes of shared memory that the mbarriers take.
    pub const BYTES: usize = 2 * Stages::VALUE * size_of::<u64>();

    /// Makes a thread's state at stage 0, for mbarriers that take [`BYTES`](Self::BYTES) bytes at `barriers`.
    #[inline(always)]
    pub fn new(barriers: Shared<B, u64>) -> Self {
        Self::at(barriers, 0, 0)
    }

    #[inline(always)]
    pub(crate) fn at(barriers: Shared<B, u64>, stage: u32, parity: u32) -> Self {
        Self { barriers, stage, parity, stages: PhantomData }
    }

    /// Initialises the mbarriers, so that a stage is free after this many `releases`.
    ///
    /// One thread calls it, and a barrier or [`publish_phases`](Hopper::publish_phases) must follow.
    #[inline(always)]
    #[track_caller]
    pub fn init(&self, releases: u32) {
        for stage in 0..Stages::VALUE as u32 {
            let place = Self { stage, ..*self };
            self.barriers.thread().init_phases(place.full(), 1);
            self.barriers.thread().init_phases(place.free(), releases);
        }
    }

    /// The index of the current stage.
    #[inline(always)]
    pub fn stage(&self) -> u32 {
        self.stage
    }

    /// Moves on to the next stage.
    #[inline(always)]
    pub fn advance(&mut self) {
        let wraps = self.stage + 1 == Stages::VALUE as u32;
        (self.stage, self.parity) = (if wraps { 0 } else { self.stage + 1 }, self.parity ^ u32::from(wraps));
    }

    /// Waits until the stage is free, and returns the mbarrier for the TMA loads that will fill it with `bytes` in all.
    #[doc(alias = "producer_acquire")]
    #[inline(always)]
    #[track_caller]
    pub fn acquire(&self, bytes: u32) -> Shared<B, u64> {
        self.wait_until_free();
        self.expect(bytes)
    }

    /// As `acquire`, for a stage whose releases are all relaxed or local. It keeps the L1 cache.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn acquire_relaxed(&self, bytes: u32) -> Shared<B, u64> {
        self.barriers.thread().wait_for_relaxed_phase(self.free(), self.parity ^ 1);
        self.expect(bytes)
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn wait_until_free(&self) {
        // On the first turn this does not wait, since the barrier's first phase has the other parity.
        self.barriers.thread().wait_for_phase(self.free(), self.parity ^ 1);
    }

    #[inline(always)]
    #[track_caller]
    pub(crate) fn expect(&self, bytes: u32) -> Shared<B, u64> {
        self.barriers.thread().arrive_expecting(self.full(), bytes);
        self.full()
    }

    /// Waits until every stage is free.
    ///
    /// A producer does this last, so that its block does not end while consumers in other blocks of the cluster still
    /// have stages to release.
    #[doc(alias = "producer_tail")]
    #[inline(always)]
    #[track_caller]
    pub fn drain(mut self) {
        for _ in 0..Stages::VALUE {
            self.wait_until_free();
            self.advance();
        }
    }

    /// Waits until the stage is full.
    #[doc(alias = "consumer_wait")]
    #[inline(always)]
    #[track_caller]
    pub fn wait(&self) {
        self.barriers.thread().wait_for_local_phase(self.full(), self.parity);
    }

    /// Tells the producer in block `rank` of the cluster that one consumer has done with the stage.
    ///
    /// It makes the [proxy fence](Hopper::fence_stores) that keeps the next TMA load from overtaking the consumer's
    /// accesses.
    #[doc(alias = "consumer_release")]
    #[inline(always)]
    #[track_caller]
    pub fn release(&self, rank: u32) {
        self.barriers.thread().fence_stores();
        self.barriers.thread().arrive(self.free(), rank);
    }

    /// Releases the stage to this block's own producer, which must [fence](Hopper::fence_stores) before it loads.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn release_locally(&self) {
        self.barriers.thread().arrive_locally(self.free());
    }

    /// Releases a stage that only `wgmma` has read, by [`arrive_relaxed`](Hopper::arrive_relaxed) and with no proxy
    /// fence.
    ///
    /// In a kernel with clusters it is much quicker than [`release`](Self::release).
    #[inline(always)]
    #[track_caller]
    pub fn release_relaxed(&self, rank: u32) {
        self.barriers.thread().arrive_relaxed(self.free(), rank);
    }

    #[inline(always)]
    fn full(&self) -> Shared<B, u64> {
        self.barriers.offset(self.stage.into())
    }

    #[inline(always)]
    pub(crate) fn free(&self) -> Shared<B, u64> {
        self.full().offset(Stages::VALUE as i64)
    }
}
