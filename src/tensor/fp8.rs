//! The two 8-bit floating-point formats of the Open Compute Project.

use core::fmt;
use core::ops::{Add, Mul};

use bytemuck::{Pod, Zeroable};
use num_traits::{One, Zero};

/// What tells the two formats apart.
#[derive(Clone, Copy)]
struct Encoding {
    mantissa_bits: u32,
    bias: u32,
    /// The code of the greatest finite value. The next code is what an overflow gives.
    greatest: u8,
    has_infinity: bool,
}

const SIGN: u8 = 0x80;
const NAN: u8 = 0x7f;

impl Encoding {
    /// How many more bits an `f32`'s mantissa has.
    const fn spare_bits(self) -> u32 {
        f32::MANTISSA_DIGITS - 1 - self.mantissa_bits
    }

    /// The `f32` whose last place is the smallest subnormal, so that adding it rounds to a subnormal's code.
    const fn subnormal_rounder(self) -> f32 {
        f32::from_bits((128 - self.bias + self.spare_bits()) << 23)
    }

    #[inline(always)]
    const fn encode(self, value: f32, saturates: bool) -> u8 {
        let (magnitude, spare) = (value.abs().to_bits(), self.spare_bits());
        let code = if magnitude < (128 - self.bias) << 23 {
            (value.abs() + self.subnormal_rounder()).to_bits() & 0xff
        } else {
            let rounded = (magnitude + (1 << (spare - 1)) - 1 + (magnitude >> spare & 1)) >> spare;
            rounded - ((127 - self.bias) << self.mantissa_bits)
        };
        let limit = self.greatest + !saturates as u8;
        let code = if code > limit as u32 { limit } else { code as u8 };
        (value.to_bits() >> 24) as u8 & SIGN | if value.is_nan() { NAN } else { code }
    }

    #[inline(always)]
    const fn decode(self, bits: u8) -> f32 {
        let code = bits & !SIGN;
        let magnitude = if code > self.greatest {
            if self.has_infinity && code == self.greatest + 1 { f32::INFINITY } else { f32::NAN }
        } else if code >> self.mantissa_bits == 0 {
            f32::from_bits(self.subnormal_rounder().to_bits() | code as u32) - self.subnormal_rounder()
        } else {
            f32::from_bits(((code as u32) << self.spare_bits()) + ((127 - self.bias) << 23))
        };
        f32::from_bits(magnitude.to_bits() | ((bits & SIGN) as u32) << 24)
    }
}

macro_rules! fp8 {
    ($(#[$attribute:meta])* $name:ident = $encoding:expr) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Default, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(u8);

        impl $name {
            const ENCODING: Encoding = $encoding;

            /// The greatest finite value.
            pub const MAX: Self = Self(Self::ENCODING.greatest);

            /// The nearest value, with ties to even. It overflows as PyTorch's conversion does.
            #[inline(always)]
            pub const fn from_f32(value: f32) -> Self {
                Self(Self::ENCODING.encode(value, false))
            }

            /// The nearest finite value, as `cvt.rn.satfinite` gives it. A NaN stays a NaN.
            #[doc(alias = "satfinite")]
            #[inline(always)]
            pub const fn saturating_from_f32(value: f32) -> Self {
                Self(Self::ENCODING.encode(value, true))
            }

            /// The same value as an `f32`, which holds it exactly.
            #[inline(always)]
            pub const fn to_f32(self) -> f32 {
                Self::ENCODING.decode(self.0)
            }

            /// The value with these bits.
            #[inline(always)]
            pub const fn from_bits(bits: u8) -> Self {
                Self(bits)
            }

            /// The value's bits.
            #[inline(always)]
            pub const fn to_bits(self) -> u8 {
                self.0
            }
        }

        impl PartialEq for $name {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.to_f32().fmt(formatter)
            }
        }

        impl Add for $name {
            type Output = Self;

            #[inline(always)]
            fn add(self, other: Self) -> Self {
                Self::from_f32(self.to_f32() + other.to_f32())
            }
        }

        impl Mul for $name {
            type Output = Self;

            #[inline(always)]
            fn mul(self, other: Self) -> Self {
                Self::from_f32(self.to_f32() * other.to_f32())
            }
        }

        impl Zero for $name {
            #[inline(always)]
            fn zero() -> Self {
                Self(0)
            }

            #[inline(always)]
            fn is_zero(&self) -> bool {
                self.0 & !SIGN == 0
            }
        }

        impl One for $name {
            #[inline(always)]
            fn one() -> Self {
                Self::from_f32(1.0)
            }
        }
    };
}

fp8! {
    /// An FP8 number with 4 bits of exponent and 3 of mantissa: PyTorch's `float8_e4m3fn`.
    ///
    /// It reaches 448. It has no infinity, so an overflow gives a NaN.
    ///
    /// ```
    /// use warploom::tensor::F8E4M3;
    ///
    /// assert_eq!([0.3, 460.0].map(|x| F8E4M3::from_f32(x).to_f32()), [0.3125, 448.0]);
    /// assert!(F8E4M3::from_f32(465.0).to_f32().is_nan());
    /// assert_eq!(F8E4M3::saturating_from_f32(465.0), F8E4M3::MAX);
    /// ```
    #[doc(alias = "fp8", alias = "e4m3", alias = "float8_e4m3fn", alias = "float_e4m3_t", alias = "__nv_fp8_e4m3")]
    F8E4M3 = Encoding { mantissa_bits: 3, bias: 7, greatest: 0x7e, has_infinity: false }
}

fp8! {
    /// An FP8 number with 5 bits of exponent and 2 of mantissa: PyTorch's `float8_e5m2`.
    ///
    /// It reaches 57,344, and an overflow gives an infinity.
    ///
    /// ```
    /// use warploom::tensor::F8E5M2;
    ///
    /// assert_eq!([0.3, 6e4, 7e4].map(|x| F8E5M2::from_f32(x).to_f32()), [0.3125, 57344.0, f32::INFINITY]);
    /// assert_eq!(F8E5M2::saturating_from_f32(7e4), F8E5M2::MAX);
    /// ```
    #[doc(alias = "fp8", alias = "e5m2", alias = "float8_e5m2", alias = "float_e5m2_t", alias = "__nv_fp8_e5m2")]
    F8E5M2 = Encoding { mantissa_bits: 2, bias: 15, greatest: 0x7b, has_infinity: true }
}
