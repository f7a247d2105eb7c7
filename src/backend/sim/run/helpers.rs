//! Runs the clusters one after another in index order, with help from the host's other cores.
//!
//! The caller's thread starts at the first cluster. Once the launch proves long, helpers take clusters from the other
//! end, each on a machine of its own. Their work is used only if it is clean and touches nothing that another wrote, so
//! that it is just what the caller's thread would have made. Otherwise that thread goes on through all the clusters.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, Scope, ScopedJoinHandle};

use super::grid::Grid;
use super::{Launch, Machine, Outcome, panics};
use crate::backend::sim::Finding;
use crate::backend::sim::check::{Footprint, Time};

/// A shorter launch is over before a helper has its stacks.
const STEPS_ALONE: Time = 100_000;

/// The most stacks that all the helpers of a process may hold, whatever its cores and its launches.
const MAX_HELPERS_STACKS: usize = 8192;

static HELPERS_STACKS: AtomicUsize = AtomicUsize::new(0);

/// What the caller's thread and the helpers share.
struct Work {
    unclaimed: Mutex<Range<u64>>,
    /// Whether the clusters have turned out to be faulty, or perhaps not independent.
    is_called_off: AtomicBool,
}

type Helper<'scope> = ScopedJoinHandle<'scope, Option<(Outcome, Footprint)>>;

pub fn run_one_by_one(launch: Launch<'_>) -> Outcome {
    let machine = Machine::new(launch);
    let mut grid = Grid::new(&machine);
    let work = Work { unclaimed: Mutex::new(0..launch.shape.clusters()), is_called_off: AtomicBool::new(false) };
    let (mut helped, mut next) = (Vec::new(), 0);
    let ending = thread::scope(|scope| {
        let _call_off = CallOff(&work);
        // A launch inside a kernel has the cores no more to itself than that kernel does.
        let mut helpers = (panics::is_in_kernel() || cfg!(panic = "abort")).then(Vec::new);
        while let Some(number) = { work.unclaimed().next() } {
            next = number + 1;
            run_cluster(&mut grid, &machine, number, || {
                if helpers.is_none() && machine.clock.get() >= STEPS_ALONE {
                    helpers = Some(work.hire(scope, launch));
                }
                work.watch(&machine);
                !(launch.stops_at_first && machine.has_findings())
            })?;
        }
        helped = work.collect(helpers.unwrap_or_default(), &machine).unwrap_or_default();
        let rest = if helped.is_empty() { next..launch.shape.clusters() } else { 0..0 };
        let goes_on = || !(launch.stops_at_first && machine.has_findings());
        rest.into_iter().try_for_each(|number| run_cluster(&mut grid, &machine, number, goes_on))
    });
    let mut outcome = machine.take_outcome(ending.err().flatten().map(|finding| *finding));
    helped.into_iter().for_each(|other| outcome.join(other, launch.buffers));
    outcome
}

/// Runs a cluster to its end, to a finding that ends the launch, or to a round after which it does not go on.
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

    /// Says whether the helpers' work can still be of use, after a round on `machine`.
    fn watch(&self, machine: &Machine<'_>) -> bool {
        if machine.state.borrow().traffic.has_atomics || machine.has_findings() {
            self.is_called_off.store(true, Relaxed);
        }
        !self.is_called_off.load(Relaxed)
    }

    fn hire<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, launch: Launch<'scope>) -> Vec<Helper<'scope>> {
        let left = self.unclaimed().size_hint().0;
        if left == 0 || self.is_called_off.load(Relaxed) {
            return Vec::new();
        }
        let cores = launch.settings.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
        let hire = |_| {
            let stacks = Stacks::reserve(launch.shape.cluster_threads())?;
            let help = move || (self.help(launch, cores as u64), stacks).0;
            thread::Builder::new().spawn_scoped(scope, help).ok()
        };
        (0..left.min(cores - 1)).map_while(hire).collect()
    }

    fn help(&self, launch: Launch<'_>, cores: u64) -> Option<(Outcome, Footprint)> {
        let (machine, call_off) = (Machine::new(launch), CallOff(self));
        let mut grid = Grid::new(&machine);
        loop {
            // Neighbours touch the same pages, so a helper takes a run of them. The runs shrink, so that all end together.
            let claimed = {
                let mut unclaimed = self.unclaimed();
                let end = unclaimed.end;
                unclaimed.end -= (end - unclaimed.start).div_ceil(2 * cores);
                unclaimed.end..end
            };
            if claimed.is_empty() {
                std::mem::forget(call_off);
                let footprint = machine.state.borrow().checker.footprint();
                return Some((machine.take_outcome(None), footprint));
            }
            for number in claimed {
                run_cluster(&mut grid, &machine, number, || self.watch(&machine)).ok()?;
            }
        }
    }

    /// What the helpers did, if all of it can be used.
    fn collect(&self, helpers: Vec<Helper<'_>>, machine: &Machine<'_>) -> Option<Vec<Outcome>> {
        let mut footprint = (!helpers.is_empty()).then(|| machine.state.borrow().checker.footprint());
        let results = Vec::from_iter(helpers.into_iter().map(|helper| helper.join().ok().flatten()));
        let mut outcomes = Vec::new();
        for (outcome, its) in results.into_iter().collect::<Option<Vec<_>>>()? {
            footprint = Some(footprint?.join(its)?);
            outcomes.push(outcome);
        }
        (!self.is_called_off.load(Relaxed)).then_some(outcomes)
    }
}

/// Stops the helpers, however its owner leaves.
struct CallOff<'a>(&'a Work);

impl Drop for CallOff<'_> {
    fn drop(&mut self) {
        self.0.is_called_off.store(true, Relaxed);
    }
}

/// One helper's share of [`MAX_HELPERS_STACKS`].
struct Stacks(usize);

impl Stacks {
    fn reserve(count: usize) -> Option<Self> {
        let add = |held: usize| Some(held + count).filter(|&total| total <= MAX_HELPERS_STACKS);
        HELPERS_STACKS.try_update(Relaxed, Relaxed, add).ok().map(|_| Self(count))
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        HELPERS_STACKS.fetch_sub(self.0, Relaxed);
    }
}
