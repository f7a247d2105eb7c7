//! Scales, groups, the gate, FP8 and int4, on a CPU and in the simulator, and the plans of `hopper`.

use std::convert::identity;

use warploom::backend::sim::Architecture;
use warploom::backend::{Cpu, Simulator};
use warploom::half::{bf16, f16};
use warploom::kernel::{Gemm, Int4Weights};
use warploom::tensor::{F8E4M3, F8E5M2, Matrix, Order};

use crate::case::Case;
use crate::layer::{self, Layer, Scaled, check_every_type};
use crate::vectors::every_level;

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
fn int4_is_right_at_every_level() {
    for (cpu, seed) in every_level().flat_map(|cpu| (0..10).map(move |seed| (cpu, seed))) {
        let layer = Layer { slices: None, ..Layer::random(seed, [20, 150, 400], false, true, 1) };
        layer::bf16_of_int4(&cpu, &layer);
        layer::f16_of_int4(&cpu, &layer);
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
fn many_tiny_matrices_have_a_kernel_of_their_own() {
    for seed in 0..6 {
        let layer = Layer::random(seed, [32, 32, 40], false, false, 1);
        let layer = Layer { batches: 70, groups: None, order_of_d: Order::RowMajor, slices: None, ..layer };
        let reports = layer::of_bf16(&small_card(seed), &layer);
        assert!(reports[0].to_string().contains("tiny_gemm"), "{}", reports[0]);
    }
    let case = Case { batches: 70, bias: true, ..Case::plain([24, 32, 40]) };
    assert!(case.check::<f16, _>(&small_card(0)).1.to_string().contains("tiny_gemm"));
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

#[test]
fn a_bad_layer_is_refused_with_the_cause() {
    let (gpu, ampere) = (Simulator::new(), Simulator::new().with_architecture(Architecture::Sm80));
    let (halves, bytes, scales) = ([bf16::ONE; 1200], [F8E4M3::from_f32(1.0); 1200], [1.0; 8]);
    let (x, narrow) = (Matrix::row_major(&halves, 4, 300), Matrix::row_major(&bytes, 4, 300));
    let weights = Int4Weights::<bf16>::symmetric(x.transposed(), 128).unwrap().upload(&gpu).unwrap();
    let (dense, fp8) = (|gpu| Gemm::new(gpu, x, x.transposed()), |gpu, b| Gemm::<_, bf16>::mixed(gpu, narrow, b));
    let scales = |rows, columns| Matrix::row_major(&scales, rows, columns);
    let plan = dense(&gpu).plans(Matrix::row_major(&mut [bf16::ZERO; 16], 4, 4)).unwrap().pop().unwrap();
    macro_rules! refuses {
        ($($gemm:expr, $order:ident $columns:literal => $cause:literal;)*) => {$(
            let mut d = [bf16::ONE; 16];
            let error = $gemm.store(Matrix::$order(&mut d, 4, $columns)).unwrap_err();
            assert!(error.to_string().ends_with($cause) && d == [bf16::ONE; 16], "{error}");
        )*};
    }
    refuses! {
        dense(&gpu).scale_a(scales(3, 1)), row_major 4 => "it has 3 rows, not 1, 4, or 1 for blocks of 128";
        dense(&gpu).scale_b(scales(3, 1)), row_major 4 => "it has 3 rows, but only FP8 has scales that vary along K";
        dense(&gpu).scale_a(scales(4, 3)), row_major 4 => "it needs a buffer of 12 elements, but has one of 8";
        dense(&gpu).swiglu(), row_major 4 => "it is 4 x 4, but SwiGLU makes 4 x 2";
        dense(&gpu).swiglu().plus_destination(1.0), row_major 2 => "half as wide as the product";
        dense(&gpu).swiglu(), column_major 2 => "it must be row-major, for int4 weights, groups or SwiGLU";
        dense(&gpu).grouped(&[2, 2]), row_major 4 => "it has 2 sizes, but B is a batch of 1 matrices";
        dense(&gpu).grouped(&[4]).alpha(0.0), row_major 4 => "for groups, neither K nor alpha may be 0";
        dense(&ampere).grouped(&[4]), row_major 4 => "it needs sm_90, and the GPU is sm_80";
        dense(&ampere).with_plan(plan), row_major 4 => "it needs sm_90, and the GPU is sm_80";
        fp8(&gpu, narrow.transposed()).scale_a(scales(4, 2)), row_major 4 => "not 1, or 3 for blocks of 128 along K";
        fp8(&gpu, Matrix::row_major(&bytes, 300, 4)), row_major 4 => "a row-major A and a column-major B";
        fp8(&ampere, narrow.transposed()), row_major 4 => "it needs sm_90, and the GPU is sm_80";
        Gemm::int4(&gpu, Matrix::column_major(&halves, 4, 300), &weights), row_major 4 => "it needs a row-major A";
        Gemm::int4_records(&gpu, x, &[0; 9], 4, 128), row_major 4 => "9 bytes, but 300 x 4 in groups of 128 takes 13056";
        Gemm::int4_records(&gpu, x, &[0; 9], 4, 0), row_major 4 => "a group is 32, 64 or 128 weights, not 0";
        Gemm::int4(&gpu, x, &weights).grouped(&[4]), row_major 4 => "int4 weights are one matrix, and so cannot be grouped";
    }
}

/// Only a pair of `F8E4M3` has small tiles.
#[test]
fn a_remembered_plan_does_not_serve_other_types() {
    let (gpu, mut d) = (Simulator::new(), [0.0]);
    let (a, b) = ([F8E4M3::from_f32(2.0)], [F8E5M2::from_f32(3.0)]);
    let (a, b) = (Matrix::row_major(&a, 1, 1), Matrix::column_major(&b, 1, 1));
    Gemm::<_, f32>::mixed(&gpu, a, a.transposed()).store(Matrix::row_major(&mut d, 1, 1)).unwrap();
    Gemm::<_, f32>::mixed(&gpu, a, b).store(Matrix::row_major(&mut d, 1, 1)).unwrap();
    assert_eq!(d, [6.0]);
}
