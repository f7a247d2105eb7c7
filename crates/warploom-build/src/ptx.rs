//! Just enough reading of rustc's PTX to audit it, mend it and give it launch bounds.

use std::collections::BTreeSet;
use std::fmt;

/// The comment on the panic handler's trap.
pub const PANIC_MARK: &str = "// warploom panic";

/// The comment in each entry point, before the numbers of its [`Bounds`].
const BOUNDS_MARK: &str = "// warploom launch bounds ";

/// The comment in each entry point of a block program, before its fingerprint and whether it has `mma`.
const PROGRAM_MARK: &str = "// warploom program ";

/// The definition of a kernel's entry point, or of a function that was not inlined.
pub struct Function<'a> {
    pub name: &'a str,
    pub is_entry: bool,
    /// The text between its outermost braces, which LLVM puts at the start of a line.
    pub body: &'a str,
    /// Where its opening brace is in the PTX.
    start: usize,
}

pub struct Bounds {
    pub threads: u32,
    pub blocks_per_sm: u32,
    pub cluster: u32,
    pub tensor_maps: u32,
}

pub fn functions(ptx: &str) -> impl Iterator<Item = Function<'_>> {
    ptx.match_indices("\n{\n").filter_map(|(place, _)| {
        let header = ptx[..place].lines().rfind(|line| line.contains(".entry ") || line.contains(".func "))?;
        let name = header.rsplit_once('(')?.0.rsplit(' ').next()?;
        let (body, _) = ptx[place + 2..].split_once("\n}")?;
        Some(Function { name, is_entry: header.contains(".entry "), body, start: place + 1 })
    })
}

impl<'a> Function<'a> {
    pub fn launch_bounds(&self) -> Option<Bounds> {
        let numbers =
            self.lines().find_map(|line| line.strip_prefix(BOUNDS_MARK))?.split(' ').map(|word| word.parse().ok());
        let [threads, blocks_per_sm, cluster, tensor_maps] = numbers.collect::<Option<Vec<_>>>()?.try_into().ok()?;
        Some(Bounds { threads, blocks_per_sm, cluster, tensor_maps })
    }

    /// A block program's fingerprint, and whether it has `mma`. Any other function gives `None`.
    pub fn program(&self) -> Option<(&'a str, bool)> {
        let (fingerprint, has_mma) = self.lines().find_map(|line| line.strip_prefix(PROGRAM_MARK))?.split_once(' ')?;
        Some((fingerprint, has_mma == "1"))
    }

    pub fn local_bytes(&self) -> u64 {
        let length =
            |line: &str| line.strip_prefix(".local")?.rsplit_once('[')?.1.strip_suffix("];")?.parse::<u64>().ok();
        self.lines().filter_map(length).sum()
    }

    /// The function's callees: each is a name, or a register that holds a pointer.
    pub fn callees(&self) -> impl Iterator<Item = &'a str> {
        let operands = self.lines().filter_map(|line| line.strip_prefix("call.uni ").or(line.strip_prefix("call ")));
        operands.filter_map(|operands| operands.split([',', ';']).map(str::trim).find(|word| !word.starts_with('(')))
    }

    pub fn lines(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.body.lines().map(str::trim)
    }
}

/// A `core::panic::Location` among the constants.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    file: String,
    line: u32,
}

impl Location {
    /// The constant `name`, if it has the form `{generic(file), length, line | column << 32}`.
    pub fn named(name: &str, ptx: &str) -> Option<Self> {
        let [file, _, place] = initialiser(name, ptx)?[..] else { return None };
        let file = initialiser(file.strip_prefix("generic(")?.strip_suffix(')')?, ptx)?;
        let bytes = file.iter().map_while(|byte| byte.parse().ok().filter(|&byte| byte != 0)).collect();
        Some(Self { file: String::from_utf8(bytes).ok()?, line: place.parse::<u64>().ok()? as u32 })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

fn initialiser<'a>(name: &str, ptx: &'a str) -> Option<Vec<&'a str>> {
    let (_, rest) = ptx.split_once(&format!(" {name}["))?;
    Some(rest.lines().next()?.split_once('{')?.1.strip_suffix("};")?.split(", ").collect())
}

/// The lines outside the functions' bodies: all that a body can refer to.
pub fn declarations(ptx: &str) -> BTreeSet<String> {
    with_bodies(ptx, |_| Some(String::new())).lines().map(String::from).collect()
}

/// `ptx`, with a new body for each function that `body` gives one.
pub fn with_bodies(ptx: &str, body: impl Fn(&Function) -> Option<String>) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for function in functions(ptx) {
        let Some(body) = body(&function) else { continue };
        result.extend([&ptx[copied..=function.start], &body]);
        copied = function.start + 1 + function.body.len();
    }
    result + &ptx[copied..]
}

/// Splits `ptx` into one module for each entry point.
pub fn modules(ptx: &str) -> Vec<(Function<'_>, String)> {
    let (mut declarations, mut copied, mut entries) = (String::new(), 0, Vec::new());
    for entry in functions(ptx).filter(|function| function.is_entry) {
        let start = ptx[..entry.start].rfind(".visible .entry ").unwrap_or(copied);
        declarations += &ptx[copied..start];
        copied = entry.start + "{".len() + entry.body.len() + "\n}".len();
        entries.push((entry, &ptx[start..copied]));
    }
    declarations += &ptx[copied..];
    let declarations =
        String::from_iter(declarations.split_inclusive('\n').filter(|line| !line.trim().starts_with("//")));
    entries.into_iter().map(|(entry, text)| (entry, format!("{}\n{text}\n", declarations.trim_end()))).collect()
}

/// Turns the comment in each entry point into directives and a parameter, which Rust has no way to write.
pub fn with_launch_bounds(ptx: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for entry in functions(ptx).filter(|function| function.is_entry) {
        let Some(Bounds { threads, blocks_per_sm, cluster, tensor_maps }) = entry.launch_bounds() else { continue };
        let end_of_parameters = ptx[..entry.start].rfind(')').unwrap_or(entry.start);
        result += &ptx[copied..end_of_parameters];
        if tensor_maps > 0 {
            // rustc cannot align a parameter this far, nor take its address without copying it.
            result += &format!("\t, .param .align 64 .b8 warploom_tensor_maps[{}]\n", 128 * tensor_maps);
        }
        result += &ptx[end_of_parameters..entry.start];
        result += &format!(".maxntid {threads}, 1, 1\n");
        if blocks_per_sm > 0 {
            result += &format!(".minnctapersm {blocks_per_sm}\n");
        }
        if cluster > 1 {
            result += &format!(".explicitcluster\n.reqnctapercluster {cluster}, 1, 1\n");
        }
        copied = entry.start;
    }
    result + &ptx[copied..]
}
