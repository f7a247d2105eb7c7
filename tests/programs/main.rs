//! Block programs, on the CPU and in the simulator. `warploom-bench` runs the random ones on a card.

#![forbid(unsafe_code)]

mod arguments;
mod attacks;
mod interpreters;
mod plain;
mod random;

use warploom::backend::sim::Architecture;
use warploom::backend::{Cpu, SimdLevel, Simulator};

fn check_everywhere(seeds: std::ops::Range<u64>) {
    let levels = [
        SimdLevel::Amx,
        SimdLevel::Avx512Bf16,
        SimdLevel::Avx512,
        SimdLevel::Avx2,
        SimdLevel::Neon,
        SimdLevel::Portable,
    ];
    let cpus = Vec::from_iter(levels.into_iter().filter_map(|level| Cpu::new().with_level(level).ok()));
    for seed in seeds {
        random::check(&cpus[seed as usize / 16 % cpus.len()], seed);
        let architecture = [Architecture::Sm90, Architecture::Sm80][seed as usize / 16 % 2];
        random::check(&Simulator::new().with_architecture(architecture), seed);
    }
}

#[test]
fn random_programs_are_clean_and_right() {
    check_everywhere(0..96);
}

#[test]
#[ignore = "slow: `cargo test --test programs -- --ignored`"]
fn a_thousand_random_programs_are_clean_and_right() {
    check_everywhere(1000..2000);
}
