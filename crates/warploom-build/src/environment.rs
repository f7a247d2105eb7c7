//! What the outer build tells a build script, and what follows from it.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::{Cause, Error};
use crate::flags;
use crate::toolchain::Toolchain;

/// Names a copy of the standard library's source, for a toolchain that rustup cannot add it to.
pub const RUST_SRC: &str = "WARPLOOM_RUST_SRC";

/// Further flags for the kernels' own crate, separated by spaces.
pub const RUSTFLAGS: &str = "WARPLOOM_RUSTFLAGS";

/// Names the toolchain that compiles the kernels.
pub const TOOLCHAIN: &str = "WARPLOOM_TOOLCHAIN";

#[derive(Clone)]
pub struct Environment {
    pub toolchain: Toolchain,
    /// The value of [`TOOLCHAIN`].
    pub toolchain_override: Option<String>,
    pub manifest_dir: PathBuf,
    pub out_dir: PathBuf,
    /// The sources that the outer build resolved, wherever they came from.
    pub warploom: PathBuf,
    pub warploom_macros: PathBuf,
    pub rust_src: Option<PathBuf>,
    pub kernel_flags: Vec<String>,
}

impl Environment {
    pub fn of_build_script() -> Result<Self, Error> {
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let from_cargo = |name| path(name).ok_or(Cause::NotABuildScript(name));
        let from_warploom = |name| path(name).ok_or(Cause::NoWarploom);
        let further_flags = env::var(RUSTFLAGS).unwrap_or_default();
        Ok(Self {
            out_dir: from_cargo("OUT_DIR")?,
            manifest_dir: from_cargo("CARGO_MANIFEST_DIR")?,
            toolchain: Toolchain { name: None, cargo: from_cargo("CARGO")?, rustc: from_cargo("RUSTC")? },
            toolchain_override: path(TOOLCHAIN).map(|name| name.to_string_lossy().into_owned()),
            warploom: from_warploom("DEP_WARPLOOM_SOURCE")?,
            warploom_macros: from_warploom("DEP_WARPLOOM_MACROS_SOURCE")?,
            rust_src: path(RUST_SRC),
            kernel_flags: flags::FOR_KERNELS
                .into_iter()
                .chain(further_flags.split_whitespace())
                .map(String::from)
                .collect(),
        })
    }

    /// This environment, with the toolchain that [`TOOLCHAIN`] names, or else the one that the build script names.
    pub fn with_toolchain(&self, from_script: Option<&str>) -> Result<Self, Error> {
        match self.toolchain_override.as_deref().or(from_script) {
            Some(name) => Ok(Self { toolchain: Toolchain::named(name)?, ..self.clone() }),
            None => Ok(self.clone()),
        }
    }

    /// The standard library's source, from which `core` is built for the GPU.
    pub fn library_source(&self) -> Result<PathBuf, Error> {
        let own = Path::new(self.toolchain.ask("--print=sysroot")?.trim()).join("lib/rustlib/src/rust/library");
        let is_library = |folder: &Path| folder.join("core/Cargo.toml").is_file();
        // The variable may be meant for the outer build's compiler, so a named toolchain prefers its own source.
        let prefers_own = self.toolchain.name.is_some() && is_library(&own);
        let library = self.rust_src.clone().filter(|_| !prefers_own).unwrap_or(own);
        if is_library(&library) {
            return Ok(library);
        }
        Err(Cause::NoRustSrc { library, toolchain: self.toolchain.name.clone() }.into())
    }

    /// Where the inner build works: beside the outer build's profiles, so that they all share it.
    pub fn cache(&self) -> PathBuf {
        // `OUT_DIR` is `<target>/<profile>/build/<package>/out`, unless something other than cargo laid it out.
        let is_target =
            |folder: &&Path| ["CACHEDIR.TAG", ".rustc_info.json"].iter().any(|mark| folder.join(mark).exists());
        self.out_dir.ancestors().take(6).find(is_target).unwrap_or(&self.out_dir).join("warploom-ptx")
    }

    /// The folder of the outer build's lock file. Cargo does not name it, but it usually holds the target directory.
    pub fn project(&self) -> &Path {
        let mut folders = self.out_dir.ancestors().chain(self.manifest_dir.ancestors());
        folders.find(|folder| folder.join("Cargo.lock").is_file()).unwrap_or(&self.manifest_dir)
    }
}
