//! Happens-before: which earlier accesses are sure to precede a thread's next one, on any schedule.
//!
//! What a copy engine or a tensor core does is put down to an *agent*: a further thread, in no team but the cluster. So
//! its accesses precede only those of threads that have waited for it, or that follow such a thread.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::mem;

use super::channels::{Channels, Fenced};
use super::clock::{Clock, Key};
use super::knowledge::{Knowledge, Leaders, Snapshot};
use super::stamp::{MAX_MAKERS, Stamp, Time};
use super::timeline::Timeline;
use crate::backend::sim::memory::Spot;
use crate::backend::sim::teams::{Shape, Team};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Agent {
    /// The copies that report to one mbarrier.
    Copies(Spot),
    /// The products of the warpgroup that starts at this thread.
    Products(usize),
    /// The relaxed arrivals of this thread, which a waiter follows though it follows nothing else of the thread's.
    Arrivals(usize),
}

/// The part of the order that ends with its cluster.
pub struct ClusterOrder {
    /// The time just before it began.
    start: Time,
    pub accesses: Knowledge,
    /// A weaker order, of instructions and not of their memory accesses: shuffles and relaxed operations make it too.
    /// It decides whether an mbarrier can be lapped, and so is kept only once there is one.
    pub steps: Option<Knowledge>,
    pub(super) steps_to_words: BTreeMap<Spot, Clock>,
    pub(super) channels: Channels,
    /// By thread.
    pub(super) fenced: BTreeMap<usize, Fenced>,
    agents: HashMap<Agent, usize>,
    /// For each agent, the thread that last gave it work.
    employers: Vec<usize>,
    /// By thread.
    proxy_fences: Vec<Vec<Snapshot>>,
    /// The thread whose proxy fence last served for another's access.
    last_fencer: Cell<usize>,
    /// The last access and thread for which a search succeeded. All the pieces of a tile ask the same question.
    last_found: Cell<(Stamp, usize)>,
}

pub struct Order {
    pub(super) shape: Shape,
    leaders: Leaders,
    pub(super) timeline: Timeline,
    /// Since then, only the running cluster has taken steps.
    resumed: Time,
    pub(super) channels: Channels,
    /// The running cluster's.
    pub own: ClusterOrder,
}

impl ClusterOrder {
    fn new(shape: Shape, leaders: &Leaders) -> Self {
        Self {
            start: 0,
            accesses: Knowledge::new(shape, leaders.clone(), 0),
            steps: None,
            steps_to_words: BTreeMap::new(),
            channels: Channels::new(),
            fenced: BTreeMap::new(),
            agents: HashMap::new(),
            employers: Vec::new(),
            proxy_fences: Vec::new(),
            last_fencer: Cell::default(),
            last_found: Cell::default(),
        }
    }
}

impl Order {
    pub fn new(shape: Shape) -> Self {
        let leaders_of = |thread| Team::ALL.map(|team| shape.members(team, thread).start);
        let leaders = (0..shape.cluster_threads()).map(leaders_of).collect();
        let own = ClusterOrder::new(shape, &leaders);
        Self { shape, leaders, timeline: Timeline::default(), resumed: 0, channels: Channels::new(), own }
    }

    pub fn spare(&self) -> ClusterOrder {
        ClusterOrder::new(self.shape, &self.leaders)
    }

    pub fn begin_cluster(&mut self, number: u64, now: Time) {
        let own = &mut self.own;
        own.accesses.reset(self.timeline.begin(number));
        (own.start, own.steps) = (now, None);
        own.steps_to_words.clear();
        own.channels.clear();
        own.fenced.clear();
        own.proxy_fences.clear();
        own.last_found.take();
        self.resume(now);
    }

    /// The steps after `now` are those of the cluster whose order is in place.
    pub fn resume(&mut self, now: Time) {
        self.resumed = now;
        self.timeline.resume(self.own.accesses.cluster, now);
    }

    pub fn end_cluster(&mut self) {
        self.timeline.end(self.own.accesses.cluster);
    }

    /// The order of instructions, which is kept from now on.
    pub fn steps(&mut self) -> &mut Knowledge {
        let cluster = self.own.accesses.cluster;
        self.own.steps.get_or_insert_with(|| Knowledge::new(self.shape, self.leaders.clone(), cluster))
    }

    /// The number that stands for `agent` in a stamp.
    pub fn employ(&mut self, agent: Agent, employer: usize) -> usize {
        let ClusterOrder { agents, employers, .. } = &mut self.own;
        let index = *agents.entry(agent).or_insert(employers.len());
        employers.resize(agents.len(), 0);
        employers[index] = employer;
        assert!(self.leaders.len() + index < MAX_MAKERS, "the simulator cannot tell so many mbarriers apart");
        self.leaders.len() + index
    }

    /// The same, for one that has been employed.
    pub fn number_of(&self, agent: Agent) -> usize {
        self.leaders.len() + self.own.agents[&agent]
    }

    /// All that the agent of this number has done until `now`.
    pub fn work_of(&self, agent: usize, now: Time) -> Clock {
        Clock::of(Key::new(self.own.accesses.cluster, Team::Thread, agent), now)
    }

    /// The thread that answers for an access.
    pub fn author(&self, access: Stamp) -> usize {
        access.thread().checked_sub(self.leaders.len()).map_or(access.thread(), |agent| self.own.employers[agent])
    }

    /// `fence.proxy.async`.
    pub fn fence_proxy(&mut self, thread: usize, now: Time) {
        self.own.proxy_fences.resize_with(self.leaders.len(), Vec::new);
        self.own.proxy_fences[thread].push(self.own.accesses.snapshot(thread, now));
    }

    /// Whether a proxy fence lies between a thread's `access` to its shared memory and `thread`'s next. Any thread of
    /// that block may make it.
    pub fn is_fenced(&self, access: Stamp, thread: usize) -> bool {
        let (ClusterOrder { accesses, proxy_fences, last_fencer, .. }, maker) = (&self.own, access.thread());
        let has_one_between = |fencer: &usize| {
            let fences = proxy_fences.get(*fencer).map_or(&[][..], Vec::as_slice);
            let later = &fences[fences.partition_point(|fence| fence.time < access.time())..];
            let first = later.get(later.partition_point(|fence| !accesses.followed(maker, access.time(), fence)));
            first.is_some_and(|fence| self.precedes(Stamp::new(fence.time, *fencer, 0), thread))
        };
        has_one_between(&maker) || {
            let block = self.shape.members(Team::Block, maker);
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

    /// Whether this cluster made the access, and has all been through a barrier since.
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
            && (time <= accesses.last_barrier() || accesses.has_met(access.thread(), time, thread))
    }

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

    /// Puts another cluster's order in place of this one's.
    pub fn exchange(&mut self, other: &mut ClusterOrder) {
        mem::swap(&mut self.own, other);
    }
}
