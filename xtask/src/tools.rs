//! Finds the tools that Rust does not come with, or fetches them into `target/tools`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail};

use crate::command::{Run, cargo, command, root};

/// A file or folder, and the variable that names it to the tests and build scripts.
pub struct Tool {
    variable: &'static str,
    pub path: PathBuf,
}

impl Tool {
    pub fn variable(&self) -> (&'static str, &Path) {
        (self.variable, &self.path)
    }
}

/// One place where a tool may be, and the command that puts it there.
struct Source {
    path: PathBuf,
    fetch: Option<Command>,
}

/// The standard library's source. There is nothing to name if the toolchain has it in its usual place.
pub fn rust_src() -> Result<Option<Tool>> {
    const LIBRARY: &str = "lib/rustlib/src/rust/library";
    let rustc = |words| command(env::var_os("RUSTC").unwrap_or("rustc".into()), words).text();
    let usual = Path::new(rustc("--print sysroot")?.trim()).join(LIBRARY);
    let version = rustc("--version")?.split(' ').nth(1).context("rustc gave no version")?.to_owned();
    let sources = [
        Source { path: usual.clone(), fetch: Some(command("rustup", "component add rust-src")) },
        conda(&format!("rust-src-{version}"), &format!("--no-deps rust-src={version}"), LIBRARY),
    ];
    let tool = find("rust-src", "WARPLOOM_RUST_SRC", sources, |path| path.join("core/Cargo.toml").is_file())?;
    Ok((tool.path != usual).then_some(tool))
}

/// NVIDIA's assembler. Before 12.8 it does not read the kernels' version of PTX, and from 13.0 it has no sm_70.
pub fn ptxas() -> Result<Tool> {
    let wheel = folder("ptxas-pip");
    let mut pip = command("python3", "-m pip install --upgrade --no-deps nvidia-cuda-nvcc-cu12==12.9.* --target");
    pip.arg(&wheel);
    let sources = [
        Source { path: "ptxas".into(), fetch: None },
        Source { path: wheel.join("nvidia/cuda_nvcc/bin/ptxas"), fetch: Some(pip) },
        conda("ptxas-conda", "cuda-nvcc-tools=12.9", "bin/ptxas"),
    ];
    find("ptxas 12.9", "WARPLOOM_PTXAS", sources, |path| {
        let version = command(path, "--version").text().unwrap_or_default();
        version.contains("release 12.8") || version.contains("release 12.9")
    })
}

pub fn openblas() -> Result<Tool> {
    let library = if env::consts::OS == "macos" { "lib/libopenblas.0.dylib" } else { "lib/libopenblas.so.0" };
    find("OpenBLAS", "WARPLOOM_OPENBLAS", [conda("openblas", "libopenblas", library)], Path::is_file)
}

/// A Python with PyTorch, transformers, pytest and the linters.
pub fn python() -> Result<Tool> {
    let (environment, name) = (folder("python"), if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" });
    let mut pip = command("python3", "-m pip --python");
    pip.arg(&environment).args(["install", "--no-compile", "--requirement", "xtask/requirements.txt"]);
    if !environment.exists() {
        command("python3", "-m venv --without-pip").arg(&environment).capture()?;
    }
    find(
        "Python with xtask/requirements.txt",
        "WARPLOOM_PYTHON",
        [Source { path: environment.join(name), fetch: Some(pip) }],
        |path| {
            command("python3", "-m pip --python").arg(path).args(["show", "--quiet", "transformers"]).capture().is_ok()
        },
    )
}

/// Each version reads the rustdoc JSON of only a few compilers. It is built unoptimised, since that takes minutes less.
pub fn semver_checks() -> Result<Tool> {
    const NAME: &str = "cargo-semver-checks";
    const VERSION: &str = "0.51.0";
    let mut install = cargo(&format!("install --locked {NAME}@{VERSION}"));
    install.args(["opt-level=0", "lto=false", "codegen-units=16"].map(|key| format!("--config=profile.release.{key}")));
    install.arg("--root").arg(folder(NAME));
    let sources = [
        Source { path: NAME.into(), fetch: None },
        Source { path: folder(NAME).join("bin").join(NAME), fetch: Some(install) },
    ];
    find(&format!("{NAME} {VERSION}"), "WARPLOOM_SEMVER_CHECKS", sources, |path| {
        command(path, "semver-checks --version").text().is_ok_and(|version| version.contains(VERSION))
    })
}

/// What `variable` names, or else the first of `sources` that is there, or else the first that can be fetched.
fn find<const N: usize>(
    name: &str,
    variable: &'static str,
    sources: [Source; N],
    works: fn(&Path) -> bool,
) -> Result<Tool> {
    if let Some(path) = env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from) {
        return if works(&path) {
            Ok(Tool { variable, path })
        } else {
            Err(anyhow!("{variable} is {}, which is not {name}", path.display()))
        };
    }
    if let Some(source) = sources.iter().find(|source| works(&source.path)) {
        return Ok(Tool { variable, path: source.path.clone() });
    }
    let mut failures = String::new();
    for Source { path, fetch } in sources {
        let Some(mut fetch) = fetch else { continue };
        eprintln!("fetching {name} with {}", fetch.get_program().display());
        match fetch.capture() {
            Ok(_) if works(&path) => return Ok(Tool { variable, path }),
            Ok(_) => failures += &format!("\n  {} is not there, or does not run", path.display()),
            Err(error) => failures += &format!("\n  {error:#}"),
        }
    }
    bail!("could not get {name}: install it, and set {variable} to its path{failures}")
}

fn conda(name: &str, packages: &str, file: &str) -> Source {
    let mut fetch =
        command("micromamba", &format!("create --yes --override-channels --channel conda-forge {packages} --prefix"));
    fetch.arg(folder(name));
    Source { path: folder(name).join(file), fetch: Some(fetch) }
}

fn folder(name: &str) -> PathBuf {
    root().join("target/tools").join(name)
}
