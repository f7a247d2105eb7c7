//! The `wgmma` instruction, whose list of operands is as long as its accumulator.

use crate::backend::ampere::Format;
use crate::backend::products::Product;
use crate::shape::Extent;
use crate::tensor::Fragment;

/// Calls `$then!` with the indices doubled once for each `x`.
macro_rules! with_indices {
    ([] $indices:tt $then:ident!($($arguments:tt)*)) => { $then!($indices $($arguments)*) };
    ([x $($more:tt)*] [$($index:expr),*] $($call:tt)*) => { with_indices!([$($more)*] [$(2 * $index, 2 * $index + 1),*] $($call)*) };
}

macro_rules! next_operand {
    ($index:expr) => {
        ", {}"
    };
}

macro_rules! emit {
    ([$first:expr $(, $index:expr)*] $words:ident, $form:literal, $rest:literal, $($operands:tt)*) => {
        warp_asm!(
            concat!("wgmma.mma_async.sync.aligned.m64n{columns}", $form),
            concat!("{{{}", $(next_operand!($index),)* "}}, ", $rest, ";"),
            inout(reg32) $words[$first], $(inout(reg32) $words[$index],)*
            columns = const 2 * N::VALUE,
            $($operands)*
            options(nostack),
        )
    };
}

macro_rules! emit_floats {
    ($indices:tt $words:ident, $($rest:tt)*) => {
        if const { matches!(P::FORMAT, Format::F16) } {
            emit!($indices $words, "k16.f32.f16.f16", $($rest)*)
        } else {
            emit!($indices $words, "k16.f32.bf16.bf16", $($rest)*)
        }
    };
}

/// Calls `$emit!` with the indices of the accumulator's registers, and those registers as an array.
macro_rules! by_size {
    ($emit:ident!($words:ident, $($rest:tt)*)) => {
        by_size!(16: [x x x x], $emit, $words, $($rest)*);
        by_size!(32: [x x x x x], $emit, $words, $($rest)*);
        by_size!(64: [x x x x x x], $emit, $words, $($rest)*);
        by_size!(128: [x x x x x x x], $emit, $words, $($rest)*);
    };
    ($length:literal: $doublings:tt, $emit:ident, $words:ident, $($rest:tt)*) => {
        if const { N::VALUE == $length } {
            // SAFETY: the fragment is that many words. The launch vouches for the descriptors' memory, and that the
            // whole warpgroup gets here. An `Accumulator` lets nothing read the words before the wait.
            unsafe {
                let $words = &mut *$words.as_mut_ptr().cast::<[u32; $length]>();
                with_indices!($doublings [0] $emit!($words, $($rest)*));
            }
        }
    };
}

#[inline(always)]
pub fn from_shared<P: Product, N: Extent, const ADDS: bool>(words: &mut Fragment<u32, N>, [a, b]: [u64; 2]) {
    if const { matches!(P::FORMAT, Format::I8) } {
        by_size!(emit!(
            words, "k32.s32.s8.s8", "{a}, {b}, {adds}",
            a = in(reg64) a, b = in(reg64) b, adds = const ADDS as u8,
        ));
    } else {
        by_size!(emit_floats!(
            words, "{a}, {b}, {adds}, 1, 1, {transpose_a}, {transpose_b}",
            a = in(reg64) a, b = in(reg64) b, adds = const ADDS as u8,
            transpose_a = const P::TRANSPOSED[0] as u8, transpose_b = const P::TRANSPOSED[1] as u8,
        ));
    }
}

#[inline(always)]
pub fn from_registers<P: Product, N: Extent>(words: &mut Fragment<u32, N>, a: [u32; 4], b: u64) {
    by_size!(emit_floats!(
        words, "{{{a0}, {a1}, {a2}, {a3}}}, {b}, 1, 1, 1, {transpose_b}",
        a0 = in(reg32) a[0], a1 = in(reg32) a[1], a2 = in(reg32) a[2], a3 = in(reg32) a[3],
        b = in(reg64) b, transpose_b = const P::TRANSPOSED[1] as u8,
    ));
}
