//! Installs the Python package and its template with pip. `WARPLOOM_PYTHON` is an interpreter that has PyTorch and pytest.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::{VERSION, copy, edit, package, repository, run, scratch, workspace};

/// Builds start from nothing, so they are not optimised.
const QUICK: &str = "--config-settings=maturin.build-args=--profile=dev --config=profile.dev.opt-level=0";

/// It sees the packages that `install` has put in `scratch`.
fn python(words: &str, scratch: &Path) -> Command {
    let mut python = Command::new(env::var_os("WARPLOOM_PYTHON").expect("xtask sets WARPLOOM_PYTHON"));
    python.arg("-m").args(words.split(' ')).env("PYTHONPATH", scratch.join("site"));
    python.env("CARGO_TARGET_DIR", scratch.join("target")).env("CARGO_PROFILE_DEV_DEBUG", "false");
    python
}

fn install(scratch: &Path) -> Command {
    let mut pip = python("pip install --no-deps --no-cache-dir --target", scratch);
    pip.arg(scratch.join("site"));
    pip
}

fn check_package(scratch: &Path) {
    copy(&workspace().join("crates/warploom-python"), &scratch.join("copy"));
    run(python("pytest -p no:cacheprovider copy/tests", scratch).env("PATH", ""), scratch);
}

/// `source` takes the place of each path in its manifest.
fn check_template(scratch: &Path, source: &str) {
    let folder = scratch.join("template");
    copy(&workspace().join("template-pytorch"), &folder);
    for path in ["..", "../crates/warploom-interop", "../crates/warploom-build"] {
        edit(folder.join("Cargo.toml"), &format!("path = \"{path}\""), source);
    }
    run(install(scratch).args([QUICK, "."]), &folder);
    assert!(run(&mut python("pytest -p no:cacheprovider test_op.py", scratch), &folder).contains("passed"));
}

#[test]
#[ignore = "slow: `cargo xtask package` runs it"]
fn a_wheel_from_the_source_package_needs_no_rust() {
    let (scratch, package) = (scratch(), workspace().join("crates/warploom-python"));
    let scratch = scratch.path();
    run(python("maturin sdist --out", scratch).arg(scratch), &package);
    // The wheel stays, for the tests on a card.
    let wheels = Path::new(env!("CARGO_TARGET_TMPDIR")).join("wheels");
    let mut build =
        python(&format!("pip wheel --no-deps --no-cache-dir warploom-{VERSION}.tar.gz --wheel-dir"), scratch);
    build.arg(&wheels);

    let source = env::var_os("WARPLOOM_RUST_SRC").unwrap_or_default();
    let failed = build.env("WARPLOOM_RUST_SRC", scratch).current_dir(scratch).output().unwrap();
    let said = String::from_utf8_lossy(&[failed.stdout, failed.stderr].concat()).into_owned();
    assert!(!failed.status.success() && said.contains("rustup component add rust-src"), "{said}");
    run(build.env("WARPLOOM_RUST_SRC", source), scratch);

    let mut pip = install(scratch);
    run(pip.args(["--no-index", "warploom", "--find-links"]).arg(wheels).env("PATH", ""), scratch);
    assert!(
        scratch.join("site/warploom/_native.abi3.so").exists() && scratch.join("site/warploom/_native.pyi").exists()
    );
    check_package(scratch);
}

#[test]
#[ignore = "slow: `cargo xtask package` runs it"]
fn the_template_for_pytorch_works_from_packaged_crates() {
    let scratch = scratch();
    let patches = package(scratch.path()).0;
    fs::create_dir(scratch.path().join(".cargo")).unwrap();
    fs::write(scratch.path().join(".cargo/config.toml"), patches.join("\n").replace("--config=", "")).unwrap();
    check_template(scratch.path(), &format!("version = \"{VERSION}\""));
}

#[test]
#[ignore = "slow: `cargo xtask package` runs it"]
fn the_package_and_its_template_work_from_a_git_url() {
    let (scratch, (_repository, url)) = (scratch(), repository());
    let for_a_cpu = format!("{QUICK} --no-default-features");
    run(
        install(scratch.path()).args([for_a_cpu, format!("git+{url}#subdirectory=crates/warploom-python")]),
        scratch.path(),
    );
    check_package(scratch.path());
    check_template(scratch.path(), &format!("git = \"{url}\""));
}
