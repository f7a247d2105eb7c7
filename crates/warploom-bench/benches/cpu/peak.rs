//! A loop of nothing but multiply-adds, which no product can outrun.

use warploom::backend::{Backend, Cpu, GlobalMut, Pointer, PointerMut};
use warploom::shape::Extent;
use warploom::tensor::Fragment;
use warploom::typenum::{U4, U8, U12, U16};
use warploom::unroll;

/// Enough independent sums to hide the latency of each.
type Chains = U12;

/// Does as much arithmetic as `operations` on elements of `T`.
pub fn run<T>(cpu: &Cpu, operations: f64) {
    let mut sums = [1.0; 16 * Chains::VALUE];
    // SAFETY: the one block keeps to the sums.
    unsafe { Spin::launch(cpu, 1, &mut sums, (operations * size_of::<T>() as f64 / 2.0) as u64) }.expect("one block");
}

#[warploom::kernel(threads = 1)]
fn spin<B: Backend>(thread: B, sums: GlobalMut<B, f32>, bytes: u64) {
    let turns = bytes / (Chains::VALUE * B::VECTOR_BYTES) as u64;
    match const { B::VECTOR_BYTES } {
        64 => chains::<B, U16>(thread, sums, turns),
        32 => chains::<B, U8>(thread, sums, turns),
        _ => chains::<B, U4>(thread, sums, turns),
    }
}

#[inline(always)]
fn chains<B: Backend, Lanes: Extent>(thread: B, memory: GlobalMut<B, f32>, turns: u64) {
    let (values, mut sums) = (memory.load::<Lanes>(), [Fragment::zero(); Chains::VALUE]);
    unroll!(B, Chains, |chain| sums[chain] = memory.offset((chain * Lanes::VALUE) as i64).load());
    for _ in 0..turns {
        unroll!(B, Chains, |chain| sums[chain] = thread.multiply_add(0.3, values, sums[chain]));
    }
    unroll!(B, Chains, |chain| memory.offset((chain * Lanes::VALUE) as i64).store(sums[chain]));
}
