//! Runs clusters that are resident at the same time, and may wait for each other.
//!
//! A cluster that seems to be polling is *parked* until one of its words changes. That is only a guess, so it is also
//! retried, for longer each time, whenever nothing else can run.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::mem;

use super::grid::Grid;
use super::machine::RoundActivity;
use super::{Launch, MAX_LIVE_THREADS, Machine, Outcome};
use crate::backend::sim::memory::Spot;
use crate::backend::sim::{Finding, FindingKind};

/// An order in which the [`Simulator`](crate::backend::Simulator) schedules blocks, or clusters if the kernel has them.
///
/// A card may take any of these orders. The manual says [what each
/// finds](crate::manual::simulator#blocks-that-run-together).
///
/// ```
/// use warploom::backend::sim::BlockOrder;
/// use warploom::backend::{Ordering, Simulator};
/// use warploom::prelude::*;
///
/// #[warploom::kernel(threads = 1)]
/// fn take_a_ticket<B: Backend>(thread: B, next: GlobalMut<B, u32>, tickets: GlobalMut<B, u32>) {
///     tickets.offset(thread.block_index().x.into()).write(next.atomic_add(1, Ordering::Relaxed));
/// }
///
/// let (backwards, mut tickets) = (Simulator::new().with_block_order(BlockOrder::Descending), [0; 3]);
/// assert!(TakeATicket::simulate(&backwards, 3, &mut [0], &mut tickets).is_clean());
/// assert_eq!(tickets, [2, 1, 0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlockOrder {
    /// The lowest block that is not waiting runs. Unless the launch is cooperative, a block starts only once the one
    /// before it has ended, as on a card with room for one.
    Ascending,
    /// The highest block that is not waiting runs.
    Descending,
    /// Neighbouring blocks take turns at each atomic operation. The seed picks which goes first.
    Interleaved,
    /// As [`Ascending`](Self::Ascending), but one block at a time is held up between an atomic operation and its next
    /// access to global memory, for as long as any other can run.
    Straggling,
}

/// The score that a round adds to its cluster if it only polls, if it has other atomic operations, or if it has
/// neither.
const SPIN_SCORES: [u64; 3] = [1 << 16, 1 << 6, 1];

/// A cluster that has started.
#[derive(Default)]
struct Live {
    number: u64,
    /// The evidence that the cluster is spinning. It is parked once this passes a threshold.
    spin_score: u64,
    /// The words that the cluster has polled since it was last parked.
    polled: BTreeSet<Spot>,
}

struct ConcurrentRun<'a> {
    machine: &'a Machine<'a>,
    grid: Grid<'a>,
    order: BlockOrder,
    unstarted: VecDeque<u64>,
    /// The resident clusters, by slot.
    live: Vec<Live>,
    /// The slots that can run, by their priority.
    ready: BTreeMap<u64, usize>,
    parked: BTreeSet<usize>,
    straggler: Option<usize>,
    /// For each word, the parked slots to wake when it changes.
    watchers: BTreeMap<Spot, BTreeSet<usize>>,
    /// How many clusters to keep resident unless more are needed. It is small, since each holds its threads' stacks.
    window: usize,
    /// Whether the unstarted clusters have been put in groups of `window`, with the lowest group first.
    is_grouped: bool,
    /// How many times nothing could run, since a cluster last ended.
    stalls: u32,
    /// How many of those stalls came since a parked cluster was last woken. Each makes the next retry longer.
    retries: u32,
    turns: u64,
}

pub fn run(launch: Launch<'_>, order: BlockOrder) -> Outcome {
    let mut machine = Machine::new(launch);
    machine.has_stragglers = order == BlockOrder::Straggling;
    let window = (1024 / launch.shape.cluster_threads()).clamp(2, 8);
    let mut unstarted = Vec::from_iter(0..launch.shape.clusters());
    match order {
        BlockOrder::Ascending | BlockOrder::Straggling => {}
        BlockOrder::Descending => unstarted.reverse(),
        BlockOrder::Interleaved => {
            let mut random = fastrand::Rng::with_seed(launch.settings.seed);
            unstarted.chunks_mut(window).for_each(|group| random.shuffle(group));
        }
    }
    let mut concurrent = ConcurrentRun {
        machine: &machine,
        grid: Grid::new(&machine),
        order,
        unstarted: unstarted.into(),
        live: Vec::new(),
        ready: BTreeMap::new(),
        parked: BTreeSet::new(),
        straggler: None,
        watchers: BTreeMap::new(),
        window,
        is_grouped: false,
        stalls: 0,
        retries: 0,
        turns: 0,
    };
    let ending = concurrent.run().err();
    machine.take_outcome(ending.map(|finding| *finding))
}

impl ConcurrentRun<'_> {
    fn run(&mut self) -> Result<(), Box<Finding>> {
        let stops_at_first = self.machine.launch.stops_at_first && cfg!(panic = "unwind");
        while self.grid.live() + self.unstarted.len() > 0 && !(stops_at_first && self.machine.has_findings()) {
            let wants_more = self.order == BlockOrder::Interleaved && self.grid.live() < self.window;
            if (self.ready.is_empty() && self.grid.live() < self.room() || wants_more)
                && let Some(number) = self.unstarted.pop_front()
            {
                let slot = self.grid.start(number);
                self.live.resize_with(self.live.len().max(slot + 1), Live::default);
                self.live[slot] = Live { number, ..Live::default() };
                self.make_ready(slot);
            } else if let Some((priority, slot)) = self.ready.pop_first() {
                self.run_round(priority, slot)?;
            } else if let Some(slot) = self.straggler.take() {
                self.make_ready(slot);
            } else {
                self.stall()?;
            }
        }
        Ok(())
    }

    /// How many clusters may be resident now.
    fn room(&self) -> usize {
        let shape = self.machine.launch.shape;
        let most = (MAX_LIVE_THREADS as usize / shape.cluster_threads()).max(1);
        // Only in descending order can a cluster rightly wait for one that has not started. A stall that a retry has
        // ended was a wrong guess, so it takes many of those to make more room.
        let doublings = match self.is_grouped {
            true => self.retries.max(self.stalls / 16).max(1),
            false => 0,
        };
        if shape.is_cooperative { most } else { (self.window << doublings.min(16)).min(most) }
    }

    fn run_round(&mut self, priority: u64, slot: usize) -> Result<(), Box<Finding>> {
        let has_ended = self.grid.run_round(slot)?;
        let RoundActivity { has_atomics, has_written, is_busy, may_straggle, polled, changed } =
            &self.machine.state.borrow().activity;
        for watcher in changed.iter().filter_map(|word| self.watchers.remove(word)).flatten().collect::<Vec<_>>() {
            if self.parked.remove(&watcher) {
                self.retries = 0;
                self.make_ready(watcher);
            }
        }
        if has_ended {
            (self.stalls, self.retries) = (0, 0);
            return Ok(());
        }

        let live = &mut self.live[slot];
        live.polled.extend(polled);
        let only_polls = !polled.is_empty() && !has_written && !is_busy;
        live.spin_score += SPIN_SCORES[if only_polls { 0 } else { 2 - usize::from(*has_atomics) }];
        if live.spin_score >= SPIN_SCORES[0] << (2 * self.retries.min(6)) {
            live.spin_score = 0;
            mem::take(&mut live.polled)
                .into_iter()
                .for_each(|word| _ = self.watchers.entry(word).or_default().insert(slot));
            self.parked.insert(slot);
        } else if *may_straggle && self.straggler.is_none() {
            self.straggler = Some(slot);
        } else if *has_atomics {
            self.make_ready(slot);
        } else {
            self.ready.insert(priority, slot);
        }
        Ok(())
    }

    fn make_ready(&mut self, slot: usize) {
        self.turns += 1;
        let priority = match self.order {
            BlockOrder::Ascending | BlockOrder::Straggling => self.live[slot].number,
            BlockOrder::Descending => !self.live[slot].number,
            BlockOrder::Interleaved => self.turns,
        };
        self.ready.insert(priority, slot);
    }

    /// Handles a stall: every resident cluster is parked, and there is no room for another. It retries them, or reports
    /// a deadlock.
    fn stall(&mut self) -> Result<(), Box<Finding>> {
        let lowest = self.parked.iter().copied().min_by_key(|&slot| self.live[slot].number).expect("one is under way");
        let is_final = self.unstarted.is_empty() || self.order != BlockOrder::Descending;
        if self.retries > if is_final { 1 } else { 16 } {
            self.grid.check_progress(lowest).map_err(|deadlock| match is_final {
                true => deadlock,
                false => {
                    let message = format!("this order of blocks needs more than {MAX_LIVE_THREADS} threads at once");
                    Finding::new(FindingKind::InvalidLaunch, message).into()
                }
            })?;
        }
        // The parked clusters may be waiting for lower ones. In a chain of waits, every cluster down to the first would
        // have to be resident, so start the rest in groups from the low end.
        if self.order == BlockOrder::Descending && !mem::replace(&mut self.is_grouped, true) {
            let groups = self.unstarted.make_contiguous().chunks(self.window).rev();
            self.unstarted = groups.flatten().copied().collect();
        }
        (self.stalls, self.retries) = (self.stalls.saturating_add(1), self.retries.saturating_add(1));
        mem::take(&mut self.parked).into_iter().for_each(|slot| self.make_ready(slot));
        Ok(())
    }
}

impl Launch<'_> {
    /// Explains the deadlock of a block that polls global memory while the blocks after it have not started.
    pub(super) fn explain_wait(self, mut deadlock: Finding) -> Finding {
        if deadlock.place.is_some_and(|place| place.buffer.is_some()) && self.shape.clusters() > 1 {
            deadlock.message += &match self.settings.occupancy_shortfall(self.shape) {
                Some(reason) => format!(", and {reason}"),
                None => ". All the blocks would fit on the card at once, but the launch does not ask for that".into(),
            };
            deadlock = deadlock.with_help(
                "a block may wait only for lower ones, unless the kernel is `cooperative`: a card need not start \
                 another until it ends",
            );
        }
        deadlock
    }
}
