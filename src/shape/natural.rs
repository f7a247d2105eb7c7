//! Arithmetic on typenum's integers, as generic associated types.
//!
//! typenum makes each operation a trait, which generic code must then name in a `where` clause. Here every integer has
//! every operation, so no bound is needed. A result is typenum's own integer, with no leading zeros.

use typenum::{B0, B1, U0, U1, UInt, UTerm};

use super::Extent;

pub trait Bit: typenum::Bit + Send + Sync {
    type Not: Bit;
    type And<Other: Bit>: Bit;
    type Xor<Other: Bit>: Bit;
    type Pick<IfSet: Natural, IfClear: Natural>: Natural;
    /// The array `Even`, with one more element if the bit is set.
    type Append<Even: Copy, T: Copy>: Copy;
}

impl Bit for B0 {
    type Not = B1;
    type And<Other: Bit> = B0;
    type Xor<Other: Bit> = Other;
    type Pick<IfSet: Natural, IfClear: Natural> = IfClear;
    type Append<Even: Copy, T: Copy> = Even;
}

impl Bit for B1 {
    type Not = B0;
    type And<Other: Bit> = Other;
    type Xor<Other: Bit> = Other::Not;
    type Pick<IfSet: Natural, IfClear: Natural> = IfSet;
    type Append<Even: Copy, T: Copy> = OneMore<Even, T>;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct OneMore<Even, T>(Even, T);

/// A typenum integer with its arithmetic. Every operation has a result, which is arbitrary if a difference is negative
/// or a divisor is 0.
pub trait Natural: Extent {
    type Half: Natural;
    type IsOdd: Bit;
    type IsPositive: Bit;
    /// `2 * Self + Low`.
    type Push<Low: Bit>: Natural;
    type Next: Natural;
    type Plus<N: Natural>: Natural;
    type Minus<N: Natural>: Natural;
    type IsBelow<N: Natural>: Bit;
    type Times<N: Natural>: Natural;
    type Quotient<N: Natural>: Natural;
    type Remainder<N: Natural>: Natural;
}

impl Natural for UTerm {
    type Half = U0;
    type IsOdd = B0;
    type IsPositive = B0;
    type Push<Low: Bit> = Low::Pick<U1, U0>;
    type Next = U1;
    type Plus<N: Natural> = N;
    type Minus<N: Natural> = U0;
    type IsBelow<N: Natural> = N::IsPositive;
    type Times<N: Natural> = U0;
    type Quotient<N: Natural> = U0;
    type Remainder<N: Natural> = U0;
}

/// Half of `N`, plus a carry or a borrow from the lowest bits.
type HalfWith<Carry, N> = <Carry as Bit>::Pick<<<N as Natural>::Half as Natural>::Next, <N as Natural>::Half>;
type HalfToSubtract<Low, N> = HalfWith<<<Low as Bit>::Not as Bit>::And<<N as Natural>::IsOdd>, N>;

/// In long division, the remainder so far with the next bit brought down.
type BroughtDown<High, Low, N> = <<High as Natural>::Remainder<N> as Natural>::Push<Low>;

impl<High: Natural, Low: Bit> Natural for UInt<High, Low> {
    type Half = High;
    type IsOdd = Low;
    type IsPositive = B1;
    type Push<Lower: Bit> = UInt<Self, Lower>;
    type Next = Low::Pick<UInt<High::Next, B0>, UInt<High, B1>>;
    type Plus<N: Natural> = <High::Plus<HalfWith<Low::And<N::IsOdd>, N>> as Natural>::Push<Low::Xor<N::IsOdd>>;
    type Minus<N: Natural> = <High::Minus<HalfToSubtract<Low, N>> as Natural>::Push<Low::Xor<N::IsOdd>>;
    type IsBelow<N: Natural> = High::IsBelow<HalfToSubtract<Low, N>>;
    type Times<N: Natural> = <Low::Pick<N, U0> as Natural>::Plus<<High::Times<N> as Natural>::Push<B0>>;
    type Quotient<N: Natural> =
        <High::Quotient<N> as Natural>::Push<<<BroughtDown<High, Low, N> as Natural>::IsBelow<N> as Bit>::Not>;
    type Remainder<N: Natural> = <<BroughtDown<High, Low, N> as Natural>::IsBelow<N> as Bit>::Pick<
        BroughtDown<High, Low, N>,
        <BroughtDown<High, Low, N> as Natural>::Minus<N>,
    >;
}
