//! Finds *laps*: an mbarrier's phase can advance twice before a waiter tests it, or an arrival can count in the wrong
//! phase.
//!
//! A wait names only a parity. So it identifies a phase only if it is sure to come after the previous phase ends, and
//! before the next phase ends. Both are judged by execution order, so a lap is found on every schedule.

use crate::backend::sim::check::{Access, Checker, Stamp, Time, VectorClock, VirtualThread};
use crate::backend::sim::teams::Team;
use crate::backend::sim::{Finding, FindingKind};

/// The record of a phase, from which to decide whether a thread is ordered after its end.
#[derive(Default)]
struct Phase {
    arrivals: Vec<Stamp>,
    has_copies: bool,
    end: Time,
}

#[derive(Default)]
pub struct Laps {
    /// The current phase, and the two before it.
    phases: [Phase; 3],
    /// Each thread's last wait that succeeded during the current phase.
    waits: Vec<Stamp>,
    /// The execution-order clock of all the arrivals and TMA loads so far.
    counted: VectorClock,
    /// The value of `counted` at the end of the last phase.
    ended: VectorClock,
}

const LAP_HELP: &str = "have each waiter arrive at a second mbarrier, and wait for that before the next arrival, as a \
                        `Pipeline` does";

impl Laps {
    /// Records an arrival or a TMA load, which must be ordered after the end of the last phase.
    pub fn count(&mut self, access: Access, is_copy: bool, checker: &mut Checker) {
        if !self.follows_phase(1, access, checker) {
            let what = if is_copy { "a copy" } else { "an arrival" };
            let message =
                format!("{what} may reach an mbarrier before its last phase has ended, and count towards that");
            report(access, self.phases[1].arrivals.last().copied(), message, checker);
        }
        self.counted.join(&checker.order.execution().release_clock(access.stamp.thread(), access.stamp.time()));
        if is_copy { self.phases[0].has_copies = true } else { self.phases[0].arrivals.push(access.stamp) }
    }

    /// Ends the current phase. Every wait that succeeded during it must be ordered before this end.
    pub fn end_phase(&mut self, access: Access, checker: &mut Checker) {
        let execution = checker.order.execution();
        let is_lapped = |wait: &Stamp| {
            *wait != Stamp::NONE && !execution.is_covered(execution.cluster, wait.thread(), wait.time(), &self.counted)
        };
        if let Some(wait) = self.waits.drain(..).find(is_lapped) {
            let message = "an mbarrier's phase can advance twice before a waiter looks, which would then hang";
            report(access, Some(wait), message.into(), checker);
        }
        let (virtual_thread, now) =
            (checker.order.issue_to(VirtualThread::TmaLoads(access.spot), access.stamp.thread()), access.stamp.time());
        self.counted.join(&checker.order.virtual_clock(virtual_thread, now));
        (self.ended, self.phases[0].end) = (self.counted.clone(), now);
        self.phases.rotate_right(1);
        self.phases[0] = Phase::default();
    }

    /// Records a wait, which either `passes` now or blocks until the current phase ends.
    pub fn record_wait(&mut self, access: Access, passes: bool, checker: &mut Checker) {
        let (thread, back) = (access.stamp.thread(), 1 + usize::from(passes));
        if !self.follows_phase(back, access, checker) {
            let message = "an mbarrier's phase can advance twice before a waiter looks, so its parity may mean either";
            report(access, self.phases[back].arrivals.last().copied(), message.into(), checker);
        }
        if passes {
            checker.order.execution().acquire(Team::Thread, thread, &self.ended);
            self.waits.resize(self.waits.len().max(thread + 1), Stamp::NONE);
            self.waits[thread] = access.stamp;
        }
    }

    /// Whether the thread of `access` is ordered after the end of the phase that is `back` phases before the current
    /// one.
    fn follows_phase(&self, back: usize, access: Access, checker: &mut Checker) -> bool {
        let (phase, thread) = (&self.phases[back], access.stamp.thread());
        phase.end == 0 || {
            let (virtual_thread, execution) =
                (checker.order.virtual_index(VirtualThread::TmaLoads(access.spot)), checker.order.execution());
            execution.follows(virtual_thread, phase.end, thread)
                || !phase.has_copies
                    && phase.arrivals.iter().all(|arrival| execution.follows(arrival.thread(), arrival.time(), thread))
        }
    }
}

fn report(access: Access, earlier: Option<Stamp>, message: String, checker: &mut Checker) {
    let site = checker.instructions[access.stamp.instruction()].site;
    checker.report(FindingKind::InvalidBarrier, site, access.spot, |checker| {
        Finding::new(FindingKind::InvalidBarrier, message)
            .at(checker.place_of(access))
            .seen_by(earlier.into_iter().chain([access.stamp]).map(|stamp| checker.witness(stamp)))
            .with_help(LAP_HELP)
    });
}
