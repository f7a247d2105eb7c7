//! Lengths known at compile time, and the arrays that they give.

use core::marker::PhantomData;

use typenum::{B0, B1, UInt, UTerm};

use crate::Sealed;

/// A length known at compile time: a [`typenum`] unsigned integer, a product of two made with [`Times`], or an
/// extent of a shape that the [algebra](super::Shape) gave.
///
/// This one bound is all that generic code needs to hold a [`Fragment`](crate::tensor::Fragment) of the length or to
/// [`unroll!`](crate::unroll) a loop over it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an extent",
    note = "write a typenum integer, such as `U64` from `warploom::typenum`, or bound a parameter by `Extent`"
)]
pub trait Extent: Sealed + Copy + Default + Send + Sync + 'static {
    /// The length.
    const VALUE: usize;

    /// `VALUE` elements with nothing between them.
    #[doc(hidden)]
    type Array<T: Copy>: Copy;
}

impl Sealed for UTerm {}
impl<Half, Bit> Sealed for UInt<Half, Bit> {}
impl<A, B> Sealed for Times<A, B> {}

impl Extent for UTerm {
    const VALUE: usize = 0;
    type Array<T: Copy> = [T; 0];
}

impl<Half: Extent> Extent for UInt<Half, B0> {
    const VALUE: usize = 2 * Half::VALUE;
    type Array<T: Copy> = [Half::Array<T>; 2];
}

impl<Half: Extent> Extent for UInt<Half, B1> {
    const VALUE: usize = 2 * Half::VALUE + 1;
    type Array<T: Copy> = OneMore<[Half::Array<T>; 2], T>;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct OneMore<Even, T>(Even, T);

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
}
