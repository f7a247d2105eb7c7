//! Tells dependants' build scripts where these sources are, so that their PTX is built from the same ones.

fn main() {
    // With a whole path, cargo runs this again if the sources move and the target folder stays, as under pip.
    println!("cargo::rerun-if-changed={}/build.rs", std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it"));
    for (key, variable) in [("source", "CARGO_MANIFEST_DIR"), ("macros_source", "DEP_WARPLOOM_MACROS_SOURCE")] {
        let folder = std::env::var(variable).expect("cargo sets it");
        println!("cargo::metadata={key}={folder}");
    }
}
