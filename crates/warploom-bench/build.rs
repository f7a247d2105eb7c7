//! Compiles the kernels that the tests run on a card.

#[cfg(feature = "cuda")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use warploom_build::{Kernels, Programs};

    // Many of these modules have one name, so each one's PTX is given another.
    let compile_as = |name: &str, module: &str, architecture: &str| -> Result<(), Box<dyn std::error::Error>> {
        let ptx = Kernels::new(module).architecture(architecture).compile()?;
        Ok(std::fs::rename(&ptx, ptx.with_file_name(format!("{name}.ptx")))?)
    };
    for tutorial in ["iterator", "layout", "race", "tiles"] {
        compile_as(&format!("tutorial_{tutorial}"), &format!("tutorials/{tutorial}.rs"), "sm_90a")?;
    }
    compile_as("tiles", "../../tests/tiles/kernels.rs", "sm_90a")?;
    compile_as("catalogue", "../../tests/checker/catalogue/kernels/mod.rs", "sm_90a")?;
    for module in ["src/arguments.rs", "src/patterns.rs", "src/primitives.rs", "../../tests/vocabulary/kernels.rs"] {
        Kernels::new(module).architecture("sm_80").compile()?;
    }
    for module in ["src/ordering.rs", "src/swizzles.rs", "../../tests/gemm/stamp.rs", "../../tests/kernels/ripple.rs"] {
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
        compile_as(example, &format!("../../examples/{example}/kernel.rs"), architecture)?;
    }
    // These take minutes, and only a release build is run.
    if std::env::var("PROFILE")? == "release" {
        let examples = ["add", "softmax", "rms_norm", "rope", "matmul", "attention", "int4_gemv", "stencil"];
        for example in examples {
            Programs::new(format!("../../examples/{example}/kernel.rs")).architectures(["sm_90a"]).compile()?;
        }
        for tutorial in ["add", "attention", "matmul", "softmax"] {
            Programs::new(format!("tutorials/{tutorial}.rs")).architectures(["sm_90a"]).compile()?;
        }
        Programs::new("../../tests/programs/interpreters.rs").compile()?;
    }
    Ok(())
}

#[cfg(not(feature = "cuda"))]
fn main() {}
