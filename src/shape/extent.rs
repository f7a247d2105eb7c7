//! Lengths known at compile time, and the arrays that they give.

use core::marker::PhantomData;

use typenum::{UInt, UTerm};

use super::natural::{Bit, Natural};
use crate::Sealed;

/// A length known at compile time, as a type.
///
/// It is a [`typenum`] unsigned integer, a product of two made with [`Times`], or an extent of a shape that the
/// [algebra](super::Shape) gave. This one bound is all that generic code needs to hold a
/// [`Fragment`](crate::tensor::Fragment) of the length or to [`unroll!`](crate::unroll) a loop over it.
///
/// ```
/// use warploom::{shape::Extent, tensor::Fragment, typenum::U4};
///
/// fn ramp<N: Extent>() -> Fragment<f32, N> {
///     Fragment::from_fn(|index| index as f32 / N::VALUE as f32)
/// }
///
/// assert_eq!(*ramp::<U4>(), [0.0, 0.25, 0.5, 0.75]);
/// ```
#[doc(alias = "Int")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an extent",
    note = "write a typenum integer, such as `U64` from `warploom::typenum`, or bound a parameter by `Extent`"
)]
pub trait Extent: Sealed + Copy + Default + Send + Sync + 'static {
    /// The length.
    const VALUE: usize;

    /// An array of `VALUE` elements, with no padding.
    #[doc(hidden)]
    type Array<T: Copy>: Copy;

    /// The length as a plain typenum integer.
    #[doc(hidden)]
    type Number: Natural;
}

impl Sealed for UTerm {}
impl<Half, Low> Sealed for UInt<Half, Low> {}
impl<A, B> Sealed for Times<A, B> {}

impl Extent for UTerm {
    const VALUE: usize = 0;
    type Array<T: Copy> = [T; 0];
    type Number = Self;
}

impl<Half: Extent, Low: Bit> Extent for UInt<Half, Low> {
    const VALUE: usize = 2 * Half::VALUE + Low::BOOL as usize;
    type Array<T: Copy> = Low::Append<[Half::Array<T>; 2], T>;
    type Number = <Half::Number as Natural>::Push<Low>;
}

/// The product of two extents. Unlike [`typenum::Prod`] it puts no bound in a `where` clause.
///
/// ```
/// use warploom::shape::{Extent, Times};
/// use warploom::typenum::{U3, U8};
///
/// assert_eq!(Times::<U3, U8>::VALUE, 24);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Times<A, B>(PhantomData<(A, B)>);

impl<A: Extent, B: Extent> Extent for Times<A, B> {
    const VALUE: usize = A::VALUE * B::VALUE;
    type Array<T: Copy> = A::Array<B::Array<T>>;
    type Number = <A::Number as Natural>::Times<B::Number>;
}

/// The quotient of two extents, rounded down, as a typenum integer.
///
/// Unlike [`typenum::Quot`] it puts no bound in a `where` clause. A divisor of 0 is not refused, and gives an arbitrary
/// result.
///
/// ```
/// use warploom::shape::{Extent, Over, Times};
/// use warploom::tensor::Fragment;
/// use warploom::typenum::{U4, U32, U64};
///
/// fn share<Rows: Extent>() -> Fragment<f32, Over<Times<Rows, U64>, U32>> {
///     Fragment::zero()
/// }
///
/// assert_eq!(share::<U4>().len(), 8);
/// ```
pub type Over<A, B> = <<A as Extent>::Number as Natural>::Quotient<<B as Extent>::Number>;

pub(crate) type Plus<A, B> = <<A as Extent>::Number as Natural>::Plus<<B as Extent>::Number>;
pub(crate) type Least<A, B> = super::arithmetic::Computed<super::arithmetic::Smaller, A, B>;
pub(crate) type Greatest<A, B> = super::arithmetic::Computed<super::arithmetic::Larger, A, B>;
pub(crate) type Minus<A, B> = <<A as Extent>::Number as Natural>::Minus<<B as Extent>::Number>;
