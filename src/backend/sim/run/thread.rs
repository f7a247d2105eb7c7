//! A thread's side of taking turns.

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
    MatrixMultiply { crosswise: [bool; 2] },
    MatrixLoad { matrices: u8, transposed: bool },
    TensorOp,
    Product { descriptors: [u64; 2] },
    ProductWait,
    Registers { count: u16, is_claim: bool },
    Publish,
}

/// Why a thread is not running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    /// It can go on. The site is its last call.
    Turn(Option<Site>),
    /// It can go on, but has just found a word unchanged again.
    Poll(Site, Spot),
    Meet(Site, Team, Collective),
    /// It waits for the phase of this barrier to end.
    Phase(Site, Spot),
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
    /// In the cluster.
    pub index: usize,
    /// The words that its last few atomic operations left unchanged, and their values.
    pub polled: Cell<[Option<(Spot, u32)>; 4]>,
    /// Whether it is known to follow the end of the launch before this one.
    pub follows_previous_launch: Cell<bool>,
    /// The `wgmma` instructions and waits that it has run, and the groups that it has made of them.
    pub product_instructions: Cell<u64>,
    pub product_groups: Cell<u64>,
    pub last_site: Cell<Option<Site>>,
    yielder: &'a Yielder<Command, Signal>,
    /// Whether the launch itself was made during a panic, by a destructor.
    began_panicking: bool,
}

impl<'a> Context<'a> {
    pub(super) fn new(machine: &'a Machine<'a>, index: usize, yielder: &'a Yielder<Command, Signal>) -> Self {
        let began_panicking = std::thread::panicking();
        let (polled, product_instructions, product_groups, last_site) = Default::default();
        let follows_previous_launch = Cell::new(!machine.launch.shape.starts_early);
        Self {
            machine,
            index,
            polled,
            follows_previous_launch,
            product_instructions,
            product_groups,
            last_site,
            yielder,
            began_panicking,
        }
    }

    /// Its block's place in the cluster.
    pub fn rank(&self) -> usize {
        self.index / self.machine.launch.shape.threads
    }

    /// Counts a call to the back end, after giving way if the thread has had its turn.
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

    /// Notes that the call could be weakened, and says whether it is to be.
    pub fn is_weakened(&self, site: Site, weakening: Weakening) -> bool {
        let mutation = Mutation { site, weakening };
        self.machine.state.borrow_mut().mutations.insert(mutation);
        self.machine.launch.settings.mutation == Some(mutation)
    }
}
