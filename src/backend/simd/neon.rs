//! Arm's NEON.

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};

use typenum::{U2, U4};

use super::register::bits;
use super::vectors::Vectors;
use crate::tensor::{Float, FloatKind, Scalar, ScalarKind};

#[derive(Clone, Copy)]
pub struct Neon(());

impl Neon {
    pub(super) fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("neon").then_some(Self(()))
    }
}

impl Vectors for Neon {
    type Register = uint32x4_t;
    type Half = uint16x4_t;
    type Singles = U4;
    type Doubles = U2;
    type Octets = U4;

    #[inline(never)]
    fn enable(self, body: impl FnOnce()) {
        body();
    }

    #[inline(always)]
    fn splat<T: Scalar>(self, value: T) -> uint32x4_t {
        // SAFETY: `self` proves that the CPU has NEON.
        unsafe { if size_of::<T>() == 4 { vdupq_n_u32(bits(value)) } else { bits(vdupq_n_u64(bits(value))) } }
    }

    #[inline(always)]
    fn multiply_add<T: Scalar>(self, a: uint32x4_t, b: uint32x4_t, c: uint32x4_t) -> uint32x4_t {
        // SAFETY: `self` proves that the CPU has NEON.
        unsafe {
            match T::KIND {
                ScalarKind::F32 => bits(vfmaq_f32(bits(c), bits(a), bits(b))),
                ScalarKind::F64 => bits(vfmaq_f64(bits(c), bits(a), bits(b))),
                ScalarKind::I32 => vmlaq_u32(c, a, b),
            }
        }
    }

    #[inline(always)]
    fn dot_bytes(self, a: uint32x4_t, b: uint32x4_t, mut sums: uint32x4_t) -> uint32x4_t {
        // SAFETY: only a worker's routines get here, and whoever starts those vouches for the instruction. It touches
        // only registers.
        unsafe {
            asm!(
                ".arch_extension dotprod",
                "sdot {:v}.4s, {:v}.16b, {:v}.16b",
                inlateout(vreg) sums, in(vreg) a, in(vreg) b,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        sums
    }

    #[inline(always)]
    fn dot2(self, a: uint32x4_t, b: uint32x4_t, sums: uint32x4_t) -> uint32x4_t {
        // SAFETY: `self` proves that the CPU has NEON.
        unsafe {
            // De-interleaving costs once for each operand, and only the multiplications once for each pair of them.
            let even = vmlal_s16(bits(sums), bits(vmovn_u32(a)), bits(vmovn_u32(b)));
            bits(vmlal_s16(even, bits(vshrn_n_u32::<16>(a)), bits(vshrn_n_u32::<16>(b))))
        }
    }

    #[inline(always)]
    fn to_f32<T: Float>(self, values: uint16x4_t) -> uint32x4_t {
        // SAFETY: `self` proves that the CPU has NEON, which includes this conversion. It touches only registers.
        unsafe {
            if let FloatKind::Bf16 = T::KIND {
                return vshll_n_u16::<16>(values);
            }
            let wide;
            asm!("fcvtl {:v}.4s, {:v}.4h", lateout(vreg) wide, in(vreg) values, options(pure, nomem, nostack));
            wide
        }
    }

    #[inline(always)]
    fn round_to<T: Float>(self, values: uint32x4_t) -> uint16x4_t {
        // SAFETY: as in `to_f32`.
        unsafe {
            if let FloatKind::Bf16 = T::KIND {
                let odd = vandq_u32(vshrq_n_u32::<16>(values), vdupq_n_u32(1));
                let rounded = vaddq_u32(vaddq_u32(values, odd), vdupq_n_u32(0x7fff));
                let quiet = vorrq_u32(values, vdupq_n_u32(1 << 22));
                return vshrn_n_u32::<16>(vbslq_u32(vceqq_f32(bits(values), bits(values)), rounded, quiet));
            }
            let narrow;
            asm!("fcvtn {:v}.4h, {:v}.4s", lateout(vreg) narrow, in(vreg) values, options(pure, nomem, nostack));
            narrow
        }
    }

    #[inline(always)]
    fn to_i16(self, values: uint16x4_t) -> uint32x4_t {
        // SAFETY: `self` proves that the CPU has NEON.
        unsafe { bits(vmovl_s8(bits(values))) }
    }

    #[inline(always)]
    fn weave(self, a: uint16x4_t, b: uint16x4_t) -> uint16x4_t {
        // SAFETY: `self` proves that the CPU has NEON.
        unsafe { bits(vzip1_u8(bits(a), bits(b))) }
    }

    #[inline(always)]
    fn exchange(self, bytes: usize, a: uint32x4_t, b: uint32x4_t) -> [uint32x4_t; 2] {
        // SAFETY: `self` proves that the CPU has NEON.
        unsafe {
            match bytes {
                4 => [vtrn1q_u32(a, b), vtrn2q_u32(a, b)],
                _ => [bits(vtrn1q_u64(bits(a), bits(b))), bits(vtrn2q_u64(bits(a), bits(b)))],
            }
        }
    }

    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        // SAFETY: it never faults, and changes nothing.
        unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags)) }
    }
}
