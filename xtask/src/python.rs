//! `cargo xtask python`: lints the Python, and tests the package beside PyTorch.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;

use anyhow::Result;

use crate::command::{Run, cargo, command, root, target};
use crate::test::PACKAGES;
use crate::tools::{self, Tool};

const PACKAGE: &str = "crates/warploom-python";

pub fn run() -> Result<()> {
    let (interpreter, target) = (tools::python()?, target()?);
    let (site, built) = (target.join("python"), target.join("debug"));
    let python = |words: &str| {
        let mut python = command(&interpreter.path, &format!("-m {words}"));
        python.env("PYTHONPATH", &site).env("MYPY_CACHE_DIR", target.join("mypy"));
        python
    };
    python("ruff check").run()?;
    python("ruff format --check --exclude *.md").run()?;
    // The benchmarks' peers need Triton and a card, so their imports are not followed.
    python("mypy --strict --no-site-packages --ignore-missing-imports crates/warploom-bench/peers")
        .env_remove("PYTHONPATH")
        .run()?;
    python(&format!("mypy --strict {PACKAGE}/python {PACKAGE}/examples template-pytorch/python"))
        .env_remove("PYTHONPATH")
        .run()?;

    // This is the build that `cargo xtask test` has made, where maturin would start another.
    cargo(&format!("build {PACKAGES} --lib --bins --tests"))
        .envs(tools::rust_src()?.iter().map(Tool::variable))
        .run()?;
    let module = site.join("warploom");
    _ = fs::remove_dir_all(&module);
    fs::create_dir_all(&module)?;
    for entry in fs::read_dir(root().join(PACKAGE).join("python/warploom"))? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), module.join(entry.file_name()))?;
        }
    }
    let native = module.join(if cfg!(windows) { "_native.pyd" } else { "_native.so" });
    fs::copy(built.join(format!("{DLL_PREFIX}warploom_python{DLL_SUFFIX}")), native)?;

    python("mypy.stubtest warploom._native").env("MYPYPATH", &site).run()?;
    python(&format!("pytest --quiet -p no:cacheprovider {PACKAGE}")).run()
}
