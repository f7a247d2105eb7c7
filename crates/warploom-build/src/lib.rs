//! Compiles [warploom](https://docs.rs/warploom) kernels to PTX from a build script, with stable Rust and no CUDA
//! toolkit. The one thing it needs is `rustup component add rust-src`.
//!
//! ```no_run
//! // build.rs, in a crate that has `warploom` among its `[dependencies]`
//! fn main() -> Result<(), warploom_build::Error> {
//!     warploom_build::Programs::new("src/programs.rs").compile()?;
//!     warploom_build::Kernels::new("src/kernels.rs").compile()?;
//!     Ok(())
//! }
//! ```
//!
//! Block programs find their own PTX. For kernels, the crate gets the text with
//! `include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"))`.
//!
//! The PTX is audited first. A kernel that uses local memory, calls a function or can panic is refused, since each
//! would silently make it slow.

mod architecture;
mod audit;
mod cache;
mod cargo;
mod environment;
mod error;
mod flags;
mod programs;
mod ptx;
mod remainder;
mod shim;
mod signs;
mod sysroot;
#[cfg(test)]
mod tests;
mod toolchain;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use architecture::Architecture;
use environment::Environment;
pub use error::Error;
use error::{AtPath, Cause};
pub use programs::Programs;
use shim::{Module, Shim};

/// A build script's compiler for one module of `#[kernel]` functions, which it turns into one PTX file.
///
/// ```no_run
/// // build.rs
/// let ptx = warploom_build::Kernels::new("src/kernels.rs").architecture("sm_80").compile()?;
/// assert!(ptx.ends_with("kernels.ptx"));
/// # Ok::<(), warploom_build::Error>(())
/// ```
///
/// The crate then gives `include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"))` to `Cuda::with_module`.
#[doc(alias = "nvcc", alias = "nvrtc")]
#[derive(Clone, Debug)]
#[must_use = "nothing is built until `compile` is called"]
pub struct Kernels {
    source: PathBuf,
    architecture: String,
    toolchain: Option<String>,
}

/// Audited PTX, and the files that it was made from.
#[derive(Default)]
struct Compiled {
    ptx: String,
    sources: Vec<PathBuf>,
}

impl Kernels {
    /// Takes the kernels in the file `source` and its submodules. The path is relative to the crate's manifest.
    ///
    /// The module is compiled apart from the rest of its crate, so it can use only `core` and `warploom`.
    pub fn new(source: impl Into<PathBuf>) -> Self {
        Self { source: source.into(), architecture: Architecture::DEFAULT.to_owned(), toolchain: None }
    }

    /// Sets the target architecture: the oldest GPU that must run the kernels, such as `"sm_80"`.
    ///
    /// The default is `"sm_70"`. A kernel that is bounded by `Ampere` needs `"sm_80"` or later, and one that uses
    /// `wgmma` needs `"sm_90a"`, which runs only on Hopper.
    #[doc(alias = "gencode", alias = "gpu-architecture", alias = "compute capability")]
    pub fn architecture(self, architecture: impl Into<String>) -> Self {
        Self { architecture: architecture.into(), ..self }
    }

    /// Sets the toolchain that compiles the kernels: its name in rustup, or the absolute path of its folder. The
    /// default is the one that builds the crate, and the variable `WARPLOOM_TOOLCHAIN` overrides both.
    ///
    /// The PTX build uses unstable flags, so this keeps it on a known compiler while the crate moves to newer ones.
    ///
    /// ```no_run
    /// warploom_build::Kernels::new("src/kernels.rs").toolchain("1.95.0").compile()?;
    /// # Ok::<(), warploom_build::Error>(())
    /// ```
    pub fn toolchain(self, toolchain: impl Into<String>) -> Self {
        Self { toolchain: Some(toolchain.into()), ..self }
    }

    /// Compiles and audits the kernels, writes `$OUT_DIR/<module's name>.ptx`, and returns that path.
    ///
    /// It also tells cargo when to run the script again. On docs.rs, which builds only documentation, the file is
    /// empty.
    ///
    /// # Errors
    ///
    /// The error says what to do, if:
    ///
    /// - the caller is not the build script of a crate that depends on `warploom`;
    /// - the source is missing or not named as a module is, or the architecture is not one from `sm_70` on;
    /// - the toolchain or its rust-src is missing, or the module does not compile;
    /// - the audit refuses a kernel, or finds none;
    /// - the file cannot be written, or would replace that of an earlier call.
    pub fn compile(&self) -> Result<PathBuf, Error> {
        let (ptx, output) = self.for_build_script()?;
        write_once(&output, &ptx)?;
        Ok(output)
    }

    /// Also returns the symbol of each entry point, with a module that has that one alone.
    #[doc(hidden)]
    pub fn compile_entries(&self) -> Result<Vec<(String, String)>, Error> {
        let (ptx, output) = self.for_build_script()?;
        write_once(&output, &ptx)?;
        Ok(ptx::modules(&ptx).into_iter().map(|(entry, module)| (entry.name.to_owned(), module)).collect())
    }

    /// Builds the PTX for a build script, and returns it with the path to write it to.
    fn for_build_script(&self) -> Result<(String, PathBuf), Error> {
        for variable in [environment::RUST_SRC, environment::RUSTFLAGS, environment::TOOLCHAIN] {
            println!("cargo::rerun-if-env-changed={variable}");
        }
        let environment = Environment::of_build_script()?;
        let module = Module::at(&environment.manifest_dir.join(&self.source))?;
        let Compiled { ptx, sources } =
            if env::var_os("DOCS_RS").is_some() { Compiled::default() } else { self.build(&module, &environment)? };
        for source in sources {
            println!("cargo::rerun-if-changed={}", source.display());
        }
        Ok((ptx, environment.out_dir.join(format!("{}.ptx", module.name))))
    }

    fn build(&self, module: &Module, environment: &Environment) -> Result<Compiled, Error> {
        let architecture = Architecture::parse(&self.architecture)?;
        let environment = &environment.with_toolchain(self.toolchain.as_deref())?;
        let sysroot = sysroot::build(&architecture, environment)?;
        let shim = Shim::write(module, &sysroot, environment)?;
        let Compiled { ptx, sources } = cargo::compile(&shim, &architecture, &sysroot, environment)?;
        let mut faults = audit::audit(&ptx, &architecture);
        let ir = shim.assembly().with_extension("ll");
        faults.extend(audit::writable_static(&ptx, &fs::read_to_string(&ir).at(&ir)?));
        if !faults.is_empty() {
            return Err(Cause::Refused { source: self.source.clone(), ptx: shim.assembly(), faults }.into());
        }
        let ptx = remainder::mend(&shim.assembly(), &architecture, &sysroot, environment)?;
        Ok(Compiled { ptx: ptx::with_launch_bounds(&signs::mend(&ptx)), sources })
    }
}

/// Replaces what an earlier run of the script left, but not what this run wrote.
fn write_once(output: &Path, ptx: &str) -> Result<(), Error> {
    static WRITTEN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let mut written = WRITTEN.lock().unwrap_or_else(PoisonError::into_inner);
    if written.iter().any(|path| path == output) && output.exists() {
        return Err(Cause::SameOutput(output.to_owned()).into());
    }
    written.push(output.to_owned());
    fs::write(output, ptx).at(output)
}
