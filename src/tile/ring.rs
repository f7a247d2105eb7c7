//! A multistage pipeline: a ring of stages in shared memory, which loads fill ahead of their use.

use core::hint::select_unpredictable;
use core::marker::PhantomData;

use typenum::{U0, U1, U2};

use super::storage::{Footprint, Place};
use super::{SharedArray, SharedStorage, TmaLoads};
use crate::backend::{Ampere, Backend, Hopper, Pointer, WARPGROUP_SIZE};
use crate::iterator::Pipeline;
use crate::rule::rule;
use crate::shape::{Extent, Minus};

/// A multistage pipeline in shared memory: `Stages` stages of `S`, filled by [TMA](ByTma) or [`cp.async`](ByCpAsync).
///
/// The stages are used in the order in which they are filled. Each thread has its own copy of the ring, which tracks
/// the stage and the mbarriers' parity. `acquire` gives the next stage to fill, and `wait` the next to use.
///
/// By TMA, one thread fills the stages, and each consumer warpgroup releases them:
///
/// ```
/// use warploom::backend::{GlobalMut, Hopper, Simulator};
/// use warploom::layout::WarpgroupC;
/// use warploom::tensor::Tensor;
/// use warploom::tile::{ByTma, Ring, Roles, SharedStorage, SharedTile, Tile, TmaInput};
/// use warploom::typenum::{U1, U2, U32, U64};
///
/// type Stages<B> = Ring<SharedTile<B, f32, U64, U32>, U2, ByTma<U1>>;
///
/// #[warploom::kernel(threads = Roles::<U1>::THREADS, shared_bytes = Stages::<B>::BYTES)]
/// fn add_up<B: Hopper>(thread: B, x: TmaInput<B, f32, U64, U32, (i32, i32, i32)>, sum: Tensor<GlobalMut<B, f32>, (i32, i32)>) {
///     let (mut ring, count) = (Stages::new(thread), x.extents().0);
///     let produce = move || (0..count).for_each(|index| {
///         let (stage, tma) = ring.acquire();
///         tma.load(stage, x, [index, 0, 0]);
///     });
///     Roles::<U1>::run(thread, produce, move |_| {
///         let mut total = Tile::<B, f32, WarpgroupC<U32>>::zero(thread);
///         for _ in 0..count {
///             total += ring.wait().load::<WarpgroupC<U32>>();
///             ring.release();
///         }
///         total.store(sum, [0, 0]);
///     });
/// }
///
/// let (x, mut sum) = (Tensor::row_major(&[1.0; 20][..], (5, 1, 4)), [0.0; 4]);
/// assert!(AddUp::simulate(&Simulator::new(), 1, x, Tensor::row_major(&mut sum, (1, 4))).is_clean());
/// assert_eq!(sum, [5.0; 4]);
/// ```
///
/// By `cp.async`, the whole block does both:
///
/// ```
/// use warploom::backend::{Ampere, Simulator};
/// use warploom::prelude::*;
/// use warploom::tile::{ByCpAsync, Ring, SharedStorage, SharedTile, Tile};
/// use warploom::typenum::{U3, U4, U8, U32, U64};
///
/// type Map = Stripmined<PitchLinearShape<U32, U8>, U64, U4>;
/// type Stages<B> = Ring<SharedTile<B, f32, U8, U32>, U3, ByCpAsync>;
///
/// #[warploom::kernel(threads = 64, shared_bytes = Stages::<B>::BYTES)]
/// fn add_up<B: Ampere>(thread: B, x: Global<B, f32>, rows: i32, sum: GlobalMut<B, f32>) {
///     let (x, corner) = (View::<_, RowMajor>::packed(x, MatrixCoord::new(rows, 32)), MatrixCoord::default());
///     let mut tiles = PredicatedTileIterator::<_, _, Map, Rows, Aligned>::new(x, thread.thread_index(), corner);
///     let (mut ring, mut total) = (Stages::new(thread), Tile::<B, f32, Map>::zero(thread));
///     for step in -2..tiles.tile_count() {
///         if step >= 0 {
///             total += ring.wait().load::<Map>();
///         }
///         ring.acquire().copy_async(&tiles);
///         ring.commit();
///         tiles.advance();
///     }
///     ring.drain();
///     total.store(View::<_, RowMajor>::packed(sum, MatrixCoord::new(1, 1)), corner);
/// }
///
/// let mut sum = [0.0];
/// assert!(AddUp::simulate(&Simulator::new(), 1, &[1.0; 40 * 32], 40, &mut sum).is_clean());
/// assert_eq!(sum, [5.0]);
/// ```
///
/// # Compile-time rules
///
/// A ring has at least one stage, or two with `cp.async`. A stage holds no mbarrier, and so no other ring.
#[doc(alias = "pipeline", alias = "PipelineTmaAsync", alias = "multistage", alias = "double buffering")]
#[doc(alias = "PipelineState", alias = "circular buffer", alias = "cuda::pipeline")]
pub struct Ring<S: SharedStorage, Stages, Fill> {
    stages: SharedArray<S, Stages>,
    /// The next stage to fill, to wait for, and to release.
    filling: Position<Stages>,
    waiting: Position<Stages>,
    releasing: Position<Stages>,
    fill: PhantomData<Fill>,
}

/// Marks a [`Ring`] as a TMA pipeline, with one producer thread and `Consumers` consumer warpgroups. It needs sm_90a.
///
/// Each stage has two mbarriers, for full and for empty. With a `Cluster` of several blocks, their rings move together,
/// so that a stage can be [multicast](TmaLoads::multicast).
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{ByTma, Ring, SharedStorage, SharedTile, TmaInput};
///
/// type Stages<B> = Ring<SharedTile<B, f32, U64, U32>, U2, ByTma<U1>>;
///
/// #[warploom::kernel(threads = 128, shared_bytes = Stages::<B>::BYTES)]
/// fn pass<B: Hopper>(thread: B, x: TmaInput<B, f32, U64, U32, (i32, i32)>, y: Tensor<GlobalMut<B, f32>, (i32, i32)>) {
///     let mut ring = Stages::new(thread);
///     if thread.thread_index() == 0 {
///         let (stage, tma) = ring.acquire();
///         tma.load(stage, x, [0, 0]);
///     }
///     ring.wait().load::<WarpgroupC<U32>>().store(y, [0, 0]);
///     ring.release();
/// }
///
/// assert_eq!(Pass::SHARED_BYTES, 2 * (64 * 32 * 4 + 2 * 8));
/// let (x, mut y) = (Tensor::row_major(&[1.0, 2.0, 3.0, 4.0][..], (1, 4)), [0.0; 4]);
/// assert!(Pass::simulate(&Simulator::new(), 1, x, Tensor::row_major(&mut y, (1, 4))).is_clean());
/// assert_eq!(y, [1.0, 2.0, 3.0, 4.0]);
/// ```
pub struct ByTma<Consumers, Cluster = U1>(PhantomData<(Consumers, Cluster)>);

/// Marks a [`Ring`] as a `cp.async` pipeline, which all the block's threads fill and use. It needs sm_80.
///
/// The ring has at least two stages, and no mbarriers. [`Ring`] shows a whole loop, and this is a single step:
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{ByCpAsync, Ring, SharedStorage, SharedTile};
///
/// type Map = Stripmined<PitchLinearShape<U32, U8>, U64, U4>;
/// type Stages<B> = Ring<SharedTile<B, f32, U8, U32>, U2, ByCpAsync>;
///
/// #[warploom::kernel(threads = 64, shared_bytes = Stages::<B>::BYTES)]
/// fn pass<B: Ampere>(thread: B, x: Global<B, f32>, y: Tensor<GlobalMut<B, f32>, (i32, i32)>) {
///     let (x, corner) = (View::<_, RowMajor>::packed(x, MatrixCoord::new(1, 4)), MatrixCoord::default());
///     let tiles = PredicatedTileIterator::<_, _, Map, Rows, Aligned>::new(x, thread.thread_index(), corner);
///     let mut ring = Stages::new(thread);
///     ring.acquire().copy_async(&tiles);
///     ring.commit();
///     ring.wait().load::<Map>().store(y, [0, 0]);
/// }
///
/// let mut y = [0.0; 4];
/// assert!(Pass::simulate(&Simulator::new(), 1, &[1.0, 2.0, 3.0, 4.0], Tensor::row_major(&mut y, (1, 4))).is_clean());
/// assert_eq!(y, [1.0, 2.0, 3.0, 4.0]);
/// ```
pub struct ByCpAsync(());

#[derive(Clone, Copy, Default)]
struct Position<Stages> {
    stage: u32,
    /// The mbarriers' parity, which flips when the ring wraps.
    parity: u32,
    stages: PhantomData<Stages>,
}

impl<Stages: Extent> Position<Stages> {
    /// Moves to the next stage, and returns the previous position.
    #[inline(always)]
    fn advance(&mut self) -> Self {
        let before = *self;
        if Stages::VALUE == 2 {
            // A comparison here would lengthen the path from one `wgmma` to the next.
            (self.stage, self.parity) = (before.stage ^ 1, before.parity ^ before.stage);
        } else {
            let wraps = self.stage + 1 == Stages::VALUE as u32;
            self.stage = if wraps || Stages::VALUE == 1 { 0 } else { self.stage + 1 };
            self.parity ^= u32::from(wraps);
        }
        before
    }
}

impl<S: SharedStorage, Stages: Copy, Fill> Copy for Ring<S, Stages, Fill> {}

impl<S: SharedStorage, Stages: Copy, Fill> Clone for Ring<S, Stages, Fill> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: SharedStorage, Stages: Extent, Fill> Ring<S, Stages, Fill> {
    const STAGES: Footprint = {
        rule!(
            Stages::VALUE > 0 && S::FOOTPRINT.mbarriers == 0,
            "a ring has at least 1 stage, which holds no other ring"
        );
        SharedArray::<S, Stages>::FOOTPRINT
    };

    #[inline(always)]
    fn starting_at(place: Place<S::Backend>) -> Self {
        let first = Position::default();
        Self { stages: SharedArray::at(place), filling: first, waiting: first, releasing: first, fill: PhantomData }
    }

    #[inline(always)]
    fn thread(&self) -> S::Backend {
        self.stages.place.bytes.thread()
    }
}

impl<S: SharedStorage<Backend: Hopper>, Stages: Extent, Consumers: Extent, Cluster: Extent> SharedStorage
    for Ring<S, Stages, ByTma<Consumers, Cluster>>
{
    type Backend = S::Backend;
    const FOOTPRINT: Footprint =
        Footprint { mbarriers: 2 * Stages::VALUE, clustered: Cluster::VALUE > 1, ..Self::STAGES };

    #[inline(always)]
    fn at(place: Place<S::Backend>) -> Self {
        Self::starting_at(place)
    }

    #[inline(always)]
    fn init(self) {
        self.mbarriers(self.filling).init((Consumers::VALUE * Cluster::VALUE) as u32);
    }
}

impl<S: SharedStorage<Backend: Hopper>, Stages: Extent, Consumers: Extent, Cluster: Extent>
    Ring<S, Stages, ByTma<Consumers, Cluster>>
{
    /// For the producer: waits until the next stage is free, and returns it with the [`TmaLoads`] that fill it.
    #[doc(alias = "producer_acquire")]
    #[inline(always)]
    #[track_caller]
    pub fn acquire(&mut self) -> (S, TmaLoads<S::Backend, Cluster>) {
        let position = self.filling.advance();
        let mbarrier = self.mbarriers(position).acquire(S::FOOTPRINT.payload as u32);
        (self.stages.get(position.stage), TmaLoads::new(mbarrier))
    }

    /// For the producer, last of all: waits until no block of the cluster has a stage left to release, so that this
    /// block may end. With no cluster it does nothing.
    #[doc(alias = "producer_tail")]
    #[inline(always)]
    #[track_caller]
    pub fn drain(self) {
        if Cluster::VALUE > 1 {
            self.mbarriers(self.filling).drain();
        }
    }

    /// For a consumer: waits until the next stage is full, and gives it.
    #[doc(alias = "consumer_wait")]
    #[inline(always)]
    #[track_caller]
    pub fn wait(&mut self) -> S {
        let position = self.waiting.advance();
        self.mbarriers(position).wait();
        self.stages.get(position.stage)
    }

    /// For a whole consumer warpgroup: frees the oldest stage that it has yet to release.
    #[doc(alias = "consumer_release")]
    #[inline(always)]
    #[track_caller]
    pub fn release(&mut self) {
        // TMA writes by the async proxy, which only this fence orders after the threads' own accesses.
        self.thread().fence_stores();
        self.thread().warpgroup_barrier();
        if let Some((mbarriers, rank)) = self.next_release() {
            self.thread().arrive(mbarriers.free(), rank);
        }
    }

    /// For a whole consumer warpgroup: frees the oldest stage as [`release`](Self::release) does, with no fence or
    /// barrier.
    ///
    /// Only `wgmma` may have read the stage, and that must have been waited for.
    #[inline(always)]
    #[track_caller]
    pub fn release_relaxed(&mut self) {
        if const { Cluster::VALUE == 1 } {
            let (thread, position) = (self.thread(), self.releasing.advance());
            thread.arrive_relaxed_if(
                self.mbarriers(position).free(),
                thread.thread_index().is_multiple_of(WARPGROUP_SIZE),
            );
        } else if let Some((mbarriers, rank)) = self.next_release() {
            mbarriers.release_relaxed(rank);
        }
    }

    /// Fills a stage of a ring with no producer warp. Every thread calls this, and if `is_due` thread 0 calls `load`,
    /// which must move exactly `bytes`.
    ///
    /// Only a whole warp waits, and no position changes under a branch. Otherwise ptxas would take the caller's loop
    /// for divergent, and keep its counts and descriptors out of the uniform registers.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn fill_if(
        &mut self,
        is_due: bool,
        warp: u32,
        bytes: u32,
        load: impl FnOnce(S, TmaLoads<S::Backend, Cluster>),
    ) {
        let (mut next, position, mbarriers) = (self.filling, self.filling, self.mbarriers(self.filling));
        next.advance();
        self.filling.stage = select_unpredictable(is_due, next.stage, position.stage);
        self.filling.parity = select_unpredictable(is_due, next.parity, position.parity);
        if is_due & (warp == 0) {
            mbarriers.wait_until_free();
            if self.thread().thread_index() == 0 {
                load(self.stages.get(position.stage), TmaLoads::new(mbarriers.expect(bytes)));
            }
        }
    }

    /// Every producer of the cluster writes to this block's stages, so one thread of the warpgroup tells each.
    #[inline(always)]
    fn next_release(&mut self) -> Option<(Pipeline<S::Backend, Stages>, u32)> {
        let (position, index) = (self.releasing.advance(), self.thread().thread_index() % WARPGROUP_SIZE);
        let rank = if Cluster::VALUE > 1 { index } else { self.thread().cluster_rank() };
        (index < Cluster::VALUE as u32).then_some((self.mbarriers(position), rank))
    }

    #[inline(always)]
    fn mbarriers(&self, position: Position<Stages>) -> Pipeline<S::Backend, Stages> {
        Pipeline::at(self.stages.place.mbarriers, position.stage, position.parity)
    }
}

impl<S: SharedStorage<Backend: Ampere>, Stages: Extent> SharedStorage for Ring<S, Stages, ByCpAsync> {
    type Backend = S::Backend;
    const FOOTPRINT: Footprint = {
        rule!(Stages::VALUE >= 2, "a ring that `cp.async` fills has at least 2 stages, not {}", Stages::VALUE);
        Self::STAGES
    };

    #[inline(always)]
    fn at(place: Place<S::Backend>) -> Self {
        Self::starting_at(place)
    }
}

/// Fill all the stages but one first, and then one after each `wait`. Past the end of the work, commit empty stages.
impl<S: SharedStorage<Backend: Ampere>, Stages: Extent> Ring<S, Stages, ByCpAsync> {
    /// The next stage to fill.
    #[inline(always)]
    pub fn acquire(&mut self) -> S {
        self.stages.get(self.filling.advance().stage)
    }

    /// Commits the copies into the stage last acquired, as one `cp.async` group.
    #[inline(always)]
    #[track_caller]
    pub fn commit(&self) {
        self.thread().commit_copies();
    }

    /// Waits until the next stage is full, and gives it. This includes a block barrier, which frees the previous stage.
    #[inline(always)]
    #[track_caller]
    pub fn wait(&mut self) -> S {
        self.thread().wait_for_copies::<Minus<Stages, U2>>();
        self.thread().barrier();
        self.stages.get(self.waiting.advance().stage)
    }

    /// Waits for every copy and every thread, so that the memory can be used for something else.
    #[inline(always)]
    #[track_caller]
    pub fn drain(self) {
        self.thread().wait_for_copies::<U0>();
        self.thread().barrier();
    }
}
