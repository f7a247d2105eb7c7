//! Blocks that run together, and blocks that run on several cores.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{self, AtomicUsize};
use std::thread::ThreadId;

use warploom::backend::Ordering::{Acquire, AcquireRelease, Relaxed, Release};
use warploom::backend::sim::FindingKind::{Deadlock, InvalidLaunch, OutOfBounds, Panic, Race};
use warploom::backend::sim::{Architecture, BlockOrder};
use warploom::backend::{Backend, GlobalMut, Pointer, PointerMut, Simulator, Warp};
use warploom::kernel;

use crate::support::{assert_clean, index, only, schedules};

/// Each block waits for the one before in its own way, and adds to the total.
#[kernel(threads = 32)]
fn chain<B: Warp>(thread: B, total: GlobalMut<B, u32>, flags: GlobalMut<B, u32>, way: u8) {
    let (block, is_first) = (thread.block_index().x, index(thread) == 0);
    let (turn, other) = (flags, flags.offset(1));
    match way {
        0 => while turn.atomic_load(Acquire) != block {},
        1 => while thread.shuffle(if is_first { turn.atomic_load(Acquire) } else { 0 }, 0) != block {},
        2 => {
            while is_first && turn.atomic_load(Acquire) != block {
                other.atomic_add(1, Relaxed);
            }
        }
        3 => {
            while is_first
                && (1..7).all(|word| flags.offset(word).atomic_load(Relaxed) == 0)
                && turn.atomic_load(Acquire) != block
            {}
        }
        // It looks as if it were waiting, and is not.
        _ => {
            (0..300 * u32::from(is_first)).for_each(|_| _ = other.atomic_load(Relaxed));
            while is_first && turn.atomic_compare_swap(block, block, Acquire) != block {}
        }
    }
    thread.barrier();
    if is_first {
        total.write(total.read() + block);
        turn.atomic_swap(block + 1, Release);
    }
}

#[test]
fn waiting_for_a_lower_block_is_clean_however_it_is_written() {
    for (simulator, way) in schedules().take(2).flat_map(|simulator| (0..5).map(move |way| (simulator.clone(), way))) {
        let mut total = [0];
        assert_clean(&Chain::simulate(&simulator, 40, &mut total, &mut [0; 8], way));
        assert_eq!(total, [780], "the further orders leave nothing behind");
    }
}

/// It has the name of one of its parameters, as kernels often do.
#[kernel(threads = 1)]
fn tickets<B: Backend>(thread: B, next: GlobalMut<B, u32>, tickets: GlobalMut<B, u32>) {
    let ticket = next.atomic_add(1, Relaxed);
    // A block may wait for any that has started, whatever its index.
    while next.offset(1).atomic_load(Acquire) != ticket {}
    tickets.offset(thread.block_index().x.into()).write(ticket);
    next.offset(1).atomic_add(1, Release);
}

#[test]
fn a_seed_picks_the_order_of_the_blocks_and_replays_it() {
    let run = |simulator: Simulator| {
        let mut tickets = [0; 30];
        assert_clean(&Tickets::simulate(&simulator, 30, &mut [0; 2], &mut tickets));
        tickets
    };
    let orders = Vec::from_iter(schedules().map(run));
    assert_eq!(orders, Vec::from_iter(schedules().map(run)));
    assert!(orders[0].is_sorted() && HashSet::<_>::from_iter(&orders).len() == orders.len());
    assert_eq!(run(Simulator::new().with_block_order(BlockOrder::Descending))[29], 0);
}

#[kernel(threads = THREADS, shared_bytes = 20 << 10, blocks_per_sm = PER_SM, cooperative = IS_COOPERATIVE)]
fn meet<B: Backend, const THREADS: u32, const PER_SM: u32, const IS_COOPERATIVE: bool>(
    thread: B,
    count: GlobalMut<B, u32>,
) {
    if index(thread) == 0 {
        count.atomic_add(1, AcquireRelease);
        while count.atomic_load(Acquire) < thread.grid().x {}
    }
    thread.barrier();
}

#[test]
fn a_barrier_across_the_grid_needs_room_and_a_cooperative_launch() {
    let two = Simulator::new().with_multiprocessors(2).with_step_limit(100_000);
    let why = |report| only(&report, Deadlock).message.clone();
    assert_clean(&Meet::<128, 1, true>::simulate(&two, 4, &mut [0]));
    assert!(
        why(Meet::<128, 1, true>::simulate(&two, 5, &mut [0]))
            .contains("only 4 of the 5 blocks fit: 2 on each of 2 multiprocessors, because of their registers")
    );
    assert_clean(&Meet::<128, 12, true>::simulate(&two, 20, &mut [0]));
    assert!(why(Meet::<128, 12, true>::simulate(&two, 21, &mut [0])).ends_with("because of their shared memory"));
    assert!(
        why(Meet::<512, 8, true>::simulate(&two.clone().with_architecture(Architecture::Sm75), 5, &mut [0]))
            .ends_with("their threads")
    );
    assert!(why(Meet::<128, 1, false>::simulate(&two, 4, &mut [0])).ends_with("the launch does not ask for that"));
    assert!(why(Meet::<128, 1, false>::simulate(&two, 5, &mut [0])).contains("only 4 of the 5 blocks fit"));
    only(&Meet::<1024, 1, true>::simulate(&Simulator::new(), 132, &mut [0]), InvalidLaunch);
}

#[kernel(threads = 32, cooperative = true)]
fn waits_for_one_too_many<B: Backend>(thread: B, count: GlobalMut<B, u32>) {
    count.atomic_add(1, Relaxed);
    while count.atomic_load(Relaxed) <= 32 * thread.grid().x {}
}

#[test]
fn blocks_that_all_wait_are_a_deadlock() {
    let report = WaitsForOneTooMany::simulate(&Simulator::new().with_step_limit(1_000_000), 8, &mut [0]);
    assert_eq!(only(&report, Deadlock).place.unwrap().buffer, Some("count"));
}

static FAILED_TRIES: AtomicUsize = AtomicUsize::new(0);

#[kernel(threads = 8)]
fn contend<B: Backend>(_thread: B, count: GlobalMut<B, u32>, lock: GlobalMut<B, u32>, additions: u32) {
    while lock.atomic_compare_swap(0, 1, Acquire) != 0 {
        FAILED_TRIES.fetch_add(1, atomic::Ordering::Relaxed);
    }
    (0..additions).for_each(|_| count.write(count.read() + 1));
    lock.atomic_swap(0, Release);
}

#[test]
fn a_block_that_holds_a_lock_runs_on_while_its_other_threads_poll() {
    for (blocks, additions) in [(20, 1), (200, 1), (20, 400)] {
        let mut count = [0];
        assert_clean(&Contend::simulate(&Simulator::new(), blocks, &mut count, &mut [0], additions));
        assert_eq!(count, [8 * blocks * additions]);
        // A few rounds of the 64 resident threads, in each of four orders, for each time that the lock is taken.
        let tries = FAILED_TRIES.swap(0, atomic::Ordering::Relaxed) / (8 * blocks as usize);
        assert!(tries < 4 * 64 * 2, "{tries} tries for {blocks} blocks");
    }
}

static HOSTS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());

/// Neighbouring blocks write neighbouring bytes. The block `odd` has a `fault`, and every block bank conflicts.
#[kernel(threads = 64, shared_bytes = 16 << 10)]
fn columns<B: Backend>(thread: B, out: GlobalMut<B, u8>, odd: u32, fault: u8) {
    let (block, blocks) = (thread.block_index().x, i64::from(thread.grid().x));
    let own = out.offset(index(thread) * blocks + i64::from(block));
    for turn in 0..40 {
        thread.shared().offset(index(thread) * (2 << (block % 4)) + i64::from(block % 2)).write(turn);
    }
    own.write(own.read() + block as u8);
    if index(thread) == 0 {
        thread.print(format_args!("block {block}"));
        HOSTS.lock().unwrap().push(std::thread::current().id());
    }
    match fault {
        _ if block != odd || index(thread) != 0 => {}
        1 => _ = out.offset(3).read(),
        2 => out.offset(blocks - 1).write(9),
        3 => out.offset(-1).write(9),
        4 => panic!("in block {block}"),
        _ => {}
    }
}

#[test]
fn the_report_and_the_results_are_the_same_on_any_number_of_cores() {
    let cases = [
        (0, 0, None),
        (198, 1, Some(Race)),
        (3, 2, Some(Race)),
        (150, 2, Some(Race)),
        (199, 3, Some(OutOfBounds)),
        (180, 4, Some(Panic)),
    ];
    for (seed, (odd, fault, kind)) in (0..).zip(cases) {
        let run = |threads| {
            HOSTS.lock().unwrap().clear();
            let (simulator, mut out) = (Simulator::new().with_seed(seed).with_threads(threads), [1; 64 * 200]);
            let report = Columns::simulate(&simulator, 200, &mut out, odd, fault);
            ((report, out), HashSet::<ThreadId>::from_iter(HOSTS.lock().unwrap().drain(..)).len())
        };
        let ((alone, one), (helped, several)) = (run(1), run(4));
        assert_eq!(alone.0.findings().first().map(|finding| finding.kind), kind);
        assert!(alone == helped, "{}\n{}", alone.0, helped.0);
        assert!(one == 1 && (several > 1 || fault > 0));
    }
}
