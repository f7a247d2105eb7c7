//! Back ends: the instructions that a kernel can use, and the devices that launch it.
//!
//! A kernel is a function that is generic over a [`Backend`], marked with [`#[kernel]`](macro@crate::kernel). It gets
//! a handle to its thread, and [pointers](Pointer) to memory. Further instructions come from further bounds:
//!
//! | bound | gives | GPU | simulator | CPU |
//! |---|---|---|---|---|
//! | [`Backend`] | memory, atomics, arithmetic, the block barrier | yes | yes | yes |
//! | [`Math`], which every `Backend` has | elementary functions, casts | yes | yes | yes |
//! | [`Warp`] | shuffles, the warp barrier | yes | yes | no |
//! | [`Volta`] | `mma.m8n8k4` | sm_70 on | yes | no |
//! | [`Ampere`] | `cp.async`, `ldmatrix`, `mma.m16n8` | sm_80 on | yes | no |
//! | [`Hopper`] | clusters, `mbarrier`, TMA, `wgmma` | sm_90a | yes | no |
//!
//! The host launches it on a [`Device`]: a [`Simulator`], a [`Cpu`], or the `Cuda` of the crate `warploom-cuda`.
//!
//! To find an instruction, search for its name in PTX (`ldmatrix`) or in CUDA C++ (`__syncthreads`).

mod address;
mod ampere;
mod argument;
mod arithmetic;
mod atomic;
#[cfg(feature = "std")]
pub(crate) mod borrowed;
mod capability;
#[cfg(feature = "std")]
mod device;
#[cfg(feature = "std")]
pub(crate) mod error;
mod hopper;
mod kernel;
mod math;
mod nowhere;
mod pointer;
pub(crate) mod products;
#[cfg(any(doc, target_arch = "nvptx64"))]
pub mod ptx;
mod reduce;
#[cfg(feature = "std")]
pub mod sim;
#[cfg(feature = "std")]
mod simd;
mod tensor_map;

pub(crate) use address::{Address, Site, Window};
pub(crate) use ampere::MultipliesWith;
pub use ampere::{Ampere, TensorCoreElement};
pub use argument::KernelArgument;
pub(crate) use argument::Wire;
pub use atomic::{AtomicElement, Ordering, Scope};
pub use capability::{Backend, Dim3, Volta, Warp};
#[cfg(feature = "std")]
pub use device::{Device, Entry, Gpu, Launch};
pub use hopper::{Hopper, WARPGROUP_SIZE};
pub use kernel::Kernel;
pub(crate) use kernel::{RunsOn, Signed};
pub use math::Math;
pub(crate) use math::{gelu, power_of_two};
pub use pointer::{Global, GlobalMut, Pointer, PointerMut, Shared};
pub use products::Accumulator;
#[cfg(feature = "std")]
pub use sim::Simulator;
#[cfg(feature = "std")]
pub use simd::{Cpu, CpuError, SimdLevel};
#[cfg(feature = "std")]
pub(crate) use simd::{DotProduct, Routine, Simd, TILE, TileRegisters, Worker, lanewise, repeat};
pub(crate) use tensor_map::Panels;
#[cfg(feature = "std")]
pub(crate) use tensor_map::host::describe_panels;
pub use tensor_map::{Batch, BulkTile, MapAxes, TensorMap, TensorMapMut};
/// Derives [`KernelArgument`](trait@KernelArgument), so that a struct of pointers, tensors and scalars is one parameter
/// of a kernel.
///
/// The struct has named fields, and its first type parameter is its back end. For a struct `Name`, the derive also
/// writes `NameOnHost`, whose fields are what the host passes for each.
///
/// ```
/// use warploom::backend::{KernelArgument, Simulator};
/// use warploom::prelude::*;
///
/// #[derive(KernelArgument)]
/// struct Slot<B: Backend> {
///     buffer: GlobalMut<B, u32>,
///     index: i64,
/// }
///
/// #[warploom::kernel(threads = 1)]
/// fn mark<B: Backend>(_thread: B, slot: Slot<B>) {
///     slot.buffer.offset(slot.index).write(1);
/// }
///
/// let mut marks = [0; 3];
/// assert!(Mark::simulate(&Simulator::new(), 1, SlotOnHost { buffer: &mut marks[..], index: 2 }).is_clean());
/// assert_eq!(marks, [0, 0, 1]);
/// ```
pub use warploom_macros::KernelArgument;

/// What the expansions of this crate's macros use. None of it is stable.
#[doc(hidden)]
pub mod internal {
    pub use super::kernel::{Arguments, RunsOn, by_value, check_launch_bounds};
    pub use super::nowhere::Nowhere;
    #[cfg(target_arch = "nvptx64")]
    pub use super::ptx::enter;
    #[cfg(feature = "std")]
    pub use super::tensor_map::host::TmaDescriptor;
    #[cfg(feature = "std")]
    pub use super::{
        device::{Embedded, Simulated},
        sim::Simulates,
    };
}
