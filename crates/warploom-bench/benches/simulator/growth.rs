//! Time and memory at ten times the work. The target for each is at most twelve times as much.

use std::time::Instant;

use warploom::backend::Ordering::{Acquire, Release};
use warploom::backend::Simulator;
use warploom::kernel::Gemm;
use warploom::prelude::*;
use warploom::tensor::Matrix;

use crate::heap::peak_bytes;

/// Each block waits for the flag of the one before. Then it reads the word of the block halfway back to the start, so
/// that each read is ordered by a long chain of its own.
#[warploom::kernel(threads = 32)]
fn chain<B: Backend>(thread: B, words: GlobalMut<B, u32>, flags: GlobalMut<B, u32>) {
    let (block, is_first) = (i64::from(thread.block_index().x), thread.thread_index() == 0);
    while is_first && block > 0 && flags.offset(block - 1).atomic_load(Acquire) == 0 {}
    thread.barrier();
    let before = if block > 0 { words.offset(block / 2).read() } else { 0 };
    thread.barrier();
    if is_first {
        words.offset(block).write(before + 1);
        flags.offset(block).atomic_swap(1, Release);
    }
}

#[warploom::kernel(threads = 32)]
fn locked_count<B: Backend>(_thread: B, count: GlobalMut<B, u32>, lock: GlobalMut<B, u32>, turns: u32) {
    for _ in 0..turns {
        while lock.atomic_compare_swap(0, 1, Acquire) != 0 {}
        count.write(count.read() + 1);
        lock.atomic_swap(0, Release);
    }
}

#[warploom::kernel(threads = THREADS)]
fn double<B: Backend, const THREADS: u32>(thread: B, values: GlobalMut<B, u32>) {
    let own = values.offset((THREADS * thread.block_index().x + thread.thread_index()).into());
    own.write(2 * own.read());
}

fn multiply(kernel: &str, [m, n, k]: [usize; 3]) {
    let (ones, mut d) = (vec![warploom::half::f16::ONE; m.max(n) * k], vec![warploom::half::f16::ZERO; m * n]);
    let simulator = Simulator::new();
    let product = Gemm::new(&simulator, Matrix::row_major(&ones[..], m, k), Matrix::column_major(&ones[..], k, n));
    product.with_kernel(kernel).with_split_k(1).store(Matrix::row_major(&mut d[..], m, n)).unwrap();
    assert!(d.iter().all(|sum| sum.to_f32() == k as f32));
}

fn pass_along(blocks: usize) {
    let mut words = vec![0; blocks];
    assert!(Chain::simulate(&Simulator::new(), blocks as u32, &mut words, &mut vec![0; blocks]).is_clean());
    assert_eq!(words[blocks - 1], (blocks - 1).ilog2() + 2);
}

fn contend(blocks: usize, turns: usize) {
    let mut count = [0];
    assert!(LockedCount::simulate(&Simulator::new(), blocks as u32, &mut count, &mut [0], turns as u32).is_clean());
    assert_eq!(count[0] as usize, 32 * blocks * turns);
}

fn stream<const THREADS: u32>(blocks: usize) {
    let mut values = vec![1; THREADS as usize * blocks];
    assert!(Double::<THREADS>::simulate(&Simulator::new(), blocks as u32, &mut values).is_clean());
    assert!(values.iter().all(|&value| value == 2));
}

/// The least of five times in seconds, and the peak of the heap in MiB.
fn measure(work: impl Fn()) -> [f64; 2] {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    [(0..5).map(time).fold(f64::MAX, f64::min), peak_bytes(&work) as f64 / f64::from(1 << 20)]
}

pub fn run() {
    let cases: [(&str, &dyn Fn(usize)); 8] = [
        ("ampere GEMM, M of 512 and 5,120", &|scale| multiply("ampere", [512 * scale, 256, 64])),
        ("hopper GEMM, M of 512 and 5,120", &|scale| multiply("hopper", [512 * scale, 256, 64])),
        ("hopper GEMM, K of 200 and 2,000", &|scale| multiply("hopper", [256, 256, 200 * scale])),
        ("chain, 1,000 and 10,000 blocks", &|scale| pass_along(1000 * scale)),
        ("lock, 50 and 500 blocks", &|scale| contend(50 * scale, 1)),
        ("lock, 10 and 100 turns", &|scale| contend(8, 10 * scale)),
        ("stream, 200 and 2,000 blocks of 256", &|scale| stream::<256>(200 * scale)),
        ("stream, 50,000 and 500,000 blocks of 1", &|scale| stream::<1>(50_000 * scale)),
    ];
    println!("{:40}{:>18}{:>8}{:>18}{:>8}", "", "seconds", "ratio", "MiB of heap", "ratio");
    for (name, work) in cases {
        let [[time, heap], [long_time, long_heap]] = [1, 10].map(|scale| measure(|| work(scale)));
        let (time_ratio, heap_ratio) = (long_time / time, long_heap / heap);
        println!("{name:40}{time:9.3}{long_time:9.3}{time_ratio:8.1}{heap:9.2}{long_heap:9.2}{heap_ratio:8.1}");
    }
}
