//! Builds the templates and the wheel as a user would: outside this checkout, on packaged crates or on a git URL.

mod python;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const CRATES: [&str; 7] = [
    "warploom",
    "warploom-build",
    "warploom-candle",
    "warploom-cli",
    "warploom-cuda",
    "warploom-interop",
    "warploom-macros",
];
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// The space in its path is part of the test.
fn scratch() -> tempfile::TempDir {
    tempfile::Builder::new().prefix("a dependant ").tempdir().unwrap()
}

fn run(command: &mut Command, folder: &Path) -> String {
    let output = command.current_dir(folder).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{command:?}\n{stdout}{stderr}");
    stdout
}

/// Unoptimised, since these builds start from nothing.
fn cargo(words: &str, scratch: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(words.split(' '))
        .env("CARGO_TARGET_DIR", scratch.join("target"))
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo.args(["--config", "profile.dev.opt-level=0", "--config", "profile.dev.package.warploom.opt-level=0"]);
    cargo
}

/// Copies the files under `from` that git has, or would add.
fn copy(from: &Path, to: &Path) {
    let listing = run(Command::new("git").args("ls-files -z --cached --others --exclude-standard".split(' ')), from);
    for file in listing.split('\0').filter(|file| from.join(file).is_file()) {
        fs::create_dir_all(to.join(file).parent().unwrap()).unwrap();
        fs::copy(from.join(file), to.join(file)).unwrap();
    }
}

fn edit(file: PathBuf, old: &str, new: &str) {
    let text = fs::read_to_string(&file).unwrap();
    assert!(text.contains(old), "{} has no {old}", file.display());
    fs::write(file, text.replace(old, new)).unwrap();
}

/// `source` takes the place of each path in its manifest. `settings` are further arguments to cargo.
fn check_template(scratch: &Path, source: &str, settings: &[String]) {
    let folder = scratch.join("template");
    copy(&workspace().join("template"), &folder);
    fs::copy(workspace().join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    for path in ["..", "../crates/warploom-cuda", "../crates/warploom-build"] {
        edit(folder.join("Cargo.toml"), &format!("path = \"{path}\""), source);
    }
    assert!(run(cargo("test", scratch).args(settings), &folder).contains("1 passed"));

    let ptx = || {
        let messages = run(cargo("build --features cuda --message-format=json", scratch).args(settings), &folder);
        let script = messages.lines().find(|line| line.contains("\"out_dir\"") && line.contains("my-kernel")).unwrap();
        let out_dir = script.split_once("\"out_dir\":\"").unwrap().1.split('"').next().unwrap();
        fs::read_to_string(Path::new(out_dir).join("program-0.ptx")).unwrap()
    };
    let first = ptx();
    for text in [
        ".target sm_80",
        ".entry warploom_program_rms_norm_",
        ".maxntid 128, 1, 1",
        "ld.global.nc.v4.b32",
        "0f358637BD",
    ] {
        assert!(first.contains(text), "{text} is not in {first}");
    }
    edit(folder.join("src/programs.rs"), "1e-6", "0.25");
    assert!(ptx().contains("0f3E800000"), "the PTX does not follow an edit");
}

/// `install` names the command's crate to `cargo install`.
fn check_command(scratch: &Path, install: &[String]) {
    run(cargo("install --debug --locked", scratch).args(install).arg("--root").arg(scratch), scratch);
    let offsets = run(Command::new(scratch.join("bin/warploom")).args(["offsets", "(2,3):(3,1)"]), scratch);
    assert_eq!(Vec::from_iter(offsets.split_whitespace()), ["0", "3", "1", "4", "2", "5"]);
}

/// Packages and unpacks the crates. Returns cargo's options for the libraries there, and the command's folder.
fn package(scratch: &Path) -> (Vec<String>, PathBuf) {
    let packages = scratch.join("target/package");
    run(
        cargo("package --no-verify --allow-dirty", scratch).args(CRATES.map(|name| format!("--package={name}"))),
        workspace(),
    );

    let folder = |name: &str| packages.join(format!("{name}-{VERSION}"));
    let mut patches = Vec::new();
    for name in CRATES {
        run(Command::new("tar").args(["-xzf", &format!("{name}-{VERSION}.crate")]), &packages);
        assert!(["LICENSE-MIT", "LICENSE-APACHE"].iter().all(|file| folder(name).join(file).is_file()), "{name}");
        patches.push(format!("--config=patch.crates-io.{name}.path='{}'", folder(name).display()));
    }
    patches.retain(|patch| !patch.contains("io.warploom-cli") && !patch.contains("io.warploom-candle"));
    (patches, folder("warploom-cli"))
}

/// A copy, so that changes which are not yet committed are tested too, and its URL.
fn repository() -> (tempfile::TempDir, String) {
    let repository = tempfile::tempdir().unwrap();
    copy(workspace(), repository.path());
    for words in ["init", "add --all", "commit --message=Copy"] {
        let identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false";
        run(Command::new("git").args(identity.split(' ')).args(words.split(' ')), repository.path());
    }
    let url = format!("file://{}", repository.path().display());
    (repository, url)
}

#[test]
#[ignore = "slow: `cargo xtask package` runs it"]
fn the_template_works_from_packaged_crates() {
    let scratch = scratch();
    check_template(scratch.path(), &format!("version = \"{VERSION}\""), &package(scratch.path()).0);
}

#[test]
#[ignore = "slow: `cargo xtask package` runs it"]
fn the_command_works_from_packaged_crates() {
    let scratch = scratch();
    let (patches, command) = package(scratch.path());
    check_command(scratch.path(), &[patches, vec![format!("--path={}", command.display())]].concat());
}

#[test]
#[ignore = "slow: `cargo xtask package` runs it"]
fn the_template_and_the_command_work_from_a_git_url() {
    let (scratch, (_repository, url)) = (scratch(), repository());
    check_template(scratch.path(), &format!("git = \"{url}\""), &[]);
    check_command(scratch.path(), &[format!("--git={url}"), "warploom-cli".into()]);
}
