//! A simulated thread's state, and how it yields to the scheduler.

use std::cell::Cell;
use std::panic;

use corosensei::Yielder;

use super::Machine;
use super::panics::Cancelled;
use crate::backend::Site;
use crate::backend::sim::memory::Spot;
use crate::backend::sim::teams::Team;
use crate::backend::sim::{Finding, FindingKind, Mutation, Weakening};

/// The handle that a kernel gets in the simulator.
///
/// It cannot leave its fiber: it is not `Send`, and a kernel must accept any `'launch`, however short.
#[derive(Clone, Copy)]
pub struct SimThread<'launch>(pub(in crate::backend::sim) &'launch Context<'launch>);

/// An instruction that all the threads of a team run together.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Collective {
    Barrier,
    Shuffle { bytes: u8 },
    VoltaMma { crosswise: [bool; 2] },
    MatrixLoad { matrices: u8, transposed: bool },
    MatrixStore { transposed: bool },
    Mma,
    Wgmma { descriptors: [u64; 2] },
    WgmmaWait,
    Registers { count: u16, is_claim: bool },
    PublishMbarriers,
}

/// Why a thread is not running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    /// The thread is ready, and has only ended its turn. The site is its last call.
    Turn(Option<Site>),
    /// The thread is ready, but is polling: it has just found a word unchanged again.
    Poll(Site, Spot),
    /// The thread waits for the rest of its team to reach this instruction.
    Meet(Site, Team, Collective),
    /// The thread waits for the current phase of this mbarrier to end.
    Mbarrier(Site, Spot),
    Finished,
}

/// What a fiber tells the scheduler.
pub enum Signal {
    Pause(Pause),
    Fail(Box<Finding>),
}

/// What the scheduler tells a fiber.
pub enum Command {
    Proceed,
    Unwind,
}

/// One thread's state, which lives on its own stack.
pub struct Context<'a> {
    pub machine: &'a Machine<'a>,
    /// The thread's index in its cluster.
    pub index: usize,
    /// The words that its last few atomic operations left unchanged, and their values.
    pub polled: Cell<[Option<(Spot, u32)>; 4]>,
    /// Whether the thread is known to be ordered after the end of the previous launch.
    pub follows_previous_launch: Cell<bool>,
    /// How many `wgmma` instructions and waits the thread has run.
    pub wgmma_instructions: Cell<u64>,
    /// How many groups of `wgmma` it has committed.
    pub wgmma_groups: Cell<u64>,
    pub last_site: Cell<Option<Site>>,
    yielder: &'a Yielder<Command, Signal>,
    /// Whether the launch itself was made during a panic, by a destructor.
    began_panicking: bool,
}

impl<'a> Context<'a> {
    pub(super) fn new(machine: &'a Machine<'a>, index: usize, yielder: &'a Yielder<Command, Signal>) -> Self {
        let began_panicking = std::thread::panicking();
        let (polled, wgmma_instructions, wgmma_groups, last_site) = Default::default();
        let follows_previous_launch = Cell::new(!machine.launch.shape.starts_early);
        Self {
            machine,
            index,
            polled,
            follows_previous_launch,
            wgmma_instructions,
            wgmma_groups,
            last_site,
            yielder,
            began_panicking,
        }
    }

    /// The rank of the thread's block in the cluster.
    pub fn rank(&self) -> usize {
        self.index / self.machine.launch.shape.threads
    }

    /// Counts a call to the back end as one step, after yielding if the thread's turn is over.
    #[inline]
    pub fn step(&self) {
        if self.machine.clock.get() >= self.machine.turn_end.get() {
            self.pause(Pause::Turn(self.last_site.get()));
        }
        self.machine.clock.update(|time| time + 1);
    }

    pub fn step_at(&self, site: Site) {
        self.last_site.set(Some(site));
        self.step();
    }

    pub fn pause(&self, pause: Pause) {
        self.signal(Signal::Pause(pause));
    }

    /// Ends the launch. It returns only to a destructor that is running because the thread is already unwinding.
    pub fn fail(&self, kind: FindingKind, message: String, site: Site, action: &str) {
        let witness = self.machine.witness(&[self.index], Some(site.into()), action);
        self.signal(Signal::Fail(Box::new(Finding::new(kind, message).seen_by([witness]))));
    }

    pub fn barrier(&self, site: Site, team: Team) {
        if !self.is_weakened(site, Weakening::DropBarrier) {
            self.pause(Pause::Meet(site, team, Collective::Barrier));
        }
    }

    pub fn is_unwinding(&self) -> bool {
        std::thread::panicking() && !self.began_panicking
    }

    fn signal(&self, signal: Signal) {
        // A destructor must not be unwound, which would abort the process, so it is never paused.
        if self.is_unwinding() {
            return;
        }
        if let Command::Unwind = self.yielder.suspend(signal) {
            panic::resume_unwind(Box::new(Cancelled));
        }
    }

    /// How many groups a wait for all but `pending` leaves unfinished, after any mutation.
    pub fn groups_left_pending(&self, site: Site, pending: u64) -> u64 {
        let (dropped, shortened) =
            (self.is_weakened(site, Weakening::DropWait), self.is_weakened(site, Weakening::ShortenWait));
        if dropped { u64::MAX } else { pending + u64::from(shortened) }
    }

    /// Records that a mutation could weaken this call, and says whether this run's mutation does.
    pub fn is_weakened(&self, site: Site, weakening: Weakening) -> bool {
        let mutation = Mutation { site, weakening };
        self.machine.state.borrow_mut().mutations.insert(mutation);
        self.machine.launch.settings.mutation == Some(mutation)
    }
}
