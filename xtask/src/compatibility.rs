//! `cargo xtask compatibility`: a program that was written for the release must still compile and work.

use std::path::{Path, PathBuf};
use std::{fs, thread};

use anyhow::{Context, Result};

use crate::command::{Run, cargo, command, root, target};
use crate::tools::{self, Tool};

const RELEASE: &str = "383440e97ec73c06b7e06b24625cc6f56774a897";

/// cargo-semver-checks cannot read a crate of macros, so the examples stand guard for that one.
const LIBRARIES: [&str; 3] = ["warploom", "warploom-build", "warploom-cuda"];

/// The release's examples, and whether each has tests.
const EXAMPLES: [(&str, bool); 5] =
    [("complex", true), ("find_the_bug", false), ("gemm", false), ("guide", true), ("sliced_k", true)];

/// With no optimisation, the release's `gemm` example takes five minutes.
const PROFILE: [&str; 4] = ["opt-level=1", "debug=false", "package.'*'.debug=false", "package.warploom.opt-level=1"];

pub fn run() -> Result<()> {
    let target = &target()?;
    let folder = extract_programs(target)?;
    // On a new machine the tool must be built, and the programs often leave a core idle.
    let semver_checks = thread::spawn(tools::semver_checks);
    let programs = check_programs(&folder, target);
    check_interface(&semver_checks.join().expect("it does not panic")?, target)?;
    programs?;
    eprintln!("\nthe release's interface, examples and template all hold");
    Ok(())
}

fn check_interface(semver_checks: &Tool, target: &Path) -> Result<()> {
    // Left to the version numbers, it would allow any break once they moved to 0.2.
    let words = format!("semver-checks --baseline-rev {RELEASE} --release-type minor --all-features");
    command(&semver_checks.path, &words)
        .args(LIBRARIES.map(|name| format!("--package={name}")))
        // No PTX is built for documentation.
        .env("DOCS_RS", "1")
        // It documents each version of each crate apart, and these builds can share their dependencies.
        .env("CARGO_BUILD_BUILD_DIR", target.join("semver-checks/build"))
        .env_remove("CARGO_TARGET_DIR")
        .run()
}

/// The release's examples and template as they were, but for manifests that lead to today's crates.
fn extract_programs(target: &Path) -> Result<PathBuf> {
    let folder = target.join("compatibility");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    // An example's tests read the guide.
    let mut archive = command("git", &format!("archive {RELEASE} examples template docs --output"));
    archive.arg(folder.join("release.tar")).capture().context("the release must be in git's history")?;
    command("tar", "-xf release.tar").current_dir(&folder).capture()?;

    let today = root().to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    let mut manifest = format!(
        "[package]\nname = \"release-examples\"\nedition = \"2024\"\n\n[workspace]\n\n\
         [dependencies]\nfastrand = \"2\"\nwarploom.path = \"{today}\"\n"
    );
    for (name, has_tests) in EXAMPLES {
        manifest += &format!("\n[[example]]\nname = \"{name}\"\ntest = {has_tests}\n");
    }
    fs::write(folder.join("Cargo.toml"), manifest)?;

    let template = folder.join("template/Cargo.toml");
    fs::write(&template, fs::read_to_string(&template)?.replace("path = \"..", &format!("path = \"{today}")))?;
    for lock in ["Cargo.lock", "template/Cargo.lock"] {
        fs::copy(root().join("Cargo.lock"), folder.join(lock))?;
    }
    Ok(folder)
}

fn check_programs(folder: &Path, target: &Path) -> Result<()> {
    let rust_src = tools::rust_src()?;
    let run = |words: &str, folder: &Path| {
        cargo(words)
            .args(PROFILE.map(|setting| format!("--config=profile.dev.{setting}")))
            .current_dir(folder)
            .env("CARGO_TARGET_DIR", target)
            .envs(rust_src.iter().map(Tool::variable))
            .run()
    };
    run("build --examples", folder)?;
    EXAMPLES.iter().try_for_each(|(name, _)| run(&format!("run --quiet --example {name}"), folder))?;
    run("test", folder)?;
    // The template's program needs a card, so it is only built, with its PTX.
    ["test", "build --features cuda"].into_iter().try_for_each(|words| run(words, &folder.join("template")))
}
