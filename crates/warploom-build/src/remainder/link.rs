//! Has rustc optimise a module of bitcode and compile it to PTX.
//!
//! rustc takes no bitcode as input, but its link-time optimisation reads every object in a library that a crate uses.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Module, emit_flags};
use crate::architecture::Architecture;
use crate::environment::Environment;
use crate::error::{AtPath, Cause, Error};
use crate::flags::{self, TARGET};

pub struct Linker<'a> {
    pub folder: PathBuf,
    pub architecture: &'a Architecture,
    pub sysroot: &'a Path,
    pub environment: &'a Environment,
}

impl Linker<'_> {
    /// Links `bitcode` with the Rust items in `source`. Only `exports`, and what `source` exports, stay public.
    pub fn link(&self, bitcode: &[u8], exports: &[&str], source: &str) -> Result<Module, Error> {
        fs::create_dir_all(&self.folder).at(&self.folder)?;
        self.compile("carrier", "#![no_std]", &["--crate-type=rlib".into(), "-Clinker-plugin-lto".into()])?;
        let library = self.folder.join("libcarrier.rlib");
        let mut archive = fs::read(&library).at(&library)?;
        // Objects are linked in the order of their names, and the first keeps the names of its private constants.
        archive.extend(format!("{:48}{:<10}`\n", "0.rcgu.o/", bitcode.len()).bytes().chain(bitcode.iter().copied()));
        fs::write(&library, archive).at(&library)?;

        // rustc keeps only the symbols that it knows of. The bitcode's own definitions override these weak ones.
        let stand_ins = String::from_iter(exports.iter().map(|name| {
            format!("const _: () = {{ #[linkage = \"weak\"] #[unsafe(export_name = {name:?})] fn stand_in() {{}} }};\n")
        }));
        let source = format!(
            "#![no_std]\n#![feature(linkage)]\nextern crate carrier;\n{stand_ins}{source}\n\
             #[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! {{ loop {{}} }}\n"
        );
        let ptx = self.folder.join("linked.ptx");
        let mut flags = Vec::from(["--crate-type=staticlib", "-Clto=fat", "--emit=link"].map(String::from));
        flags.extend([format!("--extern=carrier={}", library.display()), format!("--emit=asm={}", ptx.display())]);
        flags.extend(emit_flags(&ptx).into_iter().chain(self.environment.kernel_flags.iter().cloned()));
        self.compile("linked", &source, &flags)?;
        Module::beside(&ptx)
    }

    fn compile(&self, name: &str, source: &str, flags: &[String]) -> Result<(), Error> {
        let file = self.folder.join(name).with_extension("rs");
        fs::write(&file, source).at(&file)?;
        let toolchain = &self.environment.toolchain;
        let mut rustc = toolchain.command(&toolchain.rustc);
        rustc.env("RUSTC_BOOTSTRAP", "1").arg(file).args(["--target", TARGET, "--edition=2024", "--cap-lints=allow"]);
        rustc.args(["-Copt-level=3", "-Cpanic=abort", "-Ccodegen-units=1"]);
        rustc.args(flags::for_all_crates(self.architecture)).args(flags);
        rustc.arg("--sysroot").arg(self.sysroot).arg("--out-dir").arg(&self.folder);
        let output = rustc.output().at(&toolchain.rustc)?;
        let messages = || String::from_utf8_lossy(&output.stderr).into_owned();
        if output.status.success() { Ok(()) } else { Err(Cause::Remainder(messages()).into()) }
    }
}
