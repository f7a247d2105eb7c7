//! A stand-alone mbarrier, for signals outside a ring.

use core::marker::PhantomData;

use super::SharedStorage;
use super::storage::{Footprint, Place};
use crate::backend::{Hopper, Pointer, Shared};
use crate::shape::Extent;

/// An mbarrier in shared memory, whose phase ends once `Arrivals` threads have arrived. It needs sm_90a.
///
/// A thread that arrives goes on at once, and any thread can wait.
///
/// ```
/// use warploom::backend::{GlobalMut, Hopper, PointerMut, Pointer, Simulator};
/// use warploom::tile::{Mbarrier, SharedStorage};
/// use warploom::typenum::U1;
///
/// #[warploom::kernel(threads = 64, shared_bytes = Mbarrier::<B, U1>::BYTES)]
/// fn hand_over<B: Hopper>(thread: B, out: GlobalMut<B, u32>) {
///     let written = Mbarrier::<B, U1>::new(thread);
///     if thread.thread_index() == 32 {
///         out.write(1);
///         written.arrive();
///     } else if thread.thread_index() == 0 {
///         written.wait(0);
///         out.write(out.read() + 1);
///     }
/// }
///
/// let mut out = [0];
/// assert!(HandOver::simulate(&Simulator::new(), 1, &mut out).is_clean());
/// assert_eq!(out, [2]);
/// ```
#[doc(alias = "cuda::barrier", alias = "ClusterBarrier")]
pub struct Mbarrier<B: Hopper, Arrivals>(Shared<B, u64>, PhantomData<Arrivals>);

impl<B: Hopper, Arrivals> Copy for Mbarrier<B, Arrivals> {}

impl<B: Hopper, Arrivals> Clone for Mbarrier<B, Arrivals> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Hopper, Arrivals: Extent> SharedStorage for Mbarrier<B, Arrivals> {
    type Backend = B;
    const FOOTPRINT: Footprint = Footprint { mbarriers: 1, ..Footprint::EMPTY };

    #[inline(always)]
    fn at(place: Place<B>) -> Self {
        Self(place.mbarriers, PhantomData)
    }

    #[inline(always)]
    fn init(self) {
        self.0.thread().init_phases(self.0, Arrivals::VALUE as u32);
    }
}

impl<B: Hopper, Arrivals: Extent> Mbarrier<B, Arrivals> {
    /// Arrives at the mbarrier. A thread that waits for this phase sees this thread's earlier stores.
    #[doc(alias = "mbarrier.arrive")]
    #[inline(always)]
    #[track_caller]
    pub fn arrive(self) {
        self.0.thread().arrive(self.0, self.0.thread().cluster_rank());
    }

    /// Waits for the end of this phase, counted from 0. It must be the current phase, or the one before.
    #[doc(alias = "mbarrier.try_wait")]
    #[inline(always)]
    #[track_caller]
    pub fn wait(self, phase: u32) {
        self.0.thread().wait_for_phase(self.0, phase);
    }
}
