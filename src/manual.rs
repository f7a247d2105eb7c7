//! The manual. Start at [the tutorials](tutorials). These modules hold only documentation.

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
    python: "python.md",
    llm: "llm.md",
    gemm: "gemm.md",
    attention: "attention.md",
    kernels: "kernels.md",
    cutlass: "cutlass.md",
    triton: "triton.md",
    glossary: "glossary.md",
    performance: "performance.md",
    architecture: "architecture.md",
}

/// Each tutorial is one kernel that runs with no GPU, and ends with a note on speed. They read best in this order:
///
/// 1. [Adding vectors](tutorials::add)
/// 2. [Softmax](tutorials::softmax)
/// 3. [Matmul](tutorials::matmul)
/// 4. [Attention](tutorials::attention)
/// 5. [Your kernel in PyTorch](tutorials::pytorch)
/// 6. [From a block program down to tiles](tutorials::tiles)
/// 7. [Finding a race](tutorials::race)
/// 8. [Verifying a layout, and removing its bank conflicts](tutorials::layout)
/// 9. [Porting a CUTLASS iterator](tutorials::iterator)
pub mod tutorials {
    pages! {
        add: "tutorials/add.md",
        softmax: "tutorials/softmax.md",
        matmul: "tutorials/matmul.md",
        attention: "tutorials/attention.md",
        pytorch: "tutorials/pytorch.md",
        tiles: "tutorials/tiles.md",
        race: "tutorials/race.md",
        layout: "tutorials/layout.md",
        iterator: "tutorials/iterator.md",
    }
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
