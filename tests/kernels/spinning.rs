//! Launches on a CPU whose threads spin between them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use warploom::backend::Cpu;
use warploom::prelude::*;

/// The block `failing` panics.
#[warploom::kernel(threads = 1)]
fn count<B: Backend>(thread: B, counts: GlobalMut<B, u32>, failing: u32) {
    let block = thread.block_index().x;
    assert!(block != failing, "this block fails");
    counts.offset(block.into()).write(counts.offset(block.into()).read() + 1);
}

fn pool() -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(7).build().unwrap()
}

fn launch(counts: &mut [u32], threads: usize, failing: u32) {
    let cpu = Cpu::new().with_spin(Duration::from_micros(100)).with_threads(threads);
    // SAFETY: each block keeps to its own element.
    unsafe { Count::launch(&cpu, counts.len() as u32, counts, failing) }.unwrap();
}

fn check_launches(rounds: u32) {
    let mut counts = [0; 101];
    (0..rounds).for_each(|round| launch(&mut counts, 2 + round as usize % 9, u32::MAX));
    assert_eq!(counts, [rounds; 101]);
}

#[test]
fn each_block_runs_once() {
    pool().install(|| check_launches(2000));
    check_launches(200);
}

#[test]
fn every_thread_of_a_pool_may_launch_at_once() {
    pool().install(|| (0..20).into_par_iter().for_each(|_| check_launches(100)));
}

#[test]
fn a_panic_reaches_the_caller_and_spoils_no_later_launch() {
    pool().install(|| {
        for failing in [0, 50, 100] {
            let panic = catch_unwind(AssertUnwindSafe(|| launch(&mut [0; 101], 7, failing))).unwrap_err();
            assert_eq!(panic.downcast_ref(), Some(&"this block fails"));
            check_launches(50);
        }
    });
}

#[test]
fn a_launch_does_not_wait_for_a_busy_pool() {
    let (pool, (started, starts)) = (pool(), mpsc::channel());
    let releases = [(); 6].map(|()| {
        let (started, (release, released)) = (started.clone(), mpsc::channel::<()>());
        pool.spawn(move || _ = (started.send(()), released.recv()));
        release
    });
    assert_eq!(starts.iter().take(6).count(), 6);
    pool.install(|| check_launches(50));
    drop(releases);
}
