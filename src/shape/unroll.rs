//! Loops unrolled by recursion on types, so that every index is a constant and fragments stay in registers.

use typenum::{B0, U1, U2, U4, U8, U16, U32, U64, U128, U256, U512, UInt};

use super::Extent;
use crate::rule::rule;

/// How often an [`unroll!`](crate::unroll) loop runs: less than 1024 times.
///
/// Every [`Extent`] is a count. Implement this on a type of your own to loop a computed number of times.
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

/// Runs one stretch of iterations for each bit that is set in the count.
#[inline(always)]
pub(crate) fn unroll<N: Count>(mut body: impl FnMut(usize)) {
    const { rule!(N::COUNT < 1024, "a loop of {} iterations is too long to unroll: the limit is 1023", N::COUNT) }
    // The PTX build inlines every call, but optimises a function first unless it is always inlined. So the body is
    // optimised once and then copied, which is several times faster than the other way round.
    #[cfg(target_arch = "nvptx64")]
    let mut body = |index| body(index);
    macro_rules! stretches {
        ($($length:ident),*) => {$(
            if const { N::COUNT & $length::VALUE != 0 } {
                $length::unroll_from(N::COUNT & ($length::VALUE - 1), &mut body);
            }
        )*};
    }
    stretches!(U1, U2, U4, U8, U16, U32, U64, U128, U256, U512);
}
