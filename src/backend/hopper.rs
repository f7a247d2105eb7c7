//! The instructions that came with Hopper.

use core::panic::Location;

use typenum::U4;

use super::products::{self, Accumulator, Product};
use super::{Ampere, Global, Shared, Site, TensorCoreElement};
use crate::layout::Layout;
use crate::rule::rule;
use crate::shape::{Extent, MatrixCoord};
use crate::tensor::{Element, Fragment, View};

/// The threads in a warpgroup: four warps, of which the first has a number that is a multiple of four.
///
/// ```
/// use warploom::backend::{Hopper, Simulator, WARPGROUP_SIZE};
/// use warploom::prelude::*;
///
/// #[warploom::kernel(threads = 2 * WARPGROUP_SIZE)]
/// fn leaders<B: Hopper>(thread: B, out: GlobalMut<B, u32>) {
///     let index = thread.thread_index();
///     if index % WARPGROUP_SIZE == 0 {
///         out.offset((index / WARPGROUP_SIZE).into()).write(index);
///     }
/// }
///
/// let mut out = [1; 2];
/// assert!(Leaders::simulate(&Simulator::new(), 1, &mut out).is_clean());
/// assert_eq!(out, [0, 128]);
/// ```
#[doc(alias = "NumThreadsPerWarpGroup")]
pub const WARPGROUP_SIZE: u32 = 128;

/// A back end with Hopper's clusters, mbarriers, TMA and `wgmma`. It needs sm_90a.
///
/// In the names of these methods, *phases* are an mbarrier's, *bulk* copies are TMA's, and *products* are `wgmma`. [The
/// manual](crate::manual::tensor_cores#hopper) lists the steps of a GEMM.
///
/// An mbarrier is a `u64` in shared memory. Its phase ends once it has had all its arrivals and all the bytes that they
/// said to expect. The next phase then begins, with the other parity. What a thread did before it arrived precedes what
/// another does after waiting for that phase. A [`Pipeline`](crate::iterator::Pipeline) keeps a ring of mbarriers, and
/// a [`BulkTileIterator`](crate::iterator::BulkTileIterator) makes the TMA copies.
///
/// One warpgroup cubes a matrix of ones, and keeps the square in its registers:
///
/// ```
/// use warploom::backend::{Hopper, Simulator};
/// use warploom::half::f16;
/// use warploom::layout::{AsRowMajor, Swizzled128};
/// use warploom::prelude::*;
/// use warploom::typenum::{U32, U64};
///
/// #[warploom::kernel(threads = 128, shared_bytes = 64 * 64 * 2)]
/// fn cube<B: Hopper>(thread: B, out: GlobalMut<B, f32>) {
///     let x = View::<_, AsRowMajor<Swizzled128<f16>>>::packed(thread.shared(), MatrixCoord::new(64, 64));
///     let own = 32 * i64::from(thread.thread_index());
///     x.pointer.offset(own).store(Fragment::<f16, U32>::from_fn(|_| f16::ONE));
///     thread.fence_stores();
///     thread.barrier();
///
///     let square = thread.finish_products(thread.product_async::<U64, f16, U32>(x, x));
///     let mut cube = thread.begin_products::<f16, U32>(Fragment::zero());
///     thread.multiply_held_async(&mut cube, thread.to_operand(square), x);
///     out.offset(own).store(thread.finish_products(cube));
/// }
///
/// let mut out = [0.0; 64 * 64];
/// assert!(Cube::simulate(&Simulator::new(), 1, &mut out).is_clean());
/// assert_eq!(out, [4096.0; 64 * 64]);
/// ```
#[doc(alias = "Sm90", alias = "arch::Sm90", alias = "sm_90a")]
pub trait Hopper: Ampere {
    /// Whether the target really has these instructions, if that is known before the launch.
    #[doc(hidden)]
    const IS_HOPPER: Option<bool> = None;

    #[doc(hidden)]
    #[inline(always)]
    fn is_hopper(self) -> bool {
        const { matches!(Self::IS_HOPPER, Some(true)) }
    }

    /// Marks the entry point as a block program's.
    #[doc(hidden)]
    #[inline(always)]
    fn sign<S: super::Signed>(self) {}

    /// The thread's warp, in a form that ptxas knows to be the same in every lane.
    #[doc(hidden)]
    #[inline(always)]
    fn warp_index(self) -> u32 {
        self.thread_index() / crate::layout::WARP_SIZE
    }

    /// Always true, for a warp's first lane when it runs alone. A branch on it shows ptxas that no other lane is there.
    #[doc(hidden)]
    #[inline(always)]
    fn elect_first_lane(self) -> bool {
        true
    }

    /// This block's rank in its thread block cluster: `%cluster_ctarank`.
    #[doc(alias = "cluster_ctarank", alias = "%cluster_ctarank", alias = "block_rank")]
    #[doc(alias = "block_rank_in_cluster", alias = "__clusterRelativeBlockRank")]
    #[track_caller]
    fn cluster_rank(self) -> u32;

    /// The cluster's barrier, `cluster.sync()`: a [`barrier`](super::Backend::barrier) for all the threads of all its
    /// blocks.
    ///
    /// A block must not end while another may still access its shared memory. This barrier is one way to ensure that.
    #[doc(alias = "barrier.cluster", alias = "barrier.cluster.arrive", alias = "barrier.cluster.wait")]
    #[doc(alias = "cluster.sync", alias = "cluster_sync", alias = "__cluster_barrier_arrive")]
    #[doc(alias = "__cluster_barrier_wait")]
    #[track_caller]
    fn cluster_barrier(self);

    /// As `cluster_barrier`, but it releases only this block's shared memory, and so waits for no store to global memory.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn cluster_barrier_for_shared(self) {
        self.cluster_barrier();
    }

    /// Loads 16 bytes from this address in the shared memory of block `rank`: `mapa` and `ld.shared::cluster`.
    ///
    /// A barrier of the cluster, or an mbarrier, must order that block's stores before the load, and the load before
    /// that block's end.
    ///
    /// ```
    /// # use warploom::{backend::{Hopper, Simulator}, prelude::*, typenum::U4};
    /// #[warploom::kernel(threads = 32, shared_bytes = 16, cluster = 2)]
    /// fn swap<B: Hopper>(thread: B, out: GlobalMut<B, u32>) {
    ///     let (own, rank, is_first) = (thread.shared::<u32>(), thread.cluster_rank(), thread.thread_index() == 0);
    ///     if is_first {
    ///         own.store(Fragment::<u32, U4>::from([10 + rank; 4]));
    ///     }
    ///     thread.cluster_barrier();
    ///     if is_first {
    ///         out.offset(rank.into()).write(thread.load_from_block(own, 1 - rank)[0]);
    ///     }
    ///     thread.cluster_barrier();
    /// }
    ///
    /// let mut out = [0; 2];
    /// assert!(Swap::simulate(&Simulator::new(), 2, &mut out).is_clean());
    /// assert_eq!(out, [11, 10]);
    /// ```
    #[doc(alias = "DSMEM", alias = "distributed shared memory", alias = "ld.shared::cluster")]
    #[doc(alias = "map_shared_rank")]
    #[inline(always)]
    #[track_caller]
    fn load_from_block<T: Element>(self, from: Shared<Self, T>, rank: u32) -> Fragment<T, T::PerVector> {
        self.load_remote(Location::caller(), from.cast(), rank).recast()
    }

    #[doc(hidden)]
    fn load_remote(self, site: Site, from: Shared<Self, u32>, rank: u32) -> Fragment<u32, U4>;

    /// One `stmatrix` of four matrices, which undoes what [`load_matrices`](Ampere::load_matrices) does.
    #[doc(hidden)]
    fn store_matrices(self, site: Site, row: Shared<Self, u16>, words: Fragment<u32, U4>, transposed: bool);

    /// The warpgroup's named barrier: a [`barrier`](super::Backend::barrier) for its 128 threads alone.
    #[doc(alias = "bar.sync", alias = "NamedBarrier", alias = "named barrier")]
    #[track_caller]
    fn warpgroup_barrier(self);

    /// Lowers the registers of each thread of this warpgroup to `N`, for warp specialisation: `setmaxnreg.dec`.
    ///
    /// # Compile-time rules
    ///
    /// `N` is a multiple of 8 from 24 to 256.
    #[doc(alias = "setmaxnreg", alias = "setmaxnreg.dec", alias = "setmaxnreg_dec")]
    #[doc(alias = "warpgroup_reg_dealloc")]
    #[track_caller]
    fn release_registers<N: Extent>(self);

    /// Raises the registers of each thread of this warpgroup to `N`, once others have released enough:
    /// `setmaxnreg.inc`.
    ///
    /// At the start, the warpgroups of all the `blocks_per_sm` blocks have equal shares of 512, rounded down to a
    /// multiple of 8. So each thread of one block of three warpgroups has 168.
    ///
    /// ```
    /// use warploom::backend::{Hopper, Simulator, WARPGROUP_SIZE};
    /// use warploom::typenum::{U40, U232};
    ///
    /// #[warploom::kernel(threads = 3 * WARPGROUP_SIZE)]
    /// fn specialise<B: Hopper>(thread: B, producer_releases: u32) {
    ///     if thread.thread_index() >= WARPGROUP_SIZE {
    ///         thread.claim_registers::<U232>();
    ///     } else if producer_releases == 1 {
    ///         thread.release_registers::<U40>();
    ///     }
    /// }
    ///
    /// let run = |releases| Specialise::simulate(&Simulator::new(), 1, releases).is_clean();
    /// assert!(run(1) && !run(0));
    /// ```
    ///
    /// # Compile-time rules
    ///
    /// `N` is a multiple of 8 from 24 to 256.
    #[doc(alias = "setmaxnreg", alias = "setmaxnreg.inc", alias = "setmaxnreg_inc")]
    #[doc(alias = "warpgroup_reg_alloc")]
    #[track_caller]
    fn claim_registers<N: Extent>(self);

    /// Initialises an mbarrier that takes `arrivals` arrivals in each phase, from 1 to 2^20 - 1: `mbarrier.init`.
    ///
    /// Its first phase has parity 0. TMA loads and other threads may use it after a barrier, or after
    /// [`publish_phases`](Self::publish_phases). [`TensorMap`](super::TensorMap) has an example.
    #[doc(alias = "mbarrier", alias = "mbarrier.init", alias = "mbarrier_init", alias = "__mbarrier_init")]
    #[doc(alias = "fence.mbarrier_init", alias = "cuda::barrier", alias = "ClusterBarrier")]
    #[doc(alias = "ClusterTransactionBarrier")]
    #[track_caller]
    fn init_phases(self, barrier: Shared<Self, u64>, arrivals: u32);

    /// A relaxed cluster barrier, after which every thread of the cluster may use the mbarriers that any has
    /// initialised.
    ///
    /// It orders no other access, and so is quicker than [`cluster_barrier`](Self::cluster_barrier).
    #[doc(alias = "barrier.cluster.arrive.relaxed", alias = "cluster_arrive_relaxed")]
    #[doc(alias = "__cluster_barrier_arrive_relaxed")]
    #[track_caller]
    fn publish_phases(self);

    /// Arrives at an mbarrier, and makes its phase wait for `bytes` more of TMA loads: `mbarrier.arrive.expect_tx`.
    #[doc(alias = "expect_tx", alias = "mbarrier.arrive.expect_tx", alias = "mbarrier_arrive_expect_tx")]
    #[doc(alias = "barrier_arrive_tx", alias = "arrive_and_expect_tx")]
    #[track_caller]
    fn arrive_expecting(self, barrier: Shared<Self, u64>, bytes: u32);

    /// Arrives at the mbarrier that lies at this address in block `rank` of the cluster: `mbarrier.arrive`.
    ///
    /// In a kernel with clusters this is a release at cluster scope, which waits for the thread's earlier stores to
    /// reach the L2 cache. [`arrive_relaxed`](Self::arrive_relaxed) does not.
    #[doc(alias = "mbarrier.arrive", alias = "mbarrier_arrive", alias = "__mbarrier_arrive", alias = "mapa")]
    #[track_caller]
    fn arrive(self, barrier: Shared<Self, u64>, rank: u32);

    /// Arrives at an mbarrier as [`arrive`](Self::arrive) does, but orders no thread's loads or stores.
    ///
    /// It tells the waiter only that the `wgmma` and TMA loads that this thread has waited for are over. That is enough
    /// to free a stage that only the tensor cores read. It is too weak to pass on a store:
    ///
    /// ```
    /// use warploom::backend::sim::FindingKind;
    /// use warploom::backend::{Hopper, Simulator};
    /// use warploom::prelude::*;
    ///
    /// #[warploom::kernel(threads = 32, shared_bytes = 8, cluster = 2)]
    /// fn too_weak<B: Hopper>(thread: B, word: GlobalMut<B, u32>) {
    ///     let is_first = thread.thread_index() == 0;
    ///     if is_first {
    ///         thread.init_phases(thread.shared(), 1);
    ///     }
    ///     thread.publish_phases();
    ///     if is_first && thread.cluster_rank() == 0 {
    ///         word.write(1);
    ///         thread.arrive_relaxed(thread.shared(), 1);
    ///     } else if is_first {
    ///         thread.wait_for_phase(thread.shared(), 0);
    ///         word.write(word.read() + 1);
    ///     }
    /// }
    ///
    /// assert_eq!(TooWeak::simulate(&Simulator::new(), 2, &mut [0]).findings()[0].kind, FindingKind::Race);
    /// ```
    #[doc(alias = "mbarrier.arrive.relaxed")]
    #[track_caller]
    fn arrive_relaxed(self, barrier: Shared<Self, u64>, rank: u32);

    /// A release at the block's scope, which waits for no store to global memory even in a cluster.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn arrive_locally(self, barrier: Shared<Self, u64>) {
        self.arrive(barrier, self.cluster_rank());
    }

    /// As `arrive`, but it releases only this block's shared memory, and so waits for no store to global memory.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn arrive_for_shared(self, barrier: Shared<Self, u64>, rank: u32) {
        self.arrive(barrier, rank);
    }

    /// A relaxed arrival at this block's mbarrier, if `condition` holds. It is predicated, since ptxas would take a
    /// loop that ends in a branch for divergent.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn arrive_relaxed_if(self, barrier: Shared<Self, u64>, condition: bool) {
        if condition {
            self.arrive_relaxed(barrier, self.cluster_rank());
        }
    }

    /// Waits at an mbarrier while its current phase has the parity `parity % 2`: a loop on `mbarrier.try_wait.parity`.
    ///
    /// The next phase must not be able to end before this call returns: one of its arrivals must follow the call.
    #[doc(alias = "mbarrier.try_wait", alias = "mbarrier.try_wait.parity", alias = "mbarrier_try_wait_parity")]
    #[doc(alias = "wait_parity", alias = "wait_barrier")]
    #[track_caller]
    fn wait_for_phase(self, barrier: Shared<Self, u64>, parity: u32);

    /// The async proxy fence, `fence.proxy.async`: orders threads' earlier accesses to shared memory before those of
    /// TMA and `wgmma`.
    ///
    /// It must come between a thread's store and a TMA store or `wgmma` that reads it, and between a thread's read or
    /// store and a TMA load that overwrites it. Call it after the thread's accesses, and before the barrier that leads
    /// on. It also covers the accesses that a barrier has ordered before it.
    #[doc(alias = "fence.proxy.async", alias = "fence_proxy_async", alias = "fence_proxy_async_shared_cta")]
    #[doc(alias = "fence_view_async_shared", alias = "tma_store_fence")]
    #[track_caller]
    fn fence_stores(self);

    /// Commits this thread's TMA stores since the last commit as one group: `cp.async.bulk.commit_group`.
    ///
    /// [`TensorMapMut`](super::TensorMapMut) has an example.
    #[doc(alias = "cp.async.bulk.commit_group", alias = "cp_async_bulk_commit_group")]
    #[doc(alias = "tma_store_arrive")]
    #[track_caller]
    fn commit_bulk_stores(self);

    /// Waits until all but the `Pending` latest of this thread's groups of TMA stores have read their shared memory:
    /// `cp.async.bulk.wait_group.read`.
    ///
    /// Their global memory is written by the end of the launch, and must be left alone until then.
    #[doc(alias = "cp.async.bulk.wait_group", alias = "cp.async.bulk.wait_group.read")]
    #[doc(alias = "cp_async_bulk_wait_group_read", alias = "tma_store_wait")]
    #[track_caller]
    fn wait_for_bulk_stores<Pending: Extent>(self);

    /// Makes a `wgmma` [`Accumulator`] from the fragment `sums`, which the tensor cores then own.
    ///
    /// A warpgroup's accumulator is 64 x `2 * N`. Warp `w` holds rows `16 * w` on, by the map
    /// [`TensorOpC`](crate::layout::TensorOpC).
    ///
    /// # Compile-time rules
    ///
    /// `N` is a multiple of 8, up to 128.
    #[doc(alias = "warpgroup_fence_operand")]
    #[inline(always)]
    fn begin_products<T: TensorCoreElement, N: Extent>(self, sums: Fragment<T::Sum, N>) -> Accumulator<T, N> {
        Accumulator::begin(self, sums)
    }

    /// Starts a `wgmma` into a new accumulator, with a `scale-d` of 0, which saves setting it to zero.
    ///
    /// Otherwise it is [`multiply_async`](Self::multiply_async).
    ///
    /// # Compile-time rules
    ///
    /// The rules of [`begin_products`](Self::begin_products) and [`multiply_async`](Self::multiply_async) both apply.
    #[doc(alias = "wgmma", alias = "scale-d", alias = "ScaleOut::Zero")]
    #[inline(always)]
    #[track_caller]
    fn product_async<K: Extent, T: TensorCoreElement, N: Extent>(
        self,
        a: View<Shared<Self, T>, impl Layout<Coord = MatrixCoord>>,
        b: View<Shared<Self, T>, impl Layout<Coord = MatrixCoord>>,
    ) -> Accumulator<T, N> {
        let mut sums = Accumulator::new(Fragment::zero());
        products::multiply::<Self, K, T, T, N, _, _, false>(Location::caller(), &mut sums, a, b);
        sums
    }

    /// Starts a group of `wgmma` that adds the product of two tiles in shared memory to an accumulator: the SS form.
    ///
    /// It multiplies the first 64 x `K` elements of `a` by the first `K` x `2 * N` of `b`. It makes the matrix
    /// descriptors, and issues `wgmma.fence` before the group and `wgmma.commit_group` after it.
    ///
    /// The whole warpgroup must call it with the same views, whose pointers are at the start of an atom. Their memory
    /// must be left alone until [`wait_for_products`](Self::wait_for_products) covers the group. [`Accumulator`] has an
    /// example.
    ///
    /// # Compile-time rules
    ///
    /// - Both layouts are [`Swizzled`](crate::layout::Swizzled), for elements of `T`'s size.
    /// - `K` is a positive multiple of 16, or of 32 for `i8` and FP8.
    /// - For `i8` and FP8, both operands are K-major: their lines run along K.
    #[doc(alias = "wgmma", alias = "wgmma.mma_async", alias = "wgmma.fence", alias = "wgmma.commit_group")]
    #[doc(alias = "warpgroup_arrive", alias = "warpgroup_commit_batch", alias = "GMMA")]
    #[doc(alias = "ss_op_selector", alias = "GmmaDescriptor")]
    #[inline(always)]
    #[track_caller]
    fn multiply_async<K: Extent, T: TensorCoreElement, N: Extent>(
        self,
        sums: &mut Accumulator<T, N>,
        a: View<Shared<Self, T>, impl Layout<Coord = MatrixCoord>>,
        b: View<Shared<Self, T>, impl Layout<Coord = MatrixCoord>>,
    ) {
        products::multiply::<Self, K, T, T, N, _, _, true>(Location::caller(), sums, a, b);
    }

    /// Starts a group of `wgmma` whose A operand is in registers: the RS form.
    ///
    /// A is 64 x `2 * M`, as [`to_operand`](Ampere::to_operand) gives it. Otherwise this is
    /// [`multiply_async`](Self::multiply_async).
    ///
    /// # Compile-time rules
    ///
    /// `M` is a positive multiple of 8, and `b`'s layout is [`Swizzled`](crate::layout::Swizzled), for elements of 2
    /// bytes.
    #[doc(alias = "wgmma", alias = "wgmma.mma_async", alias = "rs_op_selector")]
    #[inline(always)]
    #[track_caller]
    fn multiply_held_async<T: TensorCoreElement<Sum = f32>, M: Extent, N: Extent>(
        self,
        sums: &mut Accumulator<T, N>,
        a: Fragment<T, M>,
        b: View<Shared<Self, T>, impl Layout<Coord = MatrixCoord>>,
    ) {
        products::multiply_held(Location::caller(), sums, a, b);
    }

    /// Waits until at most the `Pending` latest of this warpgroup's `wgmma` groups are unfinished: `wgmma.wait_group`.
    #[doc(alias = "wgmma.wait_group", alias = "warpgroup_wait")]
    #[track_caller]
    fn wait_for_products<Pending: Extent>(self);

    /// Waits for all of this warpgroup's `wgmma` groups, and turns the accumulator back into a fragment.
    #[doc(alias = "wgmma.wait_group", alias = "warpgroup_wait")]
    #[inline(always)]
    #[track_caller]
    fn finish_products<T: TensorCoreElement, N: Extent>(self, sums: Accumulator<T, N>) -> Fragment<T::Sum, N> {
        self.finish_older_products::<typenum::U0, T, N>(sums)
    }

    /// Turns an accumulator back into a fragment, while the `Pending` latest `wgmma` groups go on.
    ///
    /// None of those groups may add to `sums`, which the simulator checks.
    #[inline(always)]
    #[track_caller]
    fn finish_older_products<Pending: Extent, T: TensorCoreElement, N: Extent>(
        self,
        sums: Accumulator<T, N>,
    ) -> Fragment<T::Sum, N> {
        sums.finish::<Pending, _>(self)
    }

    /// As `wait_for_phase`, for an mbarrier at which only this block's threads arrive. It keeps the L1 cache.
    #[doc(hidden)]
    #[track_caller]
    fn wait_for_local_phase(self, barrier: Shared<Self, u64>, parity: u32);

    /// As `wait_for_local_phase`, but other blocks may arrive too, if their arrivals are relaxed.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn wait_for_relaxed_phase(self, barrier: Shared<Self, u64>, parity: u32) {
        self.wait_for_phase(barrier, parity);
    }

    #[doc(hidden)]
    fn shared_offset(self, address: Self::SharedAddress) -> u32;

    /// Triggers a programmatic dependent launch: `griddepcontrol.launch_dependents`.
    ///
    /// The next launch on the stream may start, if its kernel `starts_early`, once every block has called this or
    /// ended.
    #[doc(alias = "griddepcontrol.launch_dependents", alias = "cudaTriggerProgrammaticLaunchCompletion")]
    #[doc(alias = "launch_dependent_grids", alias = "gdc_launch_dependents", alias = "PDL")]
    #[track_caller]
    fn allow_next_launch(self) {}

    /// Waits, in a programmatic dependent launch, until the launch ahead has ended and its writes are visible:
    /// `griddepcontrol.wait`.
    ///
    /// A kernel that `starts_early` can set itself up while that launch is still running. Its accesses to global
    /// memory must follow this call, but for reads of what that launch does not write, such as weights.
    ///
    /// ```
    /// use warploom::backend::{Hopper, Simulator};
    /// use warploom::prelude::*;
    ///
    /// #[warploom::kernel(threads = 1, starts_early = true)]
    /// fn scale<B: Hopper>(thread: B, weight: Global<B, f32>, value: GlobalMut<B, f32>) {
    ///     let weight = weight.read();
    ///     thread.wait_for_previous_launch();
    ///     value.write(weight * value.read());
    ///     thread.allow_next_launch();
    /// }
    ///
    /// let run = |simulator| Scale::simulate(&simulator, 1, &[2.0], &mut [3.0]).is_clean();
    /// assert!(!run(Simulator::new()) && run(Simulator::new().with_constant("weight")));
    /// ```
    #[doc(alias = "griddepcontrol.wait", alias = "programmatic dependent launch", alias = "PDL")]
    #[doc(alias = "cudaGridDependencySynchronize", alias = "wait_on_dependent_grids", alias = "gdc_wait")]
    #[track_caller]
    fn wait_for_previous_launch(self) {}

    /// Prefetches the TMA descriptor of this number.
    #[doc(hidden)]
    fn prefetch_map(self, _map: u64) {}

    /// Starts a group of `wgmma`, with `wgmma.fence`.
    #[doc(hidden)]
    fn open_group(self);

    /// Commits a group of `wgmma`. The simulator returns the group's number.
    #[doc(hidden)]
    fn close_group(self, site: Site) -> u64;

    /// Has the simulator report an accumulator that is read while its last `group` is among the `pending` ones.
    #[doc(hidden)]
    fn check_finished(self, _site: Site, _group: Option<u64>, _pending: usize) {}

    /// One `wgmma` on shared memory. Unless `ADDS`, it overwrites the accumulator.
    #[doc(hidden)]
    fn wgmma<P: Product, N: Extent, const ADDS: bool>(
        self,
        site: Site,
        words: &mut Fragment<u32, N>,
        descriptors: [u64; 2],
    );

    #[doc(hidden)]
    fn wgmma_held<P: Product, N: Extent>(self, site: Site, words: &mut Fragment<u32, N>, a: [u32; 4], b: u64);

    /// One TMA load of a panel, whose coordinate `at` is in the hardware's order. `ranks` is the multicast mask, or 0
    /// for this block alone.
    #[doc(hidden)]
    fn bulk_load(
        self,
        site: Site,
        map: u64,
        at: &[i32],
        to: Self::SharedAddress,
        barrier: Shared<Self, u64>,
        ranks: u16,
    );

    /// Brings the cache line at this address, which may be any, into the L2 cache.
    #[doc(hidden)]
    fn prefetch_line(self, _at: Global<Self, u8>) {}

    /// Brings a panel into the L2 cache.
    #[doc(hidden)]
    fn bulk_prefetch(self, _map: u64, _at: &[i32]) {}

    #[doc(hidden)]
    fn bulk_store(self, site: Site, map: u64, at: &[i32], from: Self::SharedAddress);
}

#[cfg_attr(not(any(feature = "std", target_arch = "nvptx64")), expect(dead_code))]
#[track_caller]
pub(super) const fn check_registers(count: usize) {
    rule!(
        matches!(count, 24..=256) && count.is_multiple_of(8),
        "{} registers are not a multiple of 8 from 24 to 256",
        count
    );
}
