//! The GPU kernels in the simulator, where any finding fails the product.

use warploom::backend::Simulator;
use warploom::backend::sim::Architecture;
use warploom::half::{bf16, f16};

use crate::case::{COLUMNS, Case, ROWS};
use crate::suite;

macro_rules! kernel_tests {
    ($($module:ident: $kernel:literal, $element:ty, $oldest:ident;)*) => {$(
        mod $module {
            use super::*;

            /// Returns the bank conflicts. With few multiprocessors, a persistent block takes several tiles.
            fn check(cases: Vec<Case>) -> u64 {
                let simulator = Simulator::new().with_architecture(Architecture::$oldest).with_multiprocessors(2);
                let check = |case: Case| case.for_kernel::<$element>($kernel).check::<$element, _>(&simulator).1;
                let traffic = cases.into_iter().flat_map(|case| check(case).shared_traffic().to_vec());
                traffic.map(|line| line.wavefronts - line.ideal_wavefronts).sum()
            }

            #[test]
            fn every_variant_is_right_and_has_no_bank_conflict() {
                assert_eq!(check(suite::every_variant()), 0);
            }

            #[test]
            fn edges_are_right() {
                check(suite::edges());
            }

            #[test]
            fn random_products_are_right() {
                check(suite::random(24, [150, 150, 140]));
            }
        }
    )*};
}

kernel_tests! {
    simt: "simt", f32, Sm70;
    volta: "volta", f16, Sm70;
    dp4a: "dp4a", i8, Sm70;
    ampere_f16: "ampere", f16, Sm86;
    ampere_bf16: "ampere", bf16, Sm80;
    ampere_i8: "ampere", i8, Sm89;
    hopper_f16: "hopper", f16, Sm90;
    hopper_bf16: "hopper", bf16, Sm90;
    hopper_i8: "hopper", i8, Sm90;
}

/// Each takes the blocks round the ring of stages, and on to further tiles.
#[test]
fn hopper_is_right_on_any_schedule() {
    for (seed, size) in [(1, [250, 500, 330]), (2, [100, 640, 450])] {
        let simulator = Simulator::new().with_seed(seed).with_multiprocessors(2);
        Case { b: COLUMNS, ..Case::plain(size) }.check::<f16, _>(&simulator);
        Case { a: COLUMNS, b: ROWS, ..Case::plain(size) }.check::<bf16, _>(&simulator);
    }
}
