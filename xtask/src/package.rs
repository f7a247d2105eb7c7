//! `cargo xtask package`: what must pass before a release, and is too slow for every change.

use anyhow::Result;

use crate::command::{Run, cargo};
use crate::tools::{self, Tool};

pub fn run() -> Result<()> {
    let tools = Vec::from_iter(tools::rust_src()?.into_iter().chain([tools::python()?]));
    // Those that are not published have no packages of cargo's.
    let unpublished =
        ["bench", "candle-example", "ctypes", "llm", "python"].map(|name| format!("--exclude=warploom-{name}"));
    cargo("package --workspace --allow-dirty --exclude=xtask")
        .args(unpublished)
        .envs(tools.iter().map(Tool::variable))
        .run()?;
    cargo("test --package warploom-build --test dependant -- --ignored").envs(tools.iter().map(Tool::variable)).run()
}
