//! `cargo xtask ptx`: assembles the ready kernels, and reads what ptxas says of them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::command::{Run, cargo, command};
use crate::tools::{self, Tool};

/// The architecture that the kernels are tuned for, where they must stay in registers.
const TUNED: &str = "sm_90a";

/// The modules that are assembled for their oldest architecture too.
const OLDEST: [(&str, &str); 8] = [
    ("simt_f32", "sm_70"),
    ("volta_f16", "sm_70"),
    ("dp4a_i8", "sm_70"),
    ("transpose", "sm_70"),
    ("rows_f16", "sm_70"),
    ("layer", "sm_70"),
    ("ampere_f16", "sm_80"),
    ("attention_ampere", "sm_80"),
];

/// What one kernel takes on one architecture.
#[derive(Debug, PartialEq)]
struct Usage {
    kernel: String,
    architecture: &'static str,
    registers: u32,
    /// The bytes of stack frame, spill stores and spill loads.
    local: [u32; 3],
}

pub fn run() -> Result<()> {
    let mut build = cargo("check --package warploom-cuda");
    build.envs(tools::rust_src()?.iter().map(Tool::variable));
    check(&tools::ptxas()?, build)
}

/// Prints the table for the PTX that `build` makes, and fails if a kernel leaves its registers.
pub fn check(ptxas: &Tool, build: Command) -> Result<()> {
    let mut jobs = Vec::new();
    for module in modules(build)? {
        let oldest = OLDEST.iter().filter(|(name, _)| module.file_stem() == Some(name.as_ref())).map(|job| job.1);
        jobs.extend(oldest.chain([TUNED]).map(|architecture| (module.clone(), architecture)));
    }
    eprintln!("assembling the ready kernels");
    let results = thread::scope(|scope| {
        let threads = Vec::from_iter(
            jobs.iter().map(|(module, architecture)| scope.spawn(|| assemble(ptxas, module, architecture))),
        );
        threads.into_iter().map(|thread| thread.join().expect("it does not panic")).collect::<Result<Vec<_>>>()
    })?;
    let mut usages = Vec::from_iter(results.into_iter().flatten());
    usages.sort_by(|a, b| (&a.kernel, a.architecture).cmp(&(&b.kernel, b.architecture)));

    let width = usages.iter().map(|usage| usage.kernel.len()).max().unwrap_or(0);
    println!("{:width$}  target  registers  stack  spill stores  spill loads", "kernel");
    for Usage { kernel, architecture, registers, local: [stack, stores, loads] } in &usages {
        println!("{kernel:width$}  {architecture:6}  {registers:9}  {stack:5}  {stores:12}  {loads:11}");
    }
    require_registers_only(&usages)
}

fn require_registers_only(usages: &[Usage]) -> Result<()> {
    let spilling = usages.iter().filter(|usage| usage.architecture == TUNED && usage.local != [0; 3]);
    let names: Vec<_> = spilling.map(|usage| usage.kernel.as_str()).collect();
    ensure!(names.is_empty(), "on {TUNED} there is a stack frame or a spill in {}", names.join(", "));
    Ok(())
}

/// The PTX files that warploom-cuda's build script writes during `build`.
fn modules(mut build: Command) -> Result<Vec<PathBuf>> {
    let messages = build.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit()).text()?;
    let folder = messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["package_id"].as_str().is_some_and(|id| id.contains("/warploom-cuda#")))
        .find_map(|message| message["out_dir"].as_str().map(PathBuf::from))
        .context("cargo did not build warploom-cuda")?;
    let mut modules = fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    modules.retain(|path| path.extension() == Some("ptx".as_ref()));
    modules.sort();
    ensure!(!modules.is_empty(), "there is no PTX in {}", folder.display());
    Ok(modules)
}

fn assemble(ptxas: &Tool, module: &Path, architecture: &'static str) -> Result<Vec<Usage>> {
    let mut assemble = command(&ptxas.path, &format!("--verbose --gpu-name {architecture} --output-file"));
    let output = assemble.arg(module.with_extension(format!("{architecture}.cubin"))).arg(module).capture()?;
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(!report.contains("Performance Loss"), "ptxas has slowed {} down:\n{report}", module.display());
    let usages = read_report(&report, architecture).filter(|usages| !usages.is_empty());
    usages.with_context(|| format!("cannot read what ptxas said of {}:\n{report}", module.display()))
}

fn read_report(report: &str, architecture: &'static str) -> Option<Vec<Usage>> {
    let read = |section: &str| {
        let before = |unit: &str| section.split_once(unit)?.0.split_whitespace().next_back()?.parse().ok();
        let local = [before(" bytes stack frame")?, before(" bytes spill stores")?, before(" bytes spill loads")?];
        let kernel = section.split_once('\'')?.0.to_owned();
        Some(Usage { kernel, architecture, registers: before(" registers")?, local })
    };
    report.split("Compiling entry function '").skip(1).map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPORT: &str = "\
ptxas info    : Compiling entry function 'lean' for 'sm_90'
ptxas info    : Function properties for lean
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 40 registers, used 0 barriers
ptxas info    : Compiling entry function 'greedy' for 'sm_90'
ptxas info    : Function properties for greedy
    16 bytes stack frame, 12 bytes spill stores, 20 bytes spill loads
ptxas info    : Used 255 registers, used 1 barriers, 16 bytes cumulative stack size";

    #[test]
    fn a_spill_fails_only_on_the_tuned_architecture() {
        let usages = read_report(REPORT, TUNED).unwrap();
        assert_eq!(
            usages[1],
            Usage { kernel: "greedy".into(), architecture: TUNED, registers: 255, local: [16, 12, 20] }
        );
        assert!(require_registers_only(&usages).unwrap_err().to_string().ends_with("in greedy"));
        assert!(require_registers_only(&read_report(REPORT, "sm_70").unwrap()).is_ok());
    }

    #[test]
    fn a_report_in_another_form_is_not_taken_for_a_clean_one() {
        assert_eq!(read_report(&REPORT.replace("spill loads", "reloads"), TUNED), None);
    }
}
