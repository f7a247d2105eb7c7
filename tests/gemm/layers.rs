//! Scales, groups, the gate, FP8 and int4, on a CPU and in the simulator, and the plans of `hopper`.

use std::convert::identity;

use warploom::backend::sim::Architecture;
use warploom::backend::{Cpu, Simulator};

use crate::layer::{self, Layer, Scaled, check_every_type};

/// With few multiprocessors, a persistent block takes several tiles.
fn small_card(seed: u64) -> Simulator {
    Simulator::new().with_seed(seed).with_multiprocessors(4)
}

#[test]
fn random_layers_are_right_on_a_cpu() {
    check_every_type!(&Cpu::new(), 0..12, [150, 150, 300], 1, |layer| Layer { slices: None, ..layer });
    for seed in 0..12 {
        layer::of_f32(&Cpu::new(), &Layer { slices: None, ..Layer::random(seed, [50, 50, 50], false, false, 1) });
    }
}

#[test]
fn random_layers_are_right_in_the_simulator() {
    check_every_type!(&small_card(0), 0..5, [150, 150, 400], 2, identity);
}

#[test]
fn older_cards_have_scales_the_gate_and_wide_results() {
    for seed in 0..6 {
        let layer = Layer { groups: None, ..Layer::random(seed, [70, 70, 70], false, false, 1) };
        layer::f32_of_bf16(&Simulator::new().with_architecture(Architecture::Sm80), &layer);
        let volta = Simulator::new().with_architecture(Architecture::Sm70);
        layer::of_f16(&volta, &layer);
        layer::of_f32(&volta, &layer);
    }
}

#[test]
fn plans_of_every_kind_are_right() {
    let reports = layer::of_bf16(&small_card(1), &Layer { bias: true, ..Layer::plain([280, 264, 136], 16) });
    assert!(reports.len() > 8);
    layer::of_f16(&small_card(2), &Layer { residual: true, ..Layer::plain([200, 264, 72], 8) });
}

#[test]
fn a_cluster_sums_its_slices_with_no_second_launch() {
    for (slices, size) in [(2, [200, 136, 256]), (3, [72, 136, 320]), (8, [24, 72, 512])] {
        let layer = Layer { slices: Some(slices), bias: true, ..Layer::plain(size, 5) };
        let reports = layer::of_f16(&small_card(slices.into()), &layer);
        assert!(!reports[0].to_string().contains("reduce"), "{}", reports[0]);
    }
}

#[test]
fn fp8_has_every_granularity_of_scales() {
    use Scaled::{Blocks, Lines, LinesByBlocksOfK, Whole};
    for scales in [[Whole, Whole], [Lines, Lines], [LinesByBlocksOfK, Blocks], [Blocks, LinesByBlocksOfK]] {
        layer::bf16_of_e4m3(&small_card(3), &Layer { scales, ..Layer::plain([208, 136, 272], 4) });
    }
}

#[test]
fn groups_may_be_empty_negative_or_too_large() {
    for sizes in [vec![0, 17, 0, 0, 130, 1], vec![-5, 3, i32::MAX >> 16, 9], vec![0, 0], vec![]] {
        layer::of_bf16(&small_card(4), &Layer { groups: Some(sizes), ..Layer::plain([160, 136, 72], 5) });
    }
}
