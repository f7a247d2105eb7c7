//! Runs the clusters one after another in index order, with help from the host's other cores.
//!
//! The caller's thread starts at the first cluster. Once the launch proves long, worker threads take clusters from the
//! other end, each with its own `Machine`. Their results are used only if they are clean and touch nothing that another
//! wrote, so that they equal what the caller's thread would have got. Otherwise that thread runs all the clusters.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope, ScopedJoinHandle};

use super::grid::Grid;
use super::{Launch, Machine, Outcome, panics};
use crate::backend::sim::Finding;
use crate::backend::sim::check::{Footprint, Time};

/// The steps to run before workers start. A shorter launch would be over before a worker had mapped its stacks.
const STEPS_ALONE: Time = 100_000;

/// The most stacks that all the workers of a process may hold, however many cores and launches it has.
const MAX_WORKER_STACKS: usize = 8192;

static WORKER_STACKS: AtomicUsize = AtomicUsize::new(0);

/// The work queue that the caller's thread and the workers share.
struct Work {
    unclaimed: Mutex<Range<u64>>,
    /// Whether the clusters have turned out to be faulty, or perhaps not independent.
    is_cancelled: AtomicBool,
}

type Worker<'scope> = ScopedJoinHandle<'scope, Option<(Outcome, Footprint)>>;

pub fn run_one_by_one(launch: Launch<'_>) -> Outcome {
    let machine = Machine::new(launch);
    let mut grid = Grid::new(&machine);
    let work = Work { unclaimed: Mutex::new(0..launch.shape.clusters()), is_cancelled: AtomicBool::new(false) };
    let (mut outcomes, mut next) = (Vec::new(), 0);
    let ending = thread::scope(|scope| {
        let _cancel = CancelOnDrop(&work);
        // A launch nested in a kernel gets no workers, since the outer launch may be using the cores.
        let mut workers = (panics::is_in_kernel() || cfg!(panic = "abort")).then(Vec::new);
        while let Some(number) = { work.unclaimed().next() } {
            next = number + 1;
            run_cluster(&mut grid, &machine, number, || {
                if workers.is_none() && machine.clock.get() >= STEPS_ALONE {
                    workers = Some(work.spawn_workers(scope, launch));
                }
                work.watch(&machine);
                !(launch.stops_at_first && machine.has_findings())
            })?;
        }
        outcomes = work.collect(workers.unwrap_or_default(), &machine).unwrap_or_default();
        let rest = if outcomes.is_empty() { next..launch.shape.clusters() } else { 0..0 };
        let goes_on = || !(launch.stops_at_first && machine.has_findings());
        rest.into_iter().try_for_each(|number| run_cluster(&mut grid, &machine, number, goes_on))
    });
    let mut outcome = machine.take_outcome(ending.err().flatten().map(|finding| *finding));
    outcomes.into_iter().for_each(|other| outcome.join(other, launch.buffers));
    outcome
}

/// Runs a cluster until it ends, a finding ends the launch, or `goes_on` returns false after a round.
fn run_cluster(
    grid: &mut Grid<'_>,
    machine: &Machine<'_>,
    number: u64,
    mut goes_on: impl FnMut() -> bool,
) -> Result<(), Option<Box<Finding>>> {
    let slot = grid.start(number);
    loop {
        let has_ended = grid.run_round(slot)?;
        // Only unwinding can stop a cluster that is under way.
        if !goes_on() && (has_ended || cfg!(panic = "unwind")) {
            return Err(None);
        } else if has_ended {
            return Ok(());
        }
        grid.check_progress(slot).map_err(|finding| Box::new(machine.launch.explain_wait(*finding)))?;
    }
}

impl Work {
    fn unclaimed(&self) -> MutexGuard<'_, Range<u64>> {
        self.unclaimed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Cancels the workers if the last round on `machine` had an atomic or a finding. Returns false once cancelled.
    fn watch(&self, machine: &Machine<'_>) -> bool {
        if machine.state.borrow().activity.has_atomics || machine.has_findings() {
            self.is_cancelled.store(true, Relaxed);
        }
        !self.is_cancelled.load(Relaxed)
    }

    fn spawn_workers<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        launch: Launch<'scope>,
    ) -> Vec<Worker<'scope>> {
        let left = self.unclaimed().size_hint().0;
        if left == 0 || self.is_cancelled.load(Relaxed) {
            return Vec::new();
        }
        let cores = launch.settings.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
        let spawn = |_| {
            let stacks = Stacks::reserve(launch.shape.cluster_threads())?;
            let body = move || (self.run_worker(launch, cores as u64), stacks).0;
            thread::Builder::new().spawn_scoped(scope, body).ok()
        };
        (0..left.min(cores - 1)).map_while(spawn).collect()
    }

    fn run_worker(&self, launch: Launch<'_>, cores: u64) -> Option<(Outcome, Footprint)> {
        let (machine, cancel) = (Machine::new(launch), CancelOnDrop(self));
        let mut grid = Grid::new(&machine);
        loop {
            // Neighbouring clusters touch the same pages, so a worker takes a range. Ranges shrink, so that all workers
            // end together.
            let claimed = {
                let mut unclaimed = self.unclaimed();
                let end = unclaimed.end;
                unclaimed.end -= (end - unclaimed.start).div_ceil(2 * cores);
                unclaimed.end..end
            };
            if claimed.is_empty() {
                std::mem::forget(cancel);
                let footprint = machine.state.borrow().checker.footprint();
                return Some((machine.take_outcome(None), footprint));
            }
            for number in claimed {
                run_cluster(&mut grid, &machine, number, || self.watch(&machine)).ok()?;
            }
        }
    }

    /// Joins the workers, and returns their outcomes if all can be used.
    fn collect(&self, workers: Vec<Worker<'_>>, machine: &Machine<'_>) -> Option<Vec<Outcome>> {
        let mut footprint = (!workers.is_empty()).then(|| machine.state.borrow().checker.footprint());
        let results = Vec::from_iter(workers.into_iter().map(|worker| worker.join().ok().flatten()));
        let mut outcomes = Vec::new();
        for (outcome, its) in results.into_iter().collect::<Option<Vec<_>>>()? {
            footprint = Some(footprint?.join(its)?);
            outcomes.push(outcome);
        }
        (!self.is_cancelled.load(Relaxed)).then_some(outcomes)
    }
}

/// A guard that cancels the workers when its owner returns or unwinds.
struct CancelOnDrop<'a>(&'a Work);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.0.is_cancelled.store(true, Relaxed);
    }
}

/// One worker's share of [`MAX_WORKER_STACKS`].
struct Stacks(usize);

impl Stacks {
    fn reserve(count: usize) -> Option<Self> {
        let add = |held: usize| Some(held + count).filter(|&total| total <= MAX_WORKER_STACKS);
        WORKER_STACKS.try_update(Relaxed, Relaxed, add).ok().map(|_| Self(count))
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        WORKER_STACKS.fetch_sub(self.0, Relaxed);
    }
}
