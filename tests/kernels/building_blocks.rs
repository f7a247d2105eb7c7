//! Kernels that call the functions and reductions, for `arithmetic` to check.

use warploom::backend::{Backend, Global, GlobalMut, Pointer, PointerMut};

/// For each input: `exp2`, `rsqrt` and `reciprocal`.
#[warploom::kernel(threads = 1)]
pub fn functions<B: Backend>(thread: B, inputs: Global<B, f32>, results: GlobalMut<B, f32>, count: u32) {
    for index in 0..i64::from(count) {
        let input = inputs.offset(index).read();
        results.offset(3 * index).write(thread.exp2(input));
        results.offset(3 * index + 1).write(thread.rsqrt(input));
        results.offset(3 * index + 2).write(thread.reciprocal(input));
    }
}

/// Reduces twice, to show that the scratch is free after the first.
#[warploom::kernel(threads = 192, shared_bytes = 6 * 8)]
pub fn reductions<B: Backend>(thread: B, team: u32, results: GlobalMut<B, u64>) {
    let index = u64::from(thread.thread_index());
    let greatest = thread.reduce(team, index << 32, thread.shared(), u64::max);
    let sum = thread.reduce(team, index * index, thread.shared(), u64::wrapping_add);
    results.offset(index as i64).write(greatest | sum);
}
