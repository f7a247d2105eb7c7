//! Faults with `cp.async`.

use warploom::backend::Hopper;
use warploom::kernel;
use warploom::prelude::*;
use warploom::typenum::{U0, U1};

use super::Case;

#[inline(always)]
#[track_caller]
fn copy<B: Hopper>(thread: B, case: &Case<B>, word: i64) {
    thread.copy_async::<u32, U1>(case.shared(word), case.input.offset(word), true);
}

#[kernel(threads = 32, shared_bytes = 128)]
pub fn copy_not_waited_for<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    copy(thread, &case, index);
    thread.commit_copies();
    if case.is_right() {
        thread.wait_for_copies::<U0>();
    }
    thread.barrier();
    case.keep(index, case.shared(index).read());
}

#[kernel(threads = 32, shared_bytes = 128)]
pub fn copy_not_committed<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    copy(thread, &case, index);
    if case.is_right() {
        thread.commit_copies();
    }
    thread.wait_for_copies::<U0>();
    case.keep(index, case.shared(index).read());
}

/// The last turn has nothing to copy, and must still commit a group.
#[kernel(threads = 32, shared_bytes = 256)]
pub fn last_group_left_pending<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    copy(thread, &case, index);
    thread.commit_copies();
    for tile in 0..2 {
        if tile == 0 {
            copy(thread, &case, 32 + index);
        }
        if tile == 0 || case.is_right() {
            thread.commit_copies();
        }
        thread.wait_for_copies::<U1>();
        case.keep(32 * tile + index, case.shared(32 * tile + index).read());
    }
}

#[kernel(threads = 64, shared_bytes = 256)]
pub fn barrier_before_the_wait<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    copy(thread, &case, index);
    thread.commit_copies();
    thread.barrier();
    thread.wait_for_copies::<U0>();
    if case.is_right() {
        thread.barrier();
    }
    case.keep(index, case.shared(63 - index).read());
}

#[kernel(threads = 64, shared_bytes = 256)]
pub fn copy_over_a_stage_in_use<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    for tile in 0..2 {
        copy(thread, &case, index);
        thread.commit_copies();
        thread.wait_for_copies::<U0>();
        thread.barrier();
        case.keep(64 * tile + index, case.shared(63 - index).read());
        if case.is_right() {
            thread.barrier();
        }
    }
}

#[kernel(threads = 32, shared_bytes = 128)]
pub fn epilogue_under_a_copy<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    copy(thread, &case, index);
    thread.commit_copies();
    if case.is_right() {
        thread.wait_for_copies::<U0>();
    }
    thread.barrier();
    case.shared(index).write(7);
    thread.wait_for_copies::<U0>();
}

#[kernel(threads = 64, shared_bytes = 192)]
pub fn masked_copy_still_writes<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    if index < case.pick(48, 64) {
        thread.copy_async::<u32, U1>(case.shared(index), case.input.offset(index), index < 48);
    }
    thread.commit_copies();
    thread.wait_for_copies::<U0>();
}
