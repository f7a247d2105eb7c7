//! Compiles block programs, each to a PTX file that its macro embeds.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::AtPath;
use crate::{Error, Kernels, ptx};

/// A build script's compiler for one module of `#[program]` block programs, each of which then finds its own PTX.
///
/// ```no_run
/// warploom_build::Programs::new("src/programs.rs").architectures(["sm_90a"]).toolchain("1.95.0").compile()?;
/// # Ok::<(), warploom_build::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing is built until `compile` is called"]
pub struct Programs {
    kernels: Kernels,
    architectures: Vec<String>,
}

impl Programs {
    /// Takes the programs in the file `source` and its submodules. The path is relative to the crate's manifest.
    ///
    /// The module is compiled apart from the rest of its crate, so it can use only `core` and `warploom`.
    pub fn new(source: impl Into<PathBuf>) -> Self {
        Self { kernels: Kernels::new(source), architectures: Vec::new() }
    }

    /// Sets the architectures to compile for. A launch takes the latest that its card runs.
    ///
    /// The default is `"sm_80"`, which every later card runs too, and if a program has `mma` also Hopper's `"sm_90a"`.
    pub fn architectures(self, architectures: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { architectures: architectures.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets the toolchain that compiles the programs, as [`Kernels::toolchain`] does.
    pub fn toolchain(self, toolchain: impl Into<String>) -> Self {
        Self { kernels: self.kernels.toolchain(toolchain), ..self }
    }

    /// Compiles and audits the programs, and tells cargo where their PTX is and when to run the script again.
    ///
    /// # Errors
    ///
    /// As for [`Kernels::compile`], except that modules may share a name. The audit also refuses a module with a
    /// `static` that can be written. The error says what to do.
    pub fn compile(&self) -> Result<(), Error> {
        static WRITTEN: AtomicUsize = AtomicUsize::new(0);
        let mut files = Files::default();
        for architecture in &self.architectures {
            files.add(&self.kernels, architecture)?;
        }
        if self.architectures.is_empty() && files.add(&self.kernels, "sm_80")? {
            files.add(&self.kernels, "sm_90a")?;
        }
        for (stem, text) in files.by_stem {
            let path = files.beside.with_file_name(format!("program-{}.ptx", WRITTEN.fetch_add(1, Ordering::Relaxed)));
            fs::write(&path, text).at(&path)?;
            // The name has a hash of the source, so a program finds no PTX but its own.
            println!("cargo::rustc-env={stem}={}", path.display());
        }
        Ok(())
    }
}

#[derive(Default)]
struct Files {
    /// Each program's modules. The driver then compiles only the entry points that are launched.
    by_stem: BTreeMap<String, String>,
    beside: PathBuf,
}

impl Files {
    /// Adds the modules for `architecture`, and says whether any has `mma`.
    fn add(&mut self, kernels: &Kernels, architecture: &str) -> Result<bool, Error> {
        let (ptx, path) = kernels.clone().architecture(architecture).for_build_script()?;
        let mut any_has_mma = false;
        self.beside = path;
        for (entry, module) in ptx::modules(&ptx) {
            if let Some(((fingerprint, has_mma), (stem, _))) = entry.program().zip(entry.name.rsplit_once('_')) {
                let heading = format!("// warploom module {} {architecture} {fingerprint}\n", entry.name);
                self.by_stem.entry(stem.to_owned()).or_default().extend([heading, module]);
                any_has_mma |= has_mma;
            }
        }
        Ok(any_has_mma)
    }
}
