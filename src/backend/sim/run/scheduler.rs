//! Gives the threads of a cluster their turns, and holds them at barriers and at instructions that a team runs
//! together.

use std::mem;
use std::ops::Range;

use super::fibers::Fibers;
use super::registers::Registers;
use super::stalls::Stall;
use super::{Collective, Machine, Pause};
use crate::backend::sim::teams::{MAX_CLUSTER, Team};
use crate::backend::sim::{Finding, FindingKind, LANES};

/// The most steps in a turn. It keeps the lanes of a warp near each other, and a spinning thread from starving others.
const TURN_STEPS: u64 = 256;

pub struct Scheduler<'a> {
    machine: &'a Machine<'a>,
    fibers: Fibers<'a>,
    /// Each thread's reason for its last pause.
    pauses: Vec<Pause>,
    /// The threads of this round, and of the next.
    round: Vec<usize>,
    ready: Vec<usize>,
    /// How many threads are waiting for each team, by its first thread and then its level.
    waiting: Vec<[usize; Team::ALL.len()]>,
    /// For each block, how many threads are in warps that have returned. No block or cluster barrier waits for them.
    returned: [usize; MAX_CLUSTER],
    registers: Registers,
    steps: u64,
    shuffler: Option<fastrand::Rng>,
}

impl<'a> Scheduler<'a> {
    pub fn new(machine: &'a Machine<'a>) -> Self {
        let threads = machine.launch.shape.cluster_threads();
        Self {
            machine,
            fibers: Fibers::new(machine),
            pauses: vec![Pause::Finished; threads],
            round: Vec::new(),
            ready: Vec::new(),
            waiting: vec![Default::default(); threads],
            returned: [0; _],
            registers: Registers::default(),
            steps: 0,
            shuffler: None,
        }
    }

    pub fn begin(&mut self, number: u64) {
        self.pauses.fill(Pause::Turn(None));
        self.ready.extend(0..self.pauses.len());
        (self.returned, self.registers, self.steps) = Default::default();
        // Each cluster has its own random sequence, so that its schedule does not depend on which cluster ran before
        // it.
        let seed = self.machine.launch.settings.seed;
        self.shuffler =
            (seed != 0).then(|| fastrand::Rng::with_seed(seed ^ number.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    }

    /// Gives each ready thread one turn, and says whether the cluster has ended.
    pub fn run_round(&mut self, idle_turns: &mut u64) -> Result<bool, Box<Finding>> {
        let Machine { clock, turn_end, launch, state, .. } = self.machine;
        mem::swap(&mut self.round, &mut self.ready);
        if let Some(shuffler) = &mut self.shuffler {
            shuffler.shuffle(&mut self.round);
        }
        let mut is_busy = false;
        for turn in 0..self.round.len() {
            let (thread, start) = (self.round[turn], clock.get());
            turn_end.set(start + TURN_STEPS);
            let pause = self.fibers.run(thread)?;
            *idle_turns = if matches!(pause, Pause::Poll(..)) { *idle_turns + 1 } else { 0 };
            is_busy |= matches!(pause, Pause::Turn(_));
            self.note(thread, pause)?;
            self.steps += clock.get() - start;
            if self.steps > launch.settings.step_limit {
                return Err(self.stall().out_of_steps(launch.settings.step_limit).into());
            }
        }
        self.round.clear();
        state.borrow_mut().activity.is_busy = is_busy;
        self.ready.append(&mut state.borrow_mut().own.hopper.woken);
        match self.ready.is_empty() {
            true if self.pauses.iter().any(|pause| *pause != Pause::Finished) => Err(self.stall().stuck().into()),
            has_ended => Ok(has_ended),
        }
    }

    fn note(&mut self, thread: usize, pause: Pause) -> Result<(), Box<Finding>> {
        self.pauses[thread] = pause;
        match pause {
            Pause::Turn(_) | Pause::Poll(..) => self.ready.push(thread),
            Pause::Meet(_, team, _) => {
                let members = self.machine.launch.shape.members(team, thread);
                self.waiting[members.start][team as usize] += 1;
                self.meet(team, members)?;
            }
            Pause::Finished => self.leave(thread)?,
            Pause::Mbarrier(..) => {}
        }
        Ok(())
    }

    /// Handles `thread`'s return. If it was the last of its warp, that may complete a barrier at which the other warps
    /// wait.
    fn leave(&mut self, thread: usize) -> Result<(), Box<Finding>> {
        let shape = self.machine.launch.shape;
        let warp = shape.members(Team::Warp, thread);
        if self.pauses[warp.clone()].iter().rev().all(|pause| matches!(pause, Pause::Finished)) {
            self.returned[thread / shape.threads] += warp.len();
            [Team::Block, Team::Cluster]
                .into_iter()
                .try_for_each(|team| self.meet(team, shape.members(team, thread)))?;
        }
        Ok(())
    }

    /// Releases a team once all its threads have arrived. It is a finding if they are at different calls.
    fn meet(&mut self, team: Team, members: Range<usize>) -> Result<(), Box<Finding>> {
        let shape = self.machine.launch.shape;
        let returned = match team {
            Team::Cluster => self.returned.iter().sum(),
            Team::Block => self.returned[members.start / shape.threads],
            _ => 0,
        };
        let waiting = &mut self.waiting[members.start][team as usize];
        if *waiting == 0 || *waiting + returned < members.len() {
            return Ok(());
        }
        *waiting = 0;
        let mut present = self.pauses[members.clone()].iter().filter(|pause| !matches!(pause, Pause::Finished));
        let Some(&own @ Pause::Meet(site, _, collective)) = present.next() else { unreachable!("one is waiting") };
        if present.any(|pause| *pause != own) {
            return Err(self.stall().at_different_calls(team, members).into());
        }

        if let Collective::Registers { count, is_claim } = collective {
            self.registers.ask(shape, members.start, count.into(), is_claim).map_err(|message| {
                let witness = self.machine.witness(&Vec::from_iter(members.clone()), Some(site.into()), "ask for it");
                Finding::new(FindingKind::Requirement, message).seen_by([witness])
            })?;
            while let Some(leader) = self.registers.grant(shape) {
                self.wake(shape.members(Team::Warpgroup, leader));
            }
        } else {
            self.wake(members.clone());
        }

        let (state, now) = (&mut *self.machine.state.borrow_mut(), self.machine.clock.get());
        let order = &mut state.checker.order.own;
        match collective {
            Collective::Barrier if returned == 0 => order.accesses.barrier(team, members.start, now),
            Collective::Barrier => {
                let warps = members.clone().step_by(LANES).filter(|&first| self.pauses[first] != Pause::Finished);
                order.accesses.barrier_of_warps(&Vec::from_iter(warps), now);
            }
            Collective::PublishMbarriers => state.own.hopper.publish(),
            _ if team == Team::Warp => {
                state.own.gathered[members.start / LANES] = state.own.offered[members.start / LANES]
            }
            _ => {}
        }
        if let Some(execution) = &mut order.execution {
            execution.barrier(team, members.start, now);
        }
        state.converge(members);
        Ok(())
    }

    fn wake(&mut self, threads: Range<usize>) {
        for (thread, pause) in threads.clone().zip(&mut self.pauses[threads]) {
            if let Pause::Meet(site, ..) = *pause {
                *pause = Pause::Turn(Some(site));
                self.ready.push(thread);
            }
        }
    }

    pub fn stall(&self) -> Stall<'_> {
        Stall { machine: self.machine, pauses: &self.pauses, registers: &self.registers }
    }

    /// Unwinds the unfinished threads, so that their destructors run.
    pub fn unwind(&mut self) {
        self.fibers.unwind();
    }
}
