//! The instructions that came with Hopper.

use core::panic::Location;

use super::products::{self, Accumulator, Product};
use super::{Ampere, Shared, Site, TensorCoreElement};
use crate::layout::Layout;
use crate::rule::rule;
use crate::shape::{Extent, MatrixCoord};
use crate::tensor::{Fragment, View};

/// The threads in a warpgroup: four warps, of which the first has a number that is a multiple of four.
pub const WARPGROUP_SIZE: u32 = 128;

/// A back end with Hopper's clusters, phase barriers, bulk copies and warpgroup products. Compile for `sm_90a`.
///
/// A *phase barrier* (`mbarrier`) is a `u64` in shared memory. Its phase ends once it has had all its arrivals and all
/// the bytes that they said to expect. The next phase then begins, with the other parity. What a thread did before it
/// arrived precedes what another does after waiting for that phase. A [`Pipeline`](crate::iterator::Pipeline) keeps a
/// ring of them, and a [`BulkTileIterator`](crate::iterator::BulkTileIterator) makes the copies.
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

    /// This block's place in its cluster.
    #[doc(alias = "cluster_ctarank")]
    #[track_caller]
    fn cluster_rank(self) -> u32;

    /// As [`barrier`](super::Backend::barrier), for all the threads of the cluster.
    ///
    /// A block must not end while another may still reach into it. This is one way to see to that.
    #[track_caller]
    fn cluster_barrier(self);

    /// As [`barrier`](super::Backend::barrier), for the threads of this warpgroup.
    #[track_caller]
    fn warpgroup_barrier(self);

    /// Lowers the registers of each thread of this warpgroup to `N`, a multiple of 8 from 24 to 256.
    #[doc(alias = "setmaxnreg")]
    #[track_caller]
    fn release_registers<N: Extent>(self);

    /// Raises the registers of each thread of this warpgroup to `N`, once others have released enough.
    ///
    /// A block starts with 512 registers for each thread of a warpgroup, shared evenly in eights among its warpgroups and
    /// those of the other `blocks_per_sm`.
    #[track_caller]
    fn claim_registers<N: Extent>(self);

    /// Makes `barrier` a phase barrier that takes `arrivals` arrivals in each phase, from 1 to 2^20 - 1. Its first
    /// phase has parity 0. Bulk loads and other threads may use it after a barrier, or after
    /// [`publish_phases`](Self::publish_phases).
    #[doc(alias = "mbarrier")]
    #[track_caller]
    fn init_phases(self, barrier: Shared<Self, u64>, arrivals: u32);

    /// Waits for all the threads of the cluster, which may then use the phase barriers that any has set up. It orders
    /// no other access, and so is quicker than [`cluster_barrier`](Self::cluster_barrier).
    #[track_caller]
    fn publish_phases(self);

    /// Arrives at `barrier`, and makes its phase wait for `bytes` more of bulk copies.
    #[doc(alias = "expect_tx")]
    #[track_caller]
    fn arrive_expecting(self, barrier: Shared<Self, u64>, bytes: u32);

    /// Arrives at the mbarrier that lies at this address in block `rank` of the cluster.
    ///
    /// In a kernel with clusters this is a release at cluster scope, which waits for the thread's earlier stores to
    /// reach the L2 cache. [`arrive_relaxed`](Self::arrive_relaxed) does not.
    #[track_caller]
    fn arrive(self, barrier: Shared<Self, u64>, rank: u32);

    /// As [`arrive`](Self::arrive), but it orders no thread's loads or stores.
    ///
    /// It tells the waiter only that the `wgmma` and TMA loads that this thread has waited for are over. That is enough
    /// to free a stage that only the tensor cores read.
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

    /// The same in this block, if `condition` holds. A branch that ends a loop would have ptxas take it for divergent.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn arrive_relaxed_if(self, barrier: Shared<Self, u64>, condition: bool) {
        if condition {
            self.arrive_relaxed(barrier, self.cluster_rank());
        }
    }

    /// Waits while the current phase of `barrier` has the parity `parity % 2`.
    ///
    /// The next phase must not be able to end before this call returns: one of its arrivals must follow the call.
    #[track_caller]
    fn wait_for_phase(self, barrier: Shared<Self, u64>, parity: u32);

    /// Orders threads' earlier accesses to shared memory before those of TMA and `wgmma`, which go by the async proxy.
    ///
    /// It must come between a thread's store and either's read, and between a thread's read or store and a TMA load over
    /// it. Call it after those accesses, and before the barrier that leads on. It also covers what a barrier has put
    /// before it.
    #[doc(alias = "fence.proxy.async")]
    #[track_caller]
    fn fence_stores(self);

    /// Makes a group of this thread's bulk stores since the last group.
    #[track_caller]
    fn commit_bulk_stores(self);

    /// Waits until all but the `Pending` latest of this thread's groups have read their shared memory. Their global
    /// memory is written by the end of the launch, and must be left alone until then.
    #[track_caller]
    fn wait_for_bulk_stores<Pending: Extent>(self);

    /// Hands `sums` to the tensor cores. They are a warpgroup's 64 x `2 * N` sums: warp `w` holds rows `16 * w` on, by
    /// the map [`TensorOpC`](crate::layout::TensorOpC). `N` is 16, 32, 64 or 128.
    #[inline(always)]
    fn begin_products<T: TensorCoreElement, N: Extent>(self, sums: Fragment<T::Sum, N>) -> Accumulator<T, N> {
        Accumulator::begin(self, sums)
    }

    /// As [`multiply_async`](Self::multiply_async), into new sums. It saves setting them to zero.
    #[inline(always)]
    #[track_caller]
    fn product_async<K: Extent, T: TensorCoreElement, N: Extent>(
        self,
        a: View<Shared<Self, T>, impl Layout<Coord = MatrixCoord>>,
        b: View<Shared<Self, T>, impl Layout<Coord = MatrixCoord>>,
    ) -> Accumulator<T, N> {
        let mut sums = Accumulator::new(Fragment::zero());
        products::multiply::<Self, K, T, N, _, _, false>(Location::caller(), &mut sums, a, b);
        sums
    }

    /// Starts adding the product of the first 64 x `K` elements of `a` and the first `K` x `2 * N` of `b`, as one
    /// group.
    ///
    /// The whole warpgroup must call it with the same views, whose layouts are [`Swizzled`](crate::layout::Swizzled)
    /// and whose pointers are at the start of an atom. For `i8`, their lines must run along K. Their memory must be
    /// left alone until [`wait_for_products`](Self::wait_for_products) covers the group.
    #[doc(alias = "wgmma")]
    #[inline(always)]
    #[track_caller]
    fn multiply_async<K: Extent, T: TensorCoreElement, N: Extent>(
        self,
        sums: &mut Accumulator<T, N>,
        a: View<Shared<Self, T>, impl Layout<Coord = MatrixCoord>>,
        b: View<Shared<Self, T>, impl Layout<Coord = MatrixCoord>>,
    ) {
        products::multiply::<Self, K, T, N, _, _, true>(Location::caller(), sums, a, b);
    }

    /// As [`multiply_async`](Self::multiply_async), with an A of 64 x `2 * M` that the threads hold, as
    /// [`to_operand`](Ampere::to_operand) gives it.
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

    /// Waits until at most the `Pending` latest of this warpgroup's groups of products are unfinished.
    #[doc(alias = "wgmma.wait_group")]
    #[track_caller]
    fn wait_for_products<Pending: Extent>(self);

    /// Waits for all of this warpgroup's products, and gives the sums back.
    #[inline(always)]
    #[track_caller]
    fn finish_products<T: TensorCoreElement, N: Extent>(self, sums: Accumulator<T, N>) -> Fragment<T::Sum, N> {
        self.finish_older_products::<typenum::U0, T, N>(sums)
    }

    /// As [`finish_products`](Self::finish_products), while the `Pending` latest groups go on. None of those may add to
    /// `sums`, which the simulator checks.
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

    #[doc(hidden)]
    fn shared_offset(self, address: Self::SharedAddress) -> u32;

    /// Lets the next launch on the stream start, if its kernel `starts_early`, once every block has called this or ended.
    #[doc(alias = "griddepcontrol.launch_dependents")]
    #[track_caller]
    fn allow_next_launch(self) {}

    /// Waits until the launch ahead of this one has ended, and its writes are visible.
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
    #[track_caller]
    fn wait_for_previous_launch(self) {}

    #[doc(hidden)]
    fn prefetch_map(self, _map: u64) {}

    #[doc(hidden)]
    fn open_group(self);

    /// Returns the group's number, in the simulator.
    #[doc(hidden)]
    fn close_group(self, site: Site) -> u64;

    #[doc(hidden)]
    fn check_finished(self, _site: Site, _group: Option<u64>, _pending: usize) {}

    /// Unless `ADDS`, it overwrites the sums.
    #[doc(hidden)]
    fn wgmma<P: Product, N: Extent, const ADDS: bool>(
        self,
        site: Site,
        words: &mut Fragment<u32, N>,
        descriptors: [u64; 2],
    );

    #[doc(hidden)]
    fn wgmma_held<P: Product, N: Extent>(self, site: Site, words: &mut Fragment<u32, N>, a: [u32; 4], b: u64);

    /// Copies one panel of a tile, whose coordinate is in the hardware's order. `ranks` has a bit for each block that gets it, or is 0 for this block alone.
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
