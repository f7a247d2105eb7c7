//! What the CPU promises of its results' bits.

use std::time::Duration;

use warploom::backend::{Cpu, SimdLevel};
use warploom::half::{bf16, f16};
use warploom::kernel::{Gemm, GemmElement, Multiply};
use warploom::tensor::{Matrix, Order};

use crate::vectors::every_level;

/// A size for each way of doing a product.
const SIZES: [[usize; 3]; 5] = [[1, 40, 8500], [9, 40, 1200], [40, 3, 1200], [40, 70, 600], [20, 20, 20]];
const ORDERS: [Order; 2] = [Order::RowMajor, Order::ColumnMajor];

fn ways() -> impl Iterator<Item = (Cpu, [usize; 3], Order)> {
    every_level().flat_map(|cpu| SIZES.into_iter().flat_map(move |size| ORDERS.map(|order| (cpu, size, order))))
}

/// Rounded after each block of K, the two ones would be lost.
#[test]
fn halves_are_summed_in_f32_and_rounded_once() {
    macro_rules! check {
        ($half:ident, $large:literal) => {
            for (cpu, [m, n, k], order) in ways() {
                let (mut a, b, mut d) = (vec![$half::ZERO; m * k], vec![$half::ONE; k * n], vec![$half::NAN; m * n]);
                for row in a.chunks_mut(k) {
                    (row[0], row[k / 2], row[k - 1]) = ($half::from_f32($large), $half::ONE, $half::ONE);
                }
                let gemm = Gemm::new(&cpu, Matrix::row_major(&a, m, k), Matrix::new(&b, k, n, order));
                gemm.store(Matrix::row_major(&mut d, m, n)).unwrap();
                assert!(d.iter().all(|value| value.to_f32() == $large + 2.0), "{m} x {n} x {k}");
            }
        };
    }
    check!(f16, 2048.0);
    check!(bf16, 256.0);
}

#[test]
fn i8_is_exact_over_its_whole_range() {
    let mut random = fastrand::Rng::with_seed(1);
    for (cpu, [m, n, k], order) in ways() {
        let mut value = |_| [-128, -128, 127, random.i8(..)][random.usize(..4)];
        let [a, b] = [m * k, k * n].map(|length| Vec::from_iter((0..length).map(&mut value)));
        let (matrix, mut d) = (Matrix::new(&b, k, n, order), vec![0; m * n]);
        Gemm::new(&cpu, Matrix::row_major(&a, m, k), matrix).store(Matrix::row_major(&mut d, m, n)).unwrap();
        let [down, along] = matrix.strides().map(isize::unsigned_abs);
        for (index, found) in d.into_iter().enumerate() {
            let term = |step: usize| i32::from(a[index / n * k + step]) * i32::from(b[step * down + index % n * along]);
            assert_eq!(found, (0..k).map(term).sum::<i32>());
        }
    }
}

#[test]
fn i32_wraps() {
    let (k, lines) = ((1 << 17) + 1, vec![-128i8; 5 * ((1 << 17) + 1)]);
    // Only the second is large enough for a dot-product instruction.
    for (cpu, side) in every_level().flat_map(|cpu| [(cpu, 1), (cpu, 5)]) {
        let (rows, mut d) = (Matrix::row_major(&lines, side, k), vec![1; side * side]);
        Gemm::new(&cpu, rows, rows.transposed()).store(Matrix::row_major(&mut d, side, side)).unwrap();
        assert_eq!(d, vec![i32::MIN + (1 << 14); side * side]);
    }
}

#[test]
fn only_the_dot_products_of_bf16_flush_subnormals() {
    let (a, b) = ([bf16::from_bits(0x40); 64], [bf16::from_f32(2f32.powi(100)); 64]);
    for cpu in every_level() {
        let (gemm, mut d) =
            (Gemm::new(&cpu, Matrix::row_major(&a, 8, 8), Matrix::row_major(&b, 8, 8)), [bf16::NAN; 64]);
        gemm.store(Matrix::row_major(&mut d, 8, 8)).unwrap();
        let flushes = matches!(cpu.level(), SimdLevel::Amx | SimdLevel::Avx512Bf16);
        assert_eq!(d.map(bf16::to_f32), [if flushes { 0.0 } else { 2f32.powi(-24) }; 64], "{}", cpu.level());
    }
}

#[test]
fn an_infinity_reaches_only_its_own_row_and_column() {
    for (cpu, [m, n, k], order) in ways() {
        let (k, mut d) = (k - 1, vec![0.0; m * n]);
        let (mut a, mut b) = (vec![1.0f32; m * k], vec![1.0; k * n]);
        (a[m * k - 1], b[k * n - 1]) = (f32::INFINITY, f32::INFINITY);
        let gemm = Gemm::new(&cpu, Matrix::row_major(&a, m, k), Matrix::new(&b, k, n, order));
        gemm.store(Matrix::row_major(&mut d, m, n)).unwrap();
        for (index, found) in d.into_iter().enumerate() {
            assert_eq!(found, if index / n == m - 1 || index % n == n - 1 { f32::INFINITY } else { k as f32 });
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    check_threads(|value| value);
    check_threads(bf16::from_f32);
}

fn check_threads<T: GemmElement<Scalar = f32, Destination = T> + PartialEq>(round: fn(f32) -> T)
where
    Cpu: Multiply<T>,
{
    let (mut random, pool) =
        (fastrand::Rng::with_seed(1), rayon::ThreadPoolBuilder::new().num_threads(7).build().unwrap());
    for [m, n, k] in [[130, 150, 600], [3, 1500, 1100], [1500, 9, 700], [9000, 50, 30], [16, 1500, 50], [300, 330, 70]]
    {
        let [a, b] = [m * k, k * n].map(|length| Vec::from_iter((0..length).map(|_| round(random.f32() - 0.5))));
        for (order, alpha) in ORDERS.into_iter().flat_map(|order| [(order, 1.0), (order, 0.3)]) {
            let with = |cpu: Cpu| {
                let (gemm, mut d) = (
                    Gemm::new(&cpu, Matrix::row_major(&a, m, k), Matrix::new(&b, k, n, order)),
                    vec![round(0.0); m * n],
                );
                gemm.alpha(alpha).store(Matrix::row_major(&mut d, m, n)).unwrap();
                d
            };
            let (alone, spinning) =
                (with(Cpu::new().with_threads(1)), Cpu::new().with_spin(Duration::from_micros(100)));
            let others = [Cpu::new().with_threads(2), Cpu::new(), spinning];
            assert!(pool.install(|| others.into_iter().all(|cpu| with(cpu) == alone)), "{m} x {n} x {k}");
        }
    }
}
