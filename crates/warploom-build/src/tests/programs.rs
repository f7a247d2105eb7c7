//! Block programs.

use super::{build, environment, refusal};
use crate::ptx;

#[test]
fn a_product_takes_each_architectures_own_instructions_in_a_module_for_each_entry_point() {
    let expected =
        [("sm_80", ["cp.async.cg", "mma.sync"], "wgmma"), ("sm_90a", ["cp.async.bulk.tensor", "wgmma"], "mma.sync")];
    for (architecture, used, unused) in expected {
        let compiled = build("program.rs", architecture, &environment()).unwrap();
        let modules = ptx::modules(&compiled.ptx);
        assert_eq!(Vec::from_iter(modules.iter().map(|(_, module)| ptx::functions(module).count())), [1, 1]);
        let (entry, module) = modules.iter().find(|(entry, _)| entry.name.ends_with("_0v")).unwrap();
        assert!(matches!(entry.program(), Some((_, true))));
        assert!(used.iter().all(|name| module.contains(name)) && !module.contains(unused), "{module}");
    }
}

#[test]
fn whatever_could_part_a_blocks_threads_is_refused() {
    let refusal = refusal("leaking_programs.rs", "sm_80", &environment());
    let has = |kernel: &str, fault: &str| refusal.lines().any(|line| line.contains(kernel) && line.contains(fault));
    assert!(has("COUNT", "can be written") && has("through_a_panic", "can panic"), "{refusal}");
    assert!(has("through_an_address", "local memory"), "{refusal}");
}
