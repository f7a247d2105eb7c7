//! Triton or eager PyTorch, in a process of its own that takes turns with this one.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use crate::jobs::Outcome;

pub struct Peer {
    process: Child,
    replies: Lines<BufReader<ChildStdout>>,
    pub version: String,
}

impl Peer {
    pub fn start(device: &str) -> Outcome<Self> {
        let mut python = Command::new("python3");
        python
            .args(["-B", "crates/warploom-bench/peers/programs.py", device])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut process = python.spawn()?;
        let mut replies = BufReader::new(process.stdout.take().ok_or("it has no output")?).lines();
        let version = replies.next().ok_or("the peer did not start: run this from the workspace's root")??;
        Ok(Self { process, replies, version })
    }

    pub fn ask(&mut self, request: &str) -> Outcome<String> {
        writeln!(self.process.stdin.as_ref().ok_or("it has no input")?, "{request}")?;
        Ok(self.replies.next().ok_or_else(|| format!("the peer failed at `{request}`"))??)
    }

    pub fn jobs(&mut self, request: &str) -> Outcome<Vec<String>> {
        Ok(self.ask(request)?.split_terminator(';').map(String::from).collect())
    }

    /// The time of one run of `job`, and the configuration that was fastest.
    pub fn time(&mut self, job: &str) -> Outcome<(Duration, String)> {
        let reply = self.ask(&format!("time {job}"))?;
        let (seconds, configuration) = reply.split_once(' ').ok_or("the peer gave no configuration")?;
        Ok((Duration::from_secs_f64(seconds.parse()?), configuration.into()))
    }
}
