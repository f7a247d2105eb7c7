//! Tells warploom's build script where these sources are, for it to pass on to `warploom-build`.

fn main() {
    // With a whole path, cargo runs this again if the sources move and the target folder stays, as under pip.
    println!("cargo::rerun-if-changed={}/build.rs", std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it"));
    let source = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets CARGO_MANIFEST_DIR");
    println!("cargo::metadata=source={source}");
}
