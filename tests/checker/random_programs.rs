//! Random programs, whose races are worked out here by brute force from the definition of happens-before.

use fastrand::Rng;
use warploom::backend::Ordering::{Acquire, Relaxed, Release};
use warploom::backend::sim::FindingKind::Race;
use warploom::backend::{GlobalMut, Pointer, PointerMut, Simulator, Warp};
use warploom::kernel;

use crate::support::{assert_clean, only};

const BLOCKS: u32 = 3;
const BYTES: u32 = 16;
/// The threads that do anything but pass barriers: three in one warp, and two in the other.
const ACTORS: [u32; 5] = [0, 1, 2, 32, 33];

#[derive(Clone, Copy, Debug)]
enum Action {
    Access {
        byte: u32,
        width: u32,
        writes: bool,
        atomic: bool,
    },
    Barrier,
    WarpBarrier,
    /// Sets the flag that has this event's number.
    Signal {
        release: bool,
    },
    Await {
        flag: usize,
        acquire: bool,
    },
}

#[derive(Clone, Copy, Debug)]
struct Event {
    block: u32,
    thread: u32,
    action: Action,
}

thread_local! {
    /// The fibers of a short launch run on the thread that made it, so the kernel can read this.
    static PROGRAM: std::cell::RefCell<Vec<Event>> = const { std::cell::RefCell::new(Vec::new()) };
}

impl Event {
    fn involves(self, block: u32, thread: u32) -> bool {
        block == self.block
            && match self.action {
                Action::Barrier => true,
                Action::WarpBarrier => thread / 32 == self.thread / 32,
                _ => thread == self.thread,
            }
    }

    fn conflicts_with(self, other: Self) -> bool {
        let Action::Access { byte, width, writes, atomic } = self.action else { return false };
        matches!(other.action, Action::Access { byte: b, width: w, writes: also_writes, atomic: also_atomic }
            if byte < b + w && b < byte + width && (writes || also_writes) && !(atomic && also_atomic))
    }
}

#[kernel(threads = 34)]
fn interpret<B: Warp>(thread: B, data: GlobalMut<B, u8>, flags: GlobalMut<B, u32>) {
    let (block, index) = (thread.block_index().x, thread.thread_index());
    let program = PROGRAM.with_borrow(Vec::clone);
    for (number, event) in program.into_iter().enumerate().filter(|(_, event)| event.involves(block, index)) {
        match event.action {
            Action::Access { byte, width, writes, atomic } => {
                let at = data.offset(byte.into());
                match (atomic, writes, width) {
                    (true, true, _) => _ = at.cast::<u32>().atomic_add(1, Relaxed),
                    (true, false, _) => _ = at.cast::<u32>().atomic_load(Relaxed),
                    (_, true, 1) => at.write(1),
                    (_, true, 4) => at.cast().write(1_u32),
                    (_, true, _) => at.cast().write(1_u64),
                    (_, false, 1) => _ = at.read(),
                    (_, false, 4) => _ = at.cast::<u32>().read(),
                    (_, false, _) => _ = at.cast::<u64>().read(),
                }
            }
            Action::Barrier => thread.barrier(),
            Action::WarpBarrier => thread.warp_barrier(),
            Action::Signal { release } => {
                flags.offset(number as i64).atomic_swap(1, if release { Release } else { Relaxed });
            }
            Action::Await { flag, acquire } => {
                while flags.offset(flag as i64).atomic_load(if acquire { Acquire } else { Relaxed }) == 0 {}
            }
        }
    }
}

/// A program with no race, and for each of its events a bit for every event that precedes it.
#[derive(Default)]
struct Program {
    events: Vec<Event>,
    predecessors: Vec<u128>,
}

impl Program {
    fn predecessors_of(&self, next: Event) -> u128 {
        let is_direct = |&number: &usize| {
            let event = self.events[number];
            let synchronises = matches!(
                (event.action, next.action),
                (Action::Signal { release: true }, Action::Await { flag, acquire: true }) if flag == number
            );
            synchronises || ACTORS.iter().any(|&t| event.involves(next.block, t) && next.involves(next.block, t))
        };
        (0..self.events.len()).filter(is_direct).fold(0, |all, number| all | 1 << number | self.predecessors[number])
    }

    /// How many events `next` would race with.
    fn races(&self, next: Event) -> usize {
        let ordered = self.predecessors_of(next);
        let events = self.events.iter().enumerate();
        events.filter(|(number, event)| ordered >> number & 1 == 0 && event.conflicts_with(next)).count()
    }

    fn random_action(&self, random: &mut Rng) -> Action {
        let is_signal = |&number: &usize| matches!(self.events[number].action, Action::Signal { .. });
        let recent_signals: Vec<_> = (0..self.events.len()).rev().filter(is_signal).take(4).collect();
        match (random.u32(..20), random.choice(recent_signals)) {
            (0, _) => Action::Barrier,
            (1..3, _) => Action::WarpBarrier,
            (3..6, _) => Action::Signal { release: random.u32(..8) > 0 },
            (6..11, Some(flag)) => Action::Await { flag, acquire: random.u32(..8) > 0 },
            _ => {
                let atomic = random.u32(..4) == 0;
                let width = if atomic { 4 } else { [1, 4, 8][random.usize(..3)] };
                Action::Access {
                    byte: random.u32(..BYTES / width) * width,
                    width,
                    writes: random.u32(..3) == 0,
                    atomic,
                }
            }
        }
    }
}

#[test]
fn a_race_is_reported_if_and_only_if_there_is_one() {
    let mut racy_programs = 0;
    for seed in 0..60 {
        let (mut random, mut program) = (Rng::with_seed(seed), Program::default());
        let run = |events: Vec<Event>| {
            PROGRAM.set(events);
            Interpret::simulate(&Simulator::new().with_seed(seed), BLOCKS, &mut [0; BYTES as usize], &mut [0; 128])
        };
        for block in (0..BLOCKS).flat_map(|block| [block; 40]) {
            let thread = ACTORS[random.usize(..ACTORS.len())];
            let event = Event { block, thread, action: program.random_action(&mut random) };
            match program.races(event) {
                0 => {
                    program.predecessors.push(program.predecessors_of(event));
                    program.events.push(event);
                }
                // These are the hardest: one access to remember among many.
                1 => {
                    only(&run([&program.events[..], &[event]].concat()), Race);
                    racy_programs += 1;
                }
                _ => {}
            }
        }
        assert_clean(&run(program.events));
    }
    assert!(racy_programs > 400, "{racy_programs}");
}
