//! The GPU back end: inline PTX. It exists only while `warploom-build` compiles kernels for `nvptx64-nvidia-cuda`.
//!
//! A kernel never names it. The entry point that [`#[kernel]`](macro@crate::kernel) writes calls the kernel with a
//! [`PtxThread`], and `warploom-cuda` launches that. Each method is inlined, as the instruction here:
//!
//! | trait | method | PTX |
//! |---|---|---|
//! | [`Pointer`](super::Pointer), [`PointerMut`](super::PointerMut) | `load`, `store`, atomics | `ld`, `st`, up to `.v4.b32`; `atom` |
//! | [`Backend`](super::Backend) | `barrier`, `require` | `bar.sync`, `trap` |
//! | | `fma`, `dot4`, `permute_bytes` | `fma.rn`, `dp4a`, `prmt` |
//! | | `to_f32`, `round_to` | `cvt` |
//! | | `exp2`, `rsqrt`, `reciprocal` | `ex2`, `rsqrt`, `rcp`, each `.approx.ftz` |
//! | [`Warp`](super::Warp) | `shuffle`, `warp_barrier` | `shfl.sync.idx`, `bar.warp.sync` |
//! | [`Volta`](super::Volta) | `mma_m8n8k4` | `mma.sync.aligned.m8n8k4` |
//! | [`Ampere`](super::Ampere) | `copy_async`, `load_matrices`, `mma_m16n8` | `cp.async`, `ldmatrix`, `mma.sync.aligned.m16n8` |
//! | | `fma_pair` | `fma.rn.f16x2`, `fma.rn.bf16x2` |
//! | [`Hopper`](super::Hopper) | `init_phases`, `arrive`, `wait_for_phase` | `mbarrier.init`, `.arrive`, `.try_wait` |
//! | | `multiply_async`, `wait_for_products` | `wgmma.mma_async`, `wgmma.wait_group` |
//! | | `cluster_barrier`, `fence_stores` | `barrier.cluster`, `fence.proxy.async` |
//! | | `load_from_block` | `mapa`, `ld.shared::cluster` |
//! | | `release_registers`, `claim_registers` | `setmaxnreg` |
//! | | `allow_next_launch`, `wait_for_previous_launch` | `griddepcontrol` |
//! | [`BulkTileIterator`](crate::iterator::BulkTileIterator) | `load`, `store`, `prefetch` | `cp.async.bulk.tensor`, `cp.async.bulk.prefetch.tensor` |

/// `asm!` for an instruction that a whole warp must reach together.
///
/// rustc does not mark `asm!` as convergent, so LLVM may copy it into both arms of a branch, and the warp then hangs.
/// LLVM never copies a block that holds a convergent intrinsic, and ptxas drops this one, whose result is unused.
macro_rules! warp_asm {
    ($($assembly:tt)*) => {{
        super::active_mask();
        core::arch::asm!($($assembly)*)
    }};
}

mod ampere;
mod base;
mod hopper;
mod memory;
mod warp;
mod wgmma;

use core::arch::asm;
use core::marker::PhantomData;

use super::kernel::RunsOn;

#[cfg(target_arch = "nvptx64")]
unsafe extern "C" {
    #[link_name = "llvm.nvvm.activemask"]
    safe fn active_mask() -> u32;
}

/// The back end of a kernel that runs on a card: a handle to one GPU thread.
///
/// A kernel never names it, and gets it as `B`. It has every capability, and the build refuses an instruction that the
/// target architecture lacks.
///
/// ```
/// use warploom::backend::{Backend, Entry};
///
/// #[warploom::kernel(threads = 32)]
/// fn meet<B: Backend>(thread: B) {
///     thread.barrier();
/// }
///
/// // In the PTX, this entry point is `meet::<PtxThread>`, whose barrier is `bar.sync 0`.
/// assert_eq!(Meet::SYMBOL, "meet");
/// ```
#[derive(Clone, Copy)]
pub struct PtxThread(PhantomData<*const ()>);

/// The body of every entry point.
///
/// # Safety
///
/// The launch must have vouched for the kernel's accesses.
#[doc(hidden)]
#[inline(always)]
pub unsafe fn enter<K: RunsOn<PtxThread>>(arguments: K::Arguments) {
    // SAFETY: it is only a comment. Rust has no attribute for launch bounds, so warploom-build makes them from this.
    unsafe {
        asm!(
            "// warploom launch bounds {} {} {} {}",
            const K::THREADS, const K::BLOCKS_PER_SM, const K::CLUSTER, const K::TENSOR_MAPS,
            options(nostack),
        );
    }
    // An mbarrier needs cluster scope, which is slower, only in a kernel with clusters. ptxas folds the predicate.
    // SAFETY: it only declares and sets a register.
    unsafe {
        asm!(".reg .pred warploom_clustered; setp.gt.u32 warploom_clustered, {}, 0;", const (K::CLUSTER > 1 || K::CLUSTER_FROM_GRID) as u8, options(nostack));
    }
    // A barrier whose number is in a register takes all 16 of them, which limits the blocks on a multiprocessor.
    // SAFETY: it only declares and sets a register.
    unsafe {
        asm!(
            ".reg .pred warploom_one_warpgroup; setp.le.u32 warploom_one_warpgroup, {}, 128;",
            const K::THREADS, options(nostack),
        );
    }
    K::run(PtxThread(PhantomData), arguments);
}

#[cfg(target_arch = "nvptx64")]
core::arch::global_asm!(".extern .shared .align 1024 .b8 warploom_shared[];");

#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
#[macro_export]
macro_rules! __ptx_entries {
    ($([$symbol:expr] = $kernel:ty),* $(,)?) => {$(
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "ptx-kernel" fn __entry(arguments: <$kernel as $crate::backend::Kernel>::Arguments) {
                // SAFETY: only a launch calls an entry point.
                unsafe { $crate::backend::internal::enter::<$kernel>(arguments) }
            }
        };
    )*};
}
