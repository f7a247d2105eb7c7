//! What the kernel macro implements, and the macros that give a kernel its entry points.

use bytemuck::Pod;

use super::Backend;
use crate::rule::rule;

/// The launcher that [`#[kernel]`](macro@crate::kernel) makes from a function.
pub trait Kernel: 'static {
    /// The function's name.
    const NAME: &'static str;

    /// The threads in each block.
    const THREADS: u32;

    /// The size of each block's shared memory.
    const SHARED_BYTES: usize;

    /// How many blocks must fit on one multiprocessor, which limits the registers of each thread.
    const BLOCKS_PER_SM: u32;

    /// The blocks in each cluster, which are neighbours along x.
    const CLUSTER: u32;

    /// Whether all its blocks run at once, so that any may wait for any other. A launch that does not fit is refused.
    const COOPERATIVE: bool = false;

    /// Whether it may start before the launch ahead of it ends. See
    /// [`wait_for_previous_launch`](super::Hopper::wait_for_previous_launch).
    const STARTS_EARLY: bool = false;

    /// The parameters that are tensor maps. They cross to the device apart from the others.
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

/// What the entry point of a block program says of itself, for the build and the launch to check.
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
    rule!(K::SHARED_BYTES <= i32::MAX as usize, "{} bytes of shared memory are 2 GiB or more", K::SHARED_BYTES);
}

/// Gives configurations of a generic kernel their names in the PTX, so that a [`Gpu`](crate::backend::Gpu) can launch
/// them. A kernel whose only type parameter is its back end does not need this.
///
/// ```
/// use warploom::backend::{Backend, GlobalMut, Pointer, PointerMut};
/// use warploom::tensor::Element;
///
/// #[warploom::kernel(threads = 32)]
/// fn fill<B: Backend, T: Element>(thread: B, value: T, out: GlobalMut<B, T>) {
///     out.offset(thread.thread_index().into()).write(value);
/// }
///
/// warploom::instantiate!(fill_f32 = Fill<f32>, fill_i8 = Fill<i8>);
/// ```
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
