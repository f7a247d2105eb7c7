//! Tiled tensor kernels in Rust, for NVIDIA GPUs and for CPUs.
//!
//! A kernel is an ordinary generic function. The same source runs on a GPU, on a CPU's vector instructions, and in a
//! simulator that finds races, stray addresses and bank conflicts with no GPU. Shapes, layouts, thread maps and
//! swizzles are types, after CUTLASS. This is not an array library, and has no autodiff or graphs.
//!
//! A *block program* says what one block does to whole tiles, and its launch is safe. This one is softmax:
//!
//! ```
//! use warploom::backend::{Cpu, Simulator};
//! use warploom::block::prelude::*;
//! use warploom::tensor::Tensor;
//!
//! #[program(shapes(x[m, n <= C], y[m, n]), C = [1024, 4096])]
//! fn softmax<B: Block, C: Extent>(x: Input<B, f32>, y: Output<B, f32, U1, C>) {
//!     let row = x.load_or(y.window(), f32::NEG_INFINITY);
//!     let weights = (&row - row.rows().max()).exp();
//!     y.store(&weights / weights.rows().sum());
//! }
//!
//! let x = Tensor::row_major(&[3.0; 8][..], (2, 4));
//! let (mut on_cpu, mut simulated) = ([0.0; 8], [0.0; 8]);
//! Softmax::run(&Cpu::new(), x, Tensor::row_major(&mut on_cpu, (2, 4)))?;
//! // This runs the GPU's code, and checks every access of every thread.
//! Softmax::run(&Simulator::new(), x, Tensor::row_major(&mut simulated, (2, 4)))?;
//! assert_eq!((on_cpu, simulated), ([0.25; 8], [0.25; 8]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Writing a kernel
//!
//! Start at [the tutorials](manual::tutorials), or at the map from [Triton](manual::triton) or from
//! [CUTLASS, CuTe and CUDA C++](manual::cutlass). There are three levels, each written on the one below:
//!
//! | level | you think in | like | launch | read |
//! |---|---|---|---|---|
//! | [`block`] | whole tiles | Triton | safe | [block programs](manual::programs) |
//! | [`tile`] | tiles with a thread map, pipelines, warp roles | ThunderKittens | `unsafe` | [tiles](manual::tiles) |
//! | [`iterator`] | threads, fragments and barriers | CUTLASS | `unsafe` | [the guide](manual::guide) |
//!
//! [The simulator](manual::simulator) checks all three in `cargo test`. For a card, the crate `warploom-build`
//! [compiles a kernel to PTX](manual::building_kernels), and `warploom-cuda` [launches it](manual::cuda).
//!
//! # Verifying a layout
//!
//! Layouts are written as in CuTe. [The checks](manual::checks) are exact, and also work in a `const`.
//!
//! ```
//! use warploom::layout::{LayoutValue, Property};
//!
//! let swizzled = LayoutValue::of("Sw<3,3,3> o (64,8):(1,64)");
//! assert!(swizzled.check(Property::OneToOne)?.holds());
//!
//! let mistyped = LayoutValue::of("(32,8):(1,31)");
//! let verdict = mistyped.check(Property::OneToOne)?;
//! assert!(verdict.to_string().ends_with("(31,0) and index 32 at (0,1) share offset 31"));
//! # Ok::<(), warploom::layout::LayoutError>(())
//! ```
//!
//! [The algebra](manual::algebra) composes and divides layouts, counts their bank conflicts and solves for a swizzle.
//! [A tutorial](manual::tutorials::layout) takes one from its text to a kernel.
//!
//! # Ready kernels
//!
//! [`kernel`](mod@kernel) has [GEMM](manual::gemm), [attention](manual::attention), and [softmax, the norms and the
//! rest of a decoder layer](manual::kernels).
//! [The measurements](manual::performance) put them beside cuBLAS, cuDNN, PyTorch and OpenBLAS.
//!
//! # Features
//!
//! | feature | adds |
//! |---|---|
//! | `std`, a default | the CPU back end, the simulator and launching. Without it the crate is `no_std` |
//! | `ndarray` | ndarray's views as the operands of a GEMM on a CPU |

#![cfg_attr(not(feature = "std"), no_std)]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(asm_experimental_arch, link_llvm_intrinsics, stdarch_nvptx),
    allow(internal_features)
)]

// Lets the kernel macro name this crate from inside it.
extern crate self as warploom;

pub mod backend;
pub mod block;
pub mod iterator;
pub mod kernel;
pub mod layout;
#[cfg(doc)]
pub mod manual;
pub mod prelude;
mod rule;
pub mod shape;
pub mod tensor;
pub mod tile;

/// Makes a function a kernel: gives it a typed launcher and, when compiled to PTX, an entry point.
///
/// The function's first type parameter is its [back end](backend), and its first parameter is the thread. Each other
/// parameter is a [`KernelArgument`](trait@backend::KernelArgument), such as a [`Global`](backend::Global) pointer or a
/// [`Tensor`](tensor::Tensor), or is [`Pod`](bytemuck::Pod) data. The attribute's arguments are constant expressions:
///
/// | argument | meaning | default |
/// |---|---|---|
/// | `threads` | the threads in a block | none |
/// | `shared_bytes` | the size of a block's shared memory | 0 |
/// | `blocks_per_sm` | how many blocks must fit on one multiprocessor, which limits registers | 1 |
/// | `cluster` | the blocks, up to 8, that run together and reach each other's shared memory. Needs sm_90 | 1 |
/// | `cluster_from_grid` | whether [each launch sizes the clusters](backend::Kernel::CLUSTER_FROM_GRID) instead. Needs sm_90 | `false` |
/// | `cooperative` | whether all the blocks run at once, as a barrier across the grid needs. Not for a CPU | `false` |
/// | `starts_early` | whether it may [overlap the launch ahead](backend::Hopper::wait_for_previous_launch). Needs sm_90 | `false` |
///
/// The launcher is a type with the function's name in upper camel case, and its other generic parameters. Its
/// functions `simulate` (safe) and `launch` (unsafe, on any [`Device`](backend::Device)) take a device, a grid, and
/// then the kernel's own parameters, with a borrowed buffer for each pointer. A kernel with further generic parameters
/// needs [`instantiate!`] before a GPU can launch it.
///
/// Mark the functions that a kernel calls `#[inline(always)]`, as this does the kernel and the closures that it
/// passes to calls. On a CPU, one that is not inlined loses the vector instructions.
///
/// ```
/// use warploom::backend::{Backend, Global, GlobalMut, Pointer, PointerMut, Simulator};
///
/// #[warploom::kernel(threads = 128)]
/// fn scale<B: Backend>(thread: B, factor: f32, from: Global<B, f32>, to: GlobalMut<B, f32>, length: u32) {
///     let index = thread.block_index().x * 128 + thread.thread_index();
///     if index < length {
///         to.offset(index.into()).write(factor * from.offset(index.into()).read());
///     }
/// }
///
/// let mut to = [0.0; 200];
/// let report = Scale::simulate(&Simulator::new(), 2, 3.0, &[2.0; 200], &mut to, 200);
/// assert!(report.is_clean(), "{report}");
/// assert_eq!(to, [6.0; 200]);
/// ```
pub use warploom_macros::kernel;
/// Makes a function a [block program](block): gives it a safe launcher and, when compiled to PTX, entry points.
///
/// The function's first type parameter is its [`Block`](block::Block). Each parameter is that block, one of the
/// [tensors](block) of a program, or [`Pod`](bytemuck::Pod) data. Every argument of the attribute may be left out:
///
/// | argument | meaning |
/// |---|---|
/// | `shapes(x[m, n], w[n])` | each tensor's own axes. Any before those are batch axes, and broadcast as in NumPy |
/// | `tile(R, C)` | the tile that a GPU's threads are laid out for, if it is not the first output's part. With no `Output`, also [the grid's](block::AtomicOutput) |
/// | `R = [1, 4], C = 256` | sizes for type parameters. Lists are read side by side, and each place is a [`Choice`](block::Choice) |
/// | `gpu(..)`, `cpu(..)` | the same, for one back end |
/// | `gpu(T = [f32, bf16])` | what the other generic parameters can be on a GPU. A CPU takes any |
/// | `gpu(warps = 8, blocks_per_sm = 2)` | the size of a block, and a limit on registers. With 0, the library chooses |
///
/// | axis | its extent |
/// |---|---|
/// | `n` | that of every other `n` |
/// | `n / 8` | an eighth of that, rounded up |
/// | `n \| 1` | that, or 1, which is then broadcast |
/// | `_`, `3` | any, or exactly 3 |
/// | `n <= C`, `_ <= 64` | at most a size. A choice that is too small is passed over |
///
/// Tensors that `shapes` leaves out are matrices of one shape, to which the inputs among them may be broadcast.
///
/// The launcher is a type with the function's name in upper camel case, and its generic parameters other than the block
/// and the sizes. Its functions take a device that [runs](block::Runs) it, and then the program's parameters, with a
/// [`Tensor`](tensor::Tensor) over a borrowed buffer for each tensor:
///
/// | function | does |
/// |---|---|
/// | `run(device, ..)` | checks the arguments, and runs the program, or gives a [`KernelError`](kernel::KernelError) |
/// | `run_with(device, choice, ..)` | the same, with these sizes |
/// | `tune(device, ..)` | times every choice, and returns the fastest |
/// | `choices(device)` | lists them |
///
/// [`Runs`](block::Runs) lists their errors. For a card, the crate's [build script](manual::building_kernels) compiles
/// the program's module with `warploom_build::Programs`.
///
/// ```
/// use warploom::block::prelude::*;
/// use warploom::{backend::Simulator, tensor::Tensor};
///
/// #[program(shapes(x[m, n <= C], sums[m]), tile(R, C), gpu(T = [f32, bf16]), R = [8, 1], C = [128, 1024])]
/// fn row_sums<B: Block, T: Float, R: Extent, C: Extent>(block: B, x: Input<B, T>, sums: Output<B, f32, R>) {
///     sums.store(x.load(block.window::<R, C>()).cast::<f32>().rows().sum());
/// }
///
/// let (x, mut sums) = (Tensor::row_major(&[bf16::ONE; 6000][..], (3, 2000)), [0.0; 3]);
/// let refusal = RowSums::run(&Simulator::new(), x, Tensor::row_major(&mut sums, (3,))).unwrap_err();
/// assert!(refusal.to_string().ends_with("has an axis of 2000 where the program takes at most 1024"));
/// let x = Tensor::row_major(&[bf16::ONE; 600][..], (3, 200));
/// RowSums::run(&Simulator::new(), x, Tensor::row_major(&mut sums, (3,)))?;
/// assert_eq!(sums, [200.0; 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub use warploom_macros::program;
pub use {bytemuck, half, typenum};

use sealed::{Sealed, Token};

mod sealed {
    /// Keeps a trait's implementations inside this crate, so that the trait can grow.
    pub trait Sealed {}

    /// No other crate can name or make one, so none can override or call a method that takes it.
    #[derive(Clone, Copy)]
    pub struct Token;
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
