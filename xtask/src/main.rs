//! `cargo xtask`: fetches what a machine lacks, then tests, inspects or benchmarks warploom.

mod bench;
mod command;
mod compatibility;
mod frameworks;
mod package;
mod ptx;
mod python;
mod reference;
mod simd;
mod test;
mod tools;

use std::env;
use std::process::ExitCode;

const USAGE: &str = "\
usage: cargo xtask test                        run the library's tests that need no GPU, and assemble the kernels
       cargo xtask ptx                         print each kernel's registers, stack and spills
       cargo xtask simd                        read the CPU's hot loops for calls and spills
       cargo xtask python                      lint the Python, and test the package
       cargo xtask frameworks                  test the kernels on candle, and the language model beside transformers
       cargo xtask fetch                       get the two tools that take minutes: PyTorch and cargo-semver-checks
       cargo xtask package                     check the packages, and the wheel and the templates from them and from git
       cargo xtask compatibility               check that programs written for the release still work
       cargo xtask reference                   build the reference as docs.rs does, and check its examples and links
       cargo xtask bench [NAME]                run the benchmarks, or one (cpu, gpu, layouts, programs, simulator) with arguments";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["test"] => test::run(),
        ["ptx"] => ptx::run(),
        ["python"] => python::run(),
        ["frameworks"] => frameworks::run(),
        ["simd"] => simd::check(),
        ["fetch"] => tools::python().and_then(|_| tools::semver_checks()).map(drop),
        ["package"] => package::run(),
        ["compatibility"] => compatibility::run(),
        ["reference"] => reference::run(),
        ["bench"] => bench::run_all(),
        ["bench", name, ref rest @ ..] if bench::NAMES.contains(&name) => bench::run(name, rest),
        ["help" | "--help" | "-h"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
