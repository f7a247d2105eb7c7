//! The rustc and cargo of the inner build.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{AtPath, Cause, Error};

#[derive(Clone)]
pub struct Toolchain {
    /// The name that the user gave. The outer build's toolchain has none.
    pub name: Option<String>,
    pub cargo: PathBuf,
    pub rustc: PathBuf,
}

impl Toolchain {
    /// Finds a toolchain by its name in rustup, or by the absolute path of the toolchain's folder.
    pub fn named(name: &str) -> Result<Self, Error> {
        let find = |program| {
            let found = if Path::new(name).is_absolute() { in_folder(name, program) } else { in_rustup(name, program) };
            found.map_err(|reason| Cause::NoToolchain { name: name.to_owned(), reason })
        };
        Ok(Self { name: Some(name.to_owned()), rustc: find("rustc")?, cargo: find("cargo")? })
    }

    /// A command that runs `program`, which is this toolchain's rustc or cargo.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        if self.name.is_some() {
            // A build script inherits the outer toolchain's libraries, and its LLVM may have the same file name.
            let inherited = env::var_os("LD_LIBRARY_PATH");
            let own = self.rustc.with_file_name("../lib");
            if let Ok(folders) = env::join_paths([own].into_iter().chain(inherited.iter().flat_map(env::split_paths))) {
                command.env("LD_LIBRARY_PATH", folders);
            }
        }
        command
    }

    /// What rustc prints when given the one argument `question`.
    pub fn ask(&self, question: &str) -> Result<String, Error> {
        let answer = self.command(&self.rustc).arg(question).output().at(&self.rustc)?;
        if !answer.status.success() {
            let messages = String::from_utf8_lossy(&answer.stderr).into_owned();
            return Err(Cause::Toolchain { compiler: self.rustc.display().to_string(), messages }.into());
        }
        Ok(String::from_utf8_lossy(&answer.stdout).into_owned())
    }

    /// The compiler's version and path, for errors.
    pub fn describe(&self) -> String {
        format!("{} at {}", self.ask("--version").as_deref().map_or("rustc", str::trim), self.rustc.display())
    }
}

fn in_folder(folder: &str, program: &str) -> Result<PathBuf, String> {
    let path = Path::new(folder).join("bin").join(program).with_extension(env::consts::EXE_EXTENSION);
    if path.is_file() { Ok(path) } else { Err(format!("there is no {}", path.display())) }
}

fn in_rustup(name: &str, program: &str) -> Result<PathBuf, String> {
    let mut rustup = Command::new("rustup");
    // A build script must not download a toolchain behind the user's back.
    rustup.args(["which", &format!("--toolchain={name}"), program]).env("RUSTUP_AUTO_INSTALL", "0");
    let output = rustup.output().map_err(|error| format!("cannot run rustup: {error}"))?;
    let [path, messages] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    if output.status.success() {
        return Ok(path.trim().into());
    }
    Err(format!("rustup says \"{}\"", messages.lines().next().unwrap_or_default()))
}
