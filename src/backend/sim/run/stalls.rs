//! Makes the findings for a block that cannot go on, which say what each of its threads waits for.

use std::ops::Range;

use super::registers::Registers;
use super::{Collective, Machine, Pause};
use crate::backend::Site;
use crate::backend::sim::teams::Team;
use crate::backend::sim::{Finding, FindingKind};

/// The most witnesses in a finding: enough to show a pattern when every thread waits for something different.
const MAX_WITNESSES: usize = 8;

pub struct Stall<'a> {
    pub machine: &'a Machine<'a>,
    pub pauses: &'a [Pause],
    pub registers: &'a Registers,
}

impl Stall<'_> {
    pub fn at_different_calls(&self, team: Team, threads: Range<usize>) -> Finding {
        let (members, call) = team.words();
        let message = format!("the {members} of a {} reach different {call}s", team.name());
        self.finding(FindingKind::Divergence, message, threads).with_help("make the call outside the branch")
    }

    /// The finding for a cluster in which no thread can run, and not all have finished.
    pub fn stuck(&self) -> Finding {
        const EARLY_EXIT: &str = "a thread with no work must still make the call: skip its accesses, not the rest";
        if let Some((leader, message)) = self.registers.shortfall(self.machine.launch.shape) {
            return self
                .finding(FindingKind::Deadlock, message, self.machine.launch.shape.members(Team::Warpgroup, leader))
                .with_help("a block keeps the registers that it was launched with: release more, or claim fewer");
        }
        let meetings = self.pauses.iter().enumerate().filter_map(|(thread, pause)| match pause {
            Pause::Meet(_, team, _) => Some((*team, thread)),
            _ => None,
        });
        let narrowest = meetings.rev().max_by_key(|&(team, _)| team as usize);
        let at_mbarrier = self.pauses.iter().any(|pause| matches!(pause, Pause::Mbarrier(..)));
        let Some((team, thread)) = narrowest.filter(|_| !at_mbarrier) else {
            return self
                .finding(FindingKind::Deadlock, "threads wait for an mbarrier's phase that never ends", self.everyone())
                .with_help("check the parity, the count of arrivals, and the bytes expected against those copied");
        };
        let (threads, (members, call)) = (self.machine.launch.shape.members(team, thread), team.words());
        let wider = self.pauses[threads.clone()].iter().find_map(|pause| match pause {
            Pause::Meet(_, other, _) if *other != team => Some(other.name()),
            _ => None,
        });
        let team = team.name();
        if let Some(wider) = wider {
            let message =
                format!("some {members} of a {team} wait for the others, which wait for them at the {wider}'s barrier");
            self.finding(FindingKind::Deadlock, message, self.everyone())
        } else {
            let message = format!("some {members} of a {team} never reach a {call}");
            self.finding(FindingKind::Divergence, message, threads).with_help(EARLY_EXIT)
        }
    }

    pub fn endless_polling(&self) -> Option<Finding> {
        let polled = |pause: &Pause| if let Pause::Poll(_, spot) = pause { Some(*spot) } else { None };
        let place = self.machine.state.borrow().checker.place_of_word(self.pauses.iter().find_map(polled)?);
        let message = format!("{place} is polled, but no thread that could change it is running");
        Some(self.finding(FindingKind::Deadlock, message, self.everyone()).at(place))
    }

    pub fn out_of_steps(&self, limit: u64) -> Finding {
        self.finding(FindingKind::StepLimit, format!("a block is still running after {limit} steps"), self.everyone())
            .with_help("if the loop does end, raise the limit with `Simulator::with_step_limit`")
    }

    fn everyone(&self) -> Range<usize> {
        0..self.pauses.len()
    }

    /// A finding with a witness for each place where some of `threads` are.
    fn finding(&self, kind: FindingKind, message: impl Into<String>, threads: Range<usize>) -> Finding {
        let mut groups: Vec<(Pause, Vec<usize>)> = Vec::new();
        let block = |thread: usize| thread / self.machine.launch.shape.threads;
        for thread in threads {
            match groups
                .iter_mut()
                .find(|(pause, members)| *pause == self.pauses[thread] && block(members[0]) == block(thread))
            {
                Some((_, members)) => members.push(thread),
                None => groups.push((self.pauses[thread], vec![thread])),
            }
        }
        groups.sort_by_key(|(pause, _)| pause.site().is_none());
        let witnesses = groups
            .into_iter()
            .take(MAX_WITNESSES)
            .map(|(pause, threads)| self.machine.witness(&threads, pause.site().map(Into::into), self.action(pause)));
        Finding::new(kind, message).seen_by(witnesses)
    }

    fn action(&self, pause: Pause) -> String {
        match pause {
            Pause::Turn(Some(_)) => "last got here".into(),
            Pause::Turn(None) => "made no access yet".into(),
            Pause::Poll(_, spot) => format!("kept polling {}", self.machine.state.borrow().checker.place_of_word(spot)),
            Pause::Mbarrier(_, spot) => {
                format!("waited here for the end of {}", self.machine.state.borrow().own.hopper.describe_wait(spot))
            }
            Pause::Meet(_, _, Collective::Wgmma { descriptors }) => {
                format!("waited here to multiply, with the descriptors {descriptors:x?}")
            }
            Pause::Meet(_, _, Collective::Shuffle { bytes }) => format!("waited here to shuffle {bytes} bytes"),
            Pause::Meet(_, _, Collective::VoltaMma { crosswise }) => {
                format!("waited here to multiply, with crosswise = {crosswise:?}")
            }
            Pause::Meet(_, _, Collective::MatrixLoad { matrices, transposed }) => {
                format!("waited here to load {matrices} matrices, with transposed = {transposed}")
            }
            Pause::Meet(_, team, _) => format!("waited here for the {}", team.name()),
            Pause::Finished => "had returned".into(),
        }
    }
}

impl Team {
    fn name(self) -> &'static str {
        ["cluster", "block", "warpgroup", "warp", "thread"][self as usize]
    }

    /// The words that a finding uses for the team's members, and for the instruction at which they wait.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Cluster | Self::Block => ("threads", "barrier"),
            Self::Warpgroup => ("threads", "warpgroup-wide instruction"),
            Self::Warp | Self::Thread => ("lanes", "warp-wide instruction"),
        }
    }
}

impl Pause {
    pub(super) fn site(self) -> Option<Site> {
        match self {
            Self::Turn(site) => site,
            Self::Poll(site, _) | Self::Meet(site, ..) | Self::Mbarrier(site, _) => Some(site),
            Self::Finished => None,
        }
    }
}
