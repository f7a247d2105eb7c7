//! What softmax and layer norm need to know of a row.

use core::f32::consts::LOG2_E;

use crate::backend::{Backend, Shared};
use crate::shape::Extent;
use crate::tensor::Fragment;
use crate::unroll;

/// What one thread knows of a row. It takes in its own parts, and then its team merges what they all know.
pub trait Statistic: Copy + 'static {
    const NAME: &'static str;

    /// Whether the kernel takes a weight and a bias.
    const AFFINE: bool;

    /// That of no elements, of a row that starts with `first`. `parameter` is softmax's scale, or layer norm's epsilon.
    fn new(first: f32, parameter: f32) -> Self;

    /// As much of the work on these elements as needs nothing from other threads.
    fn measure<B: Backend, N: Extent>(self, thread: B, values: Fragment<f32, N>) -> Fragment<f32, N>;

    /// Adds `part`, and returns its measures. It may keep `Lanes` running sums.
    fn take<B: Backend, N: Extent, Lanes: Extent>(&mut self, thread: B, part: Part<N>) -> Fragment<f32, N>;

    /// The function from this thread's measures to the results, in a row of `length` elements.
    fn merge<B: Backend>(self, team: Team<B>, length: i32) -> impl Fn(f32) -> f32;
}

/// A thread's part of a tile.
pub struct Part<N: Extent> {
    pub values: Fragment<f32, N>,
    /// How many of them are in the row. They come first.
    pub count: u32,
}

impl<N: Extent> Part<N> {
    /// The values, with `padding` past the end of the row.
    #[inline(always)]
    fn padded(&self, padding: f32) -> Fragment<f32, N> {
        if self.count == N::VALUE as u32 {
            return self.values;
        }
        Fragment::from_fn(|index| if (index as u32) < self.count { self.values[index] } else { padding })
    }
}

/// The threads that share a row.
#[derive(Clone, Copy)]
pub struct Team<B: Backend> {
    pub thread: B,
    pub size: u32,
    pub scratch: Shared<B, f32>,
}

impl<B: Backend> Team<B> {
    #[inline(always)]
    fn reduce(self, value: f32, combine: impl Fn(f32, f32) -> f32) -> f32 {
        self.thread.reduce(self.size, value, self.scratch, combine)
    }
}

/// For softmax. An element's measure is `exp(scale * (x - greatest))`.
#[derive(Clone, Copy)]
pub struct Exponentials {
    greatest: f32,
    sum: f32,
    /// The scale, for powers of two.
    rate: f32,
}

impl Exponentials {
    /// Subtracting first is exact near the greatest, however large that is.
    #[inline(always)]
    fn weight<B: Backend>(self, thread: B, value: f32, greatest: f32) -> f32 {
        thread.exp2((value - greatest) * self.rate)
    }
}

impl Statistic for Exponentials {
    const NAME: &'static str = "softmax";
    const AFFINE: bool = false;

    /// The greatest is finite, so that an element of -∞ weighs 0 and is not a NaN.
    #[inline(always)]
    fn new(_: f32, scale: f32) -> Self {
        Self { greatest: f32::MIN, sum: 0.0, rate: scale * LOG2_E }
    }

    #[inline(always)]
    fn measure<B: Backend, N: Extent>(self, thread: B, values: Fragment<f32, N>) -> Fragment<f32, N> {
        values.map(
            #[inline(always)]
            |value| self.weight(thread, value, self.greatest),
        )
    }

    #[inline(always)]
    fn take<B: Backend, N: Extent, Lanes: Extent>(&mut self, thread: B, part: Part<N>) -> Fragment<f32, N> {
        let (values, earlier) = (part.padded(f32::NEG_INFINITY), self.greatest);
        self.greatest = earlier.max(values.reduce(f32::max));
        let weights = self.measure(thread, values);
        self.sum = self.sum * self.weight(thread, earlier, self.greatest) + weights.reduce(|a, b| a + b);
        weights
    }

    #[inline(always)]
    fn merge<B: Backend>(self, team: Team<B>, _: i32) -> impl Fn(f32) -> f32 {
        let own = self.weight(team.thread, self.greatest, team.reduce(self.greatest, f32::max));
        let factor = own * team.thread.reciprocal(team.reduce(own * self.sum, |a, b| a + b));
        move |weight| weight * factor
    }
}

/// For layer norm. An element's measure is its distance from the row's first, so that an offset which they all share
/// costs no precision. Squares are taken about a mean, never about zero, which would cancel badly.
#[derive(Clone, Copy)]
pub struct Moments {
    first: f32,
    count: f32,
    mean: f32,
    /// The sum of the squared distances from the mean.
    spread: f32,
    epsilon: f32,
}

impl Moments {
    #[inline(always)]
    fn spread_about(self, point: f32) -> f32 {
        self.spread + self.count * (self.mean - point) * (self.mean - point)
    }
}

impl Statistic for Moments {
    const NAME: &'static str = "layer_norm";
    const AFFINE: bool = true;

    #[inline(always)]
    fn new(first: f32, epsilon: f32) -> Self {
        Self { first, count: 0.0, mean: 0.0, spread: 0.0, epsilon }
    }

    #[inline(always)]
    fn measure<B: Backend, N: Extent>(self, _: B, values: Fragment<f32, N>) -> Fragment<f32, N> {
        values.map(|value| value - self.first)
    }

    #[inline(always)]
    fn take<B: Backend, N: Extent, Lanes: Extent>(&mut self, thread: B, part: Part<N>) -> Fragment<f32, N> {
        // The padding repeats an element, so taking its share out again cancels no more than a few bits.
        let values = self.measure(thread, part.padded(if part.count > 0 { part.values[0] } else { self.first }));
        let (added, padded, padding) = (part.count as f32, (N::VALUE as u32 - part.count) as f32, values[0]);
        let (count, sum) =
            (self.count + added, sum_by::<B, N, Lanes>(values, |value, sum| value + sum) - padded * padding);
        let mean = self.mean + (sum - added * self.mean) * thread.reciprocal(count.max(1.0));
        let squares = sum_by::<B, N, Lanes>(
            values,
            #[inline(always)]
            |value, sum| thread.fma(value - mean, value - mean, sum),
        );
        let spread = squares - padded * (padding - mean) * (padding - mean);
        *self = Self { count, mean, spread: self.spread_about(mean) + spread, ..*self };
        values
    }

    #[inline(always)]
    fn merge<B: Backend>(self, team: Team<B>, length: i32) -> impl Fn(f32) -> f32 {
        let (thread, share) = (team.thread, team.thread.reciprocal(length as f32));
        let mean = share * team.reduce(self.mean * self.count, |a, b| a + b);
        let factor = thread.rsqrt(share * team.reduce(self.spread_about(mean), |a, b| a + b) + self.epsilon);
        #[inline(always)]
        move |distance| thread.fma(distance, factor, -mean * factor)
    }
}

/// A few running sums take fewer registers than a tree.
#[inline(always)]
fn sum_by<B: Backend, N: Extent, Lanes: Extent>(values: Fragment<f32, N>, add: impl Fn(f32, f32) -> f32) -> f32 {
    let mut sums = Fragment::<f32, Lanes>::from_fn(|_| -0.0);
    unroll!(B, N, |index| sums[index % Lanes::VALUE] = add(values[index], sums[index % Lanes::VALUE]));
    sums.reduce(|a, b| a + b)
}
