//! The state of one run, on one thread of the host.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::mem;
use std::ops::Range;

use super::{Launch, Outcome};
use crate::backend::sim::check::{Checker, ClusterChecker, Time};
use crate::backend::sim::debug::{NanTrace, PrintBuffer};
use crate::backend::sim::isa::{CopyQueue, HopperState, Operand};
use crate::backend::sim::memory::{Changes, Label, Memory, POISON, Spot};
use crate::backend::sim::profile::{ClusterRequests, Profiler};
use crate::backend::sim::teams::{MAX_CLUSTER, Shape};
use crate::backend::sim::{Finding, LANES, Mutation, SourceLine, Witness};

/// The state that the simulated threads and their scheduler share. Only one of them runs at a time.
pub struct Machine<'a> {
    pub launch: Launch<'a>,
    /// The number of the running cluster.
    pub cluster: Cell<u64>,
    pub clock: Cell<Time>,
    /// The time at which the running thread must yield.
    pub(super) turn_end: Cell<Time>,
    /// Whether the order is `BlockOrder::Straggling`.
    pub has_stragglers: bool,
    /// Whether the running cluster is to yield before its next plain access to global memory.
    pub is_after_atomic: Cell<bool>,
    pub memory: RefCell<Memory>,
    /// The running cluster's NaN trace.
    pub nans: RefCell<NanTrace>,
    /// The finding for the first NaN that any cluster has stored.
    pub nan: RefCell<Option<Finding>>,
    /// The rest of the state. It is never borrowed across a pause.
    pub state: RefCell<State>,
}

pub struct State {
    pub checker: Checker,
    pub profiler: Profiler,
    /// The running cluster's state.
    pub own: ClusterState,
    pub activity: RoundActivity,
    pub prints: PrintBuffer,
    pub(super) mutations: BTreeSet<Mutation>,
}

/// The state of one cluster's instructions in flight.
pub struct ClusterState {
    /// Each thread's unfinished copies.
    pub copies: Vec<CopyQueue>,
    pub hopper: HopperState,
    /// For each warp, its lanes' operands for the next warp-wide instruction.
    pub offered: Vec<[Operand; LANES]>,
    /// For each warp, the operands of the last warp-wide instruction, which some lanes may still have to read.
    pub gathered: Vec<[Operand; LANES]>,
}

/// The running cluster's activity in global memory during this round, which shows whether it is waiting for another.
#[derive(Default)]
pub struct RoundActivity {
    pub has_atomics: bool,
    pub has_written: bool,
    /// Whether a thread has stopped in the middle of its work, and not at a wait. It may hold the lock that others poll.
    pub is_busy: bool,
    /// Whether a thread has stopped just short of the first plain access after an atomic operation.
    pub may_straggle: bool,
    /// The words that a thread has polled: read again and found unchanged.
    pub polled: Vec<Spot>,
    /// The words that atomic operations have changed.
    pub changed: Vec<Spot>,
}

/// The saved state of a cluster while another runs.
pub struct Suspended {
    number: u64,
    is_after_atomic: bool,
    shared: Vec<Vec<u8>>,
    checker: ClusterChecker,
    requests: ClusterRequests,
    state: ClusterState,
    nans: NanTrace,
}

impl<'a> Machine<'a> {
    pub(super) fn new(launch: Launch<'a>) -> Self {
        let state = State {
            checker: Checker::new(launch.settings, launch.shape, launch.buffers),
            profiler: Profiler::default(),
            own: ClusterState::new(launch.shape),
            activity: RoundActivity::default(),
            prints: PrintBuffer::default(),
            mutations: BTreeSet::new(),
        };
        let (cluster, clock, turn_end, has_stragglers, is_after_atomic, nans, nan) = Default::default();
        let memory = Memory { shared: Vec::new(), changes: Changes::none(launch.buffers) }.into();
        Self {
            launch,
            cluster,
            clock,
            turn_end,
            has_stragglers,
            is_after_atomic,
            memory,
            nans,
            nan,
            state: state.into(),
        }
    }

    pub(super) fn begin_cluster(&self, number: u64) {
        let (shared, state) = (&mut self.memory.borrow_mut().shared, &mut *self.state.borrow_mut());
        self.cluster.set(number);
        self.is_after_atomic.set(false);
        shared.resize_with(self.launch.shape.cluster, || vec![0; self.launch.shape.shared_bytes]);
        shared.iter_mut().for_each(|bytes| bytes.fill(POISON));
        state.checker.order.begin_cluster(number, self.clock.get());
        state.profiler.own.number = number;
        state.own.copies.iter_mut().for_each(CopyQueue::clear);
        state.own.hopper = HopperState::default();
        self.nans.take();
    }

    /// Makes the state for one more cluster.
    pub(super) fn spare(&self) -> Suspended {
        let (checker, state) = (self.state.borrow().checker.spare(), ClusterState::new(self.launch.shape));
        let (number, is_after_atomic, shared, requests, nans) = Default::default();
        Suspended { number, is_after_atomic, shared, checker, requests, state, nans }
    }

    /// Swaps the running cluster with `other`.
    pub(super) fn swap_cluster(&self, other: &mut Suspended) {
        let state = &mut *self.state.borrow_mut();
        other.number = self.cluster.replace(other.number);
        other.is_after_atomic = self.is_after_atomic.replace(other.is_after_atomic);
        mem::swap(&mut self.memory.borrow_mut().shared, &mut other.shared);
        state.checker.swap_cluster(&mut other.checker);
        mem::swap(&mut state.profiler.own, &mut other.requests);
        mem::swap(&mut state.own, &mut other.state);
        mem::swap(&mut *self.nans.borrow_mut(), &mut other.nans);
    }

    /// Takes the run's outcome. Call it before the remaining threads unwind, since their destructors may touch memory
    /// in any order.
    pub(super) fn take_outcome(&self, ending: Option<Finding>) -> Outcome {
        if let Some(finding) = ending.as_ref().filter(|_| cfg!(panic = "abort")) {
            panic!(
                "{finding}\nwith `panic = \"abort\"` the simulator cannot unwind the kernel to return this in a report"
            );
        }
        let State { checker, profiler, prints, mutations, .. } = &mut *self.state.borrow_mut();
        Outcome {
            findings: checker.take_findings().into_iter().chain(self.nan.take()).chain(ending).collect(),
            profile: profiler.take(&checker.instructions),
            changes: mem::replace(&mut self.memory.borrow_mut().changes, Changes::none(self.launch.buffers)),
            mutations: mem::take(mutations),
            prints: mem::take(prints),
            steps: self.clock.get(),
            has_communication: checker.has_communication,
        }
    }

    pub fn has_findings(&self) -> bool {
        self.state.borrow().checker.has_findings() || self.nan.borrow().is_some()
    }

    /// The label of the buffer or the shared memory that `spot` is in.
    pub fn label(&self, spot: Spot) -> Option<Label> {
        let Some(buffer) = spot.buffer.checked_sub(MAX_CLUSTER) else { return Some(Label::SHARED) };
        self.launch.buffers.get(buffer).map(|buffer| buffer.label)
    }

    /// A witness for `threads`, which must all be in one block of the running cluster.
    pub fn witness(&self, threads: &[usize], line: Option<SourceLine>, action: impl Into<String>) -> Witness {
        let locate = |&thread: &usize| self.launch.shape.locate(self.cluster.get(), thread);
        Witness::new(locate(&threads[0]).0, threads.iter().map(|thread| locate(thread).1).collect(), line, action)
    }
}

impl ClusterState {
    fn new(shape: Shape) -> Self {
        let threads = shape.cluster_threads();
        let operands = vec![[Operand::default(); LANES]; threads.div_ceil(LANES)];
        let (copies, hopper) = (vec![CopyQueue::default(); threads], HopperState::default());
        Self { copies, hopper, offered: operands.clone(), gathered: operands }
    }
}

impl State {
    /// Closes the open requests of `threads`, which are whole warps that have reconverged.
    pub(super) fn converge(&mut self, threads: Range<usize>) {
        threads.step_by(LANES).for_each(|first| self.profiler.converge(first / LANES, &self.checker.instructions));
    }
}

impl RoundActivity {
    pub(super) fn clear(&mut self) {
        (self.has_atomics, self.has_written, self.is_busy, self.may_straggle) = Default::default();
        self.polled.clear();
        self.changed.clear();
    }
}
