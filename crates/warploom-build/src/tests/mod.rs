//! Builds the modules in `tests/kernels`, as a build script would, and reads their PTX.

mod algebra;
mod audit;
mod barriers;
mod primitives;
mod programs;
mod remainder;
mod scores;
mod setup;
mod signs;
#[cfg(unix)]
mod toolchain;
mod zero_cost;

use std::env;
use std::path::{Path, PathBuf};

use crate::environment::{Environment, RUST_SRC};
use crate::shim::Module;
use crate::toolchain::Toolchain;
use crate::{Compiled, Error, Kernels, flags, ptx};

fn environment() -> Environment {
    let manifest_dir = PathBuf::from(env!("CARGO_MANIFEST_DIR"));
    Environment {
        toolchain: Toolchain {
            name: None,
            cargo: env!("CARGO").into(),
            rustc: env::var_os("RUSTC").unwrap_or("rustc".into()).into(),
        },
        toolchain_override: None,
        out_dir: env::current_exe().unwrap().with_file_name(""),
        warploom: manifest_dir.ancestors().nth(2).unwrap().to_owned(),
        warploom_macros: manifest_dir.with_file_name("warploom-macros"),
        rust_src: env::var_os(RUST_SRC).map(PathBuf::from),
        kernel_flags: flags::FOR_KERNELS.map(String::from).into(),
        manifest_dir,
    }
}

fn build(name: &str, architecture: &str, environment: &Environment) -> Result<Compiled, Error> {
    let source = Path::new("tests/kernels").join(name);
    let module = Module::at(&environment.manifest_dir.join(&source))?;
    Kernels::new(source).architecture(architecture).build(&module, environment)
}

fn refusal(name: &str, architecture: &str, environment: &Environment) -> String {
    build(name, architecture, environment).err().expect("it is refused").to_string()
}

fn entry<'a>(ptx: &'a str, name: &str) -> ptx::Function<'a> {
    ptx::functions(ptx).find(|function| function.name == name).expect("the kernel is in the PTX")
}
