//! Loops unrolled by recursion on types, so that every index is a constant and fragments stay in registers.

use typenum::{B0, U1, U2, U4, U8, U16, U32, U64, U128, U256, U512, UInt};

use super::Extent;
use crate::rule::rule;

/// The trip count of an [`unroll!`](crate::unroll) loop, as a type.
///
/// Every [`Extent`] is a count. Implement this on a type of your own to loop a computed number of times.
///
/// ```
/// # use warploom::{backend::Simulator, prelude::*, typenum::U32};
/// use warploom::shape::Count;
///
/// /// The steps of a butterfly reduction over `Lanes` lanes.
/// struct Log2<Lanes>(Lanes);
///
/// impl<Lanes: Extent> Count for Log2<Lanes> {
///     const COUNT: usize = Lanes::VALUE.ilog2() as usize;
/// }
///
/// #[warploom::kernel(threads = 1)]
/// fn distances<B: Backend>(_thread: B, out: GlobalMut<B, u32>) {
///     unroll!(B, Log2<U32>, |step| out.offset(step as i64).write(1 << step));
/// }
///
/// let mut out = [0; 6];
/// assert!(Distances::simulate(&Simulator::new(), 1, &mut out).is_clean());
/// assert_eq!(out, [1, 2, 4, 8, 16, 0]);
/// ```
///
/// # Compile-time rules
///
/// A loop that is unrolled has fewer than 1024 iterations.
pub trait Count {
    /// The number of iterations.
    const COUNT: usize;
}

impl<N: Extent> Count for N {
    const COUNT: usize = N::VALUE;
}

trait PowerOfTwo: Extent {
    fn unroll_from(first: usize, body: &mut impl FnMut(usize));
}

impl PowerOfTwo for U1 {
    #[inline(always)]
    fn unroll_from(first: usize, body: &mut impl FnMut(usize)) {
        body(first);
    }
}

impl<Half: PowerOfTwo> PowerOfTwo for UInt<Half, B0> {
    #[inline(always)]
    fn unroll_from(first: usize, body: &mut impl FnMut(usize)) {
        Half::unroll_from(first, body);
        Half::unroll_from(first + Half::VALUE, body);
    }
}

/// Calls `body` with each index below the count, in one unrolled run for each bit that is set in the count.
#[inline(always)]
pub(crate) fn unroll<N: Count>(mut body: impl FnMut(usize)) {
    const { rule!(N::COUNT < 1024, "a loop of {} iterations is too long to unroll: the limit is 1023", N::COUNT) }
    // The PTX build inlines every call, but optimises a function first unless it is always inlined. So the body is
    // optimised once and then copied, which is several times faster than the other way round.
    #[cfg(target_arch = "nvptx64")]
    let mut body = |index| body(index);
    macro_rules! runs {
        ($($length:ident),*) => {$(
            if const { N::COUNT & $length::VALUE != 0 } {
                $length::unroll_from(N::COUNT & ($length::VALUE - 1), &mut body);
            }
        )*};
    }
    runs!(U1, U2, U4, U8, U16, U32, U64, U128, U256, U512);
}
