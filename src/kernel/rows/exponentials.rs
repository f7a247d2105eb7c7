//! The statistic of an online softmax.

use core::f32::consts::LOG2_E;

use super::statistics::{Statistic, Sum, Team, padded};
use crate::backend::Backend;
use crate::layout::ThreadMap;
use crate::shape::Extent;
use crate::tile::Tile;

/// A running maximum and sum of exponentials. An element's measure is its weight, `exp(scale * (x - peak))`.
#[derive(Clone, Copy)]
pub struct Exponentials {
    /// An approximate maximum: an element so great that no weight so far is more than 2.
    peak: f32,
    sum: Sum,
    /// The scale times log₂ e, so that `exp2` serves for `exp`.
    scale_log2: f32,
}

impl Statistic for Exponentials {
    const NAME: &'static str = "softmax";
    const AFFINE: bool = false;

    /// The peak is finite, so that an element of -∞ weighs 0 and is not a NaN.
    #[inline(always)]
    fn new(_: impl FnOnce() -> f32, scale: f32) -> Self {
        Self { peak: f32::MIN, sum: Sum::EMPTY, scale_log2: scale * LOG2_E }
    }

    #[inline(always)]
    fn measure<B: Backend, M: ThreadMap>(self, thread: B, values: Tile<B, f32, M>) -> Tile<B, f32, M> {
        // Subtracting first is exact near the peak, however large that is.
        values.map(
            #[inline(always)]
            |value| thread.exp2((value - self.peak) * self.scale_log2),
        )
    }

    #[inline(always)]
    fn take<B: Backend, M: ThreadMap, Lanes: Extent>(
        &mut self,
        thread: B,
        values: Tile<B, f32, M>,
        count: i32,
    ) -> Tile<B, f32, M> {
        let values = padded(values, count, f32::NEG_INFINITY);
        let greatest = values.into_fragment().reduce(f32::max);
        // Each move of the peak rounds the sum. If it followed a row that rises slowly, those errors would add up.
        let power = (self.peak - greatest) * self.scale_log2;
        if power < -1.0 {
            self.sum.scale(thread.exp2(power));
            self.peak = greatest;
        }
        let weights = self.measure(thread, values);
        self.sum.add(weights.into_fragment().reduce(|a, b| a + b));
        weights
    }

    #[inline(always)]
    fn merge<B: Backend>(self, team: Team<B>, _: i32) -> Result<[f32; 2], Self> {
        let own = team.thread.exp2((self.peak - team.reduce(self.peak, f32::max)) * self.scale_log2);
        let factor = own * team.thread.reciprocal(team.reduce(own * self.sum.value, |a, b| a + b));
        Ok([factor, 0.0])
    }
}
