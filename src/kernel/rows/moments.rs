//! The statistic of the norms: the mean and the variance.
//!
//! One pass sums the elements' distances from a centre, and their squares. That is precise if the centre is near the
//! mean and the squares are within the range of `f32`. The sums themselves show whether that was so, and if not, which
//! centre or scale to use for another pass over the row.

use bytemuck::cast;

use super::statistics::{Parameters, Statistic, Sum, padded};
use super::team::Team;
use crate::backend::{Backend, power_of_two};
use crate::kernel::cluster::Cluster;
use crate::layout::ThreadMap;
use crate::shape::Extent;
use crate::tensor::Fragment;
use crate::tile::Tile;
use crate::unroll;

/// The scale moves by this factor. Two steps bring any finite row into range, and one cannot overshoot it.
const STEP: f32 = power_of_two(56);

/// A mean square under this may have lost terms to underflow.
const TINY: f32 = power_of_two(-100);

/// From this magnitude on, neighbouring floats are too far apart for a tiny variance, unless the elements are all
/// equal.
const COARSE: f32 = power_of_two(-10);

/// The statistic of layer norm.
pub type Variance = Moments<true>;

/// The statistic of RMS norm, which takes the mean to be 0.
pub type MeanSquare = Moments<false>;

/// The sums for a mean and a variance. An element's measure is its distance from the centre, `scale * x - centre`.
#[derive(Clone, Copy)]
pub struct Moments<const IS_CENTRED: bool> {
    /// A power of two, so that it rounds nothing.
    scale: f32,
    centre: f32,
    distances: Sum,
    squares: Sum,
    epsilon: f32,
}

impl<const IS_CENTRED: bool> Moments<IS_CENTRED> {
    /// Epsilon at the scale of the squares. It stays positive if it was, so that a constant row still gives zeros.
    #[inline(always)]
    fn scaled_epsilon(self) -> f32 {
        if self.epsilon > 0.0 { (self.epsilon * self.scale * self.scale).max(f32::MIN_POSITIVE) } else { 0.0 }
    }
}

#[cfg(feature = "std")]
impl<const IS_CENTRED: bool> Moments<IS_CENTRED> {
    #[inline(always)]
    pub fn scale_and_centre(self) -> [f32; 2] {
        [self.scale, self.centre]
    }

    /// Adds the sums of some measures, and of their squares.
    #[inline(always)]
    pub fn add(&mut self, [distances, squares]: [f32; 2]) {
        self.distances.add(distances);
        self.squares.add(squares);
    }
}

impl<const IS_CENTRED: bool> Statistic for Moments<IS_CENTRED> {
    const NAME: &'static str = if IS_CENTRED { "layer_norm" } else { "rms_norm" };
    const HAS_WEIGHT: bool = true;
    const HAS_BIAS: bool = IS_CENTRED;
    const HAS_RESIDUAL: bool = !IS_CENTRED;

    #[inline(always)]
    fn new(sample: impl FnOnce() -> f32, Parameters { number: epsilon, .. }: Parameters) -> Self {
        let centre = if IS_CENTRED { sample() } else { 0.0 };
        Self { scale: 1.0, centre, distances: Sum::EMPTY, squares: Sum::EMPTY, epsilon }
    }

    #[inline(always)]
    fn measure<B: Backend, M: ThreadMap>(self, _: B, values: Tile<B, f32, M>) -> Tile<B, f32, M> {
        values.mul_add(self.scale, -self.centre)
    }

    #[inline(always)]
    fn take<B: Backend, M: ThreadMap, Lanes: Extent>(&mut self, thread: B, values: Tile<B, f32, M>, count: i32) {
        let distances = padded(self.measure(thread, values), count, 0.0);
        let terms = distances.into_fragment();
        let sum = if IS_CENTRED { sum_by::<B, _, Lanes>(terms, |distance, sum| distance + sum) } else { 0.0 };
        let squares = sum_by::<B, _, Lanes>(
            terms,
            #[inline(always)]
            |distance, sum| thread.fma(distance, distance, sum),
        );
        self.distances.add(sum);
        // Unless one sum depends on the other, LLVM takes the two for a vector, and no longer vectorises each.
        self.squares.add(thread.fma(0.0, sum, squares));
    }

    #[inline(always)]
    fn merge<B: Backend>(self, team: Team<B, impl Cluster<B>>, length: i32) -> Result<[f32; 2], Self> {
        let (thread, share) = (team.thread, team.thread.reciprocal(length.max(1) as f32));
        let own = cast([if IS_CENTRED { self.distances.value } else { 0.0 }, self.squares.value]);
        let sums = team.across_blocks(team.reduce::<u64>(own, add_pairs), add_pairs);
        let [mean, mean_square] = cast::<_, [f32; 2]>(sums).map(|sum| share * sum);
        let (Self { scale, centre, .. }, epsilon) = (self, self.scaled_epsilon());

        let overflows = !(mean_square + epsilon).is_finite() & (scale >= 1.0 / STEP);
        // With the centre at the float nearest the mean, `mean² / mean_square` is at most a half, so the centre stops
        // moving.
        let cancels = mean * mean > thread.fma(0.6, mean_square, TINY / 16.0);
        let underflows = (mean_square + epsilon < TINY) & (centre.abs() < COARSE) & (scale <= STEP);
        if team.vote_any(overflows | cancels | underflows) {
            let (scale, centre) = match (overflows, cancels, underflows) {
                (true, ..) => (scale / STEP, 0.0),
                (_, true, _) => (scale, centre + mean),
                (.., true) => (scale * STEP, centre * STEP),
                _ => (scale, centre),
            };
            return Err(Self { scale, centre, distances: Sum::EMPTY, squares: Sum::EMPTY, ..self });
        }
        let factor = thread.rsqrt(thread.fma(-mean, mean, mean_square) + epsilon);
        Ok([factor, -mean * factor])
    }
}

/// Sums `values` in `Lanes` running sums, which take fewer registers than a tree.
#[inline(always)]
fn sum_by<B: Backend, N: Extent, Lanes: Extent>(values: Fragment<f32, N>, add: impl Fn(f32, f32) -> f32) -> f32 {
    let mut sums = Fragment::<f32, Lanes>::from_fn(|_| -0.0);
    unroll!(B, N, |index| sums[index % Lanes::VALUE] = add(values[index], sums[index % Lanes::VALUE]));
    sums.reduce(|a, b| a + b)
}

/// Adds two pairs of `f32`. Packed into one element, two sums share the barriers of one reduction.
#[inline(always)]
fn add_pairs(a: u64, b: u64) -> u64 {
    let [a, b]: [[f32; 2]; 2] = [cast(a), cast(b)];
    cast([a[0] + b[0], a[1] + b[1]])
}
