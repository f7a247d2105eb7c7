//! Faults between blocks, and between launches.

use warploom::backend::Ordering::{Acquire, AcquireRelease, Relaxed, Release};
use warploom::backend::{Hopper, Scope};
use warploom::kernel;
use warploom::prelude::*;

use super::Case;

#[inline(always)]
#[track_caller]
fn add_one<B: Hopper>(word: GlobalMut<B, u32>) {
    word.write(word.read() + 1);
}

#[kernel(threads = 1)]
pub fn slices_add_with_no_atomic<B: Hopper>(_thread: B, case: Case<B>) {
    if case.is_right() { _ = case.data.atomic_add(1, Relaxed) } else { add_one(case.data) }
}

#[kernel(threads = 32)]
pub fn tiles_overlap<B: Hopper>(_thread: B, case: Case<B>) {
    let (index, block) = case.place();
    case.keep(case.pick(32, 31) * block + index, index as u32);
}

#[kernel(threads = 32)]
pub fn stencil_in_place<B: Hopper>(thread: B, case: Case<B>) {
    let (index, block) = case.place();
    let right = case.data.offset(32 * block + index + 1).read();
    thread.barrier();
    case.pick(case.fresh, case.data).offset(32 * block + index).write(right);
}

#[kernel(threads = 1)]
pub fn flag_with_no_release<B: Hopper>(thread: B, case: Case<B>) {
    while case.flags.atomic_load(Acquire) != thread.block_index().x {}
    add_one(case.data);
    case.flags.atomic_add(1, case.pick(Release, Relaxed));
}

#[kernel(threads = 1)]
pub fn flag_with_no_acquire<B: Hopper>(thread: B, case: Case<B>) {
    while case.flags.atomic_load(case.pick(Acquire, Relaxed)) != thread.block_index().x {}
    add_one(case.data);
    case.flags.atomic_add(1, Release);
}

/// The whole block waits, as a serial split of K does.
#[kernel(threads = 64, shared_bytes = 4)]
pub fn flag_before_the_block_is_done<B: Hopper>(thread: B, case: Case<B>) {
    let (index, block) = case.place();
    loop {
        if index == 0 {
            case.shared(0).write(case.flags.atomic_load(Acquire));
        }
        thread.barrier();
        let turn = case.shared(0).read();
        thread.barrier();
        if i64::from(turn) == block {
            break;
        }
    }
    add_one(case.data.offset(index));
    if case.is_right() {
        thread.barrier();
    }
    if index == 0 {
        case.flags.atomic_add(1, Release);
    }
}

#[inline(always)]
#[track_caller]
fn take_turns<B: Hopper>(thread: B, case: &Case<B>, scope: Scope) {
    if thread.thread_index() == 0 {
        while case.flags.atomic_load(Relaxed) != thread.block_index().x {}
        thread.fence(scope);
        add_one(case.data);
        thread.fence(scope);
        case.flags.atomic_add(1, Relaxed);
    }
}

#[kernel(threads = 32)]
pub fn block_scope_between_blocks<B: Hopper>(thread: B, case: Case<B>) {
    take_turns(thread, &case, case.pick(Scope::Gpu, Scope::Block));
}

#[kernel(threads = 32, cluster = 2)]
pub fn block_scope_in_a_cluster<B: Hopper>(thread: B, case: Case<B>) {
    take_turns(thread, &case, case.pick(Scope::Cluster, Scope::Block));
}

#[kernel(threads = 32, cluster = 2)]
pub fn cluster_scope_between_clusters<B: Hopper>(thread: B, case: Case<B>) {
    take_turns(thread, &case, case.pick(Scope::Gpu, Scope::Cluster));
}

#[kernel(threads = 1)]
pub fn wait_for_the_wrong_value<B: Hopper>(_thread: B, case: Case<B>) {
    let (_, block) = case.place();
    if block > 0 {
        while case.flags.offset(block - 1).atomic_load(Acquire) == case.pick(0, 2) {}
        case.keep(block, case.data.offset(block - 1).read());
    }
    case.data.offset(block).write(1);
    case.flags.offset(block).atomic_swap(1, Release);
}

/// Only one block, deep in a long chain, does not wait for its turn.
#[kernel(threads = 1)]
pub fn one_link_does_not_wait<B: Hopper>(thread: B, case: Case<B>) {
    let block = thread.block_index().x;
    while case.flags.atomic_load(Acquire) + u32::from(block == 37) * case.faulty < block {}
    add_one(case.data);
    case.flags.atomic_add(1, Release);
}

/// The flag goes to 1 when a partial sum is ready, and to 2 when the whole is.
#[kernel(threads = 1)]
pub fn partial_taken_for_the_whole<B: Hopper>(thread: B, case: Case<B>) {
    if thread.block_index().x == 0 {
        for stage in 1..=2 {
            case.data.offset(stage.into()).write(stage);
            case.flags.atomic_swap(stage, Release);
        }
    } else {
        while case.flags.atomic_load(Acquire) < case.pick(2, 1) {}
        case.keep(0, case.data.offset(2).read());
    }
}

#[kernel(threads = 1)]
pub fn highest_taken_for_the_last<B: Hopper>(thread: B, case: Case<B>) {
    let (block, blocks) = (thread.block_index().x, thread.grid().x);
    case.data.offset(block.into()).write(1);
    if case.pick(case.flags.atomic_add(1, AcquireRelease), block) == blocks - 1 {
        case.keep(0, (0..blocks).map(|block| case.data.offset(block.into()).read()).sum());
    }
}

#[kernel(threads = 1)]
pub fn two_blocks_think_that_they_are_last<B: Hopper>(thread: B, case: Case<B>) {
    let before = case.flags.atomic_add(1, AcquireRelease);
    if case.pick(before + 1, case.flags.atomic_load(Acquire)) == thread.grid().x {
        add_one(case.data);
    }
}

#[kernel(threads = 1)]
pub fn first_block_sets_up_unasked<B: Hopper>(thread: B, case: Case<B>) {
    let (lock, is_ready) = (case.flags, case.flags.offset(1));
    if thread.block_index().x == 0 {
        case.data.write(100);
        is_ready.atomic_swap(1, Release);
    }
    while case.is_right() && is_ready.atomic_load(Acquire) == 0 {}
    while lock.atomic_compare_swap(0, 1, Acquire) != 0 {}
    add_one(case.data);
    lock.atomic_swap(0, Release);
}

#[kernel(threads = 1)]
pub fn lock_tested_and_then_set<B: Hopper>(_thread: B, case: Case<B>) {
    loop {
        while case.flags.atomic_load(Acquire) != 0 {}
        if case.flags.atomic_swap(1, Acquire) == 0 || !case.is_right() {
            break;
        }
    }
    add_one(case.data);
    case.flags.atomic_swap(0, Release);
}

#[kernel(threads = 1)]
pub fn lock_freed_too_soon<B: Hopper>(_thread: B, case: Case<B>) {
    while case.flags.atomic_compare_swap(0, 1, Acquire) != 0 {}
    let before = case.data.read();
    if case.is_right() {
        case.data.write(before + 1);
    }
    case.flags.atomic_swap(0, Release);
    if !case.is_right() {
        case.data.write(before + 1);
    }
}

#[kernel(threads = 1)]
pub fn lock_kept_by_an_idle_block<B: Hopper>(thread: B, case: Case<B>) {
    while case.flags.atomic_compare_swap(0, 1, Acquire) != 0 {}
    if thread.block_index().x < thread.grid().x - 1 || case.is_right() {
        case.flags.atomic_swap(0, Release);
    }
}

#[kernel(threads = 1)]
pub fn spin_on_a_plain_load<B: Hopper>(thread: B, case: Case<B>) {
    while if case.is_right() { case.flags.atomic_load(Acquire) } else { case.flags.read() } != thread.block_index().x {}
    case.flags.atomic_add(1, case.pick(Release, Relaxed));
}

#[kernel(threads = 1)]
pub fn wait_for_a_higher_block<B: Hopper>(thread: B, case: Case<B>) {
    let block = thread.block_index().x;
    while case.flags.atomic_load(Acquire) != case.pick(block, thread.grid().x - 1 - block) {}
    case.flags.atomic_add(1, Release);
}

/// Each block writes its word and reads the next block's, twice, with a barrier across the grid after each step. The
/// count of arrivals only grows, so that each barrier has its own goal.
#[inline(always)]
fn rotate<B: Hopper>(thread: B, case: &Case<B>, goal_grows: bool) {
    let ((index, block), blocks) = (case.place(), thread.grid().x);
    for step in 0..4 {
        if index == 0 && step % 2 == 0 {
            case.data.offset(block).write(step);
        } else if index == 0 {
            case.keep(block, case.data.offset((block + 1) % i64::from(blocks)).read());
        }
        thread.barrier();
        if index == 0 {
            case.flags.atomic_add(1, Release);
            while case.flags.atomic_load(Acquire) < blocks * if goal_grows { step + 1 } else { 1 } {}
        }
        thread.barrier();
    }
}

#[kernel(threads = 32)]
pub fn grid_barrier_not_cooperative<B: Hopper>(thread: B, case: Case<B>) {
    rotate(thread, &case, true);
}

#[kernel(threads = 32, cooperative = true)]
pub fn grid_barrier_used_twice<B: Hopper>(thread: B, case: Case<B>) {
    rotate(thread, &case, case.is_right());
}

/// Its shared memory leaves room for one block on each multiprocessor.
#[kernel(threads = 32, shared_bytes = 200 << 10, cooperative = true)]
pub fn grid_barrier_too_large<B: Hopper>(thread: B, case: Case<B>) {
    rotate(thread, &case, true);
}

#[kernel(threads = 32, starts_early = true)]
pub fn read_before_the_launch_ahead_ends<B: Hopper>(thread: B, case: Case<B>) {
    if case.is_right() {
        thread.wait_for_previous_launch();
    }
    let value = case.input.read();
    thread.wait_for_previous_launch();
    case.keep(case.place().0, value);
}

#[kernel(threads = 64, starts_early = true)]
pub fn one_warp_waits_for_the_launch_ahead<B: Hopper>(thread: B, case: Case<B>) {
    if thread.thread_index() < 32 {
        thread.wait_for_previous_launch();
    }
    if case.is_right() {
        thread.barrier();
    }
    case.keep(case.place().0, 1);
}
