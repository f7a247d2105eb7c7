//! A CPU allocates nothing for a product that it has done before.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use warploom::backend::Cpu;
use warploom::half::f16;
use warploom::kernel::Gemm;
use warploom::tensor::Matrix;

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller makes the same promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller makes the same promise.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller makes the same promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_warm_product_allocates_nothing_on_any_thread() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let ones = vec![f16::ONE; 100 * 600];
    let multiply = |threads: usize, d: &mut [f16]| {
        let cpu = Cpu::new().with_threads(threads);
        let gemm = Gemm::new(&cpu, Matrix::column_major(&ones, 100, 600), Matrix::row_major(&ones, 600, 100));
        gemm.bias(&ones[..100]).relu().store(Matrix::row_major(d, 100, 100)).unwrap();
    };
    let count = || pool.broadcast(|_| ALLOCATIONS.get()).into_iter().sum::<u64>();
    pool.broadcast(|_| multiply(1, &mut [f16::ZERO; 100 * 100]));
    let (before, mut d) = (count(), [f16::ZERO; 100 * 100]);
    pool.install(|| [1, 2].map(|threads| multiply(threads, &mut d)));
    assert_eq!((count(), d[9999]), (before, f16::from_f32(601.0)));
}
