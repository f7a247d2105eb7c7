//! The instructions that came with Ampere.

use core::panic::Location;

use half::{bf16, f16};
use typenum::{U2, U4, U8, U16};

use super::{Global, Math, Shared, Site, Volta};
use crate::rule::rule;
use crate::shape::{Extent, Times};
use crate::tensor::{Element, F8E4M3, F8E5M2, Float, Fragment};

/// An operand type of Ampere's and Hopper's MMAs: `f16`, `bf16` or FP8 into `f32`, or `i8` into a wrapping `i32`.
///
/// FP8 needs sm_89. A card sums its products with only about 14 bits, where the simulator keeps all 24. So start a new
/// accumulator every 128 elements of K, and add those up yourself.
///
/// ```
/// use warploom::backend::TensorCoreElement;
/// use warploom::half::bf16;
/// use warploom::shape::Extent;
///
/// /// The K of one `mma.m16n8`, and the size of an element of its accumulator.
/// fn describe<T: TensorCoreElement>() -> (usize, usize) {
///     (8 * T::PerWord::VALUE, size_of::<T::Sum>())
/// }
///
/// assert_eq!(describe::<bf16>(), (16, 4));
/// assert_eq!(describe::<i8>(), (32, 4));
/// ```
pub trait TensorCoreElement: Element {
    /// The accumulator's element: `f32`, or `i32` for `i8`.
    #[doc(alias = "ElementAccumulator")]
    type Sum: Element;

    /// The elements in a 32-bit register: `U2` for `f16` and `bf16`, and `U4` for `i8` and FP8.
    type PerWord: Extent;

    #[doc(hidden)]
    const FORMAT: Format;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F16,
    Bf16,
    I8,
    E4M3,
    E5M2,
}

/// An operand type that `wgmma` multiplies by one of `Right`: its own type, or for FP8 the other format too.
#[diagnostic::on_unimplemented(message = "tensor cores do not multiply `{Self}` by `{Right}`")]
pub trait MultipliesWith<Right>: TensorCoreElement {
    const FORMATS: [Format; 2];
}

impl<T: TensorCoreElement> MultipliesWith<T> for T {
    const FORMATS: [Format; 2] = [T::FORMAT; 2];
}

impl MultipliesWith<F8E5M2> for F8E4M3 {
    const FORMATS: [Format; 2] = [Format::E4M3, Format::E5M2];
}

impl MultipliesWith<F8E4M3> for F8E5M2 {
    const FORMATS: [Format; 2] = [Format::E5M2, Format::E4M3];
}

macro_rules! tensor_core_elements {
    ($($element:ty => $sum:ty, $per_word:ty, $format:ident;)*) => {$(
        impl TensorCoreElement for $element {
            type Sum = $sum;
            #[doc(hidden)]
            type PerWord = $per_word;
            const FORMAT: Format = Format::$format;
        }
    )*};
}

tensor_core_elements! {
    f16 => f32, U2, F16;
    bf16 => f32, U2, Bf16;
    i8 => i32, U4, I8;
    F8E4M3 => f32, U4, E4M3;
    F8E5M2 => f32, U4, E5M2;
}

/// A back end with Ampere's `cp.async`, `ldmatrix` and `mma.m16n8`. It needs sm_80 or later.
///
/// [The manual](crate::manual::tensor_cores#ampere) lists the steps of a GEMM. Here one warp squares a 16 x 16 matrix:
///
/// ```
/// use warploom::backend::{Ampere, Simulator};
/// use warploom::half::f16;
/// use warploom::iterator::{MatrixLoadIterator, MmaTileIterator};
/// use warploom::layout::{TensorOpA, TensorOpB, TensorOpC};
/// use warploom::prelude::*;
/// use warploom::typenum::{U0, U2, U8, U16};
///
/// #[warploom::kernel(threads = 32, shared_bytes = 512)]
/// fn square<B: Ampere>(thread: B, x: Global<B, f16>, y: GlobalMut<B, f32>) {
///     let (lane, corner, extent) = (thread.thread_index(), MatrixCoord::default(), MatrixCoord::new(16, 16));
///     let (tile, own) = (View::<_, RowMajor>::packed(thread.shared(), extent), 8 * i64::from(lane));
///     thread.copy_async::<f16, U8>(tile.pointer.offset(own), x.offset(own), true);
///     thread.commit_copies();
///     thread.wait_for_copies::<U0>();
///     thread.barrier();
///
///     let a = MatrixLoadIterator::<B, f16, _, TensorOpA<U16, U16>>::new(tile, lane, corner).load();
///     let b = MatrixLoadIterator::<B, f16, _, TensorOpB<U16, U16>>::new(tile, lane, corner).load();
///     let mut sums = Fragment::zero();
///     unroll!(B, U2, |half| {
///         sums.set_part(half, thread.mma_m16n8::<f16>(a.recast(), b.part(half), Fragment::zero()));
///     });
///     MmaTileIterator::<_, RowMajor, TensorOpC<U16, U16>>::new(View::packed(y, extent), lane, corner).store(sums);
/// }
///
/// let mut y = [0.0; 256];
/// assert!(Square::simulate(&Simulator::new(), 1, &[f16::ONE; 256], &mut y).is_clean());
/// assert_eq!(y, [16.0; 256]);
/// ```
#[doc(alias = "Sm80", alias = "arch::Sm80", alias = "sm_80")]
pub trait Ampere: Volta {
    /// Starts an asynchronous copy of `N` elements from global to shared memory: `cp.async`.
    ///
    /// Both ends must be aligned to the copy's size. Unless `enabled`, it reads nothing but **still writes** zeros. The
    /// destination must be left alone until [`wait_for_copies`](Self::wait_for_copies) covers the copy, and by other
    /// threads until a barrier after that.
    ///
    /// # Compile-time rules
    ///
    /// The `N` elements are 4, 8 or 16 bytes.
    #[doc(alias = "cp.async", alias = "cp_async", alias = "arch::cp_async", alias = "cp_async_zfill")]
    #[doc(alias = "__pipeline_memcpy_async", alias = "memcpy_async", alias = "LDGSTS")]
    #[inline(always)]
    #[track_caller]
    fn copy_async<T: Element, N: Extent>(self, to: Shared<Self, T>, from: Global<Self, T>, enabled: bool) {
        let site = Location::caller();
        match const { async_copy_bytes::<T, N>() } {
            4 => self.copy_async_at::<T, U4>(site, to, from, enabled),
            8 => self.copy_async_at::<T, U8>(site, to, from, enabled),
            _ => self.copy_async_at::<T, U16>(site, to, from, enabled),
        }
    }

    #[doc(hidden)]
    fn copy_async_at<T: Element, Bytes: Extent>(
        self,
        site: Site,
        to: Shared<Self, T>,
        from: Global<Self, T>,
        enabled: bool,
    );

    /// Commits this thread's `cp.async` copies since the last commit as one group: `cp.async.commit_group`.
    #[doc(alias = "cp.async.commit_group", alias = "cp_async_fence", alias = "__pipeline_commit")]
    #[track_caller]
    fn commit_copies(self);

    /// Waits until at most the `Pending` latest of this thread's `cp.async` groups are unfinished:
    /// `cp.async.wait_group`.
    #[doc(alias = "cp.async.wait_group", alias = "cp_async_wait", alias = "__pipeline_wait_prior")]
    #[track_caller]
    fn wait_for_copies<Pending: Extent>(self);

    /// Loads 1, 2 or 4 matrices of 8 x 8 16-bit elements from shared memory, across a warp: `ldmatrix`.
    ///
    /// `N` is the elements that each lane gets, two from each matrix.
    ///
    /// Lane `8 * i + r` passes the 16-byte-aligned `row` `r` of matrix `i`. Lane `l` gets, from each matrix in turn,
    /// elements `2 * (l % 4)` and the next of row `l / 4`, or of column `l / 4` if `transposed`.
    ///
    /// # Compile-time rules
    ///
    /// `T` has 2 bytes, and `N` is 2, 4 or 8.
    #[doc(alias = "ldmatrix", alias = "ldmatrix.trans", alias = "ldsm", alias = "arch::ldsm")]
    #[doc(alias = "load_matrix_sync", alias = "SM75_U32x4_LDSM_N", alias = "SM75_U16x8_LDSM_T")]
    #[inline(always)]
    #[track_caller]
    fn load_matrices<T: Element, N: Extent>(self, row: Shared<Self, T>, transposed: bool) -> Fragment<T, N> {
        self.load_matrices_at(Location::caller(), row, transposed)
    }

    #[doc(hidden)]
    fn load_matrices_at<T: Element, N: Extent>(
        self,
        site: Site,
        row: Shared<Self, T>,
        transposed: bool,
    ) -> Fragment<T, N>;

    /// A warp's MMA, `mma.sync.aligned.m16n8k16`: adds the product of 16 rows of A and 8 columns of B to the
    /// accumulator `sums`. For `i8` and FP8 it is `m16n8k32`.
    ///
    /// [`TensorOpA`](crate::layout::TensorOpA), [`TensorOpB`](crate::layout::TensorOpB) and
    /// [`TensorOpC`](crate::layout::TensorOpC) give each lane the right elements.
    #[doc(alias = "mma.sync", alias = "mma.sync.aligned.m16n8k16", alias = "mma.sync.aligned.m16n8k32")]
    #[doc(alias = "mma.sync.m16n8k16", alias = "m16n8k16", alias = "m16n8k32", alias = "mma_sync")]
    #[doc(alias = "arch::Mma", alias = "SM80_16x8x16_F32F16F16F32_TN")]
    #[inline(always)]
    #[track_caller]
    fn mma_m16n8<T: TensorCoreElement>(
        self,
        a: Fragment<T, Times<U4, T::PerWord>>,
        b: Fragment<T, Times<U2, T::PerWord>>,
        sums: Fragment<T::Sum, U4>,
    ) -> Fragment<T::Sum, U4> {
        self.mma_m16n8_at::<T>(Location::caller(), a, b, sums)
    }

    #[doc(hidden)]
    fn mma_m16n8_at<T: TensorCoreElement>(
        self,
        site: Site,
        a: Fragment<T, Times<U4, T::PerWord>>,
        b: Fragment<T, Times<U2, T::PerWord>>,
        sums: Fragment<T::Sum, U4>,
    ) -> Fragment<T::Sum, U4>;

    /// `a * b + c` for two `f16` or two `bf16` at once, each rounded once: `fma.rn.f16x2`.
    ///
    /// It turns quantised weights into an MMA's operands without passing through `f32`.
    ///
    /// ```
    /// # use warploom::{backend::{Ampere, Simulator}, half::f16, prelude::*, typenum::{U1, U2}};
    /// /// Turns the low four bits of each half of a word into a number.
    /// #[warploom::kernel(threads = 1)]
    /// fn unpack<B: Ampere>(thread: B, word: u32, out: GlobalMut<B, f16>) {
    ///     // These bits are 1024 plus the number.
    ///     let biased = Fragment::<u32, U1>::from([word & 0x000f_000f | 0x6400_6400]).recast();
    ///     let [one, bias] = [1.0, -1024.0].map(|x| Fragment::from([f16::from_f32_const(x); 2]));
    ///     out.store::<U2>(thread.fma_pair(biased, one, bias));
    /// }
    ///
    /// let mut out = [f16::ZERO; 2];
    /// assert!(Unpack::simulate(&Simulator::new(), 1, 0x00ab_0073, &mut out).is_clean());
    /// assert_eq!(out.map(f16::to_f32), [3.0, 11.0]);
    /// ```
    #[doc(alias = "__hfma2", alias = "fma.rn.f16x2", alias = "fma.rn.bf16x2")]
    #[inline(always)]
    fn fma_pair<T: Float + TensorCoreElement>(
        self,
        a: Fragment<T, U2>,
        b: Fragment<T, U2>,
        c: Fragment<T, U2>,
    ) -> Fragment<T, U2> {
        let [a, b, c] = [a, b, c].map(|pair| self.cast_all::<T, f64, U2>(pair));
        self.cast_all(Fragment::<f64, U2>::from_fn(|index| a[index] * b[index] + c[index]))
    }

    /// Rounds one MMA's accumulator to the A operand of the next, without leaving its registers.
    ///
    /// Each 8 elements of a [`TensorOpC`](crate::layout::TensorOpC) become one 16 x 16
    /// [`TensorOpA`](crate::layout::TensorOpA), for the same rows and columns. [`Hopper`](super::Hopper) has an
    /// example.
    ///
    /// # Compile-time rules
    ///
    /// `N` is a multiple of 8.
    #[inline(always)]
    fn to_operand<T: Float + TensorCoreElement, N: Extent>(self, sums: Fragment<f32, N>) -> Fragment<T, N> {
        const {
            rule!(
                N::VALUE % 8 == 0,
                "an operand takes 8 sums for each instruction, and {} are not a multiple",
                N::VALUE
            )
        }
        self.round_to(sums)
    }
}

/// The bytes of an [`Ampere::copy_async`]. A size that `cp.async` lacks does not compile.
const fn async_copy_bytes<T, N: Extent>() -> usize {
    let bytes = N::VALUE * size_of::<T>();
    rule!(matches!(bytes, 4 | 8 | 16), "an asynchronous copy moves 4, 8 or 16 bytes, not {}", bytes);
    bytes
}

/// The number of matrices in an [`Ampere::load_matrices`]. A form that `ldmatrix` lacks does not compile.
#[cfg_attr(not(any(feature = "std", target_arch = "nvptx64")), expect(dead_code))]
pub(super) const fn matrix_count<T, N: Extent>() -> usize {
    rule!(size_of::<T>() == 2, "a matrix load takes elements of 2 bytes, not {}", size_of::<T>());
    rule!(matches!(N::VALUE, 2 | 4 | 8), "a matrix load gives each lane 2, 4 or 8 elements, not {}", N::VALUE);
    N::VALUE / 2
}
