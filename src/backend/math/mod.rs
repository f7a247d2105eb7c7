//! Elementary functions and conversions.
//!
//! None has a branch or a call, so that a CPU vectorises it: each `if` picks between two values that
//! are already computed. Each series is a minimax fit, and lists its highest power first.

mod activation;
mod cast;
mod exponential;
mod logarithm;
mod precision;
pub(super) mod rounding;
mod trigonometry;

pub(crate) use activation::gelu;
pub(crate) use exponential::power_of_two;
use typenum::U1;

use super::Backend;
use crate::shape::Extent;
use crate::tensor::{Element, Fragment};

/// Elementary functions of `f32`, and conversions between elements. Every [`Backend`] has them.
///
/// An error is the greatest distance from the exact result, in units in its last place (ulp). It holds on every back
/// end, subnormals included, but back ends may differ within it. NaN, the infinities and the signs of zeros are treated
/// as by the methods of `f32`. On a CPU, [`Fragment::map`] makes vector instructions of these functions.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::half::f16;
/// use warploom::prelude::*;
/// use warploom::typenum::U2;
///
/// /// Rotary position embedding: each thread turns one pair of a head of 64.
/// #[warploom::kernel(threads = 32)]
/// fn rope<B: Backend>(thread: B, head: GlobalMut<B, f16>, position: u32) {
///     let pair = head.offset(2 * i64::from(thread.thread_index()));
///     let frequency = thread.powf(10_000.0, thread.thread_index() as f32 / -32.0);
///     let angle = thread.cast::<u32, f32>(position) * frequency;
///     let (sin, cos) = (thread.sin(angle), thread.cos(angle));
///     let x = thread.cast_all::<f16, f32, U2>(pair.load());
///     pair.store(thread.cast_all::<f32, f16, U2>([x[0] * cos - x[1] * sin, x[0] * sin + x[1] * cos].into()));
/// }
///
/// let mut head = [f16::ONE, f16::ZERO].repeat(32);
/// assert!(Rope::simulate(&Simulator::new(), 1, &mut head, 1_000_000).is_clean());
/// assert_eq!(head[..2], [1e6f64.cos(), 1e6f64.sin()].map(f16::from_f64));
/// ```
pub trait Math: Backend {
    /// A fast division, within 2.5 ulp. On a GPU this is a few instructions, where `/` is a routine.
    #[doc(alias = "div", alias = "div.full", alias = "__fdividef", alias = "fdiv")]
    #[inline(always)]
    #[track_caller]
    fn divide(self, dividend: f32, divisor: f32) -> f32 {
        self.traced([dividend, divisor], self.quotient(dividend, divisor))
    }

    /// The square root, within 2.5 ulp.
    #[doc(alias = "sqrtf", alias = "sqrt.approx")]
    #[inline(always)]
    #[track_caller]
    fn sqrt(self, x: f32) -> f32 {
        self.traced([x; 2], self.square_root(x))
    }

    /// The exponential `eˣ`, within 4 ulp. [`exp2`](Backend::exp2) is faster.
    #[doc(alias = "expf")]
    #[inline(always)]
    fn exp(self, x: f32) -> f32 {
        exponential::exp(self, x).product()
    }

    /// The natural logarithm, within 2 ulp.
    #[doc(alias = "log", alias = "logf")]
    #[inline(always)]
    #[track_caller]
    fn ln(self, x: f32) -> f32 {
        self.traced([x; 2], logarithm::ln(self, x))
    }

    /// The logarithm to base 2, within 3 ulp. It is exact for a power of two.
    #[doc(alias = "log2f", alias = "lg2")]
    #[inline(always)]
    #[track_caller]
    fn log2(self, x: f32) -> f32 {
        self.traced([x; 2], logarithm::log2(self, x))
    }

    /// `base` to the `power`, within 8 ulp. A negative `base` gives NaN unless `power` is whole.
    #[doc(alias = "pow")]
    #[inline(always)]
    #[track_caller]
    fn powf(self, base: f32, power: f32) -> f32 {
        self.traced([base, power], exponential::powf(self, base, power))
    }

    /// The sine of `x` radians, within 3 ulp if `|x|` is at most 2²², which is 4,194,304. Past that it is NaN.
    #[doc(alias = "sinf")]
    #[inline(always)]
    #[track_caller]
    fn sin(self, x: f32) -> f32 {
        self.traced([x; 2], trigonometry::sin(self, x))
    }

    /// The cosine of `x` radians, within 3 ulp if `|x|` is at most 2²², which is 4,194,304. Past that it is NaN.
    #[doc(alias = "cosf")]
    #[inline(always)]
    #[track_caller]
    fn cos(self, x: f32) -> f32 {
        self.traced([x; 2], trigonometry::cos(self, x))
    }

    /// The hyperbolic tangent, within 4 ulp.
    #[doc(alias = "tanhf")]
    #[inline(always)]
    fn tanh(self, x: f32) -> f32 {
        activation::tanh(self, x)
    }

    /// The error function, within 3 ulp.
    #[doc(alias = "erff")]
    #[inline(always)]
    fn erf(self, x: f32) -> f32 {
        activation::erf(self, x)
    }

    /// The sigmoid `1 / (1 + e⁻ˣ)`, within 8 ulp.
    #[doc(alias = "logistic")]
    #[inline(always)]
    fn sigmoid(self, x: f32) -> f32 {
        activation::sigmoid(self, x).product()
    }

    /// The SiLU activation, `x` times its [sigmoid](Self::sigmoid), within 8 ulp.
    #[doc(alias = "swish")]
    #[inline(always)]
    fn silu(self, x: f32) -> f32 {
        activation::silu(self, x)
    }

    /// The GELU activation `x Φ(x)`, where Φ is the normal distribution function. [`Gemm`](crate::kernel::Gemm) uses
    /// the same routine.
    ///
    /// Its error is absolute: under 1e-6, and under `3e-6 |x|` if `x` is not subnormal. From -6 down it is `+0.0`.
    #[inline(always)]
    fn gelu(self, x: f32) -> f32 {
        gelu(
            x,
            #[inline(always)]
            |a, b, c| self.fma(a, b, c),
        )
    }

    /// The greatest whole number that is not above `x`.
    #[doc(alias = "floorf", alias = "cvt.rmi")]
    #[inline(always)]
    fn floor(self, x: f32) -> f32 {
        self.whole_below(x)
    }

    /// The least whole number that is not below `x`.
    #[doc(alias = "ceilf")]
    #[inline(always)]
    fn ceil(self, x: f32) -> f32 {
        -self.floor(-x)
    }

    /// Rounds `x` towards zero, to a whole number.
    #[doc(alias = "truncf")]
    #[inline(always)]
    fn trunc(self, x: f32) -> f32 {
        self.floor(x.abs()).copysign(x)
    }

    /// The nearest whole number. A tie goes away from zero.
    #[doc(alias = "roundf")]
    #[inline(always)]
    fn round(self, x: f32) -> f32 {
        // With a full half, the sum would round up from just under a tie.
        self.floor(x.abs() + const { 0.5f32.next_down() }).copysign(x)
    }

    /// The nearest whole number. A tie goes to the even one. It is faster than [`round`](Self::round).
    #[doc(alias = "rint", alias = "rintf", alias = "nearbyintf", alias = "cvt.rni")]
    #[inline(always)]
    fn round_ties_even(self, x: f32) -> f32 {
        self.nearest_whole(x)
    }

    /// Converts between any two element types as `value as To` does, FP8, `f16` and `bf16` included.
    ///
    /// To a float, it rounds once, to nearest, ties to even. From a float to an integer, it drops the fraction and
    /// saturates, and NaN gives 0. Between integers, it wraps. On a GPU, rounding to `bf16` needs sm_80.
    #[doc(alias = "convert", alias = "cvt", alias = "NumericConverter", alias = "static_cast")]
    #[doc(alias = "__float2half", alias = "__float2bfloat16", alias = "__float2int_rz")]
    #[inline(always)]
    fn cast<From: Element, To: Element>(self, value: From) -> To {
        self.cast_all::<From, To, U1>([value].into())[0]
    }

    /// Converts each element of a fragment as [`cast`](Self::cast) does, several `f16` or `bf16` to an instruction.
    #[doc(alias = "NumericArrayConverter")]
    #[inline(always)]
    fn cast_all<From: Element, To: Element, N: Extent>(self, values: Fragment<From, N>) -> Fragment<To, N> {
        cast::all(self, values)
    }
}

impl<B: Backend> Math for B {}
