//! `cargo xtask simd`: reads the optimised assembly of the CPU's routines. A function that is not inlined there loses the vector
//! instructions, or sends the sums through memory. That makes it many times slower, and changes no result.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::command::{Run, cargo, root};

/// The function that enables each instruction set, its widest registers, and the multiplications in one step of its
/// micro-kernel.
const LEVELS: [(&str, &str, usize); 2] = [("9with_avx2", "%ymm", 12), ("11with_avx512", "%zmm", 24)];

/// The instructions that multiply each type of word, and the steps that are unrolled at every level.
const PRODUCTS: [(&[&str], usize); 4] =
    [(&["vfmadd231ps"], 4), (&["vfmadd231pd"], 4), (&["vpmaddwd", "vpdpwssd"], 1), (&["vpdpbusd", "{vex}"], 1)];

/// Parts of the names of functions that a routine must have absorbed.
const ABSORBED: [&str; 5] = ["core_arch", "fma", "8repeated", "8iterator", "8Fragment"];

pub fn check() -> Result<()> {
    if !cfg!(all(target_arch = "x86_64", target_os = "linux")) {
        eprintln!("warning: THE CPU KERNEL'S ASSEMBLY WAS NOT READ, since this is not x86-64 Linux");
        return Ok(());
    }
    let path = root().join("target/warploom.s");
    let mut build = cargo("rustc --release --package warploom --lib -- -C codegen-units=1");
    build.arg(format!("--emit=asm={}", path.display())).run()?;
    let assembly = fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    LEVELS.into_iter().try_for_each(|level| check_level(&assembly, level))
}

fn check_level(assembly: &str, (function, register, step): (&str, &str, usize)) -> Result<()> {
    let lines: Vec<_> = assembly.lines().map(str::trim).filter(|line| !line.starts_with('#')).collect();
    let routines = lines.split(|line| line.starts_with(".Lfunc_end"));
    let routines = routines.filter(|body| body.iter().any(|line| line.contains(function) && line.ends_with(':')));
    let body: Vec<_> = routines.flatten().copied().collect();
    let lost = body.iter().find(|line| line.starts_with("call") && ABSORBED.iter().any(|name| line.contains(name)));
    ensure!(lost.is_none(), "a routine for {register} calls what should be inlined: {lost:?}");

    for (names, steps) in PRODUCTS {
        let multiplies = |line: &&&str| names.iter().any(|name| line.starts_with(name)) && line.contains(register);
        let products = |lines: &[&str]| lines.iter().filter(multiplies).count();
        let loops: Vec<_> = inner_loops(&body).filter(|lines| products(lines) >= step).collect();
        let unrolled = loops.iter().any(|lines| products(lines) >= steps * step);
        ensure!(unrolled, "the routines for {register} have no loop of {steps} x {step} of {names:?}");
        // Reading a factor from the stack costs nothing. Writing there makes each step wait for the one before.
        let is_slow = |line: &&&str| line.starts_with("call") || line.ends_with("(%rsp)") && line.contains(register);
        let slow = loops.iter().copied().flatten().find(is_slow);
        ensure!(slow.is_none(), "a loop of {names:?} for {register} makes a call or spills a sum: {slow:?}");
    }
    Ok(())
}

/// The runs of lines that go from a label to a jump back to it, with no other label between.
fn inner_loops<'a>(body: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    body.chunk_by(|_, next| !next.starts_with(".LBB")).filter_map(|block| {
        let label = block[0].strip_suffix(':')?;
        Some(&block[..=block.iter().position(|line| line.starts_with('j') && line.ends_with(label))?])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_or_a_spill_in_the_hot_loop_of_any_routine_is_refused() {
        let check = |count: usize, inside: &str, after: &str| {
            let routine = |name: &str, count: usize, inside: &str| {
                let products = format!("\t{name} %ymm0, %ymm1, %ymm2\n").repeat(count);
                format!("kernel:\n.LBB0_1:\n{products}\t{inside}\n\tjne .LBB0_1\n\t{after}\n.Lfunc_end0:\n")
            };
            let assembly =
                routine("vfmadd231ps", 48, "") + &routine("vfmadd231pd", 48, "") + &routine("vpdpbusd", 12, "");
            check_level(&(assembly + &routine("vpmaddwd", count, inside)), ("kernel", "%ymm", 12))
        };
        assert!(check(48, "incq %rax", "callq memcpy").is_ok());
        assert!(check(11, "incq %rax", "").is_err());
        assert!(check(48, "callq helper", "").is_err());
        assert!(check(48, "vmovups %ymm0, 32(%rsp)", "").is_err());
        assert!(check(48, "incq %rax", "callq _ZN4core9core_arch3x86").is_err());
    }
}
