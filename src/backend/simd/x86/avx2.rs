//! AVX2, with FMA and F16C.

use std::arch::x86_64::*;

use bytemuck::{cast_slice, cast_slice_mut};
use typenum::{U2, U4, U8};

use crate::backend::Window;
use crate::backend::simd::register::bits;
use crate::backend::simd::vectors::{Vectors, load_staged, store_staged};
use crate::tensor::{Element, Float, FloatKind, Scalar, ScalarKind};

#[derive(Clone, Copy)]
pub struct Avx2(pub(super) ());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c"))
            .then_some(Self(()))
    }

    /// All ones in each element that `window` contains, among the first `length`. `T` has 4 or 8 bytes.
    #[inline(always)]
    fn mask<T>(self, window: Window, length: usize) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe {
            let indices = match size_of::<T>() {
                4 => _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                _ => _mm256_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3),
            };
            // Flipping the sign bits makes the signed comparison an unsigned one.
            let places = _mm256_add_epi32(_mm256_set1_epi32(window.first ^ i32::MIN), indices);
            let inside = _mm256_cmpgt_epi32(_mm256_set1_epi32(window.line_length.cast_signed() ^ i32::MIN), places);
            _mm256_and_si256(inside, _mm256_cmpgt_epi32(_mm256_set1_epi32(length as i32), indices))
        }
    }
}

impl Vectors for Avx2 {
    type Register = __m256i;
    type Half = __m128i;
    type Singles = U8;
    type Doubles = U4;
    type Octets = U2;

    enabled!(with_avx2, "avx2,fma,f16c", __m256i, ymm_reg);

    #[inline(always)]
    fn splat<T: Scalar>(self, value: T) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe {
            match T::KIND {
                ScalarKind::F32 => bits(_mm256_set1_ps(bits(value))),
                ScalarKind::F64 => bits(_mm256_set1_pd(bits(value))),
                ScalarKind::I32 => _mm256_set1_epi32(bits(value)),
            }
        }
    }

    #[inline(always)]
    fn multiply_add<T: Scalar>(self, a: __m256i, b: __m256i, c: __m256i) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX2 and FMA.
        unsafe {
            match T::KIND {
                ScalarKind::F32 => bits(_mm256_fmadd_ps(bits(a), bits(b), bits(c))),
                ScalarKind::F64 => bits(_mm256_fmadd_pd(bits(a), bits(b), bits(c))),
                ScalarKind::I32 => _mm256_add_epi32(_mm256_mullo_epi32(a, b), c),
            }
        }
    }

    const DOT_BYTES_IS_UNSIGNED: bool = true;

    accumulates!(dot_bytes, "{{vex}} vpdpbusd", "avx2", __m256i, ymm_reg);

    #[inline(always)]
    fn dot2(self, a: __m256i, b: __m256i, sums: __m256i) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe { _mm256_add_epi32(_mm256_madd_epi16(a, b), sums) }
    }

    #[inline(always)]
    fn to_f32<T: Float>(self, values: __m128i) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX2 and F16C.
        unsafe {
            match T::KIND {
                FloatKind::F16 => bits(_mm256_cvtph_ps(values)),
                _ => _mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(values)),
            }
        }
    }

    #[inline(always)]
    fn round_to<T: Float>(self, values: __m256i) -> __m128i {
        // SAFETY: `self` proves that the CPU has AVX2 and F16C.
        unsafe {
            if let FloatKind::F16 = T::KIND {
                return _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(bits(values));
            }
            let odd = _mm256_and_si256(_mm256_srli_epi32::<16>(values), _mm256_set1_epi32(1));
            let rounded = _mm256_add_epi32(_mm256_add_epi32(values, odd), _mm256_set1_epi32(0x7fff));
            let quiet = _mm256_or_si256(values, _mm256_set1_epi32(1 << 22));
            let is_nan = _mm256_cmp_ps::<_CMP_UNORD_Q>(bits(values), bits(values));
            let high = _mm256_srli_epi32::<16>(_mm256_blendv_epi8(rounded, quiet, bits(is_nan)));
            _mm_packus_epi32(_mm256_castsi256_si128(high), _mm256_extracti128_si256::<1>(high))
        }
    }

    #[inline(always)]
    fn to_i16(self, values: __m128i) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe { _mm256_cvtepi8_epi16(values) }
    }

    #[inline(always)]
    fn weave(self, a: __m128i, b: __m128i) -> __m128i {
        // SAFETY: every x86-64 CPU has it.
        unsafe { _mm_unpacklo_epi8(a, b) }
    }

    #[inline(always)]
    fn exchange(self, bytes: usize, a: __m256i, b: __m256i) -> [__m256i; 2] {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe {
            match bytes {
                4 => [
                    _mm256_blend_epi32::<0xaa>(a, _mm256_slli_epi64::<32>(b)),
                    _mm256_blend_epi32::<0xaa>(_mm256_srli_epi64::<32>(a), b),
                ],
                8 => [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
                _ => [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)],
            }
        }
    }

    #[inline(always)]
    unsafe fn load_window<T: Element>(self, from: *const T, into: &mut [T], window: Window) {
        // SAFETY: `self` proves that the CPU has AVX2. The caller vouches for the window, and a masked lane is not
        // read.
        unsafe {
            if const { size_of::<T>() < 4 } {
                return load_staged(from, into, window);
            }
            let register = _mm256_maskload_ps(from.cast(), self.mask::<T>(window, into.len()));
            into.copy_from_slice(&cast_slice(&[register])[..into.len()]);
        }
    }

    #[inline(always)]
    unsafe fn store_window<T: Element>(self, to: *mut T, from: &[T], window: Window) {
        // SAFETY: as in `load_window`.
        unsafe {
            if const { size_of::<T>() < 4 } {
                return store_staged(to, from, window);
            }
            let mut register = [_mm256_setzero_ps()];
            cast_slice_mut(&mut register)[..from.len()].copy_from_slice(from);
            _mm256_maskstore_ps(to.cast(), self.mask::<T>(window, from.len()), register[0]);
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        // SAFETY: every x86-64 CPU has it, and it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }

    #[inline(always)]
    fn prefetch_to_l2(self, address: *const u8) {
        // SAFETY: as above.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
    }
}
