//! Epilogues: what a GEMM does to each element of its result before storing it.

use bytemuck::{Pod, Zeroable};

use super::element::GemmElement;
use crate::backend::Backend;
use crate::shape::Extent;
use crate::tensor::{Element, Fragment};
use crate::{Token, unroll};

/// A custom GEMM epilogue: a function that a [`Gemm`](super::Gemm) applies to each element of its result, before
/// rounding it.
///
/// `Sum` is the accumulator's type, [`GemmElement::Scalar`]. The value holds the function's parameters, and is copied
/// to the device. [`fuse!`](crate::fuse) builds it into the kernels.
///
/// ```
/// # use warploom::bytemuck::{Pod, Zeroable};
/// # use warploom::{backend::Cpu, kernel::{Epilogue, Gemm, Position}, tensor::Matrix};
/// #[derive(Clone, Copy, Pod, Zeroable)]
/// #[bytemuck(crate = "warploom::bytemuck")]
/// #[repr(C)]
/// struct LeakyRelu(f32);
///
/// impl Epilogue<f32> for LeakyRelu {
///     #[inline(always)]
///     fn apply(self, value: f32, _: Position) -> f32 {
///         if value < 0.0 { self.0 * value } else { value }
///     }
/// }
/// warploom::fuse!(leaky_relu = LeakyRelu for f32: simd);
///
/// let (a, b, mut d) = (Matrix::row_major(&[2.0f32], 1, 1), Matrix::row_major(&[3.0, -4.0], 1, 2), [0.0; 2]);
/// Gemm::new(&Cpu::new(), a, b).epilogue(LeakyRelu(0.25)).store(Matrix::row_major(&mut d, 1, 2))?;
/// assert_eq!(d, [6.0, -2.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "EpilogueOutputOp", alias = "LinearCombinationGeneric")]
pub trait Epilogue<Sum: Element>: Pod + Send + Sync {
    /// Returns the element to store at `at`, where `alpha * A * B + beta * C + bias` is `value`.
    ///
    /// It sees the sum over all of K, even if K is split. A GPU also calls it for positions past the edge of D, and
    /// drops those results.
    ///
    /// Mark it `#[inline(always)]`. For a GPU it must not be able to panic.
    fn apply(self, value: Sum, at: Position) -> Sum;

    /// Applies the epilogue to a fragment. The token keeps other crates from overriding this, which would give safe
    /// code a back end, and so raw memory.
    #[doc(hidden)]
    #[inline(always)]
    fn apply_all<B: Backend, N: Extent>(
        self,
        _: Token,
        _: B,
        values: &mut Fragment<Sum, N>,
        at: impl Fn(usize) -> Position,
    ) {
        unroll!(B, N, |index| values[index] = self.apply(values[index], at(index)));
    }

    #[doc(hidden)]
    #[inline(always)]
    fn changes_nothing(self, _: Token) -> bool {
        false
    }

    /// Whether each pair of columns becomes one, by SwiGLU.
    #[doc(hidden)]
    #[inline(always)]
    fn is_gated(self, _: Token) -> bool {
        false
    }

    /// Calls `run` with this value. An epilogue that picks between functions passes each choice as a constant.
    #[doc(hidden)]
    #[inline(always)]
    fn specialise(self, _: Token, run: impl Fn(Self)) {
        run(self);
    }
}

/// The coordinates of an element of D, as a GEMM gives them to an [`Epilogue`].
///
/// They are those of the D that the caller described, whatever its order.
///
/// ```
/// # use warploom::bytemuck::{Pod, Zeroable};
/// # use warploom::{backend::Cpu, kernel::{Epilogue, Gemm, Position}, tensor::Matrix};
/// # #[derive(Clone, Copy, Pod, Zeroable)]
/// # #[bytemuck(crate = "warploom::bytemuck")]
/// # #[repr(C)]
/// /// Adds a constant to the diagonal.
/// struct Ridge(f32);
///
/// impl Epilogue<f32> for Ridge {
///     #[inline(always)]
///     fn apply(self, value: f32, at: Position) -> f32 {
///         if at.row == at.column { value + self.0 } else { value }
///     }
/// }
/// warploom::fuse!(ridge = Ridge for f32: simd);
///
/// let (x, mut d) = (Matrix::row_major(&[1.0f32, 2.0], 1, 2), [0.0; 4]);
/// Gemm::new(&Cpu::new(), x.transposed(), x).epilogue(Ridge(0.5)).store(Matrix::row_major(&mut d, 2, 2))?;
/// assert_eq!(d, [1.5, 2.0, 2.0, 4.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position {
    /// The index of the element's matrix in the batch, or in a grouped GEMM of its group.
    pub batch: u32,
    /// The element's row.
    pub row: i32,
    /// The element's column.
    pub column: i32,
}

/// An [`Epilogue`] that [`fuse!`](crate::fuse) has built into the GEMM kernels for operands of type `T`.
///
/// Use it as the bound of code that takes any epilogue.
///
/// ```
/// # use warploom::bytemuck::{Pod, Zeroable};
/// # use warploom::{backend::Cpu, kernel::{Epilogue, Fused, Gemm, Position}, tensor::Matrix};
/// # #[derive(Clone, Copy, Pod, Zeroable)]
/// # #[bytemuck(crate = "warploom::bytemuck")]
/// # #[repr(C)]
/// # struct AtMost(f32);
/// # impl Epilogue<f32> for AtMost {
/// #     fn apply(self, value: f32, _: Position) -> f32 { value.min(self.0) }
/// # }
/// fn square(a: &[f32; 4], epilogue: impl Fused<f32>) -> [f32; 4] {
///     let (a, mut d) = (Matrix::row_major(a, 2, 2), [0.0; 4]);
///     Gemm::new(&Cpu::new(), a, a).epilogue(epilogue).store(Matrix::row_major(&mut d, 2, 2)).unwrap();
///     d
/// }
///
/// // `AtMost` is an `Epilogue<f32>`, and this makes it `Fused<f32>`.
/// warploom::fuse!(at_most = AtMost for f32: simd);
/// assert_eq!(square(&[1.0, 2.0, 3.0, 4.0], AtMost(12.0)), [7.0, 10.0, 12.0, 12.0]);
/// ```
///
/// # Safety
///
/// Do not implement it by hand. A launch finds its entry point by name, and only [`fuse!`](crate::fuse) makes sure that
/// the entry points with this epilogue's name take this type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has not been fused into the kernels for `{T}`",
    note = "implement `Epilogue` for it, and name it in `warploom::fuse!`"
)]
pub unsafe trait Fused<T: GemmElement>: Epilogue<T::Scalar> {
    /// The prefix of the entry points' names.
    #[doc(hidden)]
    const PREFIX: &'static str;

    #[doc(hidden)]
    const KERNELS: &'static [&'static str];
}

/// The default epilogue of a [`Gemm`](super::Gemm): no activation, [ReLU](super::Gemm::relu),
/// [GELU](super::Gemm::gelu) or [SwiGLU](super::Gemm::swiglu).
///
/// The choice is made at run time, so all share one type and one set of kernels.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::{Activation, Gemm};
/// use warploom::tensor::Matrix;
///
/// let (cpu, x, w) = (Cpu::new(), Matrix::row_major(&[2.0f32], 1, 1), Matrix::row_major(&[3.0, -4.0], 1, 2));
/// for (is_hidden, expected) in [(false, [7.0, -7.0]), (true, [7.0, 0.0])] {
///     let (layer, mut y) = (Gemm::new(&cpu, x, w).bias(&[1.0, 1.0]), [0.0; 2]);
///     let layer: Gemm<Cpu, f32, Activation> = if is_hidden { layer.relu() } else { layer };
///     layer.store(Matrix::row_major(&mut y, 1, 2))?;
///     assert_eq!(y, expected);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Activation(u32);

impl Activation {
    #[cfg(feature = "std")]
    pub(super) const NONE: Self = Self(0);
    pub(super) const RELU: Self = Self(1);
    pub(super) const GELU: Self = Self(2);
    pub(super) const SWIGLU: Self = Self(3);
}

// SAFETY: `warploom-cuda` compiles every kernel for this type, under this prefix.
unsafe impl<T: GemmElement> Fused<T> for Activation {
    const PREFIX: &'static str = "warploom";
    const KERNELS: &'static [&'static str] = &["hopper", "ampere", "volta", "dp4a", "simt"];
}

impl<S: super::element::Sum> Epilogue<S> for Activation {
    #[inline(always)]
    fn apply(self, value: S, _: Position) -> S {
        match self {
            Self::RELU => relu(value),
            Self::GELU => value.gelu(|a, b, c| a * b + c),
            _ => value,
        }
    }

    /// Branches on the activation once, for all the elements.
    #[inline(always)]
    fn apply_all<B: Backend, N: Extent>(
        self,
        _: Token,
        thread: B,
        values: &mut Fragment<S, N>,
        _: impl Fn(usize) -> Position,
    ) {
        let fused = |a: f32, b: f32, c: f32| thread.fma(a, b, c);
        match self {
            Self::RELU => unroll!(B, N, |index| values[index] = relu(values[index])),
            Self::GELU => unroll!(B, N, |index| values[index] = values[index].gelu(fused)),
            _ => {}
        }
    }

    #[inline(always)]
    fn changes_nothing(self, _: Token) -> bool {
        !matches!(self, Self::RELU | Self::GELU | Self::SWIGLU)
    }

    #[inline(always)]
    fn is_gated(self, _: Token) -> bool {
        self == Self::SWIGLU
    }

    /// Gives each activation its own loop. With one loop, a CPU would compute both activations and then select.
    #[inline(always)]
    fn specialise(self, _: Token, run: impl Fn(Self)) {
        match self {
            Self::RELU => run(Self::RELU),
            Self::GELU => run(Self::GELU),
            _ => {}
        }
    }
}

/// A NaN stays a NaN.
#[inline(always)]
fn relu<S: Element + PartialOrd>(value: S) -> S {
    if value < S::zero() { S::zero() } else { value }
}
