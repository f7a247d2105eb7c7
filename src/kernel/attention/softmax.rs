//! The online softmax of rows of scores, a tile at a time.

use core::ops::Add;

use super::results::log_sum_exp;
use crate::backend::Backend;
use crate::layout::ThreadMap;
use crate::tile::{PerRow, Tile};

/// One FMA scales a score and subtracts the scaled maximum, so the maximum's rounding error enters each exponent. While
/// the scaled maximum is within this limit, that error is less than the rounding of a weight.
const FUSED_LIMIT: f32 = 4096.0;

/// The running maximum and sum of each row. Without `ANY_SIZE` it saves a branch, and is right only if the maximum [is
/// never huge](Self::is_huge).
pub struct OnlineSoftmax<B, M: ThreadMap, const ANY_SIZE: bool> {
    scale_log2: f32,
    /// The greatest score so far, times the first of the [`scale_factors`](Self::scale_factors).
    pub max: PerRow<B, f32, M>,
    /// This thread's share of the sum of the weights so far.
    sum: PerRow<B, f32, M>,
    /// The factor that brings the output of the earlier tiles to the scale of the latest.
    pub decay: PerRow<B, f32, M>,
}

impl<B: Backend, M: ThreadMap, const ANY_SIZE: bool> OnlineSoftmax<B, M, ANY_SIZE> {
    #[inline(always)]
    pub fn new(thread: B, scale_log2: f32) -> Self {
        // The maximum starts finite, so that a row that is wholly masked in a tile gives no NaN.
        let (max, zero) = (PerRow::splat(thread, f32::MIN), PerRow::splat(thread, 0.0));
        Self { scale_log2, max, sum: zero, decay: zero }
    }

    /// Turns the next scores into weights, of which the greatest so far is 1.
    #[inline(always)]
    pub fn weigh(&mut self, mut scores: Tile<B, f32, M>) -> Tile<B, f32, M> {
        let [early, late] = self.scale_factors();
        let max = self.max.max(scores.rows().max() * early);
        (self.decay, self.max) = (((self.max - max) * late).exp2(), max);

        let mut shift = max * late;
        if ANY_SIZE && self.is_huge() {
            // Subtracting first is exact near the maximum, however large that is.
            (scores, shift) = (scores - max, shift.map(|_| 0.0));
        }
        let weights = scores.mul_add(self.scale_log2, -shift).exp2();
        self.sum = weights.rows().fold_own(self.sum * self.decay, f32::add);
        weights
    }

    /// Whether the maximum's magnitude is huge in any of this thread's rows. That includes a row that has seen no key.
    #[inline(always)]
    pub fn is_huge(&self) -> bool {
        self.max.map(f32::abs).reduce_own(f32::max) * self.scale_factors()[1] > FUSED_LIMIT
    }

    /// The scale, split into the factors that apply before and after the maximum is kept. Scaling before is quicker,
    /// but rounds the maximum.
    #[inline(always)]
    fn scale_factors(&self) -> [f32; 2] {
        if ANY_SIZE { [1.0, self.scale_log2] } else { [self.scale_log2, 1.0] }
    }

    /// The sum of each row's weights.
    #[inline(always)]
    pub fn sum(&self) -> PerRow<B, f32, M> {
        self.sum.finish(f32::add)
    }

    /// The log-sum-exp of each row, whose weights have this `sum`.
    #[inline(always)]
    pub fn log_sum_exp(&self, thread: B, sum: PerRow<B, f32, M>) -> PerRow<B, f32, M> {
        (self.max * self.scale_factors()[1]).zip_map(
            sum,
            #[inline(always)]
            |max, sum| log_sum_exp(thread, max, sum),
        )
    }
}
