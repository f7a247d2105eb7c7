//! Faults with mbarriers, clusters and the registers of warpgroups.

use warploom::backend::Hopper;
use warploom::iterator::Pipeline;
use warploom::kernel;
use warploom::prelude::*;
use warploom::typenum::{U1, U40, U56, U232};

use super::Case;
use super::tma::SHARED;

/// Each message has its own word, so the only fault is the phase.
#[kernel(threads = 64, shared_bytes = SHARED)]
pub fn producer_runs_ahead<B: Hopper>(thread: B, case: Case<B>) {
    let ((index, _), full, free) = (case.place(), case.mbarrier(0), case.mbarrier(1));
    case.set_up([1, 1]);
    for turn in 0..3 {
        if index == 0 {
            if case.is_right() {
                thread.wait_for_phase(free, turn + 1);
            }
            case.shared(turn.into()).write(turn);
            thread.arrive(full, 0);
        } else if index == 32 {
            thread.wait_for_phase(full, turn);
            case.keep(turn.into(), case.shared(turn.into()).read());
            thread.arrive(free, 0);
        }
    }
}

/// The producer is so slow that the waiter is never lapped in the simulator's own runs.
#[kernel(threads = 64, shared_bytes = SHARED)]
pub fn waiter_only_happens_to_keep_up<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.set_up([1]);
    for turn in 0..2 {
        if index == 0 {
            (0..2000).for_each(|step| case.keep(0, step));
            thread.arrive(case.mbarrier(0), 0);
        } else if index == 32 {
            thread.wait_for_phase(case.mbarrier(0), turn);
        }
        if case.is_right() {
            thread.barrier();
        }
    }
}

/// All the lanes wait, and only the first frees the stage.
#[kernel(threads = 64, shared_bytes = SHARED)]
pub fn idle_lanes_wait_unheeded<B: Hopper>(thread: B, case: Case<B>) {
    let ((index, _), full, free) = (case.place(), case.mbarrier(0), case.mbarrier(1));
    case.set_up([1, 1]);
    for turn in 0..2 {
        if index == 0 {
            thread.wait_for_phase(free, turn + 1);
            thread.arrive(full, 0);
        } else if index >= 32 {
            thread.wait_for_phase(full, turn);
            if case.is_right() {
                thread.shuffle(0, 0);
            }
            if index == 32 {
                thread.arrive_relaxed(free, 0);
            }
        }
    }
}

/// Two consumers take turns, and each waits only for its own phase.
#[kernel(threads = 64, shared_bytes = SHARED)]
pub fn consumer_skips_a_phase<B: Hopper>(thread: B, case: Case<B>) {
    let ((index, _), full, free) = (case.place(), case.mbarrier(0), case.mbarrier(1));
    case.set_up([1, 1]);
    for turn in 0..2 {
        if index == 0 {
            thread.wait_for_phase(free, turn + 1);
            case.shared(0).write(turn);
            thread.arrive(full, 0);
        } else if index == i64::from(32 + turn) {
            thread.wait_for_phase(full, turn);
            case.keep(turn.into(), case.shared(0).read());
            thread.arrive(free, 0);
        }
        if case.is_right() {
            thread.barrier();
        }
    }
}

#[kernel(threads = 1, shared_bytes = SHARED)]
pub fn two_loads_expected_in_a_row<B: Hopper>(thread: B, case: Case<B>) {
    case.set_up([1]);
    case.load(0);
    if case.is_right() {
        thread.wait_for_phase(case.mbarrier(0), 0);
    }
    case.load(1);
    thread.wait_for_phase(case.mbarrier(0), 1);
}

#[kernel(threads = 96, shared_bytes = SHARED)]
pub fn too_few_arrivals_counted<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.set_up([case.pick(2, 1)]);
    if index == 0 {
        thread.wait_for_phase(case.mbarrier(0), 0);
        case.keep(0, case.shared(32).read() | case.shared(64).read());
    } else if index % 32 == 0 {
        case.shared(index).write(1);
        thread.arrive(case.mbarrier(0), 0);
    }
}

#[kernel(threads = 64, shared_bytes = SHARED)]
pub fn threads_counted_for_warps<B: Hopper>(thread: B, case: Case<B>) {
    case.set_up([case.pick(2, 64)]);
    if thread.thread_index().is_multiple_of(32) {
        thread.arrive(case.mbarrier(0), 0);
    }
    thread.wait_for_phase(case.mbarrier(0), 0);
}

#[kernel(threads = 32, shared_bytes = SHARED)]
pub fn mbarrier_inside_the_tile<B: Hopper>(thread: B, case: Case<B>) {
    case.set_up([32]);
    case.shared(case.pick(2016, 2018) + case.place().0).write(0);
    thread.barrier();
    thread.arrive(case.mbarrier(0), 0);
    thread.wait_for_phase(case.mbarrier(0), 0);
}

#[kernel(threads = 1, shared_bytes = SHARED)]
pub fn last_stage_not_set_up<B: Hopper>(thread: B, case: Case<B>) {
    (0..case.pick(2, 1)).for_each(|stage| thread.init_phases(case.mbarrier(stage), 1));
    thread.barrier();
    thread.arrive(case.mbarrier(1), 0);
}

#[kernel(threads = 32, shared_bytes = SHARED, cluster = 2)]
pub fn arrival_at_a_block_that_has_ended<B: Hopper>(thread: B, case: Case<B>) {
    case.set_up([1]);
    if case.place() == (0, 1) {
        thread.arrive(case.mbarrier(0), 0);
    }
    if case.is_right() {
        thread.cluster_barrier();
    }
}

/// A pipeline's wait has block scope, which is enough for TMA but not for another block's threads.
#[kernel(threads = 32, shared_bytes = SHARED, cluster = 2)]
pub fn block_scope_wait_for_a_peer<B: Hopper>(thread: B, case: Case<B>) {
    case.set_up([1, 1]);
    if case.place() == (0, 1) {
        case.data.write(7);
        thread.arrive(case.mbarrier(0), 0);
    } else if case.place() == (0, 0) {
        if case.is_right() {
            thread.wait_for_phase(case.mbarrier(0), 0)
        } else {
            Pipeline::<B, U1>::new(case.mbarrier(0)).wait()
        }
        case.keep(0, case.data.read());
    }
    thread.cluster_barrier();
}

#[kernel(threads = 32, cluster = 2)]
pub fn relaxed_cluster_barrier_for_data<B: Hopper>(thread: B, case: Case<B>) {
    let (index, block) = case.place();
    case.data.offset(32 * block + index).write(1);
    if case.is_right() {
        thread.cluster_barrier()
    } else {
        thread.publish_phases()
    }
    case.keep(32 * block + index, case.data.offset(32 * (1 - block) + index).read());
}

/// Three warpgroups start with 168 registers each, so two can have 232 only if the third keeps 40.
#[kernel(threads = 384)]
pub fn registers_claimed_beyond_those_released<B: Hopper>(thread: B, case: Case<B>) {
    match (thread.thread_index() / 128, case.is_right()) {
        (0, true) => thread.release_registers::<U40>(),
        (0, false) => thread.release_registers::<U56>(),
        _ => thread.claim_registers::<U232>(),
    }
}

#[kernel(threads = 384)]
pub fn one_warp_releases_registers<B: Hopper>(thread: B, case: Case<B>) {
    if thread.thread_index() >= 128 {
        thread.claim_registers::<U232>();
    } else if thread.thread_index() < case.pick(128, 32) {
        thread.release_registers::<U40>();
    }
}
