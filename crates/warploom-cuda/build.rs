//! Compiles the ready kernels that the features ask for. Each entry point becomes a module of its own, so that the
//! driver compiles only those that a program launches.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

const OLDEST: &str = "sm_70";
const AMPERE: &str = "sm_80";
const HOPPER: &str = "sm_90a";

/// The source modules of each feature, with the oldest architecture that each runs on.
const FEATURES: [(&str, &[(&str, &str)]); 9] = [
    ("attention", &[("attention_ampere", AMPERE), ("attention_hopper", HOPPER)]),
    ("gemm-bf16", &[("repack", OLDEST), ("ampere_bf16", AMPERE), ("pass_bf16", AMPERE), ("hopper_bf16", HOPPER)]),
    (
        "gemm-f16",
        &[
            ("repack", OLDEST),
            ("volta_f16", OLDEST),
            ("pass_f16", OLDEST),
            ("ampere_f16", AMPERE),
            ("hopper_f16", HOPPER),
        ],
    ),
    ("gemm-f32", &[("simt_f32", OLDEST), ("pass_f32", OLDEST)]),
    ("gemm-fp8", &[("repack", OLDEST), ("hopper_fp8", HOPPER)]),
    (
        "gemm-i8",
        &[("repack", OLDEST), ("dp4a_i8", OLDEST), ("pass_i8", OLDEST), ("ampere_i8", AMPERE), ("hopper_i8", HOPPER)],
    ),
    ("gemm-int4", &[("repack", OLDEST), ("hopper_int4", HOPPER)]),
    ("rows", &[("rows_f32", OLDEST), ("rows_f16", OLDEST), ("rows_bf16", AMPERE)]),
    ("transpose", &[("transpose", OLDEST)]),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    let enabled = env::var("CARGO_CFG_FEATURE")?;
    let features = FEATURES.into_iter().filter(|(feature, _)| enabled.split(',').any(|name| name == *feature));
    let mut entries = BTreeMap::new();
    for (module, architecture) in BTreeMap::from_iter(features.flat_map(|(_, modules)| modules).copied()) {
        let kernels = warploom_build::Kernels::new(format!("src/kernels/{module}.rs")).architecture(architecture);
        entries.extend(kernels.compile_entries()?);
    }
    let table = String::from_iter(entries.iter().map(|(symbol, ptx)| format!("({symbol:?}, {ptx:?}),\n")));
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    Ok(fs::write(folder.join("ready.rs"), format!("&[\n{table}]"))?)
}
