//! The ready kernels other than GEMM, on a card.

#![cfg(feature = "cuda")]

#[path = "../../../tests/kernels"]
mod checks {
    pub mod arithmetic;
    pub mod attention;
    pub mod building_blocks;
    pub mod definitions;
    pub mod extreme_rows;
    pub mod extreme_scores;
    pub mod layer;
    pub mod ripple;
    pub mod rows;
    pub mod serving;
    pub mod storage;
    pub mod transpose;
}

use checks::{arithmetic, attention, extreme_rows, extreme_scores, layer, ripple, rows, serving, transpose};
use warploom::half::{bf16, f16};
use warploom_cuda::Cuda;

fn card() -> Cuda {
    Cuda::on_device(0).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn functions_and_reductions_keep_their_promises() {
    let cuda = card().with_module(include_str!(concat!(env!("OUT_DIR"), "/building_blocks.ptx"))).unwrap();
    arithmetic::check_functions(&cuda);
    arithmetic::check_reductions(&cuda);
}

#[test]
#[ignore = "needs a GPU"]
fn a_transpose_is_right() {
    transpose::check::<i8, _>(&card());
    transpose::check::<u16, _>(&card());
    transpose::check::<f32, _>(&card());
    transpose::check::<f64, _>(&card());
}

#[test]
#[ignore = "needs a GPU of sm_80 or later"]
fn the_row_kernels_are_right() {
    rows::check::<f32, _>(&card());
    rows::check::<f16, _>(&card());
    rows::check::<bf16, _>(&card());
}

#[test]
#[ignore = "needs a GPU of sm_80 or later"]
fn extreme_rows_are_right() {
    let card = card();
    for length in extreme_rows::LENGTHS {
        extreme_rows::check_all::<f32, _>(&card, length);
        extreme_rows::check_all::<f16, _>(&card, length);
        extreme_rows::check_all::<bf16, _>(&card, length);
    }
    extreme_rows::check_known_values(&card);
    extreme_rows::check_long_rows(&card, 4_000_000);
    extreme_rows::check_long_rows(&card, 500_001);
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn extreme_scores_are_right() {
    let card = card();
    for kernel in ["hopper", "ampere"] {
        extreme_scores::check::<f16, _>(&card, kernel);
        extreme_scores::check::<bf16, _>(&card, kernel);
        extreme_scores::check_known_values(&card, kernel);
        extreme_scores::check_scattered(&card, kernel, 600);
    }
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn attention_is_right() {
    // These have more tiles than a card has multiprocessors.
    let large = [(64, false), (128, false), (128, true)].map(|(size, causal)| attention::Case {
        heads: [100, 50],
        tokens: [130, 300],
        size,
        causal,
        scale: None,
    });
    let cases = [&attention::cases()[..], &large].concat();
    for kernel in ["hopper", "ampere"] {
        attention::check::<f16, _>(&card(), kernel, &cases);
        attention::check::<bf16, _>(&card(), kernel, &cases);
    }
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn every_option_of_attention_is_right() {
    let card = card();
    for kernel in ["hopper", "ampere"] {
        (0..120).for_each(|seed| serving::random(seed, [150, 400]).check::<bf16, _>(&card, kernel));
        (120..180).for_each(|seed| serving::random(seed, [20, 2000]).check::<f16, _>(&card, kernel));
        (0..20).for_each(|seed| serving::check_garbage::<bf16, _>(&card, kernel, seed));
    }
    (0..40).for_each(|seed| serving::random(seed, [20, 100]).check_append::<f16, _>(&card));
    serving::check_merge::<bf16, _>(&card);
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn a_users_change_to_the_scores_is_applied() {
    // SAFETY: the PTX was compiled from the module that defines the change.
    let card = unsafe { card().with_epilogues(include_str!(concat!(env!("OUT_DIR"), "/ripple.ptx"))) }.unwrap();
    let ripple = ripple::Ripple(0.25);
    for (seed, kernel) in (200..240).zip(["hopper", "ampere"].iter().cycle()) {
        serving::random(seed, [150, 300])
            .check_with::<bf16, _, _>(&card, kernel, ripple, |call| call.score_mod(ripple));
    }
}

#[test]
#[ignore = "needs a GPU of sm_80 or later"]
fn the_rest_of_a_layer_is_right() {
    layer::check::<f32, _>(&card());
    layer::check::<f16, _>(&card());
    layer::check::<bf16, _>(&card());
}
