//! The catalogue of faults, in the simulator.

use warploom::backend::Simulator;
use warploom::backend::sim::{BlockOrder, Report};

use crate::catalogue::{Entry, FRESH, entries};

fn run(entry: &Entry<Simulator>, simulator: Simulator, is_faulty: bool) -> Report {
    // SAFETY: the simulator makes no access that is out of bounds.
    let outcome = unsafe { entry.run(&simulator.with_unwritten("fresh"), is_faulty, &mut [0; FRESH]) };
    outcome.unwrap_or_else(|report| report)
}

#[test]
fn every_fault_is_found_on_every_seed() {
    assert!(entries::<Simulator>().len() >= 60);
    let mut missed = Vec::new();
    for entry in entries() {
        // The kernels that hang would take longer to show it, and no more surely.
        let reports =
            (0..16).map(|seed| run(&entry, Simulator::new().with_seed(seed).with_step_limit(2_000_000), true));
        let mut failures = reports.filter(|report| {
            let is_found = report.findings().iter().any(|finding| entry.kinds.contains(&finding.kind));
            !is_found || !entry.may_hang && report.to_string().contains("never ends")
        });
        missed.extend(failures.next().map(|report| format!("{} should have {:?}\n{report}", entry.name, entry.kinds)));
    }
    assert!(missed.is_empty(), "{}", missed.join("\n\n"));
}

#[test]
fn every_twin_is_clean_on_every_seed() {
    for entry in entries() {
        for seed in 0..16 {
            let report = run(&entry, Simulator::new().with_seed(seed), false);
            assert!(report.is_clean(), "{}\n{report}", entry.name);
        }
    }
}

#[test]
fn a_finding_from_another_order_says_how_to_replay_it() {
    let mut replayed = Vec::new();
    for entry in entries() {
        let simulator = Simulator::new().with_seed(0).with_step_limit(100_000);
        let report = run(&entry, simulator.clone(), true);
        if let Some(order) = report.findings()[0].block_order().filter(|&order| order != BlockOrder::Ascending) {
            assert!(report.to_string().contains(&format!("with_seed(0).with_block_order(BlockOrder::{order:?})")));
            assert_eq!(run(&entry, simulator.clone().with_block_order(order), true), report);
            assert!(run(&entry, simulator.with_block_order(BlockOrder::Ascending), true).is_clean());
            replayed.push(order);
        }
    }
    let further = [BlockOrder::Descending, BlockOrder::Interleaved, BlockOrder::Straggling];
    assert!(further.iter().all(|order| replayed.contains(order)), "{replayed:?}");
}
