//! The fibers of a cluster, and their stacks.

use std::sync::{Mutex, MutexGuard, PoisonError};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::panics::{self, Panic};
use super::thread::{Command, Context, Pause, Signal};
use super::{Machine, SimThread};
use crate::backend::sim::{Finding, FindingKind};

/// The size of a fiber's stack. Only the pages that a thread touches take memory, and a guard page lies past the end.
const STACK_BYTES: usize = 1 << 20;

/// The most stacks to keep for the next launch, since mapping them takes longer than a small launch does.
const MAX_SPARE_STACKS: usize = 8192;

fn spare_stacks() -> MutexGuard<'static, Vec<DefaultStack>> {
    static SPARE: Mutex<Vec<DefaultStack>> = Mutex::new(Vec::new());
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

type Fiber = Coroutine<Command, Signal, Option<Panic>>;

pub struct Fibers<'a> {
    machine: &'a Machine<'a>,
    /// A thread has a fiber from its first turn to its last.
    running: Vec<Option<Fiber>>,
    stacks: Vec<DefaultStack>,
}

impl<'a> Fibers<'a> {
    pub fn new(machine: &'a Machine<'a>) -> Self {
        let running = (0..machine.launch.shape.cluster_threads()).map(|_| None).collect();
        Self { machine, running, stacks: Vec::new() }
    }

    /// Starts or continues `thread`, and says why it stopped.
    pub fn run(&mut self, thread: usize) -> Result<Pause, Box<Finding>> {
        if self.running[thread].is_none() {
            self.running[thread] = Some(self.start(thread)?);
        }
        match self.resume(thread, Command::Proceed) {
            CoroutineResult::Yield(Signal::Pause(pause)) => Ok(pause),
            CoroutineResult::Yield(Signal::Fail(finding)) => Err(finding),
            CoroutineResult::Return(None) => Ok(Pause::Finished),
            CoroutineResult::Return(Some(Panic { message, line })) => {
                let witness = self.machine.witness(&[thread], line, "panicked");
                Err(Box::new(Finding::new(FindingKind::Panic, message).seen_by([witness])))
            }
        }
    }

    fn start(&mut self, thread: usize) -> Result<Fiber, Box<Finding>> {
        let (machine, body) = (self.machine, self.machine.launch.body);
        let spare = self.stacks.pop().or_else(|| spare_stacks().pop());
        let stack = spare.map_or_else(|| DefaultStack::new(STACK_BYTES), Ok).map_err(|error| {
            let message = format!("the system has no room for the stack of one more simulated thread: {error}");
            Finding::new(FindingKind::InvalidLaunch, message)
        })?;
        let run = move |yielder: &Yielder<Command, Signal>, _| {
            let context = Context::new(machine, thread, yielder);
            panics::catch(|| body(SimThread(&context)))
        };
        // SAFETY: the fiber borrows only `machine` and `body`. It never leaves `self`, which they outlive.
        Ok(unsafe { Coroutine::with_stack_unchecked(stack, run) })
    }

    fn resume(&mut self, thread: usize, command: Command) -> CoroutineResult<Signal, Option<Panic>> {
        let slot = &mut self.running[thread];
        let result = panics::quietly(|| slot.as_mut().expect("the thread has started").resume(command));
        self.stacks.extend(slot.take_if(|fiber| fiber.done()).map(Fiber::into_stack));
        result
    }

    pub fn unwind(&mut self) {
        for thread in 0..self.running.len() {
            // Repeat, since a kernel may catch the unwinding. To leak its frames instead would be unsound: a scoped
            // thread, say, may borrow from one.
            while self.running[thread].is_some() {
                self.resume(thread, Command::Unwind);
            }
        }
    }
}

impl Drop for Fibers<'_> {
    fn drop(&mut self) {
        self.unwind();
        let mut spare = spare_stacks();
        let room = MAX_SPARE_STACKS - spare.len();
        spare.extend(self.stacks.drain(..room.min(self.stacks.len())));
    }
}
