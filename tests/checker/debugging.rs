//! Printing, the trace of a NaN, coverage and equal writes.

use warploom::backend::sim::FindingKind::{Nan, Race};
use warploom::backend::sim::SafeguardKind;
use warploom::backend::{Ampere, Backend, Global, GlobalMut, Math, Ordering, Pointer, PointerMut, Simulator};
use warploom::half::f16;
use warploom::kernel;
use warploom::layout::Stripmined;
use warploom::shape::PitchLinearShape;
use warploom::tile::Tile;
use warploom::typenum::{U0, U1, U2, U4};

use crate::support::{assert_clean, index, only, schedules, tags};

#[kernel(threads = 4)]
fn chatter<B: Backend>(thread: B, count: GlobalMut<B, u32>, lines: u32) {
    count.atomic_add(1, Ordering::Relaxed);
    for turn in 0..2 {
        Tile::<B, i32, Stripmined<PitchLinearShape<U4, U2>, U4>>::from_fn(thread, |row, column| {
            10 * (turn + row) + column
        })
        .print("x");
    }
    (0..lines).for_each(|line| thread.print(format_args!("line {line}")));
    assert!(lines != 1);
}

#[test]
fn each_tile_is_printed_once_and_whole_whatever_the_order() {
    for simulator in schedules() {
        let report = Chatter::simulate(&simulator, 2, &mut [0], 0);
        let lines = Vec::from_iter(report.printed().lines().map(|line| line.split(" at ").next().unwrap()));
        let block = |who| [who, "  0  1  2  3", " 10 11 12 13", who, " 10 11 12 13", " 20 21 22 23"];
        assert_eq!(lines, [block("[threads 0-3 of block 0"), block("[threads 0-3 of block 1")].concat());
    }
}

#[test]
fn what_is_printed_outlives_a_panic_and_has_a_limit() {
    assert!(Chatter::simulate(&Simulator::new(), 1, &mut [0], 1).printed().ends_with("] line 0\n"));
    let report = Chatter::simulate(&Simulator::new(), 1, &mut [0], 16_384);
    assert!(report.printed().ends_with("[16 more lines or elements are left out]\n"));
}

/// Thread 5 may get a NaN, in one of several ways, which thread 0 then stores.
#[kernel(threads = 8, shared_bytes = 32)]
fn spoils<B: Backend>(thread: B, input: Global<B, f32>, out: GlobalMut<B, f16>, way: u8) {
    let x = input.offset(index(thread)).read(); // load
    let y = match way {
        0 => thread.ln(x),                            // ln
        1 => thread.fma(x + 1.0, f32::INFINITY, 0.0), // fma
        2 => thread.divide(x + 1.0, x + 1.0),         // divide
        3 => (x + 1.0) / x.max(0.0),
        _ => x,
    };
    thread.shared().offset(index(thread)).write(y);
    thread.barrier();
    if index(thread) == 0 {
        out.offset(1).write(thread.cast(thread.shared::<f32>().offset(5).read())); // store
    }
}

#[test]
fn a_nan_is_traced_to_the_thread_and_the_line_that_made_it() {
    let cases = [(0, -1.0, "ln"), (1, -1.0, "fma"), (2, -1.0, "divide"), (3, -1.0, "store"), (4, f32::NAN, "load")];
    for simulator in schedules() {
        for (way, value, line) in cases {
            let run = |simulator: &Simulator, value| {
                Spoils::simulate(simulator, 1, &[1.0, 1.0, 1.0, 1.0, 1.0, value, 1.0, 1.0], &mut [f16::ZERO; 2], way)
            };
            let tracing = simulator.clone().with_nan_trace();
            assert_clean(&run(&simulator, value));
            assert_clean(&run(&tracing, 1.0));
            let report = run(&tracing, value);
            let nan = only(&report, Nan);
            assert!(tags(nan).contains(&line.into()) && nan.place.unwrap().element == 1, "{report}");
            assert_eq!(nan.witnesses[0].threads, [if line == "store" { 0 } else { 5 }], "{report}");
        }
    }
}

#[kernel(threads = 64, shared_bytes = 256)]
fn staged<B: Ampere>(thread: B, from: Global<B, u32>, sums: GlobalMut<B, u32>, turn: GlobalMut<B, u32>, tiles: u32) {
    let (own, mut sum) = (thread.shared::<u32>().offset(index(thread)), 0);
    for _ in 0..tiles {
        thread.copy_async::<u32, U1>(own, from.offset(index(thread)), true);
        thread.commit_copies();
        thread.wait_for_copies::<U0>();
        thread.barrier();
        sum += thread.shared::<u32>().read();
        thread.barrier();
    }
    if index(thread) == 0 {
        while turn.atomic_load(Ordering::Acquire) != thread.block_index().x {}
        sums.write(sums.read() + sum);
        turn.atomic_add(1, Ordering::Release);
    }
}

#[test]
fn coverage_shows_a_test_that_is_too_small() {
    let run = |blocks: u32, tiles| {
        let mut sums = [0];
        let report = Staged::simulate(&Simulator::new().with_coverage(), blocks, &[1; 64], &mut sums, &mut [0], tiles);
        assert_eq!(sums, [blocks * tiles], "no mutant leaves its results");
        assert_eq!(report.to_string().matches("not needed here").count(), report.unneeded().len());
        Vec::from_iter(report.unneeded().iter().map(|safeguard| safeguard.kind))
    };
    assert_eq!(run(2, 2), []);
    assert_eq!(run(2, 1), [SafeguardKind::Barrier]);
    assert_eq!(run(1, 2), [SafeguardKind::Fence; 2]);
}

#[test]
#[should_panic = "was not made `with_coverage`"]
fn a_report_with_no_coverage_passes_no_test_of_it() {
    Staged::simulate(&Simulator::new(), 1, &[1; 64], &mut [0], &mut [0], 1).unneeded();
}

/// Thread 0 may set the flag first, and then every thread stores to it.
#[kernel(threads = 64)]
fn raises<B: Backend>(thread: B, flag: GlobalMut<B, u32>, fault: u8) {
    let is_last = index(thread) == 63;
    if index(thread) == 0 && fault == 1 {
        flag.write(5);
    }
    if !is_last || fault != 2 {
        flag.write(1 + u32::from(is_last && fault == 3));
    }
    flag.read();
    if fault != 4 {
        thread.barrier();
    }
    if is_last && thread.grid().x == 1 {
        flag.write(9);
    }
}

#[test]
fn equal_writes_are_allowed_only_on_request_and_hide_no_other_race() {
    for simulator in schedules() {
        let lenient = simulator.clone().with_equal_writes();
        assert!(!Raises::simulate(&simulator, 1, &mut [0], 0).is_clean());
        assert_clean(&Raises::simulate(&lenient, 1, &mut [0], 0));
        assert_clean(&Raises::simulate(&lenient, 3, &mut [0], 0));
        for fault in 1..=4 {
            let report = Raises::simulate(&lenient, 1, &mut [0], fault);
            assert_eq!(report.findings().first().map(|finding| finding.kind), Some(Race), "{fault}");
        }
    }
}
