use std::fs;

use super::{build, environment, refusal};
use crate::environment::Environment;
use crate::{Kernels, write_once};

#[test]
fn missing_rust_src_is_named_with_the_command_that_adds_it() {
    let environment = Environment { rust_src: Some(environment().manifest_dir), ..environment() };
    assert!(refusal("empty.rs", "sm_70", &environment).contains("rustup component add rust-src"));
}

#[test]
fn a_compile_error_is_passed_on() {
    let message = refusal("needs_std.rs", "sm_70", &environment());
    assert!(message.contains("only `core` and `warploom`") && message.contains("needs_std.rs:3"), "{message}");
    assert!(message.contains("`thread.exp`") && !message.contains("toolchain"), "{message}");
}

#[test]
fn bad_settings_are_named() {
    for architecture in ["sm_61", "80", "sm_", "sm_80 ", "sm_+80", "sm_080"] {
        let message = refusal("empty.rs", architecture, &environment());
        assert!(message.starts_with(&format!("`{architecture}` is not an architecture")), "{message}");
    }
    assert!(refusal("absent.rs", "sm_70", &environment()).contains("absent.rs: "));
    assert!(refusal("../../Cargo.toml", "sm_70", &environment()).contains("is not named as a module is"));
}

#[test]
fn it_says_that_it_belongs_in_a_build_script() {
    assert!(format!("{:?}", Kernels::new("src/kernels.rs").compile()).contains("from a build script"));
}

#[test]
fn the_module_and_the_library_are_watched_but_nothing_generated_is() {
    let environment = environment();
    let sources = build("copies.rs", "sm_70", &environment).unwrap().sources;
    assert!(sources.contains(&environment.manifest_dir.join("tests/kernels/copies.rs")));
    assert!(sources.contains(&environment.warploom.join("src/backend/ptx/memory.rs")));
    assert!(sources.iter().all(|source| source.exists() && !source.starts_with(environment.cache())));
}

#[test]
fn two_modules_of_one_name_do_not_overwrite_each_other() {
    let output = environment().out_dir.join("twice.ptx");
    fs::write(&output, "from an earlier run").unwrap();
    write_once(&output, "first").unwrap();
    assert!(write_once(&output, "second").unwrap_err().to_string().contains("has already written"));
    assert_eq!(fs::read_to_string(&output).unwrap(), "first");
    fs::remove_file(&output).unwrap();
    write_once(&output, "second").unwrap();
}
