//! The manual. These modules hold only documentation.

/// Makes a module of each page of `docs/`. Tests read the file itself, so that a failure names its line.
macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[cfg_attr(doctest, doc = include_str!(concat!("../docs/", $path)))]
        #[cfg_attr(not(doctest), doc = warploom_macros::page!($path))]
        pub mod $name {}
    )*};
}

pages! {
    guide: "guide.md",
    programs: "programs.md",
    tiles: "tiles.md",
    tensors: "tensors.md",
    iterators: "iterators.md",
    tensor_cores: "tensor-cores.md",
    math: "math.md",
    layouts: "layouts.md",
    algebra: "algebra.md",
    checks: "checks.md",
    command: "command.md",
    simulator: "simulator.md",
    building_kernels: "building-kernels.md",
    cuda: "cuda.md",
    gemm: "gemm.md",
    kernels: "kernels.md",
    cutlass: "cutlass.md",
    glossary: "glossary.md",
    performance: "performance.md",
    architecture: "architecture.md",
}

/// The kernels of the package's examples. `cargo run --release --example NAME` runs one, with no GPU.
#[cfg(not(doctest))]
pub mod examples {
    macro_rules! sources {
        ($($name:ident)*) => {$(
            #[doc = concat!("`examples/", stringify!($name), "/kernel.rs`\n\n```rust")]
            #[doc = include_str!(concat!("../examples/", stringify!($name), "/kernel.rs"))]
            #[doc = "```"]
            pub mod $name {}
        )*};
    }

    sources!(add attention complex convolution flash_attention guide hopper_gemm);
    sources!(int4_gemv matmul rms_norm rope sliced_k softmax stencil);
}
