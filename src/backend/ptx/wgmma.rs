//! The `wgmma` instruction, whose list of operands is as long as its accumulator.

use crate::backend::ampere::Format;
use crate::backend::products::Product;
use crate::shape::Extent;
use crate::tensor::Fragment;

macro_rules! next_operand {
    ($index:expr) => {
        ", {}"
    };
}

/// Emits the instruction for whichever length the accumulator `$words` has.
#[cfg(warploom_sm_90a)]
macro_rules! wgmma {
    ($words:ident, $($instruction:tt)*) => {
        wgmma!(@ [0] [8 16 24 32 40 48 56 64 72 80 88 96 104 112 120 128] [] $words, $($instruction)*)
    };
    (@ $from:tt [] $($rest:tt)*) => {};
    (@ [$from:literal] [$length:literal $($longer:literal)*] [$($index:expr,)*] $($rest:tt)*) => {
        wgmma!(
            @@ $length [$($longer)*]
            [$($index,)* $from, $from + 1, $from + 2, $from + 3, $from + 4, $from + 5, $from + 6, $from + 7,]
            $($rest)*
        )
    };
    (@@ $length:literal $longer:tt [$first:expr, $($index:expr,)*] $words:ident, $form:literal, $rest:literal, $($operands:tt)*) => {{
        if const { N::VALUE == $length } {
            // SAFETY: the fragment is that many words. The launch vouches for the descriptors' memory, and that the
            // whole warpgroup gets here. An `Accumulator` lets nothing read the words before the wait.
            unsafe {
                let words = &mut *$words.as_mut_ptr().cast::<[u32; $length]>();
                warp_asm!(
                    concat!("wgmma.mma_async.sync.aligned.m64n{columns}", $form),
                    concat!("{{{}", $(next_operand!($index),)* "}}, ", $rest, ";"),
                    inout(reg32) words[$first], $(inout(reg32) words[$index],)*
                    columns = const 2 * $length,
                    $($operands)*
                    options(nostack),
                )
            }
        }
        wgmma!(@ [$length] $longer [$first, $($index,)*] $words, $form, $rest, $($operands)*);
    }};
}

/// The operands take seconds to compile, and for another architecture the audit needs only the name to refuse it.
#[cfg(not(warploom_sm_90a))]
macro_rules! wgmma {
    ($($unused:tt)*) => {
        // SAFETY: no module that has it gets past the audit.
        unsafe { core::arch::asm!("wgmma;") }
    };
}

/// Each form has a function to itself, since the time to check a function grows faster than its length.
macro_rules! forms {
    ($($name:ident($a:ident: $left:ty, $b:ident) = $instruction:tt;)*) => {$(
        #[inline(always)]
        fn $name<P: Product, N: Extent, const ADDS: bool>(words: &mut Fragment<u32, N>, $a: $left, $b: u64) {
            forms!(@ words $instruction);
        }
    )*};
    (@ $words:ident ($($instruction:tt)*)) => { wgmma!($words, $($instruction)*) };
}

forms! {
    f16(a: u64, b) = (
        "k16.f32.f16.f16", "{a}, {b}, {adds}, 1, 1, {transpose_a}, {transpose_b}",
        a = in(reg64) a, b = in(reg64) b, adds = const ADDS as u8,
        transpose_a = const P::TRANSPOSED[0] as u8, transpose_b = const P::TRANSPOSED[1] as u8,
    );
    bf16(a: u64, b) = (
        "k16.f32.bf16.bf16", "{a}, {b}, {adds}, 1, 1, {transpose_a}, {transpose_b}",
        a = in(reg64) a, b = in(reg64) b, adds = const ADDS as u8,
        transpose_a = const P::TRANSPOSED[0] as u8, transpose_b = const P::TRANSPOSED[1] as u8,
    );
    i8(a: u64, b) = (
        "k32.s32.s8.s8", "{a}, {b}, {adds}",
        a = in(reg64) a, b = in(reg64) b, adds = const ADDS as u8,
    );
    fp8(a: u64, b) = (
        "k32.f32.e{exponent_a}m{mantissa_a}.e{exponent_b}m{mantissa_b}", "{a}, {b}, {adds}, 1, 1",
        a = in(reg64) a, b = in(reg64) b, adds = const ADDS as u8,
        exponent_a = const exponent_bits(P::FORMATS[0]), mantissa_a = const 7 - exponent_bits(P::FORMATS[0]),
        exponent_b = const exponent_bits(P::FORMATS[1]), mantissa_b = const 7 - exponent_bits(P::FORMATS[1]),
    );
    held_f16(a: [u32; 4], b) = (
        "k16.f32.f16.f16", "{{{a0}, {a1}, {a2}, {a3}}}, {b}, 1, 1, 1, {transpose_b}",
        a0 = in(reg32) a[0], a1 = in(reg32) a[1], a2 = in(reg32) a[2], a3 = in(reg32) a[3],
        b = in(reg64) b, transpose_b = const P::TRANSPOSED[1] as u8,
    );
    held_bf16(a: [u32; 4], b) = (
        "k16.f32.bf16.bf16", "{{{a0}, {a1}, {a2}, {a3}}}, {b}, 1, 1, 1, {transpose_b}",
        a0 = in(reg32) a[0], a1 = in(reg32) a[1], a2 = in(reg32) a[2], a3 = in(reg32) a[3],
        b = in(reg64) b, transpose_b = const P::TRANSPOSED[1] as u8,
    );
}

const fn exponent_bits(format: Format) -> u32 {
    if matches!(format, Format::E4M3) { 4 } else { 5 }
}

#[inline(always)]
pub fn from_shared<P: Product, N: Extent, const ADDS: bool>(words: &mut Fragment<u32, N>, [a, b]: [u64; 2]) {
    if const { matches!(P::FORMATS[0], Format::F16) } {
        f16::<P, N, ADDS>(words, a, b);
    } else if const { matches!(P::FORMATS[0], Format::Bf16) } {
        bf16::<P, N, ADDS>(words, a, b);
    } else if const { matches!(P::FORMATS[0], Format::I8) } {
        i8::<P, N, ADDS>(words, a, b);
    } else {
        fp8::<P, N, ADDS>(words, a, b);
    }
}

#[inline(always)]
pub fn from_registers<P: Product, N: Extent>(words: &mut Fragment<u32, N>, a: [u32; 4], b: u64) {
    if const { matches!(P::FORMATS[0], Format::F16) } {
        held_f16::<P, N, true>(words, a, b);
    } else {
        held_bf16::<P, N, true>(words, a, b);
    }
}
