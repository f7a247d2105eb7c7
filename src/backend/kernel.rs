//! What the kernel macro implements, and the macros that give a kernel its entry points.

use bytemuck::Pod;

use super::Backend;
use crate::rule::rule;

/// A kernel's launcher, with its launch bounds as constants. [`#[kernel]`](macro@crate::kernel) implements it.
///
/// ```
/// use warploom::backend::{Backend, Kernel};
///
/// #[warploom::kernel(threads = 128, shared_bytes = 1024)]
/// fn idle<B: Backend>(_thread: B) {}
///
/// /// The grid that gives each element a thread.
/// fn blocks_for<K: Kernel>(elements: u32) -> u32 {
///     elements.div_ceil(K::THREADS)
/// }
///
/// assert_eq!(blocks_for::<Idle>(1000), 8);
/// assert_eq!((Idle::NAME, Idle::SHARED_BYTES, Idle::CLUSTER), ("idle", 1024, 1));
/// ```
///
/// # Compile-time rules
///
/// `THREADS` and `BLOCKS_PER_SM` are at least 1, `CLUSTER` is from 1 to 8, and `SHARED_BYTES` is under 2 GiB. No
/// parameter that is passed by value is aligned to more than 16 bytes.
pub trait Kernel: 'static {
    /// The function's name.
    const NAME: &'static str;

    /// The threads in each block: `blockDim.x`.
    #[doc(alias = "blockDim", alias = "%ntid", alias = "maxntid")]
    const THREADS: u32;

    /// The size of each block's shared memory, in bytes.
    const SHARED_BYTES: usize;

    /// How many blocks must fit on one multiprocessor, which limits the registers of each thread.
    #[doc(alias = "__launch_bounds__", alias = "minnctapersm")]
    const BLOCKS_PER_SM: u32;

    /// The blocks in each thread block cluster, which are neighbours along x. More than 1 needs sm_90.
    #[doc(alias = "__cluster_dims__", alias = "reqnctapercluster")]
    const CLUSTER: u32;

    /// Whether a cluster is all the blocks along x, so that each launch picks its size, from 1 to 8. It needs sm_90.
    ///
    /// ```
    /// # use warploom::{backend::{Hopper, Simulator}, prelude::*};
    /// #[warploom::kernel(threads = 32, cluster_from_grid = true)]
    /// fn last_rank<B: Hopper>(thread: B, out: GlobalMut<B, u32>) {
    ///     if thread.thread_index() == 0 && thread.block_index().x + 1 == thread.grid().x {
    ///         out.offset(thread.block_index().y.into()).write(thread.cluster_rank());
    ///     }
    /// }
    ///
    /// let mut out = [0; 2];
    /// assert!(LastRank::simulate(&Simulator::new(), [5, 2], &mut out).is_clean());
    /// assert_eq!(out, [4, 4]);
    /// ```
    #[doc(alias = "cudaLaunchAttributeClusterDimension")]
    const CLUSTER_FROM_GRID: bool = false;

    /// Whether the launch is cooperative: all its blocks run at once, so that any may wait for any other.
    ///
    /// A grid that does not fit is refused.
    #[doc(alias = "cudaLaunchCooperativeKernel")]
    const COOPERATIVE: bool = false;

    /// Whether it is a programmatic dependent launch, which may start before the launch ahead of it ends.
    ///
    /// See [`wait_for_previous_launch`](super::Hopper::wait_for_previous_launch).
    #[doc(alias = "PDL", alias = "cudaLaunchAttributeProgrammaticStreamSerialization")]
    const STARTS_EARLY: bool = false;

    /// The number of parameters that are tensor maps. They cross to the device apart from the others.
    #[doc(hidden)]
    const TENSOR_MAPS: usize;

    /// The arguments as they cross to the device, with each buffer as a `u64`.
    #[doc(hidden)]
    type Arguments: Copy + Send + Sync;
}

/// A kernel whose bounds the back end `B` meets.
#[diagnostic::on_unimplemented(
    message = "the kernel `{Self}` needs instructions that this device does not have",
    note = "a CPU runs only kernels whose back end is bounded by `Backend`. Run any other in the `Simulator`"
)]
pub trait RunsOn<B: Backend>: Kernel {
    /// Calls the function.
    fn run(thread: B, arguments: Self::Arguments);
}

/// The facts that a block program's entry point records in its PTX, for the build and the launch to check.
pub trait Signed {
    const FINGERPRINT: u64;
    const HAS_MMA: bool;
}

/// A list of arguments, whose layout the host and the device agree on.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Arguments<First, Rest>(pub First, pub Rest);

#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{Self}`, since not every pattern of bits is one",
    note = "pass a number, such as a `u32` for a `bool` or an enum, or a `#[repr(C)]` struct that derives `Pod`"
)]
pub trait PlainData {}

#[diagnostic::do_not_recommend]
impl<T: Pod> PlainData for T {}

/// Admits an argument only if its bits mean the same on the device.
#[inline(always)]
pub const fn by_value<T: PlainData>(value: T) -> T {
    const { rule!(align_of::<T>() <= 16, "a kernel's argument is aligned to {} bytes: the limit is 16", align_of::<T>()) }
    value
}

/// Evaluates a kernel's constants, so that `cargo check` applies the rules of the thread maps that they come from.
#[track_caller]
pub const fn check_launch_bounds<K: Kernel>() {
    rule!(K::THREADS > 0, "a block of {} threads is empty", K::THREADS);
    rule!(K::BLOCKS_PER_SM > 0, "`blocks_per_sm` is {}, but must be at least 1", K::BLOCKS_PER_SM);
    rule!(K::CLUSTER >= 1 && K::CLUSTER <= 8, "a cluster is 1 to 8 blocks, not {}", K::CLUSTER);
    rule!(K::CLUSTER == 1 || !K::CLUSTER_FROM_GRID, "`cluster` is {}, but the grid is to give it", K::CLUSTER);
    rule!(K::SHARED_BYTES <= i32::MAX as usize, "{} bytes of shared memory are 2 GiB or more", K::SHARED_BYTES);
}

/// Instantiates a generic kernel as named entry points in the PTX, so that a [`Gpu`](crate::backend::Gpu) can launch
/// them.
///
/// A kernel whose only type parameter is its back end does not need this.
///
/// ```
/// use warploom::backend::{Entry, Simulator};
/// use warploom::prelude::*;
///
/// #[warploom::kernel(threads = 32)]
/// fn fill<B: Backend, T: Element>(thread: B, value: T, out: GlobalMut<B, T>) {
///     out.offset(thread.thread_index().into()).write(value);
/// }
///
/// warploom::instantiate!(fill_f32 = Fill<f32>, fill_i8 = Fill<i8>);
///
/// let mut out = [0; 32];
/// // SAFETY: each of the 32 threads writes its own element.
/// unsafe { Fill::<i8>::launch(&Simulator::new(), 1, 7, &mut out) }?;
/// assert_eq!((Fill::<i8>::SYMBOL, out), ("fill_i8", [7; 32]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compile-time rules
///
/// Each configuration keeps to the rules of [`Kernel`].
#[macro_export]
macro_rules! instantiate {
    ($($symbol:ident = $kernel:ty),* $(,)?) => {
        $crate::__name_entries!($($symbol = $kernel),*);
        $crate::__ptx_entries!($([stringify!($symbol)] = $kernel),*);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __name_entries {
    ($($symbol:ident = $kernel:ty),* $(,)?) => {$(
        const _: () = $crate::backend::internal::check_launch_bounds::<$kernel>();

        $crate::__on_host! {
            impl $crate::backend::Entry for $kernel {
                const SYMBOL: &'static str = stringify!($symbol);
            }
        }
    )*};
}

#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __ptx_entries {
    ($($entries:tt)*) => {};
}

#[cfg(feature = "std")]
#[doc(hidden)]
#[macro_export]
macro_rules! __on_host {
    ($($items:item)*) => { $($items)* };
}

#[cfg(not(feature = "std"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __on_host {
    ($($items:item)*) => {};
}
