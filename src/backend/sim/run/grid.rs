//! The resident clusters of one `Machine`, each in a slot. The machine holds the state of one at a time.

use super::machine::Suspended;
use super::scheduler::Scheduler;
use super::{Machine, panics};
use crate::backend::sim::Finding;

struct Slot<'a> {
    scheduler: Scheduler<'a>,
    /// The cluster's saved state, or `None` while the machine holds it.
    suspended: Option<Suspended>,
}

pub struct Grid<'a> {
    machine: &'a Machine<'a>,
    slots: Vec<Slot<'a>>,
    free: Vec<usize>,
    /// The slot whose cluster is on the machine.
    running: usize,
    /// The turns since any thread did anything but poll.
    idle_turns: u64,
}

impl<'a> Grid<'a> {
    pub fn new(machine: &'a Machine<'a>) -> Self {
        panics::install_hook();
        let first = Slot { scheduler: Scheduler::new(machine), suspended: None };
        Self { machine, slots: vec![first], free: vec![0], running: 0, idle_turns: 0 }
    }

    /// How many clusters have started and not ended.
    pub fn live(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    /// Starts the cluster of this number, and returns its slot.
    pub fn start(&mut self, number: u64) -> usize {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Slot { scheduler: Scheduler::new(self.machine), suspended: Some(self.machine.spare()) });
            self.slots.len() - 1
        });
        self.switch_to(slot);
        self.machine.begin_cluster(number);
        self.slots[slot].scheduler.begin(number);
        slot
    }

    /// Gives a turn to each of a cluster's ready threads, and says whether the cluster has ended. Errors end the run.
    pub fn run_round(&mut self, slot: usize) -> Result<bool, Box<Finding>> {
        if self.switch_to(slot) {
            self.machine.state.borrow_mut().checker.order.resume(self.machine.clock.get());
        }
        self.machine.state.borrow_mut().activity.clear();
        let (scheduler, shape) = (&mut self.slots[slot].scheduler, self.machine.launch.shape);
        let has_ended = scheduler.run_round(&mut self.idle_turns);
        if matches!(has_ended, Ok(false)) {
            return has_ended;
        }
        let state = &mut *self.machine.state.borrow_mut();
        state.converge(0..shape.cluster_threads());
        has_ended?;
        if let Some(finding) = state.own.hopper.unfinished(shape, &state.checker) {
            return Err(finding.into());
        }
        state.checker.end_cluster();
        self.free.push(slot);
        Ok(true)
    }

    /// Reports a deadlock if the threads have only polled for a long time. The cluster in `slot` must be one that
    /// polls.
    pub fn check_progress(&mut self, slot: usize) -> Result<(), Box<Finding>> {
        let launch = self.machine.launch;
        let threads = self.live() * launch.shape.cluster_threads();
        if self.idle_turns <= (launch.settings.step_limit / 100).max(threads as u64) {
            return Ok(());
        }
        self.switch_to(slot);
        self.slots[slot].scheduler.stall().endless_polling().map_or(Ok(()), |finding| Err(finding.into()))
    }

    fn switch_to(&mut self, slot: usize) -> bool {
        let Some(mut suspended) = self.slots[slot].suspended.take() else { return false };
        self.machine.swap_cluster(&mut suspended);
        self.slots[self.running].suspended = Some(suspended);
        self.running = slot;
        true
    }
}

impl Drop for Grid<'_> {
    fn drop(&mut self) {
        // A destructor in a kernel may call the back end, which must then have that cluster's state.
        for slot in 0..self.slots.len() {
            self.switch_to(slot);
            self.machine.state.borrow_mut().checker.order.resume(self.machine.clock.get());
            self.slots[slot].scheduler.unwind();
        }
    }
}
