//! The functions and conversions of `Math`, on the CPU and in the simulator. `warploom-bench` checks them on a card.

mod casts;
mod fp8;
mod functions;
mod math;

use casts::for_each_element;
use warploom::backend::{Cpu, SimdLevel, Simulator};
use warploom::half::{bf16, f16};

fn cpus() -> impl Iterator<Item = Cpu> {
    SimdLevel::available().map(|level| Cpu::new().with_level(level).unwrap())
}

#[test]
fn functions_are_within_their_errors_on_a_cpu() {
    cpus().for_each(|cpu| functions::check(&cpu));
}

#[test]
fn functions_are_within_their_errors_in_the_simulator() {
    functions::check(&Simulator::new());
}

#[test]
fn casts_are_right_on_a_cpu() {
    for cpu in cpus() {
        for_each_element!(|T| casts::check::<T, _>(&cpu));
    }
}

#[test]
fn casts_are_right_in_the_simulator() {
    for_each_element!(|T| casts::check::<T, _>(&Simulator::new()));
}
