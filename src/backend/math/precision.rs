//! The arithmetic that the functions share.

use crate::backend::Backend;

/// The polynomial with these coefficients, at `x`.
#[inline(always)]
pub(super) fn series<const TERMS: usize>(thread: impl Backend, coefficients: [f32; TERMS], x: f32) -> f32 {
    let mut sum = coefficients[0];
    for coefficient in &coefficients[1..] {
        sum = thread.fma(sum, x, *coefficient);
    }
    sum
}

/// A number with more precision than an `f32` has: the sum of `high` and a far smaller `low`.
#[derive(Clone, Copy)]
pub(super) struct Extended {
    pub high: f32,
    pub low: f32,
}

impl Extended {
    /// log₂ e.
    pub const LOG2_E: Self = Self { high: core::f32::consts::LOG2_E, low: 1.925963e-8 };

    #[inline(always)]
    pub fn times(self, thread: impl Backend, factor: f32) -> Self {
        let high = self.high * factor;
        Self { high, low: thread.fma(self.low, factor, thread.exact_fma(self.high, factor, -high)) }
    }
}

/// Adding this constant rounds a number under 2²² to an integer, which lands in the low bits.
pub(super) const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
