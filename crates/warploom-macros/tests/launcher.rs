//! A launcher takes just the arguments that its kernel does, and a function that is no kernel is told why.

#[test]
fn wrong_arguments_and_signatures_do_not_compile() {
    // trybuild builds the library again, and optimising it would take a minute.
    // SAFETY: no other thread of this program reads the environment but through `std`, which locks it.
    unsafe { std::env::set_var("CARGO_PROFILE_DEV_OPT_LEVEL", "0") };
    let cases = trybuild::TestCases::new();
    cases.pass("tests/launcher/right_arguments.rs");
    cases.compile_fail("tests/launcher/wrong_*.rs");
}
