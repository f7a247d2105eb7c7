//! The element types of a GEMM: those of its inputs, its accumulator and its output.

use core::marker::PhantomData;

use half::{bf16, f16};

use crate::backend::Backend;
use crate::shape::{Count, Extent};
use crate::tensor::{Element, Fragment, Scalar};
use crate::unroll;

/// An element type for the inputs A and B of a [`Gemm`](super::Gemm), which fixes its accumulator and output types.
///
/// | A and B | accumulator, alpha and beta | C and D |
/// |---|---|---|
/// | `f32` | `f32` | `f32` |
/// | `f64`, on a CPU | `f64` | `f64` |
/// | `f16` | `f32` | `f16`, rounded once |
/// | `bf16` | `f32` | `bf16`, rounded once |
/// | `i8` | `i32`, wrapping | `i32` |
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::{Gemm, GemmElement};
/// use warploom::tensor::Matrix;
///
/// // Bytes accumulate in `i32`, so a result far outside their range is exact.
/// let x = Matrix::row_major(&[100i8, -128], 1, 2);
/// let mut d: [<i8 as GemmElement>::Destination; 1] = [0];
/// Gemm::new(&Cpu::new(), x, x.transposed()).store(Matrix::row_major(&mut d, 1, 1))?;
/// assert_eq!(d, [26_384i32]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "ElementA", alias = "ElementB")]
pub trait GemmElement: Element {
    /// The type of the accumulator, of alpha and of beta.
    #[doc(alias = "ElementAccumulator", alias = "ElementCompute")]
    type Scalar: Sum;

    /// The type of C and D.
    #[doc(alias = "ElementC", alias = "ElementD")]
    type Destination: Element;

    #[doc(hidden)]
    fn widen<B: Backend, N: Extent>(thread: B, values: Fragment<Self::Destination, N>) -> Fragment<Self::Scalar, N>;

    #[doc(hidden)]
    fn narrow<B: Backend, N: Extent>(thread: B, sums: Fragment<Self::Scalar, N>) -> Fragment<Self::Destination, N>;
}

/// The element type of a GEMM's accumulator.
pub trait Sum: Scalar {
    /// The additive identity: adding it changes nothing, not even the sign of a zero.
    const NEUTRAL: Self;

    /// The GELU activation. Only a GEMM that accumulates in `f32` can ask for it, so other types keep this stub.
    #[inline(always)]
    fn gelu(self, _multiply_add: impl Fn(f32, f32, f32) -> f32) -> Self {
        self
    }

    /// `factor * values[i]` for each `i`.
    #[inline(always)]
    fn multiply<B: Backend, N: Extent>(thread: B, factor: Self, values: Fragment<Self, N>) -> Fragment<Self, N> {
        let mut neutral = Fragment::zero();
        unroll!(B, N, |index| neutral[index] = Self::NEUTRAL);
        thread.multiply_add(factor, values, neutral)
    }
}

impl Sum for f32 {
    const NEUTRAL: f32 = -0.0;

    #[inline(always)]
    fn gelu(self, multiply_add: impl Fn(f32, f32, f32) -> f32) -> f32 {
        crate::backend::gelu(self, multiply_add)
    }
}

impl Sum for f64 {
    const NEUTRAL: f64 = -0.0;
}

impl Sum for i32 {
    const NEUTRAL: i32 = 0;
}

macro_rules! outputs_accumulator {
    ($($element:ty => $sum:ty),*) => {$(
        impl GemmElement for $element {
            type Scalar = $sum;
            type Destination = $sum;

            #[inline(always)]
            fn widen<B: Backend, N: Extent>(_: B, values: Fragment<$sum, N>) -> Fragment<$sum, N> {
                values
            }

            #[inline(always)]
            fn narrow<B: Backend, N: Extent>(_: B, sums: Fragment<$sum, N>) -> Fragment<$sum, N> {
                sums
            }
        }
    )*};
}

outputs_accumulator!(f32 => f32, f64 => f64, i8 => i32);

macro_rules! rounds_accumulator {
    ($($element:ty),*) => {$(
        impl GemmElement for $element {
            type Scalar = f32;
            type Destination = $element;

            #[inline(always)]
            fn widen<B: Backend, N: Extent>(thread: B, values: Fragment<$element, N>) -> Fragment<f32, N> {
                thread.to_f32(values)
            }

            #[inline(always)]
            fn narrow<B: Backend, N: Extent>(thread: B, sums: Fragment<f32, N>) -> Fragment<$element, N> {
                thread.round_to(sums)
            }
        }
    )*};
}

rounds_accumulator!(f16, bf16);

/// How many times `Part` goes into `Whole`.
pub struct Parts<Whole, Part>(PhantomData<(Whole, Part)>);

impl<Whole: Extent, Part: Extent> Count for Parts<Whole, Part> {
    const COUNT: usize = Whole::VALUE / Part::VALUE;
}
