//! `cargo xtask frameworks`: tests the two crates whose hundreds of dependencies take minutes to build.

use std::env::consts::EXE_SUFFIX;

use anyhow::Result;

use crate::command::{Run, cargo, command, target};
use crate::tools::{self, Tool};

pub fn run() -> Result<()> {
    cargo("test --package warploom-candle --package warploom-candle-example").run()?;
    cargo("build --package warploom-llm").envs(tools::rust_src()?.iter().map(Tool::variable)).run()?;
    command(tools::python()?.path, "-m pytest --quiet -p no:cacheprovider crates/warploom-llm")
        .env("WARPLOOM_LLM", target()?.join(format!("debug/warploom-llm{EXE_SUFFIX}")))
        .run()
}
