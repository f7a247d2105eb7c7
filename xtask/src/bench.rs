//! `cargo xtask bench`.

use anyhow::Result;

use crate::command::{Run, cargo, command};
use crate::tools::{self, Tool};

pub const NAMES: [&str; 5] = ["cpu", "layouts", "simulator", "gpu", "programs"];

pub fn run_all() -> Result<()> {
    // That of the block programs needs PyTorch, and a device among its arguments.
    for name in NAMES.into_iter().filter(|&name| name != "programs") {
        if name == "gpu" && command("nvidia-smi", "--list-gpus").capture().is_err() {
            eprintln!("warning: THE GPU BENCHMARK DID NOT RUN, since nvidia-smi lists no GPU");
        } else {
            run(name, &[])?;
        }
    }
    Ok(())
}

pub fn run(name: &str, arguments: &[&str]) -> Result<()> {
    let needs_ptx = name == "gpu" || arguments.first() == Some(&"cuda");
    let mut benchmark = cargo(match name {
        "cpu" => "bench --package warploom-bench --bench cpu --",
        "layouts" => "bench --package warploom --bench layouts --",
        "gpu" => "run --release --package warploom-bench --features cuda --bin gpu --",
        "programs" if needs_ptx => "run --release --package warploom-bench --features cuda --bin programs --",
        "programs" => "run --release --package warploom-bench --bin programs --",
        _ => "bench --package warploom-bench --bench simulator --",
    });
    if needs_ptx {
        benchmark.envs(tools::rust_src()?.iter().map(Tool::variable));
    }
    if name == "cpu" {
        let openblas = tools::openblas().inspect_err(|error| eprintln!("warning: OPENBLAS IS LEFT OUT\n{error:#}"));
        // A forced kernel may be slower than OpenBLAS's own choice, which would flatter warploom.
        benchmark
            .envs(openblas.iter().map(Tool::variable))
            .env_remove("OPENBLAS_CORETYPE")
            .env_remove("OPENBLAS_L2_SIZE");
    }
    benchmark.args(arguments).run()
}
