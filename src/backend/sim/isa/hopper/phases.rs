//! `mbarrier`.

use std::collections::VecDeque;

use super::Engines;
use super::laps::Laps;
use crate::backend::sim::check::{Access, Agent, Checker, Clock, Stamp, Time};
use crate::backend::sim::isa::memory::SimAddress;
use crate::backend::sim::memory::Spot;
use crate::backend::sim::run::{ClusterState, Collective, Context, Pause, State};
use crate::backend::sim::teams::Team;
use crate::backend::sim::{FindingKind, Operation, Weakening};
use crate::backend::{Ordering, Site};

/// The most arrivals, or bytes, that a phase can count.
const LIMIT: u32 = (1 << 20) - 1;

pub struct PhaseBarrier {
    created: Time,
    /// Whether all the threads of the cluster are known to follow the call that set it up.
    published: bool,
    arrivals: u32,
    missing_arrivals: u32,
    /// Negative if copies have come before the arrival that expects them.
    missing_bytes: i64,
    phase: u64,
    /// What the arrivals have released: those of the mbarrier's own block, and then all of them.
    released: [Clock; 2],
    /// The same at the end of the last phase, which is what a waiter acquires.
    acquired: [Clock; 2],
    /// The copies that have landed.
    landed: Clock,
    laps: Laps,
    waiters: Vec<usize>,
    /// The pieces of bulk loads, with their phases. Each lands when a thread first waits for its phase, which is the
    /// latest that a card could finish it.
    loads: VecDeque<(u64, Piece)>,
}

/// Sixteen bytes of a bulk load.
pub type Piece = (Access, [u8; 16]);

impl PhaseBarrier {
    pub fn unlanded(&self) -> Option<Access> {
        self.loads.front().map(|(_, (access, _))| *access)
    }

    fn end_phase_if_complete(&mut self, access: Access, checker: &mut Checker, woken: &mut Vec<usize>) {
        if self.missing_arrivals == 0 && self.missing_bytes == 0 {
            (self.phase, self.missing_arrivals, self.acquired) = (self.phase + 1, self.arrivals, self.released.clone());
            self.laps.end_phase(access, checker);
            woken.append(&mut self.waiters);
        }
    }
}

impl Engines {
    /// All the threads of the cluster have met to publish their barriers.
    pub fn publish(&mut self) {
        self.barriers.values_mut().for_each(|barrier| barrier.published = true);
    }

    /// What the barrier at `spot` is waiting for, in words.
    pub fn shortfall(&self, spot: Spot) -> String {
        let PhaseBarrier { phase, arrivals, missing_arrivals, missing_bytes, .. } = self.barriers[&spot];
        let bytes = match missing_bytes {
            0 => String::new(),
            1.. => format!(", and {missing_bytes} bytes fewer than expected"),
            _ => format!(", and {} bytes more than expected", -missing_bytes),
        };
        format!("phase {phase}, which has had {} of {arrivals} arrivals{bytes}", arrivals - missing_arrivals)
    }
}

pub fn init(site: Site, barrier: SimAddress<'_>, arrivals: u32) {
    let context = barrier.context;
    context.step_on_hopper(site, "mbarrier.init");
    if !(1..=LIMIT).contains(&arrivals) {
        let message = format!("a phase takes 1 to {LIMIT} arrivals, not {arrivals}");
        return context.fail(FindingKind::InvalidBarrier, message, site, "sets it up");
    }
    let Some(access) = barrier.issue(site, Operation::Store, 8, 8, true) else { return };
    let State { checker, own: ClusterState { engines, .. }, .. } = &mut *context.machine.state.borrow_mut();
    checker.record(access);
    // The order of instructions is kept from here on.
    checker.order.steps();
    let fresh = PhaseBarrier {
        created: access.stamp.time(),
        published: false,
        arrivals,
        missing_arrivals: arrivals,
        missing_bytes: 0,
        phase: 0,
        released: Default::default(),
        acquired: Default::default(),
        landed: Clock::default(),
        laps: Laps::default(),
        waiters: Vec::new(),
        loads: VecDeque::new(),
    };
    engines.barriers.insert(barrier.spot, fresh);
}

pub fn publish(site: Site, context: &Context<'_>) {
    context.step_on_hopper(site, "barrier.cluster");
    if !context.is_weakened(site, Weakening::DropBarrier) {
        context.pause(Pause::Meet(site, Team::Cluster, Collective::Publish));
    }
}

/// Checks a use of a barrier against the call that set it up. Unless it returns the access, the launch is ending.
fn touch(site: Site, barrier: SimAddress<'_>) -> Option<Access> {
    let (context, state, byte) = (barrier.context, &barrier.context.machine.state, barrier.spot.byte);
    context.step_on_hopper(site, "mbarrier");
    let access = barrier.issue(site, Operation::PhaseBarrier, 8, 8, true);
    let fault = {
        let State { checker, own: ClusterState { engines, .. }, .. } = &mut *state.borrow_mut();
        match access.zip(engines.barriers.get(&barrier.spot)) {
            Some((access, mbarrier)) => match checker.changed_since(access, mbarrier.created) {
                Some(write) => format!(
                    "the mbarrier at byte {byte} of shared memory has been overwritten, at {}",
                    checker.instructions[write.instruction()].site
                ),
                None => {
                    if !mbarrier.published {
                        checker.record_mbarrier(access);
                    }
                    return Some(access);
                }
            },
            None => format!("no mbarrier has been set up at byte {byte} of shared memory"),
        }
    };
    context.fail(FindingKind::InvalidBarrier, fault, site, "uses it");
    None
}

pub fn arrive(site: Site, barrier: SimAddress<'_>, bytes: u32, ordering: Ordering) {
    let SimAddress { context, spot } = barrier;
    let Some(access) = touch(site, barrier) else { return };
    let fault = {
        let State { checker, own: ClusterState { engines, .. }, .. } = &mut *context.machine.state.borrow_mut();
        let (now, state) = (access.stamp.time(), engines.barriers.get_mut(&spot).expect("`touch` found it"));
        if bytes > LIMIT {
            format!("a phase can expect {LIMIT} bytes, not {bytes}")
        } else if state.missing_arrivals == 0 {
            format!("there is one arrival too many for {}", engines.shortfall(spot))
        } else {
            let (order, is_remote) = (&mut checker.order, spot.buffer != context.rank());
            let (maker, released) = if ordering.releases() {
                (context.index, order.own.accesses.summary(context.index, now))
            } else {
                let agent = order.employ(Agent::Arrivals(context.index), context.index);
                let mut released = order.own.accesses.of_agents(context.index);
                released.join(&order.work_of(agent, now));
                (agent, released)
            };
            state.released[usize::from(is_remote)..].iter_mut().for_each(|clock| clock.join(&released));
            state.missing_arrivals -= 1;
            state.missing_bytes += i64::from(bytes);
            state.laps.count(access, false, checker);
            state.end_phase_if_complete(access, checker, &mut engines.woken);
            if is_remote {
                let stamp = Stamp::new(now, maker, access.stamp.instruction());
                engines.remote_arrivals.insert((context.index, spot.buffer), Access { stamp, ..access });
            }
            return;
        }
    };
    context.fail(FindingKind::InvalidBarrier, fault, site, "arrives");
}

/// Counts the bytes of a bulk load towards the current phase.
pub fn deliver(site: Site, barrier: SimAddress<'_>, bytes: usize, pieces: Vec<Piece>) {
    let Some(access) = touch(site, barrier) else { return };
    let State { checker, own: ClusterState { engines, .. }, .. } = &mut *barrier.context.machine.state.borrow_mut();
    let state = engines.barriers.get_mut(&barrier.spot).expect("`touch` found it");
    state.loads.extend(pieces.into_iter().map(|piece| (state.phase, piece)));
    state.missing_bytes -= bytes as i64;
    state.laps.count(access, true, checker);
    state.end_phase_if_complete(access, checker, &mut engines.woken);
}

/// It acquires only from the arrivals within `scope`.
pub fn wait(site: Site, barrier: SimAddress<'_>, parity: u32, scope: Team) {
    let SimAddress { context, spot } = barrier;
    let Some(access) = touch(site, barrier).filter(|_| !context.is_weakened(site, Weakening::DropWait)) else { return };
    loop {
        context.step_at(site);
        let mut borrowed = context.machine.state.borrow_mut();
        let State { checker, own: ClusterState { engines, .. }, .. } = &mut *borrowed;
        let state = engines.barriers.get_mut(&spot).expect("`touch` found it");
        let passes = state.phase % 2 != u64::from(parity);
        let stamp = Stamp::new(context.machine.clock.get(), context.index, access.stamp.instruction());
        state.laps.look(Access { stamp, ..access }, passes, checker);
        if passes || context.is_unwinding() {
            break;
        }
        state.waiters.push(context.index);
        drop(borrowed);
        context.pause(Pause::Phase(site, spot));
    }

    let State { checker, own: ClusterState { engines, .. }, .. } = &mut *context.machine.state.borrow_mut();
    let (now, state) = (context.machine.clock.get(), engines.barriers.get_mut(&spot).expect("it is there"));
    let mut agent = None;
    while let Some((_, (piece, bytes))) = state.loads.pop_front_if(|(counted_in, _)| *counted_in < state.phase) {
        SimAddress { context, spot: piece.spot }.write(&bytes);
        let agent = *agent.get_or_insert_with(|| checker.order.employ(Agent::Copies(spot), piece.stamp.thread()));
        checker.finish_copy(piece, agent, now);
    }
    if let Some(agent) = agent {
        state.landed = checker.order.work_of(agent, now);
    }
    let accesses = &mut checker.order.own.accesses;
    accesses.learn(Team::Thread, context.index, &state.acquired[usize::from(scope == Team::Cluster)]);
    accesses.learn_of_agent(Team::Thread, context.index, &state.landed);
}
