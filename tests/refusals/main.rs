//! Invalid configurations do not compile, and each error is short and gives its rule in decimal.
//!
//! After changing a message, run this with `TRYBUILD=overwrite` and read the difference.

use std::fs;

#[test]
fn invalid_configurations_do_not_compile() {
    // trybuild builds the library again, and optimising it would take a minute.
    // SAFETY: no other thread of this program reads the environment but through `std`, which locks it.
    unsafe { std::env::set_var("CARGO_PROFILE_DEV_OPT_LEVEL", "0") };
    let cases = trybuild::TestCases::new();
    // A passing case also makes trybuild build, where it would only check, which skips rules in generic functions.
    cases.pass("tests/refusals/accepted/*.rs");
    cases.compile_fail("tests/refusals/refused/*.rs");
    cases.compile_fail("tests/refusals/mistyped/*.rs");
    cases.compile_fail("tests/refusals/launcher/*.rs");
    cases.compile_fail("tests/refusals/tiles/*.rs");
    cases.compile_fail("tests/refusals/programs/*.rs");
}

/// The name, the first line and the error of each case in `folder`. That is one short error.
fn short_errors(folder: &str) -> Vec<[String; 3]> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let sources = files.filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    let cases = Vec::from_iter(sources.map(|path| {
        let [source, error] = [&path, &path.with_extension("stderr")].map(|path| fs::read_to_string(path).unwrap());
        let name = path.display().to_string();
        assert_eq!(error.lines().filter(|line| line.starts_with("error")).count(), 1, "{name} has several errors");
        assert!(error.lines().count() <= 25, "the error of {name} is {} lines long", error.lines().count());
        assert!(!error.contains("$RUST"), "the error of {name} depends on whether rust-src is installed");
        [name, source.lines().next().unwrap().trim_start_matches("// ").to_owned(), error]
    }));
    assert!(cases.len() >= 10);
    cases
}

#[test]
fn each_refusal_is_one_short_error_that_gives_its_rule() {
    for [name, rule, error] in short_errors("tests/refusals/refused") {
        assert_eq!(error.lines().next().unwrap(), format!("error[E0080]: evaluation panicked: {rule}"), "{name}");
    }
}

#[test]
fn each_mistake_with_tiles_is_one_short_error_that_says_what_to_change() {
    for [name, advice, error] in ["tests/refusals/tiles", "tests/refusals/programs"].map(short_errors).concat() {
        assert!(error.contains(&advice), "{name}");
    }
}
