//! Races and divergence among the threads of one block.

use warploom::backend::Ordering::{Acquire, Relaxed, Release};
use warploom::backend::{Hopper, Scope};
use warploom::kernel;
use warploom::prelude::*;

use super::Case;

#[kernel(threads = 64, shared_bytes = 256)]
pub fn read_before_the_write<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.shared(index).write(1);
    if case.is_right() {
        thread.barrier();
    }
    case.keep(index, case.shared(63 - index).read());
}

#[kernel(threads = 64, shared_bytes = 256)]
pub fn next_tile_over_the_last<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    for tile in 0..2 {
        case.shared(index).write(case.input.offset(64 * tile + index).read());
        thread.barrier();
        case.keep(64 * tile + index, case.shared(63 - index).read());
        if case.is_right() {
            thread.barrier();
        }
    }
}

#[kernel(threads = 32, shared_bytes = 128)]
pub fn lanes_taken_to_be_in_step<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.shared(index).write(1);
    for half in (0..5).map(|step| 16 >> step) {
        if case.is_right() {
            thread.warp_barrier();
        }
        if index < half {
            case.shared(index).write(case.shared(index).read() | case.shared(index + half).read());
        }
    }
}

#[kernel(threads = 32, shared_bytes = 128)]
pub fn shuffle_for_a_barrier<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.shared(index).write(1);
    let first = thread.shuffle(thread.thread_index(), 0);
    if case.is_right() {
        thread.warp_barrier();
    }
    case.keep(index, first + case.shared(index ^ 1).read());
}

#[kernel(threads = 64, shared_bytes = 256)]
pub fn warp_barrier_for_a_block<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.shared(index).write(1);
    if case.is_right() {
        thread.barrier()
    } else {
        thread.warp_barrier()
    }
    case.keep(index, case.shared(index ^ 32).read());
}

#[kernel(threads = 256, shared_bytes = 1024)]
pub fn warpgroup_barrier_for_a_block<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.shared(index).write(1);
    if case.is_right() {
        thread.barrier()
    } else {
        thread.warpgroup_barrier()
    }
    case.keep(index, case.shared(index ^ 128).read());
}

#[kernel(threads = 64, shared_bytes = 4)]
pub fn count_with_no_atomic<B: Hopper>(thread: B, case: Case<B>) {
    let ((index, _), count) = (case.place(), case.shared(0));
    if index == 0 {
        count.write(0);
    }
    thread.barrier();
    if case.is_right() { _ = count.atomic_add(1, Relaxed) } else { count.write(count.read() + 1) }
}

#[kernel(threads = 64, shared_bytes = 512)]
pub fn scratch_overlaps_the_tile<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.shared(index).write(1);
    thread.barrier();
    case.shared(case.pick(64, 32) + index).write(case.shared(index).read());
}

#[kernel(threads = 64, shared_bytes = 256)]
pub fn scan_in_place<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.shared(index).write(1);
    for distance in (0..6).map(|step| 1 << step) {
        thread.barrier();
        let sum = case.shared(index).read() + if index < distance { 0 } else { case.shared(index - distance).read() };
        if case.is_right() {
            thread.barrier();
        }
        case.shared(index).write(sum);
    }
}

#[kernel(threads = 64, shared_bytes = 32)]
pub fn zeroing_races_with_atomics<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    if index < 8 {
        case.shared(index).write(0);
    }
    if case.is_right() {
        thread.barrier();
    }
    case.keep(index, case.shared(index % 8).atomic_add(1, Relaxed));
}

#[kernel(threads = 64, shared_bytes = 4)]
pub fn every_thread_stores_the_total<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    if index < case.pick(1, 64) {
        case.shared(0).write(case.input.read());
    }
    thread.barrier();
    case.keep(index, case.shared(0).read());
}

#[kernel(threads = 64)]
pub fn exchange_through_global_memory<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.data.offset(index).write(1);
    if case.is_right() {
        thread.barrier();
    }
    case.keep(index, case.data.offset(63 - index).read());
}

#[kernel(threads = 64, shared_bytes = 8)]
pub fn relaxed_flag_between_warps<B: Hopper>(thread: B, case: Case<B>) {
    let ((index, _), flag, message) = (case.place(), case.shared(0), case.shared(1));
    if index == 0 {
        flag.write(0);
    }
    thread.barrier();
    if index == 0 {
        message.write(7);
        flag.atomic_swap(1, case.pick(Release, Relaxed));
    } else if index == 32 {
        while flag.atomic_load(Acquire) == 0 {}
        case.keep(0, message.read());
    }
}

#[kernel(threads = 64)]
pub fn fence_on_one_side<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    if index == 0 {
        case.data.write(7);
        thread.fence(Scope::Block);
        case.flags.atomic_swap(1, Relaxed);
    } else if index == 32 {
        while case.flags.atomic_load(Relaxed) == 0 {}
        if case.is_right() {
            thread.fence(Scope::Block);
        }
        case.keep(0, case.data.read());
    }
}

#[kernel(threads = 96, shared_bytes = 384)]
pub fn warp_writes_and_returns<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.shared(index).write(1);
    if index < 64 {
        thread.barrier();
        case.keep(index, case.shared(case.pick(63, 95) - index).read());
    }
}

#[kernel(threads = 64, shared_bytes = 256)]
pub fn part_of_a_warp_returns<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    if index < case.pick(32, 40) {
        case.shared(index).write(1);
        thread.barrier();
        case.keep(index, case.shared(0).read());
    }
}

#[kernel(threads = 64)]
pub fn barrier_in_each_branch<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    if index < case.pick(64, 16) {
        thread.barrier();
        case.keep(index, 1);
    } else {
        case.data.offset(index).write(1);
        thread.barrier();
    }
}

#[kernel(threads = 64)]
pub fn barrier_in_a_strided_loop<B: Hopper>(thread: B, case: Case<B>) {
    let mut element = case.place().0;
    while element < case.pick(128, 100) {
        case.keep(element, 1);
        thread.barrier();
        element += 64;
    }
}

#[kernel(threads = 32)]
pub fn shuffle_under_a_bounds_check<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    if index < case.pick(32, 20) {
        case.keep(index, thread.reduce_lanes(32, u32::from(index < 20), |a, b| a + b));
    }
}

/// Unlike the block's, this barrier counts its threads.
#[kernel(threads = 128)]
pub fn warp_leaves_its_warpgroup<B: Hopper>(thread: B, case: Case<B>) {
    if thread.thread_index() < 96 {
        if case.is_right() { thread.barrier() } else { thread.warpgroup_barrier() }
    }
}
