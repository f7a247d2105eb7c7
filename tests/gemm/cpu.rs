//! The CPU kernel, for each type and with each instruction set that this machine has. Every operand ends at a guard
//! page.

use std::io::{Write, stderr};
use std::ops::DerefMut;

use warploom::backend::{Cpu, CpuError, SimdLevel};
use warploom::half::{bf16, f16};
use warploom::kernel::Multiply;
use warploom::tensor::Element;

use crate::case::{Addend, Buffers, COLUMNS, Case, ROWS, Storage, Tested};
use crate::guarded::Guarded;
use crate::suite;
use crate::vectors::every_level;

struct AtGuardPages;

impl Buffers<Cpu> for AtGuardPages {
    fn holding<T: Element>(_: &Cpu, elements: &[T]) -> impl DerefMut<Target = [T]> + use<T> {
        Guarded::new(elements)
    }
}

fn check<T: Tested>(threads: usize, cases: impl IntoIterator<Item = Case>)
where
    Cpu: Multiply<T>,
{
    for case in cases {
        for cpu in every_level() {
            Case { kernel: Some("simd"), slices: None, ..case }
                .check_in::<T, _, AtGuardPages>(&cpu.with_threads(threads));
        }
    }
}

/// Each way that the long operand of a skinny product is read, over more than one block of K or of N.
fn skinny() -> impl Iterator<Item = Case> {
    let sizes =
        [[1, 21, 8300], [1, 4200, 19], [4, 75, 1100], [5, 41, 4200], [11, 530, 181], [16, 67, 270], [1, 1, 8300]];
    let both_ways = sizes.into_iter().flat_map(|[few, many, k]| [[few, many, k], [many, few, k]]);
    both_ways.zip(0..).flat_map(|(size, seed)| {
        let plain = Case { batches: 1, ..if seed % 4 < 2 { Case::plain(size) } else { Case::random(seed, size) } };
        [ROWS, COLUMNS].map(|order| Case { size, a: order, b: order, ..plain })
    })
}

/// Strides that skip elements or go backwards, in each matrix.
fn strided(seed: u64) -> Case {
    let (mut case, mut random) =
        (Case::random(seed, [[60, 90, 70], [3, 90, 300]][seed as usize % 2]), fastrand::Rng::with_seed(!seed));
    let mut steps = || [(); 2].map(|()| random.choice([1, 1, -1, -1, 2, -3]).unwrap());
    (case.a.steps, case.b.steps, case.d.steps) = (steps(), steps(), steps());
    if let Addend::Matrix(c) = &mut case.c {
        c.steps = steps();
    }
    case
}

macro_rules! type_tests {
    ($($module:ident: $element:ty),*) => {$(
        mod $module {
            use super::*;

            #[test]
            fn every_order_and_edge_is_right() {
                check::<$element>(1, [suite::every_variant(), suite::edges()].concat());
            }

            #[test]
            fn random_products_are_right() {
                check::<$element>(1, suite::random(60, [70, 70, 70]));
            }

            #[test]
            fn skinny_products_are_right() {
                check::<$element>(1, skinny());
            }

            #[test]
            fn products_of_several_blocks_are_right() {
                let sizes = [[55, 67, 530], [19, 1100, 300], [51, 24, 4200], [17, 140, 1100]];
                check::<$element>(1, (0..8).map(|seed| Case { size: sizes[seed % 4], batches: 1, ..Case::random(seed as u64, [1; 3]) }));
            }

            #[test]
            fn any_strides_are_right() {
                check::<$element>(1, (0..40).map(strided));
            }
        }
    )*};
}

type_tests!(of_f32: f32, of_f64: f64, of_f16: f16, of_bf16: bf16, of_i8: i8);

#[test]
fn a_level_that_this_machine_lacks_is_refused_and_reported() {
    use SimdLevel::*;
    for level in [Amx, Avx512Bf16, Avx512, Avx2, Neon] {
        if SimdLevel::available().all(|had| had != level) {
            assert_eq!(Cpu::new().with_level(level).unwrap_err(), CpuError::LevelMissing(level));
            // The harness would hide `eprintln!`.
            writeln!(stderr(), "SKIPPED: the tests at the level {level}, which this machine lacks").unwrap();
        }
    }
}

#[test]
fn small_products_are_right_at_every_width() {
    let size = |n: usize| [[1, 9, 16, 23][n % 4], n, [7, 48, 50, 17, 33][n % 5]];
    let cases = || (1..=66).flat_map(|n| [ROWS, COLUMNS].map(|b| Case { b, ..Case::plain(size(n)) }));
    check::<f32>(1, cases());
    check::<f64>(1, cases());
}

#[test]
fn threads_share_products_out() {
    let batch = Case { batches: 23, bias: true, ..Case::plain([40, 50, 60]) };
    let narrow = |b| Case { b, ..Case::plain([20, 75, 4100]) };
    let cases =
        [suite::random(4, [300, 300, 200]), vec![batch, Case::plain([2, 3000, 400]), narrow(ROWS), narrow(COLUMNS)]]
            .concat();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(7).build().unwrap();
    pool.install(|| check::<f32>(7, cases.clone()));
    pool.install(|| check::<bf16>(5, cases.clone()));
    pool.install(|| check::<i8>(3, cases));
}

#[test]
fn a_tall_product_is_done_in_bands() {
    check::<f32>(1, [Case { beta: 2, ..Case::plain([17000, 17, 3]) }]);
}

#[test]
fn poison_in_the_padding_stays_out_of_a_large_product() {
    let padded = Storage { padding: 7, ..ROWS };
    let case = Case { a: padded, b: padded, d: padded, ..Case::plain([1000, 999, 1001]) };
    case.check_in::<f32, _, AtGuardPages>(&Cpu::new());
}
