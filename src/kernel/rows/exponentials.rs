//! The statistic of an online softmax.

use core::f32::consts::{LN_2, LOG2_E};

use bytemuck::cast;

use super::statistics::{Parameters, Statistic, Sum, padded};
use super::team::Team;
use crate::backend::{Backend, Math};
use crate::kernel::cluster::Cluster;
use crate::layout::ThreadMap;
use crate::shape::Extent;
use crate::tile::Tile;

/// A running maximum and sum of exponentials. An element's measure is its weight, `exp(scale * (x - peak))`, or for
/// log-softmax its natural logarithm, which unlike that to base 2 is finite for a mask of `f32::MIN`.
#[derive(Clone, Copy)]
pub struct Exponentials {
    /// An approximate maximum: an element so great that no weight so far is more than 2.
    peak: f32,
    sum: Sum,
    /// The scale times log₂ e, so that `exp2` serves for `exp`.
    scale_log2: f32,
    is_logarithm: bool,
}

impl Exponentials {
    /// What turns a distance from the peak into the logarithm of a weight.
    #[inline(always)]
    fn scale(self) -> f32 {
        if self.is_logarithm { self.scale_log2 * LN_2 } else { self.scale_log2 }
    }
}

impl Statistic for Exponentials {
    const NAME: &'static str = "softmax";

    /// The peak is finite, so that an element of -∞ weighs 0 and is not a NaN.
    #[inline(always)]
    fn new(_: impl FnOnce() -> f32, Parameters { number: scale, is_logarithm }: Parameters) -> Self {
        Self { peak: f32::MIN, sum: Sum::EMPTY, scale_log2: scale * LOG2_E, is_logarithm: is_logarithm != 0 }
    }

    #[inline(always)]
    fn measure<B: Backend, M: ThreadMap>(self, _: B, values: Tile<B, f32, M>) -> Tile<B, f32, M> {
        // Subtracting first is exact near the peak, however large that is.
        let powers = (values - self.peak) * self.scale();
        if self.is_logarithm { powers } else { powers.exp2() }
    }

    #[inline(always)]
    fn take<B: Backend, M: ThreadMap, Lanes: Extent>(&mut self, thread: B, values: Tile<B, f32, M>, count: i32) {
        let values = padded(values, count, f32::NEG_INFINITY);
        let greatest = values.into_fragment().reduce(f32::max);
        // Each move of the peak rounds the sum. If it followed a row that rises slowly, those errors would add up.
        let power = (self.peak - greatest) * self.scale_log2;
        if power < -1.0 {
            self.sum.scale(thread.exp2(power));
            self.peak = greatest;
        }
        let weights = Self { is_logarithm: false, ..*self }.measure(thread, values);
        self.sum.add(weights.into_fragment().reduce(|a, b| a + b));
    }

    #[inline(always)]
    fn merge<B: Backend>(self, team: Team<B, impl Cluster<B>>, _: i32) -> Result<[f32; 2], Self> {
        let (thread, peak) = (team.thread, team.reduce(self.peak, f32::max));
        let rescaled = |[own, sum]: [f32; 2], peak: f32| sum * thread.exp2((own - peak) * self.scale_log2);
        let sum = team.reduce(rescaled([self.peak, self.sum.value], peak), |a, b| a + b);
        let [peak, sum]: [f32; 2] = cast(team.across_blocks(
            cast([peak, sum]),
            #[inline(always)]
            |a, b| {
                let [a, b]: [[f32; 2]; 2] = [cast(a), cast(b)];
                let peak = a[0].max(b[0]);
                cast([peak, rescaled(a, peak) + rescaled(b, peak)])
            },
        ));
        let own = (self.peak - peak) * self.scale();
        if self.is_logarithm {
            // A sum that is not finite comes from an element of +∞, and spoils the whole row.
            Ok([1.0, thread.fma(0.0, sum, own - thread.log2(sum) * LN_2)])
        } else {
            Ok([thread.exp2(own) * thread.reciprocal(sum), 0.0])
        }
    }
}
