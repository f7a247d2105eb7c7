use super::{build, entry, environment};

#[test]
fn a_users_change_to_the_scores_stays_in_registers() {
    let ptx = build("scores.rs", "sm_80", &environment()).unwrap().ptx;
    let kernel = entry(&ptx, "warploom_fused_slope_attention_ampere_bf16_decoding_64");
    assert!(kernel.lines().all(|line| !line.contains(".local")));
}
