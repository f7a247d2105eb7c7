//! AVX2 and AVX-512.

/// The methods of [`Vectors`](super::vectors::Vectors) that enter a function with these features.
macro_rules! enabled {
    ($name:ident, $features:literal, $register:ty, $class:ident) => {
        #[inline(always)]
        fn whole(self, register: $register) -> $register {
            #[inline]
            #[target_feature(enable = $features)]
            fn whole(mut register: $register) -> $register {
                // SAFETY: it is only a comment.
                unsafe {
                    std::arch::asm!("/* {} */", inout($class) register, options(pure, nomem, nostack, preserves_flags));
                }
                register
            }
            // SAFETY: `self` proves that the CPU has these features.
            unsafe { whole(register) }
        }

        #[inline(always)]
        fn enable(self, body: impl FnOnce()) {
            #[inline(never)]
            #[target_feature(enable = $features)]
            fn $name(body: impl FnOnce()) {
                body();
            }
            // SAFETY: `self` proves that the CPU has these features.
            unsafe { $name(body) }
        }

        #[inline(always)]
        fn call(self, body: &mut impl FnMut(usize), index: usize) {
            #[inline]
            #[target_feature(enable = $features)]
            fn repeated(body: &mut impl FnMut(usize), index: usize) {
                body(index);
            }
            // SAFETY: `self` proves that the CPU has these features.
            unsafe { repeated(body, index) }
        }
    };
}

/// Defines a method of `Vectors` as one instruction that adds to its first operand. Assembly keeps the instruction out of
/// the features that every routine is compiled with.
macro_rules! accumulates {
    ($method:ident, $instruction:literal, $features:literal, $register:ty, $class:ident) => {
        #[inline(always)]
        fn $method(self, a: $register, b: $register, sums: $register) -> $register {
            #[inline]
            #[target_feature(enable = $features)]
            unsafe fn $method(a: $register, b: $register, mut sums: $register) -> $register {
                // SAFETY: the caller vouches for the instruction, which touches only registers.
                unsafe {
                    std::arch::asm!(
                        concat!($instruction, " {}, {}, {}"),
                        inlateout($class) sums, in($class) a, in($class) b,
                        options(pure, nomem, nostack, preserves_flags),
                    );
                }
                sums
            }
            // SAFETY: `self` proves that the CPU has the features. Only a worker's routines get here, and whoever starts
            // those vouches for the instruction.
            unsafe { $method(a, b, sums) }
        }
    };
}

mod avx2;
mod avx512;

use std::arch::x86_64::{__cpuid, __cpuid_count};

pub use avx2::Avx2;
pub use avx512::Avx512;

/// The size of a core's L2 cache, or 0 if the CPU does not say.
pub fn l2_bytes() -> usize {
    // Intel lists its caches under leaf 4. AMD leaves that empty, and gives the size in an extended leaf.
    let listed = (0..8).take_while(|_| __cpuid(0).eax >= 4).map(|index| __cpuid_count(4, index));
    match listed.take_while(|cache| cache.eax & 31 != 0).find(|cache| cache.eax >> 5 & 7 == 2) {
        Some(cache) => {
            let (ways, partitions, line) = (cache.ebx >> 22, cache.ebx >> 12 & 0x3ff, cache.ebx & 0xfff);
            [ways, partitions, line, cache.ecx].iter().map(|&field| field as usize + 1).product()
        }
        None if __cpuid(0x8000_0000).eax >= 0x8000_0006 => (__cpuid(0x8000_0006).ecx >> 16 << 10) as usize,
        None => 0,
    }
}
