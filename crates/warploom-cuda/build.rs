//! Compiles each ready kernel to a module of its own, so that the driver loads only those that a program uses.

use std::path::PathBuf;
use std::{env, fs};

/// The oldest architecture that each module runs on.
const MODULES: [(&str, &[&str]); 3] = [
    (
        "sm_70",
        &["simt_f32", "volta_f16", "dp4a_i8", "pass_f32", "pass_f16", "pass_i8", "transpose", "rows_f32", "rows_f16"],
    ),
    ("sm_80", &["ampere_f16", "ampere_bf16", "ampere_i8", "pass_bf16", "rows_bf16", "attention_ampere"]),
    ("sm_90a", &["hopper_f16", "hopper_bf16", "hopper_i8", "attention_hopper"]),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    let mut table = String::new();
    for (architecture, modules) in MODULES.into_iter().filter(|_| cfg!(feature = "ready-kernels")) {
        for module in modules {
            let ptx = warploom_build::Kernels::new(format!("src/kernels/{module}.rs"))
                .architecture(architecture)
                .compile()?;
            table += &format!("(\"warploom_{module}_\", include_str!({ptx:?})),\n");
        }
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    Ok(fs::write(folder.join("ready.rs"), format!("&[\n{table}]"))?)
}
