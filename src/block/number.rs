//! The elements that a block program computes in.

use crate::backend::Backend;
use crate::tensor::Element;

/// An element type whose tiles have arithmetic: `f32`, `f64` or an integer.
///
/// Those tiles have `+`, `-`, `*`, `/`, `max`, `min`, `abs`, `mul_add` and reductions. [Cast](super::Tile::cast) a tile
/// of `f16` or `bf16` to `f32` first.
///
/// No operation can fail. Integers wrap, a division by zero gives a quotient and a remainder of 0, and a shift is by
/// its count modulo the width.
///
/// ```
/// # use warploom::block::prelude::*;
/// # use warploom::{backend::Simulator, tensor::Tensor};
/// use warploom::block::Number;
///
/// #[program(gpu(T = i32))]
/// fn ratio<B: Block, T: Number>(x: Output<B, T, U1, U4>, y: Input<B, T>) {
///     x.store(x.load().abs() / y.load(x.window()));
/// }
///
/// let mut x = [-6, 7, 8];
/// Ratio::run(&Simulator::new(), Tensor::row_major(&mut x, (3,)), Tensor::row_major(&[2, 0, -4][..], (3,)))?;
/// assert_eq!(x, [3, 0, -2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "a block program does no arithmetic in `{Self}`",
    note = "convert a tile of `f16` or `bf16` with `tile.cast::<f32>()`"
)]
pub trait Number: Element + PartialOrd {
    #[doc(hidden)]
    const OPERATORS: Operators<Self>;

    #[doc(hidden)]
    fn fused(thread: impl Backend, a: Self, b: Self, c: Self) -> Self;
}

/// An integer element type: a [`Number`] whose tiles also have `%`, `&`, `|`, `^`, `!`, `<<` and `>>`.
///
/// ```
/// # use warploom::block::prelude::*;
/// # use warploom::{backend::Simulator, tensor::Tensor};
/// use warploom::block::Integer;
///
/// #[program(gpu(T = u32))]
/// fn bit_field<B: Block, T: Integer>(shift: T, mask: T, x: Output<B, T, U1, U4>) {
///     x.store(x.load() >> shift & mask);
/// }
///
/// let mut x = [0x1234_u32, 0xabcd];
/// BitField::run(&Simulator::new(), 4, 0xff, Tensor::row_major(&mut x, (2,)))?;
/// assert_eq!(x, [0x23, 0xbc]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Integer: Number {
    #[doc(hidden)]
    const BIT_OPERATORS: BitOperators<Self>;
}

pub struct Operators<T> {
    pub(super) add: fn(T, T) -> T,
    pub(super) sub: fn(T, T) -> T,
    pub(super) mul: fn(T, T) -> T,
    pub(super) div: fn(T, T) -> T,
    pub(super) max: fn(T, T) -> T,
    pub(super) min: fn(T, T) -> T,
    pub(super) neg: fn(T) -> T,
    pub(super) abs: fn(T) -> T,
}

pub struct BitOperators<T> {
    pub(super) rem: fn(T, T) -> T,
    pub(super) bitand: fn(T, T) -> T,
    pub(super) bitor: fn(T, T) -> T,
    pub(super) bitxor: fn(T, T) -> T,
    pub(super) shl: fn(T, T) -> T,
    pub(super) shr: fn(T, T) -> T,
    pub(super) not: fn(T) -> T,
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Number for $float {
            const OPERATORS: Operators<Self> = Operators {
                add: |a, b| a + b,
                sub: |a, b| a - b,
                mul: |a, b| a * b,
                div: |a, b| a / b,
                max: Self::max,
                min: Self::min,
                neg: |a| -a,
                abs: Self::abs,
            };

            #[inline(always)]
            fn fused(thread: impl Backend, a: Self, b: Self, c: Self) -> Self {
                thread.fma(a, b, c)
            }
        }
    )*};
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl Number for $integer {
            const OPERATORS: Operators<Self> = Operators {
                add: Self::wrapping_add,
                sub: Self::wrapping_sub,
                mul: Self::wrapping_mul,
                div: |a, b| if b == 0 { 0 } else { a.wrapping_div(b) },
                max: Ord::max,
                min: Ord::min,
                neg: Self::wrapping_neg,
                abs: |a| a.abs_diff(0) as Self,
            };

            #[inline(always)]
            fn fused(_: impl Backend, a: Self, b: Self, c: Self) -> Self {
                a.wrapping_mul(b).wrapping_add(c)
            }
        }

        impl Integer for $integer {
            const BIT_OPERATORS: BitOperators<Self> = BitOperators {
                rem: |a, b| a.checked_rem(b).unwrap_or(0),
                bitand: |a, b| a & b,
                bitor: |a, b| a | b,
                bitxor: |a, b| a ^ b,
                shl: |a, b| a.wrapping_shl(b as u32),
                shr: |a, b| a.wrapping_shr(b as u32),
                not: |a| !a,
            };
        }
    )*};
}

floats!(f32, f64);
integers!(i8, u8, i16, u16, i32, u32, i64, u64);
