//! `cargo xtask package`: what must pass before a release, and is too slow for every change.

use anyhow::Result;

use crate::command::{Run, cargo};
use crate::tools::{self, Tool};

pub fn run() -> Result<()> {
    let rust_src = tools::rust_src()?;
    let steps = ["package --workspace --allow-dirty", "test --package warploom-build --test dependant -- --ignored"];
    steps.into_iter().try_for_each(|words| cargo(words).envs(rust_src.iter().map(Tool::variable)).run())
}
