//! Runs other programs.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail, ensure};

/// The workspace's folder.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// The folder that cargo builds in.
pub fn target() -> Result<PathBuf> {
    let metadata: serde_json::Value = serde_json::from_str(&cargo("metadata --format-version=1 --no-deps").text()?)?;
    Ok(metadata["target_directory"].as_str().context("cargo named no target folder")?.into())
}

/// `program` with the arguments in `words`, to be run in the workspace's folder.
pub fn command(program: impl AsRef<OsStr>, words: &str) -> Command {
    let mut command = Command::new(program);
    command.args(words.split_whitespace()).current_dir(root());
    // These describe xtask itself. Some build scripts watch them, and would run again under a plain `cargo`.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

pub fn cargo(words: &str) -> Command {
    command(env::var_os("CARGO").unwrap_or("cargo".into()), words)
}

pub trait Run {
    /// Shows the command and its output.
    fn run(&mut self) -> Result<()>;

    /// Keeps the command's output. If it fails, the error holds the end of what it said.
    fn capture(&mut self) -> Result<Output>;

    /// The standard output alone.
    fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8(self.capture()?.stdout)?)
    }
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        eprintln!("$ {}", describe(self));
        let status = self.status().with_context(|| format!("cannot run {}", name(self)))?;
        ensure!(status.success(), "`{}` failed", describe(self));
        Ok(())
    }

    fn capture(&mut self) -> Result<Output> {
        let output = self.stdin(Stdio::null()).output().with_context(|| format!("cannot run {}", name(self)))?;
        if !output.status.success() {
            let messages = String::from_utf8_lossy(&output.stderr);
            let lines: Vec<_> = messages.trim().lines().collect();
            bail!("`{}` failed: {}", describe(self), lines[lines.len().saturating_sub(5)..].join("\n    "));
        }
        Ok(output)
    }
}

fn name(command: &Command) -> String {
    Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string()
}

fn describe(command: &Command) -> String {
    command.get_args().fold(name(command), |line, argument| format!("{line} {}", argument.display()))
}
