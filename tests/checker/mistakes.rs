//! The mistakes that a newcomer makes and only a run can find. Each report says what to change.

use warploom::backend::Simulator;
use warploom::backend::sim::Report;
use warploom::kernel;
use warploom::prelude::*;
use warploom::typenum::{U2, U32, U64};

use crate::support::index;

type Tiles<P> = PredicatedTileIterator<P, RowMajor, Stripmined<PitchLinearShape<U32, U2>, U64>, Rows>;

#[kernel(threads = 64, shared_bytes = 256)]
fn no_barrier<B: Backend>(thread: B, out: GlobalMut<B, f32>) {
    thread.shared::<f32>().offset(index(thread)).write(1.0);
    out.offset(index(thread)).write(thread.shared().offset(63 - index(thread)).read());
}

#[kernel(threads = 64)]
fn barrier_in_a_branch<B: Backend>(thread: B) {
    if thread.thread_index() < 40 {
        thread.barrier();
    }
}

#[kernel(threads = 64, shared_bytes = 64)]
fn shared_bytes_count_elements<B: Backend>(thread: B) {
    thread.shared::<f32>().offset(index(thread)).write(1.0);
}

#[kernel(threads = 64)]
fn no_bounds_check<B: Backend>(thread: B, out: GlobalMut<B, f32>) {
    out.offset(index(thread)).write(1.0);
}

#[kernel(threads = THREADS)]
fn threads_differ_from_the_map<B: Backend, const THREADS: u32>(thread: B, out: GlobalMut<B, f32>) {
    let view = View::packed(out, MatrixCoord::new(2, 32));
    Tiles::new(view, thread.thread_index(), MatrixCoord::default()).store(Fragment::zero());
}

/// The first line of each finding, and its help. `printing` pins the rest.
fn advice(report: Report) -> Vec<String> {
    let lines = report.to_string();
    let lines = lines.lines().filter(|line| line.starts_with("error") || line.contains("= help"));
    lines.map(|line| line.trim().to_owned()).collect()
}

#[test]
fn each_report_says_what_to_change() {
    let simulator = Simulator::new();
    let reports = [
        NoBarrier::simulate(&simulator, 1, &mut [0.0; 64]),
        BarrierInABranch::simulate(&simulator, 1),
        SharedBytesCountElements::simulate(&simulator, 1),
        NoBoundsCheck::simulate(&simulator, 1, &mut [0.0; 63]),
        ThreadsDifferFromTheMap::<32>::simulate(&simulator, 1, &mut [0.0; 64]),
        ThreadsDifferFromTheMap::<128>::simulate(&simulator, 1, &mut [0.0; 64]),
    ];
    let text = reports.map(|report| advice(report).join("\n") + "\n").join("\n");
    assert_eq!(text, include_str!("mistakes.txt"), "\n{text}");
}
