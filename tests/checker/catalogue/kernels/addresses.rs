//! Accesses that are out of bounds or misaligned, and reads of what nothing wrote.

use warploom::backend::{Hopper, Ordering};
use warploom::kernel;
use warploom::prelude::*;
use warploom::typenum::U4;

use super::{Case, LENGTH};

#[kernel(threads = 96)]
pub fn ragged_edge<B: Hopper>(_thread: B, case: Case<B>) {
    let (index, block) = case.place();
    if 96 * block + index < i64::from(LENGTH + case.faulty) {
        case.keep(96 * block + index, 1);
    }
}

#[kernel(threads = 32)]
pub fn halo_before_the_start<B: Hopper>(_thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.keep(index, case.input.offset((index - 1).max(case.pick(0, -1))).read());
}

#[kernel(threads = 32)]
pub fn unsigned_index_wraps<B: Hopper>(thread: B, case: Case<B>) {
    let index = thread.thread_index();
    case.keep(index.into(), case.input.offset(case.pick(index.saturating_sub(1), index.wrapping_sub(1)).into()).read());
}

#[kernel(threads = 32)]
pub fn stride_in_bytes<B: Hopper>(_thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.keep(index, case.input.offset(index * case.pick(8, 32)).read());
}

#[kernel(threads = 32, shared_bytes = 32 * 32 * 4)]
pub fn padding_outgrows_the_tile<B: Hopper>(_thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.shared(index * case.pick(32, 33) + 31).write(1);
}

#[kernel(threads = 32)]
pub fn vector_in_an_odd_row<B: Hopper>(_thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.fresh.offset(4 * index).store(case.input.offset(index * case.pick(8, 7)).load::<U4>());
}

#[kernel(threads = 32, shared_bytes = 32 * 36 * 4)]
pub fn vector_in_a_padded_row<B: Hopper>(_thread: B, case: Case<B>) {
    let (index, _) = case.place();
    case.shared(index * case.pick(36, 33)).store(case.input.load::<U4>());
}

#[kernel(threads = 64, shared_bytes = 256)]
pub fn edge_of_the_tile_unfilled<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    if index < case.pick(64, 50) {
        case.shared(index).write(u32::from(index < 50));
    }
    thread.barrier();
    case.keep(index, case.shared(63 - index).read());
}

#[kernel(threads = 64, shared_bytes = 32)]
pub fn histogram_not_zeroed<B: Hopper>(thread: B, case: Case<B>) {
    let (index, _) = case.place();
    if index < 8 && case.is_right() {
        case.shared(index).write(0);
    }
    thread.barrier();
    case.keep(index, case.shared(index % 8).atomic_add(1, Ordering::Relaxed));
}

#[kernel(threads = 32)]
pub fn zero_beta_reads_the_output<B: Hopper>(_thread: B, case: Case<B>) {
    let ((index, _), beta) = (case.place(), case.flags.read());
    let before = if beta == 0 && case.is_right() { 0 } else { case.fresh.offset(index).read() };
    case.keep(index, beta * before + 1);
}
