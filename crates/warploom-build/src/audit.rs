//! Finds what would silently make a kernel slow, or fail only once it reaches a card.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rustc_demangle::demangle;

use crate::architecture::Architecture;
use crate::ptx::{self, Function, Location, PANIC_MARK};
use crate::shim::SOURCE_MODULE;

const MOST_THREADS: u32 = 1024;

/// The back end's instructions that Volta lacks, and the first architecture to have each. An architecture that ends
/// in `a` is the only one to have it.
const LATER_INSTRUCTIONS: [(&str, &str); 18] = [
    ("cp.async", "sm_80"),
    ("ldmatrix", "sm_75"),
    ("mma.sync.aligned.m16n8", "sm_80"),
    ("cvt.rn.bf16", "sm_80"),
    ("fma.rn.bf16x2", "sm_80"),
    ("mma.sync.aligned.m16n8k32.row.col.f32.e4m3", "sm_89"),
    ("mma.sync.aligned.m16n8k32.row.col.f32.e5m2", "sm_89"),
    ("stmatrix", "sm_90"),
    ("elect", "sm_90"),
    ("ld.shared::cluster", "sm_90"),
    ("cp.async.bulk", "sm_90"),
    ("mbarrier", "sm_90"),
    ("barrier.cluster", "sm_90"),
    ("%cluster_ctarank", "sm_90"),
    ("fence.proxy", "sm_90"),
    ("griddepcontrol", "sm_90"),
    ("wgmma", "sm_90a"),
    ("setmaxnreg", "sm_90a"),
];

pub enum Fault {
    Target(Architecture),
    NoKernels,
    Static(String),
    Kernel(String, KernelFault),
}

pub enum KernelFault {
    Panic(BTreeSet<Location>),
    Call(String),
    LocalMemory { bytes: u64 },
    Threads(u32),
    Instruction { name: &'static str, needs: &'static str },
}

pub fn audit(ptx: &str, architecture: &Architecture) -> Vec<Fault> {
    let functions: BTreeMap<_, _> = ptx::functions(ptx).map(|function| (function.name, function)).collect();
    let module = Module { ptx, functions, architecture };
    let entries: Vec<_> = module.functions.values().filter(|function| function.is_entry).collect();

    let mut faults = Vec::new();
    if ptx.lines().find_map(|line| line.strip_prefix(".target ")?.split(',').next()) != Some(&architecture.to_string())
    {
        faults.push(Fault::Target(architecture.clone()));
    }
    if entries.is_empty() {
        faults.push(Fault::NoKernels);
    }
    for entry in entries {
        faults.extend(module.faults(entry).into_iter().map(|fault| Fault::Kernel(entry.name.to_owned(), fault)));
    }
    faults
}

/// Through a `static` that can be written, the threads of a block program could read different values and diverge.
pub fn writable_static(ptx: &str, ir: &str) -> Option<Fault> {
    ptx::functions(ptx).find_map(|function| function.program())?;
    let mut variables = ir.lines().filter_map(|line| line.strip_prefix('@')?.split_once(" = "));
    let is_writable =
        |definition: &str| definition.split(' ').find(|word| ["global", "constant"].contains(word)) == Some("global");
    let (name, _) = variables.find(|(name, definition)| is_writable(definition) && !name.starts_with("llvm."))?;
    Some(Fault::Static(rust_path(name.trim_matches('"'))))
}

struct Module<'a> {
    ptx: &'a str,
    functions: BTreeMap<&'a str, Function<'a>>,
    architecture: &'a Architecture,
}

impl<'a> Module<'a> {
    fn faults(&self, entry: &Function<'a>) -> Vec<KernelFault> {
        let mut faults = Vec::new();
        if self.can_panic(entry.name) {
            faults.push(KernelFault::Panic(self.locations(entry.name)));
        }
        // Calls to core's panic functions are already reported as the panic.
        let calls: BTreeSet<_> = entry.callees().map(|callee| (rust_path(callee), callee)).collect();
        let calls = calls.into_iter().filter(|(path, callee)| !(path.starts_with("core::") && self.can_panic(callee)));
        faults.extend(calls.map(|(path, _)| KernelFault::Call(path)));

        if let bytes @ 1.. = entry.local_bytes() {
            faults.push(KernelFault::LocalMemory { bytes });
        }
        let bounds = entry.launch_bounds();
        if let Some(bounds) = bounds.as_ref().filter(|bounds| bounds.threads > MOST_THREADS) {
            faults.push(KernelFault::Threads(bounds.threads));
        }
        let used = LATER_INSTRUCTIONS.into_iter().filter(|(name, _)| {
            entry
                .lines()
                .any(|line| !line.starts_with("//") && line.split([' ', '\t']).any(|word| word.starts_with(name)))
        });
        let cluster = bounds.filter(|bounds| bounds.cluster > 1).map(|_| ("cluster", "sm_90"));
        let missing = used.chain(cluster).filter(|(_, needs)| !self.architecture.includes(needs));
        faults.extend(missing.map(|(name, needs)| KernelFault::Instruction { name, needs }));
        faults
    }

    /// The function `name`, and all that it calls.
    fn reachable(&self, name: &'a str) -> impl Iterator<Item = &Function<'a>> {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![name]);
        while let Some(name) = pending.pop() {
            if seen.insert(name) {
                pending.extend(self.functions.get(name).into_iter().flat_map(Function::callees));
            }
        }
        seen.into_iter().filter_map(|name| self.functions.get(name))
    }

    fn can_panic(&self, name: &'a str) -> bool {
        self.reachable(name).any(|function| function.body.contains(PANIC_MARK))
    }

    /// The source lines at which `name` can panic. Only a panic keeps a location in the code, by taking its address.
    fn locations(&self, name: &'a str) -> BTreeSet<Location> {
        let lines = self.reachable(name).flat_map(Function::lines);
        let sources = lines.filter_map(|line| line.strip_prefix("mov.b64")?.strip_suffix(';')?.rsplit(' ').next());
        let constants =
            sources.filter(|source| source.starts_with(|first: char| first.is_alphabetic() || first == '_'));
        constants.filter_map(|constant| Location::named(constant, self.ptx)).collect()
    }
}

/// A function's path, as its author knows it.
fn rust_path(symbol: &str) -> String {
    let path = format!("{:#}", demangle(symbol));
    path.split_once(&format!("::{SOURCE_MODULE}::")).map_or(path.as_str(), |(_, within)| within).to_owned()
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Target(architecture) => write!(
                formatter,
                "its `.target` is not {architecture}\n  \
                 check that `rustc --print target-cpus --target nvptx64-nvidia-cuda` lists it, and that no flag overrides it"
            ),
            Self::NoKernels => formatter.write_str(
                "it has no kernels\n  \
                 mark a function `#[warploom::kernel]`, and name a generic one's configurations with `warploom::instantiate!`\n  \
                 or mark one `#[warploom::program]`, and list a generic one's types, as in `gpu(T = [f32, bf16])`",
            ),
            Self::Static(name) => write!(
                formatter,
                "it has a block program, and the static `{name}`, which can be written\n  use an `AtomicOutput`"
            ),
            Self::Kernel(name, fault) => write!(formatter, "the kernel `{name}` {fault}"),
        }
    }
}

impl fmt::Display for KernelFault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panic(locations) => {
                writeln!(formatter, "can panic")?;
                locations.iter().try_for_each(|location| writeln!(formatter, "  at {location}"))?;
                formatter.write_str(
                    "  use `thread.require` in place of `assert!`, divide by `divisor.max(1)`, and index by constants",
                )
            }
            Self::Call(callee) => write!(
                formatter,
                "calls `{callee}`\n  mark it `#[inline(always)]`, and do without recursion and function pointers"
            ),
            Self::LocalMemory { bytes } => write!(
                formatter,
                "keeps {bytes} bytes in local memory\n  \
                 index fragments and arrays only by constants: loop over them with `warploom::unroll!`"
            ),
            Self::Threads(threads) => write!(
                formatter,
                "has {threads} threads in a block\n  lower `threads` to a GPU's limit of {MOST_THREADS}"
            ),
            Self::Instruction { name, needs } => write!(
                formatter,
                "uses `{name}`, which the architecture lacks\n  compile its module with `.architecture(\"{needs}\")`{}",
                if needs.ends_with('a') { "" } else { " or later" }
            ),
        }
    }
}
