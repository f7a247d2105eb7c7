//! Runs the simulator's catalogue of faults under compute-sanitizer, and prints what each finds.
//!
//! With a kernel's name it runs that faulty kernel on the card, and with `twins` all the correct ones. With no argument
//! it runs itself in those ways under each tool. Kernels that may hang a card are left out.

#[path = "../../../../tests/checker/catalogue/mod.rs"]
mod catalogue;

use std::process::Command;
use std::sync::Mutex;
use std::{env, thread};

use anyhow::{Context, Result, ensure};
use catalogue::{FRESH, entries};
use cudarc::driver::CudaContext;
use warploom::backend::{Gpu, Simulator};
use warploom_cuda::Cuda;

const TOOLS: [&str; 4] = ["memcheck", "racecheck", "initcheck", "synccheck"];

fn main() -> Result<()> {
    match env::args().nth(1) {
        Some(name) => run_on_card(&name),
        None => compare(),
    }
}

fn run_on_card(name: &str) -> Result<()> {
    let ptx = include_str!(concat!(env!("OUT_DIR"), "/catalogue.ptx"));
    let cuda = Cuda::new(CudaContext::new(0)?.default_stream()).with_module(ptx)?;
    for entry in entries().iter().filter(|entry| name == "twins" || entry.name == name && !entry.may_hang) {
        // SAFETY: a faulty kernel is all that this process runs.
        let outcome = unsafe { entry.run(&cuda, name != "twins", &mut *cuda.allocate(FRESH)?) };
        outcome.with_context(|| entry.name)?;
    }
    println!("it ran");
    Ok(())
}

/// The first error that `tool` reports, or else what became of the kernel.
fn sanitize(tool: &str, name: &str) -> Result<Result<String, String>> {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=5", "40", "compute-sanitizer", "--report-api-errors=no", "--tool", tool]);
    let output = command.arg(env::current_exe()?).arg(name).output()?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let is_error =
        |line: &&str| !["COMPUTE-SANITIZER", "SUMMARY", "Target application"].iter().any(|words| line.contains(words));
    let error = text.lines().filter_map(|line| line.strip_prefix("========= ")).find(is_error);
    let fate = text.lines().rfind(|line| !line.starts_with("=====")).unwrap_or("no output");
    Ok(error.map(str::to_owned).ok_or_else(|| fate.trim().to_owned()))
}

fn compare() -> Result<()> {
    let entries = entries::<Simulator>();
    let names = Vec::from_iter(
        ["twins"].into_iter().chain(entries.iter().filter(|entry| !entry.may_hang).map(|entry| entry.name)),
    );
    let (jobs, results) =
        (Mutex::new(names.iter().flat_map(|name| TOOLS.map(|tool| (*name, tool)))), Mutex::new(Vec::new()));
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some((name, tool)) = { jobs.lock().unwrap().next() } {
                    let result = sanitize(tool, name);
                    results.lock().unwrap().push((name, tool, result));
                }
            });
        }
    });

    let (results, mut found) = (results.into_inner()?, 0);
    for name in &names {
        let kinds = entries.iter().find(|entry| entry.name == *name).map_or(&[][..], |entry| entry.kinds);
        println!("{name}: the simulator finds {kinds:?}");
        let mut is_found = false;
        for (_, tool, result) in results.iter().filter(|(its, ..)| its == name) {
            match result.as_ref().map_err(|error| anyhow::anyhow!("cannot run {tool}: {error}"))? {
                Ok(error) => println!("    {tool} finds: {error}"),
                Err(fate) if fate != "it ran" => println!("    {tool} finds nothing, and the process ends: {fate}"),
                Err(_) => {}
            }
            is_found |= matches!(result, Ok(Ok(_)));
        }
        found += usize::from(is_found && *name != "twins");
    }
    println!("compute-sanitizer finds {found} of the {} faults that were run, of {}", names.len() - 1, entries.len());
    ensure!(found > 0, "compute-sanitizer cannot have run");
    Ok(())
}
