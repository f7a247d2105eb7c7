//! Arithmetic on the extents of shapes.
//!
//! Every operation has a result. A const assertion then refuses operands outside its domain, because its message can
//! give the numbers in decimal and a missing impl's cannot.

use core::marker::PhantomData;

use super::Extent;
use super::natural::{Bit, Natural};
use crate::Sealed;
use crate::rule::rule;

/// The result of the operation `Op` on the extents `A` and `B`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Computed<Op, A, B>(PhantomData<(Op, A, B)>);

impl<Op, A, B> Sealed for Computed<Op, A, B> {}

impl<Op: Operation, A: Extent, B: Extent> Extent for Computed<Op, A, B> {
    const VALUE: usize = Op::DOMAIN.admit(A::VALUE, B::VALUE, Self::Number::VALUE);
    type Array<T: Copy> = <Self::Number as Extent>::Array<T>;
    type Number = Op::Output<A::Number, B::Number>;
}

/// An operation on two typenum integers.
pub trait Operation: Copy + Default + Send + Sync + 'static {
    type Output<A: Natural, B: Natural>: Natural;
    const DOMAIN: Domain;
}

/// The operands for which an operation's output is right.
pub enum Domain {
    All,
    FirstNotSmaller,
    SecondNotZero,
    SecondDividesFirst,
}

impl Domain {
    #[track_caller]
    const fn admit(self, a: usize, b: usize, output: usize) -> usize {
        match self {
            Self::FirstNotSmaller => rule!(a >= b, "an extent cannot be negative, but this one is {} - {}", a, b),
            Self::SecondNotZero | Self::SecondDividesFirst => {
                rule!(b != 0, "an extent of {} cannot be divided by 0", a)
            }
            Self::All => {}
        }
        if let Self::SecondDividesFirst = self {
            rule!(a.is_multiple_of(b), "an extent of {} is not a multiple of {}: `ShapeDivFloor` rounds down", a, b);
        }
        output
    }
}

macro_rules! operations {
    ($($name:ident = $output:ty, for $domain:ident;)*) => {$(
        #[derive(Clone, Copy, Debug, Default)]
        pub struct $name;

        impl Operation for $name {
            type Output<A: Natural, B: Natural> = $output;
            const DOMAIN: Domain = Domain::$domain;
        }
    )*};
}

operations! {
    Plus = A::Plus<B>, for All;
    Larger = <A::IsBelow<B> as Bit>::Pick<B, A>, for All;
    Smaller = <A::IsBelow<B> as Bit>::Pick<A, B>, for All;
    Minus = A::Minus<B>, for FirstNotSmaller;
    Floor = A::Quotient<B>, for SecondNotZero;
    Exact = A::Quotient<B>, for SecondDividesFirst;
}
