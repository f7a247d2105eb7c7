//! Sines and cosines. A GPU's `sin.approx` is of no use here: its error is absolute, and grows with the angle.

use core::f32::consts::{FRAC_2_PI, FRAC_PI_2};

use super::precision::{ROUNDER, series};
use crate::backend::Backend;

#[inline(always)]
pub(super) fn sin(thread: impl Backend, x: f32) -> f32 {
    flip_sign(shifted_sine(thread, x.abs(), 0), x.to_bits())
}

#[inline(always)]
pub(super) fn cos(thread: impl Backend, x: f32) -> f32 {
    shifted_sine(thread, x.abs(), 1)
}

/// The sine of `angle + quarter_turns * π/2`, where `angle` is not negative.
#[inline(always)]
fn shifted_sine(thread: impl Backend, angle: f32, quarter_turns: u32) -> f32 {
    /// Up to this angle, range reduction leaves under 0.96 radians, which is the range that the series fit.
    const LIMIT: f32 = (1 << 22) as f32;
    /// Three parts that sum to π/2 to 76 bits. An angle that is nearly a multiple of π/2 needs them all.
    const QUARTER_TURN: [f32; 3] = [FRAC_PI_2, -4.371139e-8, -1.7151245e-15];
    /// `(sin x - x) / x³`, in `x²`.
    const SINE: [f32; 3] = [-0.00019352417, 0.008330684, -0.16666625];
    /// `cos x`, in `x²`.
    const COSINE: [f32; 5] = [2.4070949e-5, -0.0013882103, 0.041666415, -0.49999997, 1.0];

    let rounded = thread.exact_fma(angle, FRAC_2_PI, ROUNDER);
    let mut rest = angle;
    for part in &QUARTER_TURN {
        rest = thread.exact_fma(ROUNDER - rounded, *part, rest);
    }
    let square = rest * rest;
    let sine = thread.fma(rest * square, series(thread, SINE, square), rest);
    let cosine = series(thread, COSINE, square);

    let quadrant = rounded.to_bits().wrapping_add(quarter_turns);
    let value = flip_sign(if quadrant & 1 == 0 { sine } else { cosine }, quadrant << 30);
    if angle <= LIMIT { value } else { f32::NAN }
}

/// `value`, negated if the top bit of `bits` is set.
#[inline(always)]
fn flip_sign(value: f32, bits: u32) -> f32 {
    f32::from_bits(value.to_bits() ^ (bits & 1 << 31))
}
