//! The mbarrier: a barrier in shared memory, each of whose phases ends once it has counted its arrivals and TMA bytes.

use std::collections::VecDeque;

use super::HopperState;
use super::laps::Laps;
use crate::backend::sim::check::{Access, Checker, Stamp, Time, VectorClock, VirtualThread};
use crate::backend::sim::isa::memory::SimAddress;
use crate::backend::sim::memory::Spot;
use crate::backend::sim::run::{ClusterState, Collective, Context, Pause, State};
use crate::backend::sim::teams::Team;
use crate::backend::sim::{FindingKind, Operation, Weakening};
use crate::backend::{Ordering, Site};

/// The most arrivals, or bytes, that a phase can count.
const LIMIT: u32 = (1 << 20) - 1;

pub struct Mbarrier {
    created: Time,
    /// Whether `mbarrier.init` is known to happen before the next step of every thread in the cluster.
    published: bool,
    arrivals: u32,
    missing_arrivals: u32,
    /// The transaction count. It is negative if TMA loads have come before the arrival that expects them.
    missing_bytes: i64,
    phase: u64,
    /// The clocks that arrivals have released: first from the mbarrier's own block alone, and then from the whole
    /// cluster.
    released: [VectorClock; 2],
    /// The value of `released` at the end of the last phase, which is what a waiter acquires.
    acquired: [VectorClock; 2],
    /// The clock of the TMA loads that have completed.
    landed: VectorClock,
    laps: Laps,
    waiters: Vec<usize>,
    /// The pieces of TMA loads in flight, each with the phase that counts it. A piece is written when a thread first
    /// waits for that phase, which is the latest that a card could finish it.
    loads: VecDeque<(u64, Piece)>,
}

/// Sixteen bytes of a TMA load.
pub type Piece = (Access, [u8; 16]);

impl Mbarrier {
    pub fn oldest_load(&self) -> Option<Access> {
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

impl HopperState {
    /// Marks every mbarrier's initialisation as visible, once the whole cluster has reached `publish_phases`.
    pub fn publish(&mut self) {
        self.barriers.values_mut().for_each(|barrier| barrier.published = true);
    }

    /// Describes, for a finding, the arrivals and bytes that the mbarrier at `spot` still needs.
    pub fn describe_wait(&self, spot: Spot) -> String {
        let Mbarrier { phase, arrivals, missing_arrivals, missing_bytes, .. } = self.barriers[&spot];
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
        let message = format!("an mbarrier's phase takes 1 to {LIMIT} arrivals, not {arrivals}");
        return context.fail(FindingKind::InvalidBarrier, message, site, "sets it up");
    }
    let Some(access) = barrier.issue(site, Operation::Store, 8, 8, true) else { return };
    let State { checker, own: ClusterState { hopper, .. }, .. } = &mut *context.machine.state.borrow_mut();
    checker.record(access);
    // Start to track execution order, which the check for laps needs.
    checker.order.execution();
    let fresh = Mbarrier {
        created: access.stamp.time(),
        published: false,
        arrivals,
        missing_arrivals: arrivals,
        missing_bytes: 0,
        phase: 0,
        released: Default::default(),
        acquired: Default::default(),
        landed: VectorClock::default(),
        laps: Laps::default(),
        waiters: Vec::new(),
        loads: VecDeque::new(),
    };
    hopper.barriers.insert(barrier.spot, fresh);
}

pub fn publish(site: Site, context: &Context<'_>) {
    context.step_on_hopper(site, "barrier.cluster");
    if !context.is_weakened(site, Weakening::DropBarrier) {
        context.pause(Pause::Meet(site, Team::Cluster, Collective::PublishMbarriers));
    }
}

/// Checks that an mbarrier is initialised and not overwritten, and returns the access. `None` means that the launch is
/// ending.
fn check_use(site: Site, barrier: SimAddress<'_>) -> Option<Access> {
    let (context, state, byte) = (barrier.context, &barrier.context.machine.state, barrier.spot.byte);
    context.step_on_hopper(site, "mbarrier");
    let access = barrier.issue(site, Operation::PhaseBarrier, 8, 8, true);
    let fault = {
        let State { checker, own: ClusterState { hopper, .. }, .. } = &mut *state.borrow_mut();
        match access.zip(hopper.barriers.get(&barrier.spot)) {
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
    let Some(access) = check_use(site, barrier) else { return };
    let fault = {
        let State { checker, own: ClusterState { hopper, .. }, .. } = &mut *context.machine.state.borrow_mut();
        let (now, state) = (access.stamp.time(), hopper.barriers.get_mut(&spot).expect("`check_use` found it"));
        if bytes > LIMIT {
            format!("an mbarrier's phase can expect {LIMIT} bytes, not {bytes}")
        } else if state.missing_arrivals == 0 {
            format!("there is one arrival too many for {}", hopper.describe_wait(spot))
        } else {
            let (order, is_remote) = (&mut checker.order, spot.buffer != context.rank());
            let (accessor, released) = if ordering.releases() {
                (context.index, order.own.accesses.release_clock(context.index, now))
            } else {
                let virtual_thread = order.issue_to(VirtualThread::RelaxedArrivals(context.index), context.index);
                let mut released = order.own.accesses.acquired_virtual(context.index);
                released.join(&order.virtual_clock(virtual_thread, now));
                (virtual_thread, released)
            };
            state.released[usize::from(is_remote)..].iter_mut().for_each(|clock| clock.join(&released));
            state.missing_arrivals -= 1;
            state.missing_bytes += i64::from(bytes);
            state.laps.count(access, false, checker);
            state.end_phase_if_complete(access, checker, &mut hopper.woken);
            if is_remote {
                let stamp = Stamp::new(now, accessor, access.stamp.instruction());
                hopper.remote_arrivals.insert((context.index, spot.buffer), Access { stamp, ..access });
            }
            return;
        }
    };
    context.fail(FindingKind::InvalidBarrier, fault, site, "arrives");
}

/// Counts the bytes of a TMA load towards the current phase, and queues its pieces.
pub fn deliver(site: Site, barrier: SimAddress<'_>, bytes: usize, pieces: Vec<Piece>) {
    let Some(access) = check_use(site, barrier) else { return };
    let State { checker, own: ClusterState { hopper, .. }, .. } = &mut *barrier.context.machine.state.borrow_mut();
    let state = hopper.barriers.get_mut(&barrier.spot).expect("`check_use` found it");
    state.loads.extend(pieces.into_iter().map(|piece| (state.phase, piece)));
    state.missing_bytes -= bytes as i64;
    state.laps.count(access, true, checker);
    state.end_phase_if_complete(access, checker, &mut hopper.woken);
}

/// Waits for the phase of this `parity` to end. The thread acquires only from the arrivals within `scope`.
pub fn wait(site: Site, barrier: SimAddress<'_>, parity: u32, scope: Team) {
    let SimAddress { context, spot } = barrier;
    let Some(access) = check_use(site, barrier).filter(|_| !context.is_weakened(site, Weakening::DropWait)) else {
        return;
    };
    loop {
        context.step_at(site);
        let mut borrowed = context.machine.state.borrow_mut();
        let State { checker, own: ClusterState { hopper, .. }, .. } = &mut *borrowed;
        let state = hopper.barriers.get_mut(&spot).expect("`check_use` found it");
        let passes = state.phase % 2 != u64::from(parity);
        let stamp = Stamp::new(context.machine.clock.get(), context.index, access.stamp.instruction());
        state.laps.record_wait(Access { stamp, ..access }, passes, checker);
        if passes || context.is_unwinding() {
            break;
        }
        state.waiters.push(context.index);
        drop(borrowed);
        context.pause(Pause::Mbarrier(site, spot));
    }

    let State { checker, own: ClusterState { hopper, .. }, .. } = &mut *context.machine.state.borrow_mut();
    let (now, state) = (context.machine.clock.get(), hopper.barriers.get_mut(&spot).expect("it is there"));
    let mut virtual_thread = None;
    while let Some((_, (piece, bytes))) = state.loads.pop_front_if(|(counted_in, _)| *counted_in < state.phase) {
        SimAddress { context, spot: piece.spot }.write(&bytes);
        let virtual_thread = *virtual_thread
            .get_or_insert_with(|| checker.order.issue_to(VirtualThread::TmaLoads(spot), piece.stamp.thread()));
        checker.finish_copy(piece, virtual_thread, now);
    }
    if let Some(virtual_thread) = virtual_thread {
        state.landed = checker.order.virtual_clock(virtual_thread, now);
    }
    let accesses = &mut checker.order.own.accesses;
    accesses.acquire(Team::Thread, context.index, &state.acquired[usize::from(scope == Team::Cluster)]);
    accesses.acquire_virtual(Team::Thread, context.index, &state.landed);
}
