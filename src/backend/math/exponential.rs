//! `exp` and `powf`.

use super::precision::{Extended, ROUNDER};
use super::{Math, logarithm};
use crate::backend::Backend;

/// `value * scale`, where both are normal numbers even if their product overflows or is subnormal.
#[derive(Clone, Copy)]
pub(super) struct Scaled {
    pub value: f32,
    pub scale: f32,
}

impl Scaled {
    #[inline(always)]
    pub fn product(self) -> f32 {
        self.value * self.scale
    }
}

#[inline(always)]
pub(super) fn exp(thread: impl Backend, x: f32) -> Scaled {
    exp2(thread, Extended::LOG2_E.times(thread, x))
}

#[inline(always)]
pub(super) fn powf(thread: impl Backend, base: f32, power: f32) -> f32 {
    let size = exp2(thread, logarithm::extended_log2(thread, base.abs()).times(thread, power)).product();
    // A power of 0 or a base of ±1 gives a magnitude of 1, even if the other argument is infinite or NaN.
    let size = if (power == 0.0) | (base.abs() == 1.0) { 1.0 } else { size };

    let whole = thread.round_ties_even(power) == power;
    let odd = whole & (thread.round_ties_even(0.5 * power) != 0.5 * power);
    let signed = size.copysign(if odd { base } else { 1.0 });
    if !whole & (base < 0.0) & (base > f32::NEG_INFINITY) { f32::NAN } else { signed }
}

#[inline(always)]
fn exp2(thread: impl Backend, power: Extended) -> Scaled {
    /// Far enough out that the result is zero or infinite, even after SiLU has multiplied it by its argument.
    const LIMIT: f32 = 200.0;

    let high = power.high.clamp(-LIMIT, LIMIT);
    // The low part of an infinity is NaN.
    let low = if power.high.abs() < LIMIT { power.low } else { 0.0 };
    let rounded = high + ROUNDER;
    let fraction = high - (rounded - ROUNDER) + low;
    let whole = rounded.to_bits().wrapping_sub(ROUNDER.to_bits()).cast_signed();
    let half = whole >> 1;
    Scaled { value: thread.exp2(fraction) * power_of_two(half), scale: power_of_two(whole - half) }
}

#[inline(always)]
pub(crate) const fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits((exponent + 127).cast_unsigned() << 23)
}
