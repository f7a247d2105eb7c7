//! On a CPU, a kernel gives the same bits when each of its buffers ends at a guard page.

use std::ops::DerefMut;

use warploom::backend::Cpu;
use warploom::bytemuck::cast_slice;
use warploom::half::bf16;
use warploom::kernel::{Attention, Gemm, Int4Weights, LayerNorm, RmsNorm, Softmax, Transpose};
use warploom::tensor::{Float, Matrix};

use crate::cpus;
use crate::guarded::Guarded;

/// `kernel` gets buffers of these lengths. The first is its result, and starts as NaNs.
fn check<T: Float, const N: usize>(round: fn(f32) -> T, lengths: [usize; N], kernel: impl Fn(&Cpu, [&mut [T]; N])) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut given = lengths.map(|length| Vec::from_iter((0..length).map(|_| round(random.f32() - 0.5))));
    given[0].fill(round(f32::NAN));
    for cpu in cpus() {
        let (mut plain, mut guarded) = (given.clone(), given.each_ref().map(|elements| Guarded::new(elements)));
        kernel(&cpu, plain.each_mut().map(Vec::as_mut_slice));
        kernel(&cpu, guarded.each_mut().map(DerefMut::deref_mut));
        let [before, plain, guarded] = [&given[0][..], &plain[0], &guarded[0]].map(cast_slice::<T, u8>);
        assert!(plain == guarded && plain != before, "{lengths:?} at {}", cpu.level());
    }
}

fn check_rows<T: Float>(round: fn(f32) -> T) {
    for (m, n) in [1, 7, 16, 17, 33, 63, 64, 65, 1025].map(|n| (33, n)) {
        check(round, [m * n; 2], |cpu, [y, x]| {
            Softmax::<_, T>::new(cpu, Matrix::row_major(&*x, m, n)).store(Matrix::row_major(y, m, n)).unwrap();
        });
        check(round, [m * n, m * n, n, n], |cpu, [y, x, weight, bias]| {
            let norm = LayerNorm::<_, T>::new(cpu, Matrix::row_major(&*x, m, n));
            norm.weight(weight).bias(bias).store(Matrix::row_major(y, m, n)).unwrap();
        });
        check(round, [m * n; 3], |cpu, [y, x, residual]| {
            let norm = RmsNorm::<_, T>::new(cpu, Matrix::row_major(&*x, m, n));
            norm.store_with_residual(Matrix::row_major(y, m, n), Matrix::row_major(residual, m, n)).unwrap();
        });
        check(round, [m * n; 2], |cpu, [y, x]| {
            Transpose::<_, T>::new(cpu, Matrix::row_major(&*x, m, n)).store(Matrix::row_major(y, n, m)).unwrap();
        });
    }
}

#[test]
fn the_row_kernels_and_the_transpose_keep_to_their_buffers() {
    check_rows(|value| value);
    check_rows(bf16::from_f32);
}

#[test]
fn attention_keeps_to_its_buffers() {
    for (queries, keys, size) in [(1, 97, 8), (3, 33, 72), (8, 1, 24), (17, 31, 8), (50, 101, 40), (33, 96, 256)] {
        check(bf16::from_f32, [queries, queries, keys, keys].map(|tokens| tokens * size), |cpu, [o, q, k, v]| {
            let [q, k, v] = [&*q, k, v].map(|heads| Matrix::row_major(heads, heads.len() / size, size));
            Attention::<_, bf16>::new(cpu, q, k, v).store(Matrix::row_major(o, queries, size)).unwrap();
        });
    }
}

#[test]
fn an_int4_product_keeps_to_its_buffers() {
    for [m, n, k] in [[1, 1, 1], [1, 65, 130], [9, 64, 128]] {
        check(bf16::from_f32, [m * n, m * k, k * n], |cpu, [d, a, b]| {
            let stored = Int4Weights::<bf16>::symmetric(Matrix::row_major(&*b, k, n), 128).unwrap().to_bytes();
            let records = Guarded::new(&stored[32..]);
            let gemm = Gemm::<_, bf16>::int4_records(cpu, Matrix::row_major(&*a, m, k), &*records, n, 128);
            gemm.store(Matrix::row_major(d, m, n)).unwrap();
        });
    }
}
