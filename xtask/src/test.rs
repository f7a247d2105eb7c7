//! `cargo xtask test`.

use std::env;

use anyhow::{Result, bail};

use crate::command::{Run, cargo};
use crate::ptx;
use crate::tools::{self, Tool};

/// The benchmark crate's own tests all need a GPU. The last three are left to `cargo xtask frameworks`.
pub const PACKAGES: &str = "--workspace --features warploom/ndarray,warploom-cli/cuda --exclude warploom-bench \
                            --exclude warploom-candle --exclude warploom-candle-example --exclude warploom-llm";
const WITHOUT_PTX: &str = "test --package warploom --package warploom-cli --package warploom-macros --package xtask";

pub fn run() -> Result<()> {
    eprintln!("\n{}", run_tests()?);
    Ok(())
}

/// Returns what there is to say if they pass.
fn run_tests() -> Result<String> {
    let (rust_src, ptxas) = (tools::rust_src(), tools::ptxas());
    if env::var_os("CI").is_some()
        && let Some(error) = rust_src.as_ref().err().or(ptxas.as_ref().err())
    {
        bail!("{error:#}");
    }
    let rust_src = match rust_src {
        Ok(rust_src) => rust_src,
        Err(error) => {
            cargo(WITHOUT_PTX).run()?;
            return Ok(format!("warning: the tests that ran passed, but NO PTX WAS BUILT OR TESTED\n{error:#}"));
        }
    };
    let cargo = |words: &str| {
        let mut command = cargo(words);
        command.envs(rust_src.iter().chain(&ptxas).map(Tool::variable));
        command
    };

    cargo(&format!("test {PACKAGES}")).run()?;
    // This package ignores the tests that need ptxas. Other packages ignore those that need a GPU.
    let skip = if ptxas.is_ok() { "" } else { "--skip assembles" };
    cargo(&format!("test --package warploom-build --lib -- --ignored {skip}")).run()?;
    match &ptxas {
        Ok(ptxas) => {
            ptx::check(ptxas, cargo(&format!("test {PACKAGES} --no-run")))?;
            Ok("all tests passed, and every kernel assembles".into())
        }
        Err(error) => Ok(format!("warning: the tests that ran passed, but THE PTX WAS NOT ASSEMBLED\n{error:#}")),
    }
}
