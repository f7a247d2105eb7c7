//! The traits that a kernel's back end is bounded by.

use core::fmt::{self, Debug};
use core::sync::atomic;

use half::f16;
use typenum::{U1, U4, U8};

use super::math::rounding;
use super::{Address, Scope, Shared, Site, arithmetic, reduce};
use crate::Sealed;
use crate::shape::{Count, Extent};
use crate::tensor::{Element, Float, Fragment, Scalar};

/// The extent of a grid of blocks, or a block's index in one: CUDA's `dim3`.
///
/// A number or an array of two or three converts to it, with 1 for each missing axis.
///
/// ```
/// use warploom::backend::{Dim3, Simulator};
/// use warploom::prelude::*;
///
/// #[warploom::kernel(threads = 1)]
/// fn label<B: Backend>(thread: B, out: GlobalMut<B, u32>) {
///     let Dim3 { x, y, .. } = thread.block_index();
///     out.offset((y * thread.grid().x + x).into()).write(10 * y + x);
/// }
///
/// assert_eq!(Dim3::from([3, 2]), Dim3 { x: 3, y: 2, z: 1 });
/// let mut out = [0; 6];
/// assert!(Label::simulate(&Simulator::new(), [3, 2], &mut out).is_clean());
/// assert_eq!(out, [0, 1, 2, 10, 11, 12]);
/// ```
#[doc(alias = "uint3")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dim3 {
    /// The axis that runs fastest.
    pub x: u32,
    /// The second axis.
    pub y: u32,
    /// The third axis.
    pub z: u32,
}

impl From<u32> for Dim3 {
    fn from(x: u32) -> Self {
        [x, 1, 1].into()
    }
}

impl From<[u32; 2]> for Dim3 {
    fn from([x, y]: [u32; 2]) -> Self {
        [x, y, 1].into()
    }
}

impl From<[u32; 3]> for Dim3 {
    fn from([x, y, z]: [u32; 3]) -> Self {
        Self { x, y, z }
    }
}

/// A kernel's handle to its thread, with the operations that every back end has. Only a launch can make one.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::half::f16;
/// use warploom::prelude::*;
/// use warploom::typenum::U8;
///
/// #[warploom::kernel(threads = 32)]
/// fn sigmoid<B: Backend>(thread: B, values: GlobalMut<B, f16>) {
///     let own = values.offset(8 * i64::from(thread.thread_index()));
///     let powers = thread.to_f32(own.load::<U8>()).map(|x| thread.exp2(-x * core::f32::consts::LOG2_E));
///     own.store(thread.round_to(powers.map(|power| thread.reciprocal(1.0 + power))));
/// }
///
/// let mut values = [f16::ZERO; 256];
/// assert!(Sigmoid::simulate(&Simulator::new(), 1, &mut values).is_clean());
/// assert_eq!(values[0].to_f32(), 0.5);
/// ```
pub trait Backend: Sealed + Copy {
    /// The size of the widest single access: 16 on a GPU, and that of a vector register on a CPU.
    const VECTOR_BYTES: usize;

    #[doc(hidden)]
    type GlobalAddress: Address;

    #[doc(hidden)]
    type SharedAddress: Address;

    /// Turns the number that [`Device::lend`](super::Device) returned into an address.
    #[doc(hidden)]
    fn global_address(self, raw: u64) -> Self::GlobalAddress;

    #[doc(hidden)]
    fn shared_address(self) -> Self::SharedAddress;

    /// What [`unroll!`](crate::unroll) expands to.
    #[doc(hidden)]
    #[inline(always)]
    fn unroll<N: Count>(body: impl FnMut(usize)) {
        crate::shape::unroll::<N>(body);
    }

    /// Returns `word`. On a GPU, the compiler cannot move the code that sets it or uses it across this call.
    #[doc(hidden)]
    #[inline(always)]
    fn pin(self, word: u32) -> u32 {
        word
    }

    /// As [`pin`](Self::pin), for each word of some parameters.
    #[doc(hidden)]
    #[inline(always)]
    fn pin_all<T: bytemuck::Pod>(self, parameters: T) -> T {
        parameters
    }

    /// Keeps ptxas from unrolling the loop whose body starts with this.
    #[doc(hidden)]
    #[inline(always)]
    fn keep_rolled(self) {}

    /// Has the simulator report a block that is too small for a thread map of this many threads.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn expect_threads(self, _threads: u32) {}

    /// Has the simulator end the launch unless `holds`. The other back ends do not pay for the check.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn expect(self, _holds: bool, _requirement: &'static str) {}

    /// Synchronises the `threads` that hold one tile: their warp, their warpgroup, or else the whole block.
    #[doc(hidden)]
    #[inline(always)]
    fn team_barrier(self, _site: Site, _threads: u32) {}

    /// A shuffle, on a back end that has warps. A CPU's tiles have one thread, and never call it.
    #[doc(hidden)]
    #[inline(always)]
    fn exchange<T: Element>(self, _site: Site, value: T, _from_lane: u32) -> T {
        value
    }

    /// Waits until the block, or if `clustered` the cluster, may use the mbarriers that one of its threads has set up.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn publish_mbarriers(self, _clustered: bool) {}

    /// Has the simulator print the element at `place` of a tile. `tile` is the tile's number of threads, and the
    /// element's index in this thread's fragment.
    #[doc(hidden)]
    #[inline(always)]
    fn print_element(self, _site: Site, _name: &str, _tile: [u32; 2], _place: [i32; 2], _value: &dyn Debug) {}

    /// Returns `result`, and lets the simulator note where a function makes a NaN.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn traced(self, _inputs: [f32; 2], result: f32) -> f32 {
        result
    }

    /// This thread's index in its block: `threadIdx.x`. A block has only that axis.
    #[doc(alias = "threadIdx", alias = "threadIdx.x", alias = "%tid", alias = "thread_rank")]
    fn thread_index(self) -> u32;

    /// This block's index in the grid: `blockIdx`.
    #[doc(alias = "blockIdx", alias = "%ctaid")]
    fn block_index(self) -> Dim3;

    /// The extent of the grid, in blocks: `gridDim`.
    #[doc(alias = "gridDim", alias = "%nctaid", alias = "num_programs")]
    fn grid(self) -> Dim3;

    /// A pointer to the start of the block's shared memory, as `extern __shared__` gives.
    ///
    /// Its size is the kernel's `shared_bytes`. It is 1024-byte aligned on a GPU and 128 on a CPU, and is
    /// uninitialised. [`Shared`] has an example.
    #[doc(alias = "__shared__", alias = "extern __shared__", alias = "dynamic shared memory")]
    #[inline(always)]
    fn shared<T: Element>(self) -> Shared<Self, T> {
        Shared::at(self, self.shared_address())
    }

    /// The block's barrier, `__syncthreads`: waits until every thread of the block has reached this same call.
    ///
    /// Every thread's accesses before the barrier precede every thread's accesses after it. It does not wait for a
    /// whole warp that has returned, and orders none of that warp's accesses.
    #[doc(alias = "__syncthreads", alias = "bar.sync", alias = "barrier.sync", alias = "debug_barrier")]
    #[track_caller]
    fn barrier(self);

    /// A memory fence, `__threadfence`: makes this thread's later atomic writes releases, and its earlier atomic reads
    /// acquires, within `scope`.
    ///
    /// The scope of each side must hold the other's thread. One fence can serve many relaxed operations, and one of
    /// block scope is much quicker than an [`Ordering`](super::Ordering), which is for the whole GPU.
    ///
    /// ```
    /// use warploom::backend::{Ordering, Scope, Simulator};
    /// use warploom::prelude::*;
    ///
    /// #[warploom::kernel(threads = 1)]
    /// fn pass_on<B: Backend>(thread: B, message: GlobalMut<B, u32>, flag: GlobalMut<B, u32>, is_wide: u32) {
    ///     let scope = if is_wide == 1 { Scope::Gpu } else { Scope::Block };
    ///     while flag.atomic_load(Ordering::Relaxed) != thread.block_index().x {}
    ///     thread.fence(scope);
    ///     message.write(message.read() + 1);
    ///     thread.fence(scope);
    ///     flag.atomic_add(1, Ordering::Relaxed);
    /// }
    ///
    /// let run = |is_wide| PassOn::simulate(&Simulator::new(), 3, &mut [0], &mut [0], is_wide);
    /// assert!(run(1).is_clean() && !run(0).is_clean());
    /// ```
    #[doc(alias = "__threadfence", alias = "__threadfence_block", alias = "membar")]
    #[doc(alias = "__threadfence_cluster", alias = "fence.acq_rel", alias = "atomic_thread_fence")]
    #[inline(always)]
    #[track_caller]
    fn fence(self, scope: Scope) {
        let _ = scope;
        atomic::fence(atomic::Ordering::AcqRel);
    }

    /// Prints `text` in the simulator, as `printf` would, with the thread and the line.
    ///
    /// The text comes out once the launch ends. On a card or a CPU the call compiles to nothing. A block or a cluster
    /// may print 65,536 lines or elements of tiles.
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::prelude::*;
    ///
    /// #[warploom::kernel(threads = 32)]
    /// fn peek<B: Backend>(thread: B, values: Global<B, f32>) {
    ///     if thread.thread_index() == 7 {
    ///         thread.print(format_args!("first = {}", values.read()));
    ///     }
    /// }
    ///
    /// let report = Peek::simulate(&Simulator::new(), 1, &[2.5]);
    /// assert!(report.printed().starts_with("[thread 7 of block 0 at ") && report.printed().ends_with("first = 2.5\n"));
    /// ```
    #[doc(alias = "printf", alias = "device_print")]
    #[inline(always)]
    #[track_caller]
    fn print(self, text: fmt::Arguments<'_>) {
        let _ = text;
    }

    /// Asserts a condition in a kernel. Unless it `holds`, a GPU traps and the simulator reports `requirement`.
    ///
    /// Use it in place of `assert!`, whose panic path does not belong in PTX.
    ///
    /// # Panics
    ///
    /// On a CPU, unless `holds`.
    #[doc(alias = "assert", alias = "trap", alias = "__trap", alias = "device_assert")]
    #[track_caller]
    fn require(self, holds: bool, requirement: &'static str);

    /// Reduces `value` across each *team* of `team` neighbouring threads, and gives all of them the result.
    ///
    /// `team` is a power of two up to 32, or a multiple of 32, and divides the block: so on a CPU it is 1. The whole
    /// block must call it with the same `team`, or for teams of up to 32, the whole warp.
    ///
    /// Teams of more than 32 use `scratch`, which needs one element for each warp of the block and is free again
    /// afterwards. The order is fixed. If `combine` is commutative, all the threads of a team get the same bits.
    ///
    /// ```
    /// use warploom::backend::{Backend, GlobalMut, Pointer, PointerMut, Simulator};
    ///
    /// #[warploom::kernel(threads = 96, shared_bytes = 3 * 4)]
    /// fn total<B: Backend>(thread: B, out: GlobalMut<B, u32>) {
    ///     let sum = thread.reduce(96, thread.thread_index(), thread.shared(), |a, b| a + b);
    ///     out.offset(thread.thread_index().into()).write(sum);
    /// }
    ///
    /// let mut out = [0; 96];
    /// assert!(Total::simulate(&Simulator::new(), 1, &mut out).is_clean());
    /// assert_eq!(out, [95 * 96 / 2; 96]);
    /// ```
    ///
    /// # Panics
    ///
    /// On a CPU, unless `team` is 1. On a GPU, a `team` that is neither a power of two nor a multiple of 32 fails a
    /// [`require`](Self::require).
    #[doc(alias = "BlockReduce", alias = "all-reduce")]
    #[inline(always)]
    #[track_caller]
    fn reduce<T: Element>(self, team: u32, value: T, scratch: Shared<Self, T>, combine: impl Fn(T, T) -> T) -> T {
        let _ = (scratch, combine);
        self.require(team == 1, "a team on a CPU is 1 thread");
        value
    }

    /// A fused multiply-add over a fragment: `sums[i] + factor * values[i]` for each `i`.
    ///
    /// Each is rounded once, or twice on an x86 CPU with no FMA unit. Integers wrap.
    #[doc(alias = "axpy")]
    #[track_caller]
    fn multiply_add<T: Scalar, N: Extent>(
        self,
        factor: T,
        values: Fragment<T, N>,
        sums: Fragment<T, N>,
    ) -> Fragment<T, N>;

    /// The fused multiply-add `a * b + c`, rounded as by [`multiply_add`](Self::multiply_add).
    ///
    /// Rust never fuses `a * b + c` itself.
    #[doc(alias = "fmaf", alias = "__fmaf_rn", alias = "fma.rn", alias = "mad.lo", alias = "mul_add")]
    #[inline(always)]
    #[track_caller]
    fn fma<T: Scalar>(self, a: T, b: T, c: T) -> T {
        self.multiply_add::<T, U1>(a, [b].into(), [c].into())[0]
    }

    /// Adds the dot product of four pairs of `i8` to `sum`, wrapping on overflow: `dp4a`.
    #[doc(alias = "dp4a", alias = "__dp4a")]
    #[inline(always)]
    fn dot4(self, a: Fragment<i8, U4>, b: Fragment<i8, U4>, sum: i32) -> i32 {
        let product = |index: usize| i32::from(a[index]) * i32::from(b[index]);
        sum.wrapping_add(product(0) + product(1) + product(2) + product(3))
    }

    /// Picks four of the eight bytes of `low` and `high`, as `prmt` does: byte `i` of the result is byte `picks[i] %
    /// 8`.
    #[doc(alias = "prmt", alias = "__byte_perm")]
    #[inline(always)]
    fn permute_bytes(self, low: u32, high: u32, picks: [u8; 4]) -> u32 {
        let bytes = (u64::from(high) << 32 | u64::from(low)).to_le_bytes();
        u32::from_le_bytes(picks.map(|pick| bytes[usize::from(pick % 8)]))
    }

    /// Widens a fragment of `f16` or `bf16` to `f32`, exactly. This is an instruction, where `f16::to_f32` is a
    /// routine.
    #[doc(alias = "convert", alias = "cvt", alias = "NumericConverter", alias = "NumericArrayConverter")]
    #[doc(alias = "__half2float", alias = "__half22float2", alias = "__bfloat162float")]
    #[inline(always)]
    fn to_f32<T: Float, N: Extent>(self, values: Fragment<T, N>) -> Fragment<f32, N> {
        let mut wide = Fragment::zero();
        crate::unroll!(Self, N, |index| wide[index] = arithmetic::to_f32(values[index]));
        wide
    }

    /// Rounds a fragment of `f32` to `f16` or `bf16`, to nearest, ties to even. On a GPU, `bf16` needs sm_80.
    #[doc(alias = "convert", alias = "cvt", alias = "NumericConverter", alias = "NumericArrayConverter")]
    #[doc(alias = "cvt.rn", alias = "__float2half_rn", alias = "__float22half2_rn")]
    #[doc(alias = "__float2bfloat16_rn")]
    #[inline(always)]
    fn round_to<T: Float, N: Extent>(self, values: Fragment<f32, N>) -> Fragment<T, N> {
        let mut narrow = Fragment::zero();
        crate::unroll!(Self, N, |index| narrow[index] = arithmetic::round_to(values[index]));
        narrow
    }

    /// A fast 2 to the `power`, with a relative error under 2⁻²¹: `ex2.approx` on a GPU.
    ///
    /// It is 0 below -126. Back ends may differ in the last bits.
    #[doc(alias = "exp", alias = "ex2", alias = "exp2f", alias = "ex2.approx")]
    #[inline(always)]
    fn exp2(self, power: f32) -> f32 {
        arithmetic::exp2(
            power,
            #[inline(always)]
            |a, b, c| self.fma(a, b, c),
        )
    }

    /// The reciprocal square root `1 / √value`, with a relative error under 2⁻²¹. A GPU takes a subnormal for zero.
    #[doc(alias = "sqrt", alias = "rsqrtf", alias = "rsqrt.approx")]
    #[track_caller]
    fn rsqrt(self, value: f32) -> f32;

    /// A fast `1 / value`, with a relative error under 2⁻²¹: `rcp.approx` on a GPU.
    ///
    /// There it is one instruction, where a division is a routine, and a subnormal value or result becomes zero.
    #[doc(alias = "rcp", alias = "recip", alias = "rcp.approx", alias = "__frcp_rn")]
    #[inline(always)]
    fn reciprocal(self, value: f32) -> f32 {
        1.0 / value
    }

    /// `a * b + c` with an exact product, even on a CPU with no FMA unit.
    #[doc(hidden)]
    #[inline(always)]
    fn exact_fma(self, a: f32, b: f32, c: f32) -> f32 {
        self.fma(a, b, c)
    }

    /// Implements [`Math::divide`](super::Math::divide).
    #[doc(hidden)]
    #[inline(always)]
    fn quotient(self, dividend: f32, divisor: f32) -> f32 {
        dividend / divisor
    }

    /// Implements [`Math::sqrt`](super::Math::sqrt), which `core` lacks.
    #[doc(hidden)]
    fn square_root(self, x: f32) -> f32;

    /// Implements [`Math::floor`](super::Math::floor).
    #[doc(hidden)]
    #[inline(always)]
    fn whole_below(self, x: f32) -> f32 {
        rounding::whole_below(x)
    }

    /// Implements [`Math::round_ties_even`](super::Math::round_ties_even).
    #[doc(hidden)]
    #[inline(always)]
    fn nearest_whole(self, x: f32) -> f32 {
        rounding::nearest_whole(x)
    }
}

/// A back end with warps of 32 lanes, and so with shuffles and the warp barrier: a GPU or the simulator.
///
/// All the lanes of a warp must reach the same call together.
///
/// ```
/// use warploom::backend::{GlobalMut, Pointer, PointerMut, Simulator, Warp};
///
/// #[warploom::kernel(threads = 32)]
/// fn neighbours<B: Warp>(thread: B, out: GlobalMut<B, u32>) {
///     let lane = thread.thread_index();
///     let sum_of_four = thread.reduce_lanes(4, lane, |a, b| a + b);
///     out.offset(lane.into()).write(thread.shuffle(sum_of_four, lane + 4));
/// }
///
/// let mut out = [0; 32];
/// assert!(Neighbours::simulate(&Simulator::new(), 1, &mut out).is_clean());
/// assert_eq!(out[0], 4 + 5 + 6 + 7);
/// ```
pub trait Warp: Backend {
    /// The warp's barrier, `__syncwarp`: every lane's accesses before it precede every lane's accesses after it.
    #[doc(alias = "__syncwarp", alias = "bar.warp.sync")]
    #[track_caller]
    fn warp_barrier(self);

    /// A warp shuffle, `__shfl_sync`: returns the `value` that lane `from_lane % 32` passed.
    ///
    /// For a butterfly pass `lane ^ mask`, and for a shift `lane + distance`, which wraps round the warp. It does not
    /// order memory accesses.
    #[doc(alias = "__shfl_sync", alias = "shfl.sync", alias = "shfl.sync.idx", alias = "shfl.sync.bfly")]
    #[doc(alias = "__shfl_xor_sync", alias = "__shfl_down_sync", alias = "__shfl_up_sync")]
    #[track_caller]
    fn shuffle<T: Element>(self, value: T, from_lane: u32) -> T;

    /// Reduces `value` across each team of `lanes` neighbouring lanes by shuffles, and gives all of them the result.
    ///
    /// Unlike [`reduce`](Backend::reduce), only this warp need call it. Unless `lanes` is a power of two up to 32, it
    /// fails a [`require`](Backend::require).
    #[doc(alias = "WarpReduce", alias = "__reduce_add_sync")]
    #[inline(always)]
    #[track_caller]
    fn reduce_lanes<T: Element>(self, lanes: u32, value: T, combine: impl Fn(T, T) -> T) -> T {
        reduce::lanes(self, lanes, value, &combine)
    }
}

/// A back end with Volta's tensor-core MMA, `mma.m8n8k4`. It needs sm_70 or later.
///
/// ```
/// use warploom::backend::{Simulator, Volta};
/// use warploom::half::f16;
/// use warploom::prelude::*;
///
/// #[warploom::kernel(threads = 32)]
/// fn row_sums<B: Volta>(thread: B, out: GlobalMut<B, f32>) {
///     // Each lane holds a row of A, which is 1, 2, 3, 4, and a column of B, which is all ones.
///     let (a, b) = (Fragment::from_fn(|k| f16::from_f32(k as f32 + 1.0)), Fragment::from_fn(|_| f16::ONE));
///     let accumulator = thread.mma_m8n8k4(a, b, Fragment::zero(), [true, true]);
///     out.offset(8 * i64::from(thread.thread_index())).store(accumulator);
/// }
///
/// let mut out = [0.0; 256];
/// assert!(RowSums::simulate(&Simulator::new(), 1, &mut out).is_clean());
/// assert_eq!(out, [10.0; 256]);
/// ```
#[doc(alias = "Sm70", alias = "arch::Sm70", alias = "sm_70")]
pub trait Volta: Warp {
    /// Volta's MMA, `mma.sync.aligned.m8n8k4`: each quad pair adds an 8 x 4 by 4 x 8 product of `f16` to the `f32`
    /// accumulator `sums`.
    ///
    /// A *crosswise* operand's four elements run along K (`.row` for A, `.col` for B); otherwise they run along M or
    /// N. [`VoltaA`](crate::layout::VoltaA) and [`VoltaB`](crate::layout::VoltaB) give each lane the right ones.
    #[doc(alias = "mma.sync", alias = "mma.sync.aligned.m8n8k4", alias = "mma_sync", alias = "arch::Mma")]
    #[doc(alias = "SM70_8x8x4_F32F16F16F32_TN")]
    #[inline(always)]
    #[track_caller]
    fn mma_m8n8k4(
        self,
        a: Fragment<f16, U4>,
        b: Fragment<f16, U4>,
        sums: Fragment<f32, U8>,
        crosswise: [bool; 2],
    ) -> Fragment<f32, U8> {
        self.mma_m8n8k4_at(core::panic::Location::caller(), a, b, sums, crosswise)
    }

    #[doc(hidden)]
    fn mma_m8n8k4_at(
        self,
        site: Site,
        a: Fragment<f16, U4>,
        b: Fragment<f16, U4>,
        sums: Fragment<f32, U8>,
        crosswise: [bool; 2],
    ) -> Fragment<f32, U8>;
}

/// Unrolls a loop, as `#pragma unroll` does: runs a closure with `0`, `1` and so on up to a [`Count`].
///
/// Each index is then a constant on the back end `B`. Use it for every loop that indexes a [`Fragment`]. A `for` loop
/// may leave the fragment in memory, which on a GPU is local memory and many times slower. The simulator runs a plain
/// loop, which compiles faster.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::prelude::*;
/// use warploom::typenum::U4;
///
/// #[warploom::kernel(threads = 1)]
/// fn prefix_sums<B: Backend>(_thread: B, values: GlobalMut<B, i32>) {
///     let (mut fragment, mut sum) = (values.load::<U4>(), 0);
///     unroll!(B, U4, |index| {
///         sum += fragment[index];
///         fragment[index] = sum;
///     });
///     values.store(fragment);
/// }
///
/// let mut values = [1, 2, 3, 4];
/// assert!(PrefixSums::simulate(&Simulator::new(), 1, &mut values).is_clean());
/// assert_eq!(values, [1, 3, 6, 10]);
/// ```
#[doc(alias = "CUTLASS_PRAGMA_UNROLL", alias = "CUTE_UNROLL", alias = "pragma unroll", alias = "static_range")]
#[macro_export]
macro_rules! unroll {
    ($backend:ty, $count:ty, |$index:pat_param| $body:expr $(,)?) => {
        <$backend as $crate::backend::Backend>::unroll::<$count>(
            #[inline(always)]
            |$index: usize| $body,
        )
    };
}
