//! The online softmax of rows of scores, a tile at a time.

use core::ops::Add;

use super::work::Problem;
use crate::backend::Backend;
use crate::layout::ThreadMap;
use crate::tile::{PerRow, Tile};

/// One FMA scales a score and subtracts the scaled maximum, so the maximum's rounding error enters each exponent. While
/// the scaled maximum is within this limit, that error is less than the rounding of a weight.
const FUSED_LIMIT: f32 = 4096.0;

/// The running maximum and sum of each row. Without `ANY_SIZE` it saves a branch, and is right only if the maximum [is
/// never huge](Self::is_huge).
pub struct OnlineSoftmax<'a, B, M: ThreadMap, const ANY_SIZE: bool> {
    problem: &'a Problem,
    first_query: i32,
    /// The greatest score so far, times the first of the [`scale_factors`](Self::scale_factors).
    max: PerRow<B, f32, M>,
    /// This thread's share of the sum of the weights so far.
    sum: PerRow<B, f32, M>,
    /// The factor that brings the output of the earlier tiles to the scale of the latest.
    pub decay: PerRow<B, f32, M>,
}

impl<'a, B: Backend, M: ThreadMap, const ANY_SIZE: bool> OnlineSoftmax<'a, B, M, ANY_SIZE> {
    #[inline(always)]
    pub fn new(thread: B, problem: &'a Problem, first_query: i32) -> Self {
        // The maximum starts finite, so that a row that is wholly masked in a tile gives no NaN.
        let (max, zero) = (PerRow::splat(thread, f32::MIN), PerRow::splat(thread, 0.0));
        Self { problem, first_query, max, sum: zero, decay: zero }
    }

    /// Turns the scores of the keys from `first_key` on into weights, of which the greatest so far is 1.
    #[inline(always)]
    pub fn weigh(&mut self, first_key: i32, mut scores: Tile<B, f32, M>) -> Tile<B, f32, M> {
        let keys_seen = |query: i32| self.problem.keys_seen(self.first_query + query) - first_key;
        if keys_seen(0) < Tile::<B, f32, M>::EXTENT.column {
            // Counted from the thread's first key, each key's index is a constant, and takes no register.
            let own = scores.coordinate(0).column;
            scores = scores.mask(|query, key| key - own < keys_seen(query) - own, f32::NEG_INFINITY);
        }
        let [early, late] = self.scale_factors();
        let max = self.max.max(scores.rows().max() * early);
        (self.decay, self.max) = (((self.max - max) * late).exp2(), max);

        let mut shift = max * late;
        if ANY_SIZE && self.is_huge() {
            // Subtracting first is exact near the maximum, however large that is.
            (scores, shift) = (scores - max, shift.map(|_| 0.0));
        }
        let weights = scores.mul_add(self.problem.scale_log2, -shift).exp2();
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
        if ANY_SIZE { [1.0, self.problem.scale_log2] } else { [self.problem.scale_log2, 1.0] }
    }

    /// The factor that normalises the output: 1 over the sum of the weights, or 0 for a row with no weight.
    #[inline(always)]
    pub fn finish(self) -> PerRow<B, f32, M> {
        let sum = self.sum.finish(f32::add);
        sum.reciprocal().zip_map(sum, |factor, sum| if sum == 0.0 { 0.0 } else { factor })
    }
}
