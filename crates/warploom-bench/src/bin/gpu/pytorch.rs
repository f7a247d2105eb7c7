//! PyTorch as a peer, in a process of its own that takes turns with this one.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};

pub struct PyTorch {
    process: Child,
    replies: Lines<BufReader<ChildStdout>>,
    pub version: String,
}

impl PyTorch {
    pub fn start() -> Result<Self> {
        let mut python = Command::new("python3");
        python.args(["-c", include_str!("../../../peers/pytorch.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = python.spawn().context("cannot run python3")?;
        let mut replies = BufReader::new(process.stdout.take().context("it has no output")?).lines();
        let version = replies.next().context("it did not start")??;
        Ok(Self { process, replies, version })
    }

    /// The time of one run of `job`.
    pub fn time(&mut self, job: &str) -> Result<Duration> {
        writeln!(self.process.stdin.as_ref().context("it has no input")?, "{job}")?;
        let reply = self.replies.next().with_context(|| format!("PyTorch failed at `{job}`"))??;
        Ok(Duration::from_secs_f64(reply.parse()?))
    }
}
