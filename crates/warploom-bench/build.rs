//! Compiles the kernels that the tests run on a card.

#[cfg(feature = "cuda")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use warploom_build::{Kernels, Programs};

    for tutorial in ["iterator", "layout", "race", "tiles"] {
        let ptx = Kernels::new(format!("tutorials/{tutorial}.rs")).architecture("sm_90a").compile()?;
        std::fs::rename(&ptx, ptx.with_file_name(format!("tutorial_{tutorial}.ptx")))?;
    }
    let ptx = Kernels::new("../../tests/tiles/kernels.rs").architecture("sm_90a").compile()?;
    std::fs::rename(&ptx, ptx.with_file_name("tiles.ptx"))?;
    let ptx = Kernels::new("../../tests/checker/catalogue/kernels/mod.rs").architecture("sm_90a").compile()?;
    std::fs::rename(&ptx, ptx.with_file_name("catalogue.ptx"))?;
    for module in ["src/arguments.rs", "src/patterns.rs", "src/primitives.rs", "../../tests/vocabulary/kernels.rs"] {
        Kernels::new(module).architecture("sm_80").compile()?;
    }
    for module in ["src/ordering.rs", "src/swizzles.rs", "../../tests/gemm/stamp.rs"] {
        Kernels::new(module).architecture("sm_90a").compile()?;
    }
    Kernels::new("../../tests/kernels/building_blocks.rs").compile()?;
    Kernels::new("../../tests/kernels/methods.rs").architecture("sm_80").compile()?;
    Kernels::new("tests/arithmetic/operators/mod.rs").compile()?;
    Kernels::new("../../tests/math/math.rs").architecture("sm_80").compile()?;
    let on_hopper = ["convolution", "flash_attention", "hopper_gemm"].map(|example| (example, "sm_90a"));
    for (example, architecture) in
        ["complex", "guide", "sliced_k"].map(|example| (example, "sm_70")).into_iter().chain(on_hopper)
    {
        let ptx = Kernels::new(format!("../../examples/{example}/kernel.rs")).architecture(architecture).compile()?;
        std::fs::rename(&ptx, ptx.with_file_name(format!("{example}.ptx")))?;
    }
    // These take minutes, and only a release build is run.
    if std::env::var("PROFILE")? == "release" {
        let examples = ["add", "softmax", "rms_norm", "rope", "matmul", "attention", "int4_gemv", "stencil"];
        for example in examples {
            Programs::new(format!("../../examples/{example}/kernel.rs")).architectures(["sm_90a"]).compile()?;
        }
        for tutorial in ["add", "attention", "matmul", "pytorch", "softmax"] {
            Programs::new(format!("tutorials/{tutorial}.rs")).architectures(["sm_90a"]).compile()?;
        }
        Programs::new("../../tests/programs/interpreters.rs").compile()?;
    }
    Ok(())
}

#[cfg(not(feature = "cuda"))]
fn main() {}
