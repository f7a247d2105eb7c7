//! AVX-512 F, VL, BW and DQ.

use std::arch::x86_64::*;

use bytemuck::{cast_slice, cast_slice_mut};
use typenum::{U4, U8, U16};

use super::Avx2;
use crate::backend::Window;
use crate::backend::simd::register::bits;
use crate::backend::simd::vectors::{Vectors, bytes_within};
use crate::tensor::{Element, Float, FloatKind, Scalar, ScalarKind};

#[derive(Clone, Copy)]
pub struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let base = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vl");
        let more = is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512dq");
        (Avx2::detect().is_some() && base && more).then_some(Self(()))
    }

    /// Whether the CPU has VNNI, which [`dot2`](Vectors::dot2) needs. Of the CPUs with AVX-512, only the first lack it.
    pub fn has_dot2() -> bool {
        is_x86_feature_detected!("avx512vnni")
    }
}

/// A bit for each byte that `window` contains, in a vector of `length` elements.
#[inline(always)]
fn mask<T>(window: Window, length: usize) -> u64 {
    let (bytes, below) = (bytes_within::<T>(window, length), |end: usize| !u64::MAX.unbounded_shl(end as u32));
    below(bytes.end) & !below(bytes.start)
}

impl Vectors for Avx512 {
    type Register = __m512i;
    type Half = __m256i;
    type Singles = U16;
    type Doubles = U8;
    type Octets = U4;

    enabled!(with_avx512, "avx2,fma,f16c,avx512f,avx512vl,avx512bw,avx512dq", __m512i, zmm_reg);

    #[inline(always)]
    fn splat<T: Scalar>(self, value: T) -> __m512i {
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            match T::KIND {
                ScalarKind::F32 => bits(_mm512_set1_ps(bits(value))),
                ScalarKind::F64 => bits(_mm512_set1_pd(bits(value))),
                ScalarKind::I32 => _mm512_set1_epi32(bits(value)),
            }
        }
    }

    #[inline(always)]
    fn multiply_add<T: Scalar>(self, a: __m512i, b: __m512i, c: __m512i) -> __m512i {
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            match T::KIND {
                ScalarKind::F32 => bits(_mm512_fmadd_ps(bits(a), bits(b), bits(c))),
                ScalarKind::F64 => bits(_mm512_fmadd_pd(bits(a), bits(b), bits(c))),
                ScalarKind::I32 => _mm512_add_epi32(_mm512_mullo_epi32(a, b), c),
            }
        }
    }

    const DOT_BYTES_IS_UNSIGNED: bool = true;

    accumulates!(dot2, "vpdpwssd", "avx512f", __m512i, zmm_reg);
    accumulates!(dot_bytes, "vpdpbusd", "avx512f", __m512i, zmm_reg);
    accumulates!(dot_bf16, "vdpbf16ps", "avx512f", __m512i, zmm_reg);

    #[inline(always)]
    fn round_to_bf16(self, high: __m512i, low: __m512i) -> __m512i {
        #[inline]
        #[target_feature(enable = "avx512f")]
        unsafe fn round(high: __m512i, mut low: __m512i) -> __m512i {
            // SAFETY: the caller vouches for the instruction, which touches only registers.
            unsafe {
                std::arch::asm!(
                    "vcvtne2ps2bf16 {0}, {1}, {0}",
                    inlateout(zmm_reg) low, in(zmm_reg) high,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            low
        }
        // SAFETY: as for the dot products.
        unsafe { round(high, low) }
    }

    #[inline(always)]
    fn permute(self, table: __m512i, indices: __m512i) -> __m512i {
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe { _mm512_permutexvar_epi32(indices, table) }
    }

    #[inline(always)]
    fn to_f32<T: Float>(self, values: __m256i) -> __m512i {
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            match T::KIND {
                FloatKind::F16 => bits(_mm512_cvtph_ps(values)),
                _ => _mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(values)),
            }
        }
    }

    #[inline(always)]
    fn round_to<T: Float>(self, values: __m512i) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            if let FloatKind::F16 = T::KIND {
                return _mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(bits(values));
            }
            let odd = _mm512_and_si512(_mm512_srli_epi32::<16>(values), _mm512_set1_epi32(1));
            let rounded = _mm512_add_epi32(_mm512_add_epi32(values, odd), _mm512_set1_epi32(0x7fff));
            let is_nan = _mm512_cmp_ps_mask::<_CMP_UNORD_Q>(bits(values), bits(values));
            let quieted = _mm512_mask_or_epi32(rounded, is_nan, values, _mm512_set1_epi32(1 << 22));
            _mm512_cvtepi32_epi16(_mm512_srli_epi32::<16>(quieted))
        }
    }

    #[inline(always)]
    fn to_i16(self, values: __m256i) -> __m512i {
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe { _mm512_cvtepi8_epi16(values) }
    }

    #[inline(always)]
    fn weave(self, a: __m256i, b: __m256i) -> __m256i {
        // SAFETY: `self` proves that the CPU has AVX2.
        unsafe {
            let (a, b) = (_mm256_castsi256_si128(a), _mm256_castsi256_si128(b));
            _mm256_set_m128i(_mm_unpackhi_epi8(a, b), _mm_unpacklo_epi8(a, b))
        }
    }

    #[inline(always)]
    fn exchange(self, bytes: usize, a: __m512i, b: __m512i) -> [__m512i; 2] {
        // SAFETY: `self` proves that the CPU has AVX-512.
        unsafe {
            match bytes {
                4 => [_mm512_mask_shuffle_epi32::<0xb1>(a, 0xaaaa, b), _mm512_mask_shuffle_epi32::<0xb1>(b, 0x5555, a)],
                8 => [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)],
                16 => [
                    _mm512_permutex2var_epi64(a, _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13), b),
                    _mm512_permutex2var_epi64(a, _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15), b),
                ],
                _ => [_mm512_shuffle_i64x2::<0x44>(a, b), _mm512_shuffle_i64x2::<0xee>(a, b)],
            }
        }
    }

    #[inline(always)]
    unsafe fn load_window<T: Element>(self, from: *const T, into: &mut [T], window: Window) {
        // SAFETY: `self` proves that the CPU has AVX-512. The caller vouches for the window, and a masked byte is not
        // read.
        let register = unsafe { _mm512_maskz_loadu_epi8(mask::<T>(window, into.len()), from.cast()) };
        into.copy_from_slice(&cast_slice(&[register])[..into.len()]);
    }

    #[inline(always)]
    unsafe fn store_window<T: Element>(self, to: *mut T, from: &[T], window: Window) {
        let mut register: [__m512i; 1] = bytemuck::Zeroable::zeroed();
        cast_slice_mut(&mut register)[..from.len()].copy_from_slice(from);
        // SAFETY: as in `load_window`.
        unsafe { _mm512_mask_storeu_epi8(to.cast(), mask::<T>(window, from.len()), register[0]) }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        Avx2(()).prefetch(address);
    }

    #[inline(always)]
    fn prefetch_to_l2(self, address: *const u8) {
        Avx2(()).prefetch_to_l2(address);
    }
}
