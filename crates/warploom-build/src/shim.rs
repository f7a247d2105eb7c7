//! The generated crate that holds a kernel module while it is compiled for the GPU.
//!
//! It owns `no_std`, the feature gates and the panic handler, so that the user's crate needs none of them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::cache::Workplace;
use crate::environment::Environment;
use crate::error::{AtPath, Cause, Error};
use crate::ptx::PANIC_MARK;

/// The cargo profile that the shim's manifest defines.
pub const PROFILE: &str = "ptx";

/// The module that the shim puts around the kernels' own.
pub const SOURCE_MODULE: &str = "__source";

/// A module, as `mod name;` finds it from `folder`.
#[derive(Hash)]
pub struct Module {
    pub name: String,
    folder: PathBuf,
}

impl Module {
    pub fn at(file: &Path) -> Result<Self, Error> {
        File::open(file).at(file)?;
        let stem = if file.ends_with("mod.rs") { file.with_file_name("") } else { file.with_extension("") };
        let is_identifier = |name: &&str| {
            !name.starts_with(char::is_numeric)
                && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        };
        match (stem.parent(), stem.file_name().and_then(|name| name.to_str()).filter(is_identifier)) {
            (Some(folder), Some(name)) if file.extension() == Some("rs".as_ref()) => {
                Ok(Self { name: name.to_owned(), folder: folder.to_owned() })
            }
            _ => Err(Cause::ModuleName(file.to_owned()).into()),
        }
    }
}

pub struct Shim(Workplace);

impl Shim {
    pub fn write(module: &Module, sysroot: &Path, environment: &Environment) -> Result<Self, Error> {
        // Cargo keeps the results of several compilers and flags side by side, but they would share one assembly file.
        let key = (module, sysroot, &environment.warploom, &environment.kernel_flags);
        let workplace = Workplace::claim(environment, &module.name, key)?;
        let Workplace { name, folder, .. } = &workplace;

        write_if_changed(&folder.join("Cargo.toml"), &manifest(name, environment))?;
        write_if_changed(&folder.join("lib.rs"), &crate_root(module))?;
        // Cargo keeps the versions that the outer build chose, and drops the entries that it does not need.
        if let Ok(versions) = fs::read_to_string(environment.project().join("Cargo.lock")) {
            write_if_changed(&folder.join("Cargo.lock"), &versions)?;
        }
        Ok(Self(workplace))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn manifest(&self) -> PathBuf {
        self.0.folder.join("Cargo.toml")
    }

    /// Where rustc's own PTX goes.
    pub fn assembly(&self) -> PathBuf {
        self.0.folder.join("kernels.ptx")
    }
}

/// The shim's `Cargo.toml`.
///
/// The patch is for a packaged warploom, which asks a registry for macros that the outer build may have from elsewhere.
fn manifest(name: &str, environment: &Environment) -> String {
    let [warploom, macros] = [&environment.warploom, &environment.warploom_macros].map(|path| toml_string(path));
    format!(
        r#"[package]
name = "{name}"
edition = "2024"

[lib]
path = "lib.rs"
crate-type = ["staticlib"]

[dependencies]
warploom = {{ path = {warploom}, default-features = false }}

[patch.crates-io]
warploom-macros = {{ path = {macros} }}

[profile.{PROFILE}]
inherits = "release"
opt-level = 3
lto = "fat"
codegen-units = 1
panic = "abort"
debug = false
debug-assertions = false
overflow-checks = false
incremental = false

[workspace]
"#
    )
}

/// The shim's `lib.rs`.
///
/// A path on the outer module, and not on the kernels' own, lets their submodules be found as they are on the host.
/// The panic handler uses the location only so that it stays in the PTX, for the audit to report.
fn crate_root(Module { name, folder }: &Module) -> String {
    let folder = folder.to_string_lossy();
    format!(
        r#"#![no_std]
#![feature(abi_ptx, asm_experimental_arch)]
#![allow(warnings)]

#[path = {folder:?}]
mod {SOURCE_MODULE} {{
    pub mod r#{name};
}}
use {SOURCE_MODULE}::r#{name};

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {{
    let location = info.location().map_or(core::ptr::null(), core::ptr::from_ref);
    unsafe {{ core::arch::asm!("trap; {PANIC_MARK} {{}}", in(reg64) location, options(noreturn, nostack)) }}
}}
"#
    )
}

fn toml_string(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}

/// Cargo goes by a file's time, so writing the same text again would rebuild it.
fn write_if_changed(path: &Path, text: &str) -> Result<(), Error> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) { Ok(()) } else { fs::write(path, text).at(path) }
}
