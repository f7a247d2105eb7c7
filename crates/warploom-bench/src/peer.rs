//! A peer in Python, in a process of its own that takes turns with this one.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};

/// It answers each line with one line.
pub struct Peer {
    process: Child,
    replies: Lines<BufReader<ChildStdout>>,
    /// Its first line.
    pub version: String,
}

impl Peer {
    /// Runs Python with these arguments.
    pub fn start(arguments: &[&str]) -> Result<Self> {
        let mut python = Command::new("python3");
        python.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = python.spawn().context("cannot run python3")?;
        let mut replies = BufReader::new(process.stdout.take().context("it has no output")?).lines();
        let version = replies.next().context("the peer did not start")??;
        Ok(Self { process, replies, version })
    }

    /// Its answer to `request`.
    pub fn ask(&mut self, request: &str) -> Result<String> {
        writeln!(self.process.stdin.as_ref().context("it has no input")?, "{request}")?;
        Ok(self.replies.next().with_context(|| format!("the peer failed at `{request}`"))??)
    }

    /// An answer that is a list.
    pub fn list(&mut self, request: &str) -> Result<Vec<String>> {
        Ok(self.ask(request)?.split_terminator(';').map(String::from).collect())
    }

    /// An answer that is a number of seconds, and any words after it.
    pub fn time(&mut self, request: &str) -> Result<(Duration, String)> {
        let reply = self.ask(request)?;
        let (seconds, rest) = reply.split_once(' ').unwrap_or((&reply, ""));
        Ok((Duration::from_secs_f64(seconds.parse()?), rest.into()))
    }
}
