//! Reports as text, in the manner of rustc.

use std::fmt::{self, Debug, Display, Formatter};

use super::{Finding, FindingKind, Place, Report, SourceLine, Witness};
use crate::backend::Dim3;

impl Display for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(out, "{finding}\n"))?;
        if self.kernels.is_empty() {
            return write!(out, "no kernel was launched");
        }
        let findings = counted(self.findings.len() as u64, "finding");
        let conflicts = counted(self.bank_conflicts(), "bank conflict");
        write!(out, "kernel `{}`, seed {}: {findings}, {conflicts}", self.kernels.join("`, then `"), self.seed)?;
        self.extras
            .unneeded
            .iter()
            .flatten()
            .try_for_each(|safeguard| write!(out, "\nnot needed here: {safeguard}"))?;

        if !self.shared.is_empty() {
            write!(out, "\n\n{:<20}{:>10}{:>12}{:>12}", "shared memory", "requests", "wavefronts", "ideal")?;
        }
        for traffic in &self.shared {
            let what = format!("{}-byte {}", traffic.access_bytes, traffic.operation);
            let (requests, taken, ideal) = (traffic.requests, traffic.wavefronts, traffic.ideal_wavefronts);
            write!(out, "\n{what:<20}{requests:>10}{taken:>12}{ideal:>12}  {}", traffic.line)?;
            if let Some(conflict) = &traffic.worst_conflict {
                let (ways, lanes) = (conflict.ways, runs(&conflict.lanes));
                write!(out, "\n  ^ {ways}-way conflict: lanes {lanes} meet in bank {}", conflict.bank)?;
            }
        }

        if !self.global.is_empty() {
            write!(out, "\n\n{:<20}{:>10}{:>12}{:>12}", "global memory", "requests", "sectors", "bytes used")?;
        }
        for traffic in &self.global {
            let what = format!("{}-byte {}", traffic.access_bytes, traffic.operation);
            let (requests, sectors, used) = (traffic.requests, traffic.sectors, 100.0 * traffic.efficiency());
            write!(out, "\n{what:<20}{requests:>10}{sectors:>12}{used:>11.1}%  {}", traffic.line)?;
        }
        Ok(())
    }
}

impl Debug for Report {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "\n{self}\n")
    }
}

impl Display for Finding {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "error[{}]: {}", self.kind, self.message)?;
        let lines = self.witnesses.iter().filter_map(|witness| witness.line.as_ref());
        let margin = lines.map(|line| line.line.to_string().len()).max().unwrap_or(1);
        for witness in &self.witnesses {
            match &witness.line {
                Some(line) => quote(out, margin, line, witness)?,
                None => write!(out, "\n{:margin$} = note: {witness}", "")?,
            }
        }
        if let Some((seed, order)) = self.replay {
            let settings = format!("with_seed({seed}).with_block_order(BlockOrder::{order:?})");
            write!(out, "\n{:margin$} = note: to replay this run, give the simulator `{settings}`", "")?;
        }
        self.help.map_or(Ok(()), |help| write!(out, "\n{:margin$} = help: {help}", ""))
    }
}

/// Shows a line with the call underlined, or only says where it is if the source is not at hand.
fn quote(out: &mut Formatter<'_>, margin: usize, line: &SourceLine, witness: &Witness) -> fmt::Result {
    let blank = " ".repeat(margin);
    write!(out, "\n{blank}--> {line}")?;
    let Some(text) = line.text() else { return write!(out, "\n{blank} | {witness}") };
    let before = (line.column as usize).saturating_sub(1);
    let name = text.chars().skip(before).take_while(|&letter| letter.is_alphanumeric() || letter == '_').count();
    write!(out, "\n{blank} |\n{:margin$} | {text}", line.line)?;
    write!(out, "\n{blank} | {:before$}{} {witness}", "", "^".repeat(name.max(1)))
}

impl Display for FindingKind {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Race => "race",
            Self::OutOfBounds => "out of bounds",
            Self::Misaligned => "misaligned",
            Self::UnwrittenRead => "unwritten read",
            Self::CopyInFlight => "copy in flight",
            Self::MissingFence => "missing fence",
            Self::InvalidBarrier => "invalid barrier",
            Self::EarlyExit => "early exit",
            Self::Divergence => "divergence",
            Self::Deadlock => "deadlock",
            Self::StepLimit => "step limit",
            Self::Panic => "panic",
            Self::Requirement => "requirement",
            Self::MissingInstruction => "missing instruction",
            Self::InvalidLaunch => "invalid launch",
            Self::Nan => "NaN",
        })
    }
}

impl Display for Place {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.buffer {
            Some(name) => write!(out, "`{name}[{}]`", self.element),
            None => write!(out, "element {} (byte {}) of shared memory", self.element, self.byte),
        }
    }
}

impl Display for Witness {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let plural = if self.threads.len() == 1 { "" } else { "s" };
        write!(out, "thread{plural} {} of block ", runs(&self.threads))?;
        match self.block {
            Dim3 { x, y: 0, z: 0 } => write!(out, "{x}")?,
            Dim3 { x, y, z } => write!(out, "({x}, {y}, {z})")?,
        }
        write!(out, " {}", self.action)
    }
}

fn counted(count: u64, noun: &str) -> String {
    match count {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}

/// Formats ascending numbers as ranges, such as `0-3, 8, 10`, and leaves out the middle of a long list.
fn runs(numbers: &[u32]) -> String {
    let show = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let mut runs: Vec<_> = numbers.chunk_by(|before, after| before + 1 == *after).map(show).collect();
    if runs.len() > 8 {
        runs.splice(4..runs.len() - 1, ["...".to_string()]);
    }
    runs.join(", ")
}
