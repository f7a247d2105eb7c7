//! Replaces each `neg` and `abs` whose result on a card would not be Rust's.
//!
//! ptxas computes a 16-bit `neg` or `abs` in 32 bits, and forgets to wrap the result for `i16::MIN`. On floats they are
//! arithmetic, and may give any NaN, where Rust changes only the sign bit. But they are free as part of the next
//! instruction, so they stay wherever nothing can see the bits.

use std::collections::BTreeSet;

use crate::ptx;

/// Instructions on floats for which one NaN is as good as another.
const ARITHMETIC: [&str; 15] =
    ["add", "sub", "mul", "fma", "div", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "min", "max", "cvt", "setp", "testp"];

pub fn mend(ptx: &str) -> String {
    ptx::with_bodies(ptx, |function| {
        let seen = registers_whose_bits_matter(function.body);
        let mut is_asm = false;
        let lines = function.body.split('\n').map(|line| {
            // A kernel's own `asm!` means what it says.
            is_asm = line.contains("// begin inline asm") || is_asm && !line.contains("// end inline asm");
            replacement(line, &seen).filter(|_| !is_asm).unwrap_or_else(|| line.to_owned())
        });
        Some(Vec::from_iter(lines).join("\n"))
    })
}

fn replacement(line: &str, seen: &BTreeSet<&str>) -> Option<String> {
    let (opcode, operands) = line.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
    let (result, operand) = operands.trim().split_once(", ")?;
    let (bitwise, mask) = match opcode {
        "neg.s16" | "abs.s16" => {
            let wide = format!("cvt.s32.s16 wide, {operand}; {}.s32 wide, wide;", &opcode[..3]);
            return Some(format!("\t{{ .reg .b32 wide; {wide} cvt.u16.u32 {result}, wide; }}"));
        }
        "neg.f32" => ("xor.b32", 1 << 31),
        "neg.f64" => ("xor.b64", 1 << 63),
        "abs.f32" => ("and.b32", u64::MAX >> 33),
        "abs.f64" => ("and.b64", u64::MAX >> 1),
        _ => return None,
    };
    seen.contains(result).then(|| format!("\t{bitwise} \t{result}, {operand}, {mask:#x};"))
}

/// The registers whose bits reach anything but arithmetic on floats.
fn registers_whose_bits_matter(body: &str) -> BTreeSet<&str> {
    let (mut pending, mut copies) = (Vec::new(), Vec::new());
    for statement in body.lines().flat_map(|line| line.split(';')) {
        let words = statement.split(|letter: char| !(letter.is_alphanumeric() || "%._".contains(letter)));
        let (registers, others): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('%'));
        let opcode = others.into_iter().find(|word| !word.is_empty()).unwrap_or_default();
        let (name, on_floats) = (opcode.split('.').next(), opcode.ends_with(".f32") || opcode.ends_with(".f64"));
        match (name.unwrap_or_default(), &registers[..]) {
            ("mov" | "selp" | "neg" | "abs", [result, sources @ ..]) if !statement.contains('{') => {
                copies.extend(sources.iter().map(|source| (*result, *source)));
            }
            (name, _) if on_floats && ARITHMETIC.contains(&name) => {}
            _ => pending.extend(registers),
        }
    }
    copies.sort_unstable();
    let mut seen = BTreeSet::new();
    while let Some(register) = pending.pop() {
        if seen.insert(register) {
            let from = &copies[copies.partition_point(|&(result, _)| result < register)..];
            pending.extend(from.iter().take_while(|&&(result, _)| result == register).map(|&(_, source)| source));
        }
    }
    seen
}
