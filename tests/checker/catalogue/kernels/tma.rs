//! Faults with TMA, `wgmma` and the async proxy.

use warploom::backend::{Hopper, Shared};
use warploom::half::f16;
use warploom::iterator::{BulkTileIterator, Pipeline};
use warploom::kernel;
use warploom::prelude::*;
use warploom::typenum::{U0, U1, U16, U32};

use super::{Case, Panel, Staged};

/// Shared memory holds one panel, and then mbarriers.
pub const BYTES: u32 = 8192;
pub const SHARED: usize = BYTES as usize + 32;

impl<B: Hopper> Case<B> {
    #[inline(always)]
    fn stage(&self) -> View<Shared<B, f16>, Staged> {
        View::packed(self.shared(0).cast(), Panel::EXTENT)
    }

    #[inline(always)]
    pub(super) fn mbarrier(&self, number: i64) -> Shared<B, u64> {
        self.shared(i64::from(BYTES) / 4 + 2 * number).cast()
    }

    /// Has the first thread set up an mbarrier for each count of arrivals, for the whole cluster.
    #[inline(always)]
    #[track_caller]
    pub(super) fn set_up<const N: usize>(&self, arrivals: [u32; N]) {
        let thread = self.data.thread();
        if thread.thread_index() == 0 {
            thread.init_phases(self.mbarrier(0), arrivals[0]);
            if N > 1 {
                thread.init_phases(self.mbarrier(1), arrivals[N - 1]);
            }
        }
        thread.cluster_barrier();
    }

    /// Has the first thread load a panel, which the first mbarrier expects.
    #[inline(always)]
    #[track_caller]
    pub(super) fn load(&self, panel: u32) {
        let thread = self.data.thread();
        if thread.thread_index() == 0 {
            thread.arrive_expecting(self.mbarrier(0), BYTES);
            self.start_load(panel, self.mbarrier(0));
        }
    }

    #[inline(always)]
    #[track_caller]
    fn start_load(&self, panel: u32, mbarrier: Shared<B, u64>) {
        BulkTileIterator::<_, Rows>::new(self.from, 0, MatrixCoord::new(64 * panel as i32, 0))
            .load(self.stage(), mbarrier);
    }

    /// Has the first thread store the stage to a panel, as one group.
    #[inline(always)]
    #[track_caller]
    fn store(&self, panel: i32) {
        if self.place().0 == 0 {
            BulkTileIterator::<_, Rows>::new(self.to, 0, MatrixCoord::new(64 * panel, 0)).store(self.stage());
            self.data.thread().commit_bulk_stores();
        }
    }

    /// Has 128 threads fill the stage with zeros.
    #[inline(always)]
    #[track_caller]
    fn fill(&self) {
        self.shared(16 * self.place().0).store(Fragment::<u32, U16>::zero());
    }
}

#[kernel(threads = 64, shared_bytes = SHARED)]
pub fn barrier_for_an_mbarrier<B: Hopper>(thread: B, case: Case<B>) {
    case.set_up([1]);
    case.load(0);
    if case.is_right() {
        thread.wait_for_phase(case.mbarrier(0), 0)
    } else {
        thread.barrier()
    }
    case.keep(case.place().0, case.shared(0).read());
    thread.wait_for_phase(case.mbarrier(0), 0);
}

#[kernel(threads = 64, shared_bytes = SHARED)]
pub fn parity_never_flips<B: Hopper>(thread: B, case: Case<B>) {
    case.set_up([1]);
    for panel in 0..2 {
        case.load(panel);
        thread.wait_for_phase(case.mbarrier(0), case.pick(panel, 0));
        case.keep(case.place().0, case.shared(0).read());
        thread.fence_stores();
        thread.barrier();
    }
}

#[kernel(threads = 1, shared_bytes = SHARED)]
pub fn elements_expected_for_bytes<B: Hopper>(thread: B, case: Case<B>) {
    case.set_up([1]);
    thread.arrive_expecting(case.mbarrier(0), case.pick(BYTES, BYTES / 2));
    case.start_load(0, case.mbarrier(0));
    thread.wait_for_phase(case.mbarrier(0), 0);
}

#[kernel(threads = 128, shared_bytes = SHARED)]
pub fn load_over_what_threads_wrote<B: Hopper>(thread: B, case: Case<B>) {
    case.fill();
    if case.is_right() {
        thread.fence_stores();
    }
    case.set_up([1]);
    case.load(0);
    thread.wait_for_phase(case.mbarrier(0), 0);
}

/// The fence that mends it is in the thread that starts the load.
#[kernel(threads = 64, shared_bytes = SHARED)]
pub fn load_over_what_threads_read<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.set_up([1]);
    for panel in 0..2 {
        case.load(panel);
        thread.wait_for_phase(case.mbarrier(0), panel);
        case.keep(index, case.shared(index).read());
        thread.barrier();
        if index == 0 && case.is_right() {
            thread.fence_stores();
        }
    }
}

/// The tensor cores read the stage last, and need no fence. That does not excuse the threads.
#[kernel(threads = 128, shared_bytes = SHARED)]
pub fn scales_read_beside_a_product<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.set_up([1]);
    for panel in 0..2 {
        case.load(panel);
        thread.wait_for_phase(case.mbarrier(0), panel);
        let scale = case.shared(index).read();
        thread.barrier();
        let sums = thread.finish_products(thread.product_async::<U16, f16, U32>(case.stage(), case.stage()));
        case.keep(index, scale ^ sums[0].to_bits());
        if case.is_right() {
            thread.fence_stores();
        }
        thread.barrier();
    }
}

#[kernel(threads = 64, shared_bytes = SHARED)]
pub fn relaxed_release_of_what_threads_read<B: Hopper>(thread: B, case: Case<B>) {
    let mut ring = Pipeline::<B, U1>::new(case.mbarrier(0));
    case.set_up([1, 1]);
    for panel in 0..2 {
        if thread.thread_index() == 0 {
            case.start_load(panel, ring.acquire(BYTES));
        } else if thread.thread_index() == 32 {
            ring.wait();
            case.keep(panel.into(), case.shared(0).read());
            if case.is_right() { ring.release(0) } else { ring.release_relaxed(0) }
        }
        ring.advance();
    }
}

#[kernel(threads = 128, shared_bytes = SHARED)]
pub fn store_with_no_fence<B: Hopper>(thread: B, case: Case<B>) {
    case.fill();
    if case.is_right() {
        thread.fence_stores();
    }
    thread.barrier();
    case.store(0);
    thread.wait_for_bulk_stores::<U0>();
}

#[kernel(threads = 128, shared_bytes = SHARED)]
pub fn one_thread_fences_before_the_barrier<B: Hopper>(thread: B, case: Case<B>) {
    case.fill();
    if case.place().0 < case.pick(128, 1) {
        thread.fence_stores();
    }
    thread.barrier();
    case.store(0);
    thread.wait_for_bulk_stores::<U0>();
}

#[kernel(threads = 128, shared_bytes = SHARED)]
pub fn stage_refilled_under_a_store<B: Hopper>(thread: B, case: Case<B>) {
    for panel in 0..2 {
        case.fill();
        thread.fence_stores();
        thread.barrier();
        case.store(panel);
        if case.is_right() {
            thread.wait_for_bulk_stores::<U0>();
        }
        thread.barrier();
    }
    thread.wait_for_bulk_stores::<U0>();
}

#[kernel(threads = 128, shared_bytes = SHARED)]
pub fn block_ends_under_a_store<B: Hopper>(thread: B, case: Case<B>) {
    case.fill();
    thread.fence_stores();
    thread.barrier();
    case.store(0);
    if case.is_right() {
        thread.wait_for_bulk_stores::<U0>();
    }
}

#[kernel(threads = 128, shared_bytes = SHARED)]
pub fn product_with_no_fence<B: Hopper>(thread: B, case: Case<B>) {
    case.fill();
    if case.is_right() {
        thread.fence_stores();
    }
    thread.barrier();
    let sums = thread.finish_products(thread.product_async::<U16, f16, U32>(case.stage(), case.stage()));
    case.keep(case.place().0, sums[0].to_bits());
}

#[kernel(threads = 128, shared_bytes = SHARED)]
pub fn operand_changed_under_a_product<B: Hopper>(thread: B, case: Case<B>) {
    case.fill();
    thread.fence_stores();
    thread.barrier();
    let sums = thread.product_async::<U16, f16, U32>(case.stage(), case.stage());
    if !case.is_right() {
        case.fill();
    }
    case.keep(case.place().0, thread.finish_products(sums)[0].to_bits());
    thread.barrier();
    case.fill();
}

#[kernel(threads = 64, shared_bytes = SHARED)]
pub fn load_before_another_warp_sets_up<B: Hopper>(thread: B, case: Case<B>) {
    if thread.thread_index() == 32 {
        thread.init_phases(case.mbarrier(0), 1);
    }
    if case.is_right() {
        thread.barrier();
    }
    case.load(0);
    thread.barrier();
    thread.wait_for_phase(case.mbarrier(0), 0);
}

#[kernel(threads = 32, shared_bytes = SHARED, cluster = 2)]
pub fn multicast_before_the_peer_sets_up<B: Hopper>(thread: B, case: Case<B>) {
    let (index, block) = case.place();
    if index == 0 {
        thread.init_phases(case.mbarrier(0), 1);
        thread.arrive_expecting(case.mbarrier(0), BYTES);
    }
    if case.is_right() {
        thread.publish_phases()
    } else {
        thread.barrier()
    }
    if index == 0 && block == 0 {
        BulkTileIterator::<_, Rows>::new(case.from, 0, MatrixCoord::default()).broadcast(
            case.stage(),
            case.mbarrier(0),
            0b11,
        );
    }
    thread.wait_for_phase(case.mbarrier(0), 0);
    thread.cluster_barrier();
}

#[kernel(threads = 1, shared_bytes = SHARED, starts_early = true)]
pub fn load_before_the_launch_ahead_ends<B: Hopper>(thread: B, case: Case<B>) {
    case.set_up([1]);
    if case.is_right() {
        thread.wait_for_previous_launch();
    }
    case.load(0);
    thread.wait_for_phase(case.mbarrier(0), 0);
}
