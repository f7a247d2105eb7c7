//! Arithmetic in plain Rust, for a back end that has no instruction for it.

use bytemuck::cast;
use half::{bf16, f16};

use crate::tensor::{Float, FloatKind, Scalar, ScalarKind};

/// `a * b + c`, by the back end's own function if `T` is a float.
#[cfg_attr(not(any(feature = "std", target_arch = "nvptx64")), expect(dead_code))]
#[inline(always)]
pub(super) fn multiply_add<T: Scalar>(
    [a, b, c]: [T; 3],
    single: impl FnOnce(f32, f32, f32) -> f32,
    double: impl FnOnce(f64, f64, f64) -> f64,
) -> T {
    match T::KIND {
        ScalarKind::F32 => cast(single(cast(a), cast(b), cast(c))),
        ScalarKind::F64 => cast(double(cast(a), cast(b), cast(c))),
        ScalarKind::I32 => cast(cast::<T, i32>(a).wrapping_mul(cast(b)).wrapping_add(cast(c))),
    }
}

#[inline(always)]
pub(super) fn to_f32<T: Float>(value: T) -> f32 {
    match T::KIND {
        FloatKind::F16 => cast::<T, f16>(value).to_f32(),
        FloatKind::Bf16 => f32::from_bits(u32::from(cast::<T, u16>(value)) << 16),
        FloatKind::F32 => cast(value),
    }
}

#[inline(always)]
pub(super) fn round_to<T: Float>(value: f32) -> T {
    match T::KIND {
        FloatKind::F16 => cast(f16::from_f32(value)),
        FloatKind::Bf16 => cast(bf16::from_f32(value)),
        FloatKind::F32 => cast(value),
    }
}

/// 2 to the `power`, with no branch and no call, so that a CPU vectorises it.
#[inline(always)]
pub(super) fn exp2(power: f32, multiply_add: impl Fn(f32, f32, f32) -> f32) -> f32 {
    /// A fit to 2^x from -1/2 to 1/2, highest power first.
    #[expect(clippy::approx_constant, reason = "the fit is better with it a little under ln 2")]
    const SERIES: [f32; 6] = [0.0013264725, 0.009671513, 0.055507336, 0.24022242, 0.693147, 1.0];
    /// Adding it rounds to an integer, which lands in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

    let bounded = if power > 128.0 { 128.0 } else { power };
    let whole = bounded + ROUNDER;
    let fraction = bounded - (whole - ROUNDER);
    let mut value = SERIES[0];
    for coefficient in &SERIES[1..] {
        value = multiply_add(value, fraction, *coefficient);
    }
    let scaled = f32::from_bits(value.to_bits().wrapping_add(whole.to_bits() << 23));
    let zero_or_nan = if power < 0.0 { 0.0 } else { power };
    if power >= -126.0 { scaled } else { zero_or_nan }
}
