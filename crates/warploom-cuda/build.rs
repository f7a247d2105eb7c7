//! Compiles the ready kernels that the features ask for. Each entry point becomes a module of its own, so that the
//! driver compiles only those that a program launches.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;
use std::{env, fs, thread};

/// From the newest to the oldest, so that an entry point of several features ends up with the oldest one's PTX.
const ARCHITECTURES: [&str; 3] = ["sm_90a", "sm_80", "sm_70"];

/// The source modules of each feature, by the oldest architecture that each runs on.
const FEATURES: [(&str, [&[&str]; 3]); 10] = [
    ("attention", [&["attention_hopper"], &["attention_ampere"], &[]]),
    ("gemm-bf16", [&["hopper_bf16"], &["ampere_bf16", "pass_bf16"], &[]]),
    ("gemm-f16", [&["hopper_f16"], &["ampere_f16"], &["volta_f16", "pass_f16"]]),
    ("gemm-f32", [&[], &[], &["simt_f32", "pass_f32"]]),
    ("gemm-fp8", [&["hopper_fp8"], &[], &[]]),
    ("gemm-i8", [&["hopper_i8"], &["ampere_i8"], &["dp4a_i8", "pass_i8"]]),
    ("gemm-int4", [&["hopper_int4"], &[], &[]]),
    ("layer", [&[], &["layer_bf16"], &["layer"]]),
    ("rows", [&["rows_hopper"], &["rows_bf16"], &["rows_f32", "rows_f16"]]),
    ("transpose", [&[], &[], &["transpose"]]),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    let enabled = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let compile = |which: usize| {
        let features = FEATURES.iter().filter(|(feature, _)| enabled.split(',').any(|name| name == *feature));
        let kernels = |module| warploom_build::Kernels::new(format!("src/kernels/{module}.rs"));
        let modules = features.flat_map(|(_, modules)| modules[which]);
        modules.map(|module| kernels(module).architecture(ARCHITECTURES[which]).compile_entries()).collect::<Vec<_>>()
    };
    // Each architecture has a `core` of its own, whose build takes one thread.
    let modules = thread::scope(|scope| {
        [0, 1, 2].map(|which| scope.spawn(move || compile(which))).map(|thread| thread.join().expect("none panics"))
    });
    let mut entries = BTreeMap::new();
    for module in modules.into_iter().flatten() {
        entries.extend(module?);
    }
    let table = String::from_iter(entries.iter().map(|(symbol, ptx)| format!("({symbol:?}, {ptx:?}),\n")));
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    Ok(fs::write(folder.join("ready.rs"), format!("&[\n{table}]"))?)
}
