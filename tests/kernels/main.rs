//! The ready kernels other than GEMM, on the CPU and in the simulator. `warploom-bench` runs the same checks on a card.

mod agreement;
mod arithmetic;
mod attention;
mod building_blocks;
mod definitions;
mod edges;
mod extreme_rows;
mod extreme_scores;
mod guard_pages;
#[path = "../gemm/guarded.rs"]
mod guarded;
mod layer;
mod methods;
mod refusals;
mod ripple;
mod rows;
mod serving;
mod spinning;
mod storage;
mod transpose;

use warploom::backend::sim::{Architecture, Report};
use warploom::backend::{Cpu, SimdLevel, Simulator};
use warploom::half::{bf16, f16};

fn cpus() -> impl Iterator<Item = Cpu> {
    SimdLevel::available().map(|level| Cpu::new().with_level(level).unwrap())
}

#[track_caller]
fn assert_no_conflicts(reports: Vec<Report>) {
    assert!(!reports.is_empty());
    for report in reports {
        assert_eq!(report.bank_conflicts(), 0, "{report}");
    }
}

#[test]
fn functions_are_as_accurate_as_they_say() {
    arithmetic::check_functions(&Simulator::new());
    cpus().for_each(|cpu| arithmetic::check_functions(&cpu));
}

#[test]
fn a_cpus_arithmetic_is_the_simulators() {
    for level in SimdLevel::available() {
        let leeway = agreement::Leeway { keeps_subnormals: true, rounds_twice: level == SimdLevel::Portable };
        agreement::check_methods(&Cpu::new().with_level(level).unwrap(), leeway);
    }
}

#[test]
fn the_simulator_takes_a_subnormal_for_zero_where_a_gpu_does() {
    let of = |method, operand| agreement::simulated(method, [operand; 3]);
    assert_eq!([of("rsqrt", 1e-39), of("rsqrt", -1e-39)], [f32::INFINITY, f32::NEG_INFINITY]);
    assert_eq!([of("reciprocal", 1e-38), of("reciprocal", 1e38)], [f32::INFINITY, 0.0]);
    assert_eq!(
        [of("atomic_add in global memory", 1e-39), of("atomic_add in shared memory", 1e-39)],
        [0.0, 2.0 * 1e-39]
    );
}

#[test]
fn every_thread_of_a_team_gets_its_reduction() {
    (0..3).for_each(|seed| arithmetic::check_reductions(&Simulator::new().with_seed(seed)));
}

#[test]
fn a_team_of_another_size_is_reported() {
    for team in [0, 3, 48, 128] {
        assert!(!building_blocks::Reductions::simulate(&Simulator::new(), 1, team, &mut [0; 192]).is_clean(), "{team}");
    }
}

#[test]
fn a_transpose_is_right_on_a_cpu() {
    for cpu in cpus() {
        transpose::check::<u8, _>(&cpu);
        transpose::check::<u16, _>(&cpu);
        transpose::check::<f32, _>(&cpu);
        transpose::check::<f64, _>(&cpu);
    }
}

#[test]
fn a_transpose_is_right_and_free_of_bank_conflicts_in_the_simulator() {
    assert_no_conflicts(transpose::check::<i8, _>(&Simulator::new()));
    assert_no_conflicts(transpose::check::<u16, _>(&Simulator::new()));
    assert_no_conflicts(transpose::check::<f32, _>(&Simulator::new()));
    assert_no_conflicts(transpose::check::<f64, _>(&Simulator::new()));
    // It has the least shared memory.
    transpose::check::<i8, _>(&Simulator::new().with_architecture(Architecture::Sm75));
}

#[test]
fn the_row_kernels_are_right_on_a_cpu() {
    for cpu in cpus() {
        rows::check::<f32, _>(&cpu);
        rows::check::<f16, _>(&cpu);
        rows::check::<bf16, _>(&cpu);
    }
}

#[test]
fn the_row_kernels_are_right_in_the_simulator() {
    assert_no_conflicts(rows::check::<f32, _>(&Simulator::new()));
    assert_no_conflicts(rows::check::<bf16, _>(&Simulator::new().with_seed(1).with_multiprocessors(1)));
}

#[test]
fn the_row_kernels_are_right_with_no_clusters() {
    assert_no_conflicts(rows::check::<bf16, _>(&Simulator::new().with_architecture(Architecture::Sm80)));
}

#[test]
fn extreme_rows_are_right_on_a_cpu() {
    for cpu in cpus() {
        for length in extreme_rows::LENGTHS {
            extreme_rows::check_all::<f32, _>(&cpu, length);
        }
        extreme_rows::check_all::<f16, _>(&cpu, 104);
        extreme_rows::check_known_values(&cpu);
        extreme_rows::check_long_rows(&cpu, 500_001);
    }
}

#[test]
fn extreme_rows_are_right_in_the_simulator() {
    for length in extreme_rows::LENGTHS {
        extreme_rows::check_all::<f32, _>(&Simulator::new(), length);
    }
    extreme_rows::check_all::<bf16, _>(&Simulator::new().with_seed(1), 768);
    extreme_rows::check_known_values(&Simulator::new());
}

#[test]
fn extreme_scores_are_right() {
    for kernel in ["hopper", "ampere"] {
        extreme_scores::check::<f16, _>(&Simulator::new(), kernel);
        extreme_scores::check::<bf16, _>(&Simulator::new(), kernel);
        extreme_scores::check_known_values(&Simulator::new(), kernel);
    }
    extreme_scores::check_scattered(&Simulator::new().with_multiprocessors(1), "hopper", 36);
}

#[test]
fn extreme_scores_are_right_on_a_cpu() {
    for cpu in cpus() {
        extreme_scores::check::<bf16, _>(&cpu, "");
        extreme_scores::check_known_values(&cpu, "");
    }
}

#[test]
fn attention_is_right_on_hopper() {
    // With one multiprocessor, a block takes several tiles.
    assert_no_conflicts(attention::check::<bf16, _>(
        &Simulator::new().with_multiprocessors(1),
        "hopper",
        &attention::cases(),
    ));
    attention::check::<f16, _>(&Simulator::new().with_seed(1), "hopper", &attention::cases()[..3]);
}

#[test]
fn attention_is_right_on_ampere() {
    let ampere = Simulator::new().with_architecture(Architecture::Sm80);
    assert_no_conflicts(attention::check::<f16, _>(&ampere, "ampere", &attention::cases()));
    attention::check::<bf16, _>(&ampere.with_seed(1), "ampere", &attention::cases()[..3]);
}

#[test]
fn every_option_of_attention_is_right_on_a_cpu() {
    for cpu in cpus() {
        (0..60).for_each(|seed| serving::random(seed, [70, 300]).check::<f32, _>(&cpu, ""));
        (60..80).for_each(|seed| serving::random(seed, [70, 300]).check::<bf16, _>(&cpu, ""));
    }
}

#[test]
fn every_option_of_attention_is_right_on_hopper() {
    let hopper = Simulator::new().with_multiprocessors(3);
    assert_no_conflicts(
        (0..40).map(|seed| serving::random(seed, [150, 300]).check::<bf16, _>(&hopper, "hopper")).collect(),
    );
}

#[test]
fn every_option_of_attention_is_right_on_ampere() {
    let ampere = Simulator::new().with_architecture(Architecture::Sm86);
    assert_no_conflicts(
        (40..64).map(|seed| serving::random(seed, [70, 200]).check::<f16, _>(&ampere, "ampere")).collect(),
    );
}

#[test]
fn every_head_size_is_right() {
    for size in [8, 40, 72, 96, 136, 160, 192, 256] {
        let case =
            |tokens| serving::Case { heads: [1, 1], size, tokens: vec![tokens], causal: true, ..Default::default() };
        for (kernel, tokens) in [("hopper", [20, 270]), ("hopper", [2, 70]), ("ampere", [20, 70])] {
            assert_no_conflicts(vec![case(tokens).check::<bf16, _>(&Simulator::new(), kernel)]);
        }
        for tokens in [[1, 200], [3, 70], [7, 100], [50, 130]] {
            cpus().for_each(|cpu| case(tokens).check::<bf16, _>(&cpu, ""));
        }
    }
}

#[test]
fn a_users_change_to_the_scores_is_applied() {
    let ripple = ripple::Ripple(0.25);
    for case in (100..108).map(|seed| serving::random(seed, [40, 150])) {
        case.check_with::<bf16, _, _>(&Cpu::new(), "", ripple, |call| call.score_mod(ripple));
        case.check_with::<bf16, _, _>(&Simulator::new(), "hopper", ripple, |call| call.score_mod(ripple));
    }
}

#[test]
fn wild_starts_lengths_and_pages_are_harmless() {
    for seed in 0..6 {
        serving::check_garbage::<f32, _>(&Cpu::new(), "", seed);
        serving::check_garbage::<bf16, _>(&Cpu::new(), "", seed);
        serving::check_garbage::<bf16, _>(&Simulator::new(), ["hopper", "ampere"][seed as usize / 4], seed);
    }
}

#[test]
fn the_append_fills_the_slots_that_attention_reads() {
    for case in (0..20).map(|seed| serving::random(seed, [20, 100])) {
        case.check_append::<f32, _>(&Cpu::new());
        case.check_append::<bf16, _>(&Simulator::new());
    }
}

#[test]
fn partial_results_merge() {
    serving::check_merge::<f32, _>(&Cpu::new());
    serving::check_merge::<bf16, _>(&Simulator::new());
}

#[test]
fn the_rest_of_a_layer_is_right() {
    layer::check::<f32, _>(&Cpu::new());
    layer::check::<bf16, _>(&Simulator::new());
}

#[test]
fn a_split_leaves_the_results_of_an_earlier_launch() {
    let (heads, tokens) = ([14, 2], vec![[1, 48], [3, 70], [0, 9]]);
    let cache = serving::Cache::WithLengths;
    let case = serving::Case { heads, size: 8, tokens, packed: true, cache, splits: 3, ..Default::default() };
    case.check::<bf16, _>(&Simulator::new(), "ampere");
}
