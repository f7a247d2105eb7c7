//! Happens-before: which earlier accesses are sure to precede a thread's next one, on any schedule.
//!
//! An access by a TMA load or a tensor core is attributed to a *virtual thread*, which no barrier orders. So the access
//! happens before only those threads that have waited for it, or that are ordered after such a thread.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::mem;

use super::atomics::{FenceClocks, ReleaseClocks};
use super::clock::{Key, VectorClock};
use super::stamp::{MAX_ACCESSORS, Stamp, Time};
use super::team_clocks::{Leaders, Snapshot, TeamClocks};
use super::timeline::Timeline;
use crate::backend::sim::memory::Spot;
use crate::backend::sim::teams::{Shape, Team};

/// A source of asynchronous events, which is ordered with the real threads only by waits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum VirtualThread {
    /// The TMA loads that complete on the mbarrier at this address.
    TmaLoads(Spot),
    /// The `wgmma` of the warpgroup that starts at this thread.
    Wgmma(usize),
    /// The relaxed arrivals of this thread. A waiter is ordered after them, but not after the thread's own accesses.
    RelaxedArrivals(usize),
}

/// The happens-before state that ends with its cluster.
pub struct ClusterOrder {
    /// The time just before the cluster began.
    start: Time,
    /// The order of memory accesses, which decides races.
    pub accesses: TeamClocks,
    /// Execution order: the order of instructions and not of their memory accesses, so shuffles and relaxed operations
    /// add to it too. It decides whether an mbarrier can be lapped, and so is tracked only once there is an mbarrier.
    pub execution: Option<TeamClocks>,
    /// The execution-order clock that atomic writes have left at each word.
    pub(super) execution_at_words: BTreeMap<Spot, VectorClock>,
    /// The releases of block and cluster scope.
    pub(super) releases: ReleaseClocks,
    /// The memory fences of each thread.
    pub(super) fence_clocks: BTreeMap<usize, FenceClocks>,
    virtual_threads: HashMap<VirtualThread, usize>,
    /// For each virtual thread, the real thread that last issued work to it.
    issuers: Vec<usize>,
    /// The proxy fences of each thread, oldest first.
    proxy_fences: Vec<Vec<Snapshot>>,
    /// The thread whose proxy fence last covered another thread's access. It is tried first.
    last_fencer: Cell<usize>,
    /// The last query that `precedes` searched for and found true. All the pieces of a tile make the same query.
    last_found: Cell<(Stamp, usize)>,
}

pub struct HappensBefore {
    pub(super) shape: Shape,
    leaders: Leaders,
    pub(super) timeline: Timeline,
    /// The time when the running cluster last resumed. No other cluster has taken a step since.
    resumed: Time,
    /// The releases of GPU scope.
    pub(super) releases: ReleaseClocks,
    /// The running cluster's state.
    pub own: ClusterOrder,
}

impl ClusterOrder {
    fn new(shape: Shape, leaders: &Leaders) -> Self {
        Self {
            start: 0,
            accesses: TeamClocks::new(shape, leaders.clone(), 0),
            execution: None,
            execution_at_words: BTreeMap::new(),
            releases: ReleaseClocks::new(),
            fence_clocks: BTreeMap::new(),
            virtual_threads: HashMap::new(),
            issuers: Vec::new(),
            proxy_fences: Vec::new(),
            last_fencer: Cell::default(),
            last_found: Cell::default(),
        }
    }
}

impl HappensBefore {
    pub fn new(shape: Shape) -> Self {
        let leaders_of = |thread| Team::ALL.map(|team| shape.members(team, thread).start);
        let leaders = (0..shape.cluster_threads()).map(leaders_of).collect();
        let own = ClusterOrder::new(shape, &leaders);
        Self { shape, leaders, timeline: Timeline::default(), resumed: 0, releases: ReleaseClocks::new(), own }
    }

    pub fn spare(&self) -> ClusterOrder {
        ClusterOrder::new(self.shape, &self.leaders)
    }

    pub fn begin_cluster(&mut self, number: u64, now: Time) {
        let own = &mut self.own;
        own.accesses.reset(self.timeline.begin(number));
        (own.start, own.execution) = (now, None);
        own.execution_at_words.clear();
        own.releases.clear();
        own.fence_clocks.clear();
        own.proxy_fences.clear();
        own.last_found.take();
        self.resume(now);
    }

    /// Attributes the steps after `now` to the cluster whose state is in `own`.
    pub fn resume(&mut self, now: Time) {
        self.resumed = now;
        self.timeline.resume(self.own.accesses.cluster, now);
    }

    pub fn end_cluster(&mut self) {
        self.timeline.end(self.own.accesses.cluster);
    }

    /// The clocks of execution order, which is tracked from the first call of this method.
    pub fn execution(&mut self) -> &mut TeamClocks {
        let cluster = self.own.accesses.cluster;
        self.own.execution.get_or_insert_with(|| TeamClocks::new(self.shape, self.leaders.clone(), cluster))
    }

    /// Records that `issuer` gave work to `virtual_thread`, and returns the virtual thread's index for stamps.
    pub fn issue_to(&mut self, virtual_thread: VirtualThread, issuer: usize) -> usize {
        let ClusterOrder { virtual_threads, issuers, .. } = &mut self.own;
        let index = *virtual_threads.entry(virtual_thread).or_insert(issuers.len());
        issuers.resize(virtual_threads.len(), 0);
        issuers[index] = issuer;
        assert!(self.leaders.len() + index < MAX_ACCESSORS, "the simulator cannot tell so many mbarriers apart");
        self.leaders.len() + index
    }

    /// The index of a virtual thread that has already been given work.
    pub fn virtual_index(&self, virtual_thread: VirtualThread) -> usize {
        self.leaders.len() + self.own.virtual_threads[&virtual_thread]
    }

    /// A clock that covers all that the virtual thread of this index has done until `now`.
    pub fn virtual_clock(&self, virtual_thread: usize, now: Time) -> VectorClock {
        VectorClock::of(Key::new(self.own.accesses.cluster, Team::Thread, virtual_thread), now)
    }

    /// The real thread to name for an access: the one that made it, or that issued it to a virtual thread.
    pub fn issuer_of(&self, access: Stamp) -> usize {
        access
            .thread()
            .checked_sub(self.leaders.len())
            .map_or(access.thread(), |virtual_thread| self.own.issuers[virtual_thread])
    }

    /// Records a proxy fence: `fence.proxy.async`.
    pub fn fence_proxy(&mut self, thread: usize, now: Time) {
        self.own.proxy_fences.resize_with(self.leaders.len(), Vec::new);
        self.own.proxy_fences[thread].push(self.own.accesses.snapshot(thread, now));
    }

    /// Whether a proxy fence lies between an `access` to shared memory and `thread`'s next step. Any thread of the
    /// accessor's block may make the fence.
    pub fn is_fenced(&self, access: Stamp, thread: usize) -> bool {
        let (ClusterOrder { accesses, proxy_fences, last_fencer, .. }, accessor) = (&self.own, access.thread());
        let has_one_between = |fencer: &usize| {
            let fences = proxy_fences.get(*fencer).map_or(&[][..], Vec::as_slice);
            let later = &fences[fences.partition_point(|fence| fence.time < access.time())..];
            let first = later.get(later.partition_point(|fence| !accesses.followed(accessor, access.time(), fence)));
            first.is_some_and(|fence| self.precedes(Stamp::new(fence.time, *fencer, 0), thread))
        };
        has_one_between(&accessor) || {
            let block = self.shape.members(Team::Block, accessor);
            let likeliest = Some(last_fencer.get()).filter(|fencer| block.contains(fencer));
            likeliest.into_iter().chain(block).find(has_one_between).map(|fencer| last_fencer.set(fencer)).is_some()
        }
    }

    /// The number of the cluster that made an access.
    pub fn cluster_of(&self, access: Stamp) -> u64 {
        self.timeline.number_at(access.time())
    }

    /// Whether no other cluster has run since the access.
    pub fn is_recent(&self, access: Stamp) -> bool {
        access.time() > self.resumed
    }

    pub fn in_this_cluster(&self, access: Stamp) -> bool {
        self.is_recent(access)
            || access.time() > self.own.start && self.timeline.cluster_at(access.time()) == self.own.accesses.cluster
    }

    /// Whether the running cluster made the access, and all its threads have passed a barrier since.
    pub fn before_barrier(&self, access: Stamp) -> bool {
        access.time() <= self.own.accesses.last_barrier() && self.in_this_cluster(access)
    }

    /// Whether nothing can ever be ordered after the access.
    pub fn is_never_released(&self, access: Stamp) -> bool {
        self.timeline.is_never_released(access.time())
    }

    /// Whether program order and barriers alone put `access` before `thread`'s next.
    pub fn plainly_precedes(&self, access: Stamp, thread: usize) -> bool {
        let (accesses, time) = (&self.own.accesses, access.time());
        self.in_this_cluster(access)
            && (time <= accesses.last_barrier() || accesses.is_barrier_ordered(access.thread(), time, thread))
    }

    /// Whether `access` happens before `thread`'s next step.
    pub fn precedes(&self, access: Stamp, thread: usize) -> bool {
        self.plainly_precedes(access, thread) || self.own.last_found.get() == (access, thread) || {
            let cluster = self.timeline.cluster_at(access.time());
            let is_found = self.own.accesses.has_acquired(cluster, access.thread(), access.time(), thread);
            if is_found {
                self.own.last_found.set((access, thread));
            }
            is_found
        }
    }

    /// Swaps the running cluster's state with `other`.
    pub fn swap_cluster(&mut self, other: &mut ClusterOrder) {
        mem::swap(&mut self.own, other);
    }
}
