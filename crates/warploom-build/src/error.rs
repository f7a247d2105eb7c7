//! The errors of a PTX build.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::audit::Fault;
use crate::environment::{RUST_SRC, TOOLCHAIN};

/// A toolchain that is known to build the kernels.
const KNOWN_TOOLCHAIN: &str = "1.95.0";

/// The error of a PTX build: why kernels were not compiled, and what to do about it.
///
/// `Debug` prints the same text as `Display`, so that it reads well when returned from `main` or unwrapped.
///
/// ```
/// // This is not a build script.
/// let error = warploom_build::Kernels::new("src/kernels.rs").compile().unwrap_err();
/// assert!(error.to_string().ends_with("call warploom-build from a build script"));
/// assert_eq!(format!("{error:?}"), error.to_string());
/// ```
pub struct Error(Cause);

pub enum Cause {
    NotABuildScript(&'static str),
    NoWarploom,
    NoToolchain { name: String, reason: String },
    NoRustSrc { library: PathBuf, toolchain: Option<String> },
    Architecture(String),
    ModuleName(PathBuf),
    SameOutput(PathBuf),
    Io(PathBuf, io::Error),
    Core { library: PathBuf, compiler: String, messages: String },
    Cargo { compiler: String, messages: String },
    Toolchain { compiler: String, messages: String },
    Compiler(String),
    Remainder(String),
    Refused { source: PathBuf, ptx: PathBuf, faults: Vec<Fault> },
}

impl From<Cause> for Error {
    fn from(cause: Cause) -> Self {
        Self(cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::NotABuildScript(variable) => {
                write!(formatter, "{variable} is not set: call warploom-build from a build script")
            }
            Cause::NoWarploom => {
                write!(formatter, "add `warploom` to this crate's [dependencies]: its kernels need it")
            }
            Cause::NoToolchain { name, reason } => write!(
                formatter,
                "no compiler ran, since the kernels' toolchain `{name}` was not found: {reason}\n  {}",
                how_to_name_a_toolchain()
            ),
            Cause::NoRustSrc { library, toolchain } => write!(
                formatter,
                "compiling kernels needs rust-src, which is not in {}\n  \
                 run `rustup component add rust-src{}`, \
                 or set {RUST_SRC} to the `library` folder of this rustc's source",
                library.display(),
                toolchain.as_ref().map_or(String::new(), |name| format!(" --toolchain {name}"))
            ),
            Cause::Architecture(name) => {
                write!(formatter, "`{name}` is not an architecture from sm_70 on, such as `sm_80` or `sm_90a`")
            }
            Cause::ModuleName(path) => {
                write!(formatter, "{} is not named as a module is, such as `kernels.rs`", path.display())
            }
            Cause::SameOutput(path) => write!(
                formatter,
                "this script has already written {}: rename that file first, or give the modules different names",
                path.display()
            ),
            Cause::Io(path, error) => write!(formatter, "{}: {error}", path.display()),
            Cause::Core { library, compiler, messages } => write!(
                formatter,
                "{compiler} cannot build `core` for the GPU\n  \
                 either {} is not its own source, or it lacks an unstable flag that the PTX build uses\n  \
                 {}\n\n{messages}",
                library.display(),
                how_to_name_a_toolchain()
            ),
            Cause::Cargo { compiler, messages } => write!(
                formatter,
                "cargo could not set up the kernels' build\n\n{messages}\nthe compiler is {compiler}\n  {}",
                how_to_name_a_toolchain()
            ),
            Cause::Toolchain { compiler, messages } => write!(
                formatter,
                "the PTX build uses unstable flags and features, and it failed with {compiler}\n  {}\n\n{messages}",
                how_to_name_a_toolchain()
            ),
            Cause::Compiler(messages) => write!(
                formatter,
                "the kernels do not compile for the GPU, where they can use only `core` and `warploom`\n  \
                 keep host code in another module, and for `exp` and `sqrt` call `thread.exp` and `thread.sqrt`\n\n\
                 {messages}"
            ),
            Cause::Remainder(messages) => {
                write!(formatter, "with this rustc, `%` on floats cannot be made exact for the GPU\n\n{messages}")
            }
            Cause::Refused { source, ptx, faults } => {
                writeln!(formatter, "the PTX of {} is refused", source.display())?;
                faults.iter().try_for_each(|fault| writeln!(formatter, "\n{fault}"))?;
                write!(formatter, "\nthe PTX is in {}", ptx.display())
            }
        }
    }
}

fn how_to_name_a_toolchain() -> String {
    format!(
        "to compile the kernels with another toolchain, \
         run `rustup toolchain install {KNOWN_TOOLCHAIN} -c rust-src`\n  \
         and set {TOOLCHAIN}={KNOWN_TOOLCHAIN}, or call `Kernels::toolchain` in the build script"
    )
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}

/// Names the file in an I/O error.
pub trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|error| Cause::Io(path.to_owned(), error).into())
    }
}
