//! Finds an mbarrier whose phases can run ahead of those who use them.
//!
//! A wait names only a parity. So it means one phase only if it is sure to come after the end of the phase before that,
//! and before the end of the phase after. Both are judged by the order of instructions, and so on every schedule.

use crate::backend::sim::check::{Access, Agent, Checker, Clock, Stamp, Time};
use crate::backend::sim::teams::Team;
use crate::backend::sim::{Finding, FindingKind};

/// Enough of a phase to say whether a thread is sure that it has ended.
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
    /// By thread, the last wait that the current phase let through.
    waits: Vec<Stamp>,
    /// What the arrivals and the copies so far follow, and the same at the end of the last phase.
    counted: Clock,
    ended: Clock,
}

const TWO_WAYS: &str = "have each waiter arrive at a second mbarrier, and wait for that before the next arrival, as a \
                        `Pipeline` does";

impl Laps {
    /// An arrival, or a copy that reports to the mbarrier.
    pub fn count(&mut self, access: Access, is_copy: bool, checker: &mut Checker) {
        if !self.is_sure_of(1, access, checker) {
            let what = if is_copy { "a copy" } else { "an arrival" };
            let message =
                format!("{what} may reach an mbarrier before its last phase has ended, and count towards that");
            report(access, self.phases[1].arrivals.last().copied(), message, checker);
        }
        self.counted.join(&checker.order.steps().summary(access.stamp.thread(), access.stamp.time()));
        if is_copy { self.phases[0].has_copies = true } else { self.phases[0].arrivals.push(access.stamp) }
    }

    pub fn end_phase(&mut self, access: Access, checker: &mut Checker) {
        let steps = checker.order.steps();
        let is_lapped = |wait: &Stamp| {
            *wait != Stamp::NONE && !steps.is_covered(steps.cluster, wait.thread(), wait.time(), &self.counted)
        };
        if let Some(wait) = self.waits.drain(..).find(is_lapped) {
            let message = "an mbarrier's phase can advance twice before a waiter looks, which would then hang";
            report(access, Some(wait), message.into(), checker);
        }
        let (agent, now) =
            (checker.order.employ(Agent::Copies(access.spot), access.stamp.thread()), access.stamp.time());
        self.counted.join(&checker.order.work_of(agent, now));
        (self.ended, self.phases[0].end) = (self.counted.clone(), now);
        self.phases.rotate_right(1);
        self.phases[0] = Phase::default();
    }

    /// A wait, which `passes` now or else once the current phase ends.
    pub fn look(&mut self, access: Access, passes: bool, checker: &mut Checker) {
        let (thread, back) = (access.stamp.thread(), 1 + usize::from(passes));
        if !self.is_sure_of(back, access, checker) {
            let message = "an mbarrier's phase can advance twice before a waiter looks, so its parity may mean either";
            report(access, self.phases[back].arrivals.last().copied(), message.into(), checker);
        }
        if passes {
            checker.order.steps().learn(Team::Thread, thread, &self.ended);
            self.waits.resize(self.waits.len().max(thread + 1), Stamp::NONE);
            self.waits[thread] = access.stamp;
        }
    }

    /// Whether the thread that makes `access` follows the end of the phase that is `back` before the current one.
    fn is_sure_of(&self, back: usize, access: Access, checker: &mut Checker) -> bool {
        let (phase, thread) = (&self.phases[back], access.stamp.thread());
        phase.end == 0 || {
            let (agent, steps) = (checker.order.number_of(Agent::Copies(access.spot)), checker.order.steps());
            steps.follows(agent, phase.end, thread)
                || !phase.has_copies
                    && phase.arrivals.iter().all(|arrival| steps.follows(arrival.thread(), arrival.time(), thread))
        }
    }
}

fn report(access: Access, earlier: Option<Stamp>, message: String, checker: &mut Checker) {
    let site = checker.instructions[access.stamp.instruction()].site;
    checker.report(FindingKind::InvalidBarrier, site, access.spot, |checker| {
        Finding::new(FindingKind::InvalidBarrier, message)
            .at(checker.place_of(access))
            .seen_by(earlier.into_iter().chain([access.stamp]).map(|stamp| checker.witness(stamp)))
            .with_help(TWO_WAYS)
    });
}
