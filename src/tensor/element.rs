//! The types that a tensor can hold.

use core::fmt::Debug;

use bytemuck::{Pod, cast};
use half::{bf16, f16};
use num_traits::{One, Zero};
use typenum::{U2, U4, U8, U16};

use super::{F8E4M3, F8E5M2};
use crate::Sealed;
use crate::shape::Extent;

/// An element type: a number that kernels can load and store.
///
/// The elements are the integers of 8 to 64 bits, [`F8E4M3`], [`F8E5M2`], `f16`, `bf16`, `f32` and `f64`. Any bits are
/// a valid value, and all-zero bits are zero.
///
/// ```
/// use warploom::{half::f16, shape::Extent, tensor::Element};
///
/// fn widest_access<T: Element>() -> String {
///     format!("{} x {}", T::PerVector::VALUE, T::NAME)
/// }
///
/// assert_eq!([widest_access::<f16>(), widest_access::<i32>()], ["8 x f16", "4 x i32"]);
/// ```
#[doc(alias = "dtype")]
pub trait Element: Sealed + Pod + Debug + PartialEq + Zero + One + Send + Sync {
    /// The type's name in Rust.
    const NAME: &'static str;

    /// How many elements fill 16 bytes, a GPU's widest access: `U16`, `U8`, `U4` or `U2`, for 1, 2, 4 or 8 bytes each.
    type PerVector: Extent;

    #[doc(hidden)]
    const ELEMENT_TYPE: ElementType;
}

/// Lets a conversion pick its instructions for an [`Element`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ElementType {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    E4M3,
    E5M2,
    F16,
    Bf16,
    F32,
    F64,
}

macro_rules! elements {
    ($per_vector:ty: $($element:ident = $variant:ident),*) => {$(
        impl Sealed for $element {}

        impl Element for $element {
            const NAME: &'static str = stringify!($element);
            #[doc(hidden)]
            type PerVector = $per_vector;
            const ELEMENT_TYPE: ElementType = ElementType::$variant;
        }
    )*};
}

elements!(U16: i8 = I8, u8 = U8, F8E4M3 = E4M3, F8E5M2 = E5M2);
elements!(U8: f16 = F16, bf16 = Bf16, i16 = I16, u16 = U16);
elements!(U4: f32 = F32, i32 = I32, u32 = U32);
elements!(U2: f64 = F64, i64 = I64, u64 = U64);

/// An element type that a thread [multiplies and adds](crate::backend::Backend::multiply_add) in: `f32`, `f64` or
/// `i32`.
///
/// ```
/// # use warploom::{backend::Simulator, prelude::*};
/// use warploom::tensor::Scalar;
///
/// #[warploom::kernel(threads = 1)]
/// fn axpy<B: Backend, T: Scalar>(thread: B, a: T, x: Global<B, T>, y: GlobalMut<B, T>) {
///     y.write(thread.fma(a, x.read(), y.read()));
/// }
///
/// let mut y = [1];
/// assert!(Axpy::<i32>::simulate(&Simulator::new(), 1, 3, &[4], &mut y).is_clean());
/// assert_eq!(y, [13]);
/// ```
#[diagnostic::on_unimplemented(
    message = "a thread does no arithmetic in `{Self}`",
    note = "it has `f32`, `f64` and `i32`. Convert a fragment of `f16` or `bf16` with `thread.to_f32(fragment)`"
)]
pub trait Scalar: Element + PartialOrd {
    #[doc(hidden)]
    const KIND: ScalarKind;

    /// The maximum of two values. A NaN loses to a number.
    #[doc(hidden)]
    #[inline(always)]
    fn greater(self, other: Self) -> Self {
        match <Self as Scalar>::KIND {
            ScalarKind::F32 => cast(f32::max(cast(self), cast(other))),
            ScalarKind::F64 => cast(f64::max(cast(self), cast(other))),
            ScalarKind::I32 => cast(i32::max(cast(self), cast(other))),
        }
    }

    /// The minimum of two values. A NaN loses to a number.
    #[doc(hidden)]
    #[inline(always)]
    fn lesser(self, other: Self) -> Self {
        match <Self as Scalar>::KIND {
            ScalarKind::F32 => cast(f32::min(cast(self), cast(other))),
            ScalarKind::F64 => cast(f64::min(cast(self), cast(other))),
            ScalarKind::I32 => cast(i32::min(cast(self), cast(other))),
        }
    }
}

/// Lets a back end pick an instruction for a [`Scalar`].
#[derive(Clone, Copy)]
pub enum ScalarKind {
    F32,
    F64,
    I32,
}

/// An element type that a thread [converts](crate::backend::Backend::to_f32) to and from `f32`: `f16`, `bf16` or `f32`.
///
/// ```
/// # use warploom::{backend::Simulator, half::bf16, prelude::*, typenum::U2};
/// use warploom::tensor::Float;
///
/// #[warploom::kernel(threads = 1)]
/// fn halve<B: Backend, T: Float>(thread: B, x: GlobalMut<B, T>) {
///     let wide = thread.to_f32(x.load::<U2>());
///     x.store(thread.round_to(wide.map(|value| 0.5 * value)));
/// }
///
/// let mut x = [3.0, 8.0].map(bf16::from_f32);
/// assert!(Halve::<bf16>::simulate(&Simulator::new(), 1, &mut x).is_clean());
/// assert_eq!(x.map(bf16::to_f32), [1.5, 4.0]);
/// ```
#[doc(alias = "half_t", alias = "bfloat16_t", alias = "__half", alias = "__nv_bfloat16")]
#[diagnostic::on_unimplemented(message = "`{Self}` is not `f32`, `f16` or `bf16`")]
pub trait Float: Element {
    #[doc(hidden)]
    const KIND: FloatKind;
}

/// Lets a back end pick an instruction for a [`Float`].
#[derive(Clone, Copy)]
pub enum FloatKind {
    F16,
    Bf16,
    F32,
}

macro_rules! kinds {
    ($class:ident, $kind:ident: $($element:ty = $variant:ident),*) => {$(
        impl $class for $element {
            const KIND: $kind = $kind::$variant;
        }
    )*};
}

kinds!(Scalar, ScalarKind: f32 = F32, f64 = F64, i32 = I32);
kinds!(Float, FloatKind: f16 = F16, bf16 = Bf16, f32 = F32);
