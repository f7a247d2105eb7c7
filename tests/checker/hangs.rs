//! Kernels that would hang, trap or never end.

use std::panic::{self, AssertUnwindSafe};
use std::process::Command;
use std::sync::atomic::{self, AtomicUsize};

use warploom::backend::sim::Finding;
use warploom::backend::sim::FindingKind::{Deadlock, Divergence, Panic, Race, Requirement, StepLimit};
use warploom::backend::{Backend, GlobalMut, Ordering, Pointer, PointerMut, Simulator, Warp};
use warploom::kernel;

use crate::support::{assert_clean, index, only, schedules, tags};

/// The first and the last thread of each witness.
fn spans(finding: &Finding) -> Vec<[u32; 2]> {
    finding.witnesses.iter().map(|witness| [witness.threads[0], *witness.threads.last().unwrap()]).collect()
}

const RETURN: u8 = 0;
const BARRIER: u8 = 1;
const SHUFFLE: u8 = 2;
const WARP_BARRIER: u8 = 3;

#[kernel(threads = 64)]
fn branch<B: Warp>(thread: B, split: u32, calls: [u8; 2]) {
    match (thread.thread_index() < split, calls) {
        (true, [BARRIER, _]) => thread.barrier(),            // low barrier
        (true, [SHUFFLE, _]) => _ = thread.shuffle(0, 0),    // low shuffle
        (false, [_, BARRIER]) => thread.barrier(),           // high barrier
        (false, [_, SHUFFLE]) => _ = thread.shuffle(0, 0),   // high shuffle
        (false, [_, WARP_BARRIER]) => thread.warp_barrier(), // high warp barrier
        _ => {}
    }
}

#[test]
fn threads_that_part_ways_are_told_apart() {
    let cases = [
        (40, [BARRIER, RETURN], Divergence, &["low barrier"][..], [[0, 39], [40, 63]]),
        (32, [BARRIER, BARRIER], Divergence, &["high barrier", "low barrier"], [[0, 31], [32, 63]]),
        (40, [RETURN, SHUFFLE], Divergence, &["high shuffle"], [[40, 63], [32, 39]]),
        (8, [SHUFFLE, SHUFFLE], Divergence, &["high shuffle", "low shuffle"], [[0, 7], [8, 31]]),
        (8, [SHUFFLE, WARP_BARRIER], Divergence, &["high warp barrier", "low shuffle"], [[0, 7], [8, 31]]),
        (8, [SHUFFLE, BARRIER], Deadlock, &["high barrier", "low shuffle"], [[0, 7], [8, 63]]),
    ];
    for simulator in schedules() {
        for (split, calls, kind, lines, threads) in cases {
            let report = Branch::simulate(&simulator, 2, split, calls);
            assert_eq!(tags(only(&report, kind)), lines);
            assert_eq!(spans(only(&report, kind)), threads);
        }
        for calls in [[SHUFFLE, WARP_BARRIER], [BARRIER, RETURN], [RETURN, BARRIER]] {
            assert_clean(&Branch::simulate(&simulator, 2, 32, calls));
        }
    }
}

#[kernel(threads = 40)]
fn short_warp<B: Warp>(thread: B, from_lane: u32) {
    thread.warp_barrier();
    thread.shuffle(0, from_lane);
}

#[test]
fn a_short_warp_may_use_only_the_lanes_that_it_has() {
    assert_clean(&ShortWarp::simulate(&Simulator::new(), 1, 7));
    only(&ShortWarp::simulate(&Simulator::new(), 1, 8), Divergence);
}

#[kernel(threads = 64)]
fn waits_for_next_block<B: Backend>(thread: B, flags: GlobalMut<B, u32>) {
    let own = flags.offset(thread.block_index().x.into());
    while index(thread) == 0 && own.offset(1).atomic_load(Ordering::Acquire) == 0 {} // poll
    thread.barrier(); // barrier
    own.atomic_swap(1, Ordering::Release);
}

#[test]
fn a_deadlock_says_who_waits_for_what() {
    let report = WaitsForNextBlock::simulate(&Simulator::new(), 2, &mut [0, 0, 1]);
    let deadlock = only(&report, Deadlock);
    assert_eq!(deadlock.place.map(|place| (place.buffer, place.element)), Some((Some("flags"), 1)));
    assert_eq!(tags(deadlock), ["barrier", "poll"]);
    assert_eq!(spans(deadlock), [[0, 0], [1, 63]]);
}

#[kernel(threads = 64)]
fn slow_producer<B: Backend>(thread: B, flag: GlobalMut<B, u32>, work: GlobalMut<B, u32>) {
    if index(thread) == 0 {
        (0..20_000).for_each(|step| work.write(step));
        flag.atomic_swap(1, Ordering::Release);
    }
    while flag.atomic_load(Ordering::Acquire) == 0 {}
}

#[test]
fn polling_is_no_deadlock_while_some_thread_works() {
    assert_clean(&SlowProducer::simulate(&Simulator::new().with_step_limit(40_000), 1, &mut [0], &mut [0]));
}

#[kernel(threads = 2)]
fn spins_on_a_plain_load<B: Backend>(thread: B, flag: GlobalMut<B, u32>) {
    while index(thread) == 0 && flag.read() == 0 {}
    if index(thread) == 1 {
        flag.write(1);
    }
}

#[test]
fn a_spin_on_a_plain_load_ends_and_is_a_race() {
    only(&SpinsOnAPlainLoad::simulate(&Simulator::new(), 1, &mut [0]), Race);
}

#[kernel(threads = 32)]
fn long_loop<B: Backend>(thread: B, out: GlobalMut<B, u64>, turns: u64) {
    let own = out.offset(i64::from(thread.block_index().x) * 32 + index(thread));
    (0..turns).for_each(|turn| own.write(turn)); // loop
}

#[test]
fn the_step_limit_is_for_one_block_and_ends_a_runaway_loop() {
    let simulator = Simulator::new().with_step_limit(50_000);
    assert_clean(&LongLoop::simulate(&simulator, 4, &mut [0; 128], 1500));
    for turns in [1600, u64::MAX] {
        let report = LongLoop::simulate(&simulator, 4, &mut [0; 128], turns);
        assert!(only(&report, StepLimit).message.contains("50000 steps"));
        assert_eq!(tags(only(&report, StepLimit)), ["loop"]);
    }
}

#[kernel(threads = 64)]
fn fails<B: Backend>(thread: B, required: u32) {
    thread.barrier();
    thread.require(thread.thread_index() < required, "the block is small"); // require
    assert!(index(thread) != 37 || thread.block_index().x != 1, "not thread {}", index(thread)); // assert
    thread.barrier();
}

#[test]
fn a_panic_becomes_a_finding() {
    let report = Fails::simulate(&Simulator::new(), 3, 64);
    let panic = only(&report, Panic);
    assert_eq!(panic.message, "the kernel panicked: not thread 37");
    assert_eq!((tags(panic), spans(panic), panic.witnesses[0].block.x), (vec!["assert".into()], vec![[37, 37]], 1));
    assert_clean(&Fails::simulate(&Simulator::new(), 1, 64));
}

#[test]
fn a_panic_in_a_kernel_prints_nothing_and_one_outside_still_does() {
    const CHILD: &str = "WARPLOOM_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        only(&Fails::simulate(&Simulator::new(), 3, 64), Panic);
        panic!("on the host");
    }
    let name = "hangs::a_panic_in_a_kernel_prints_nothing_and_one_outside_still_does";
    let mut child = Command::new(std::env::current_exe().unwrap());
    let stderr = child.args(["--exact", name, "--nocapture"]).env(CHILD, "1").output().unwrap().stderr;
    let stderr = String::from_utf8_lossy(&stderr);
    assert!(stderr.contains("on the host") && !stderr.contains("not thread"), "{stderr}");
}

#[test]
fn a_false_requirement_ends_the_launch() {
    let report = Fails::simulate(&Simulator::new(), 3, 20);
    assert_eq!(only(&report, Requirement).message, "the kernel requires that the block is small");
    assert_eq!(tags(only(&report, Requirement)), ["require"]);
}

static DROPPED: AtomicUsize = AtomicUsize::new(0);

/// Uses the back end while its thread unwinds.
struct Guard<B: Warp>(B);

impl<B: Warp> Drop for Guard<B> {
    fn drop(&mut self) {
        self.0.barrier();
        self.0.shuffle(0, 0);
        self.0.require(false, "a destructor is not unwound");
        DROPPED.fetch_add(1, atomic::Ordering::Relaxed);
    }
}

#[kernel(threads = 64)]
fn resists_unwinding<B: Warp>(thread: B) {
    let _guard = Guard(thread);
    thread.barrier();
    assert!(index(thread) != 20);
    _ = panic::catch_unwind(AssertUnwindSafe(|| thread.barrier()));
    thread.barrier();
}

#[test]
fn a_launch_that_ends_early_drops_what_every_thread_holds() {
    only(&ResistsUnwinding::simulate(&Simulator::new(), 2), Panic);
    assert_eq!(DROPPED.load(atomic::Ordering::Relaxed), 64);
}

#[kernel(threads = 2)]
fn launches_another<B: Backend>(thread: B) {
    only(&Fails::simulate(&Simulator::new(), 2, 64), Panic);
    thread.barrier();
}

#[test]
fn a_launch_inside_a_kernel_is_separate() {
    assert_clean(&LaunchesAnother::simulate(&Simulator::new(), 1));
}
