//! The statistics of a row that softmax and layer norm need.

use crate::backend::{Backend, Shared};
use crate::layout::{ThreadMap, WARP_SIZE};
use crate::shape::Extent;
use crate::tensor::Element;
use crate::tile::Tile;

/// One thread's running statistic of a row. The thread adds its own elements, and then its team merges the statistics.
pub trait Statistic: Copy + 'static {
    const NAME: &'static str;

    /// Whether the kernel takes a weight and a bias.
    const AFFINE: bool;

    /// The empty statistic. `sample` gives the mean of the row's first few elements. `parameter` is softmax's scale, or
    /// layer norm's epsilon.
    fn new(sample: impl FnOnce() -> f32, parameter: f32) -> Self;

    /// The *measures* of these elements: as much of their results as needs nothing from other threads.
    fn measure<B: Backend, M: ThreadMap>(self, thread: B, values: Tile<B, f32, M>) -> Tile<B, f32, M>;

    /// Adds the first `count` values, and returns their measures. It may keep `Lanes` running sums.
    fn take<B: Backend, M: ThreadMap, Lanes: Extent>(
        &mut self,
        thread: B,
        values: Tile<B, f32, M>,
        count: i32,
    ) -> Tile<B, f32, M>;

    /// Merges the team's statistics of a row of `length` elements. Returns the factor and the offset that turn this
    /// thread's measures into results. If those would not be precise, the error is an empty statistic for another pass.
    fn merge<B: Backend>(self, team: Team<B>, length: i32) -> Result<[f32; 2], Self>;
}

/// The first `count` values, and then `padding`.
#[inline(always)]
pub fn padded<B: Backend, M: ThreadMap>(values: Tile<B, f32, M>, count: i32, padding: f32) -> Tile<B, f32, M> {
    if count >= Tile::<B, f32, M>::EXTENT.column { values } else { values.mask(|_, column| column < count, padding) }
}

/// The threads that share a row.
#[derive(Clone, Copy)]
pub struct Team<B: Backend> {
    pub thread: B,
    pub size: u32,
    pub block_size: u32,
    pub scratch: Shared<B, u64>,
}

impl<B: Backend> Team<B> {
    #[inline(always)]
    pub fn reduce<T: Element>(self, value: T, combine: impl Fn(T, T) -> T) -> T {
        self.thread.reduce(self.size, value, self.scratch.cast(), combine)
    }

    /// Whether `predicate` holds for this team, or for any other team that shares the shuffles and barriers of its
    /// reductions.
    #[inline(always)]
    pub fn vote_any(self, predicate: bool) -> bool {
        let poll = |size| Self { size, ..self }.reduce(u32::from(predicate), |a, b| a | b) != 0;
        match self.size {
            size if size == self.block_size || size == WARP_SIZE => predicate,
            ..WARP_SIZE => poll(WARP_SIZE),
            _ => poll(self.block_size),
        }
    }
}

/// Kahan's compensated sum, whose error does not grow with the number of terms.
#[derive(Clone, Copy)]
pub struct Sum {
    pub value: f32,
    /// What rounding has added to the value. It is taken off the next term.
    excess: f32,
}

impl Sum {
    /// The compiler can drop an addition to -0, but not one to 0.
    pub const EMPTY: Self = Self { value: -0.0, excess: 0.0 };

    #[inline(always)]
    pub fn add(&mut self, term: f32) {
        let term = term - self.excess;
        let value = self.value + term;
        *self = Self { value, excess: (value - self.value) - term };
    }

    #[inline(always)]
    pub fn scale(&mut self, factor: f32) {
        *self = Self { value: self.value * factor, excess: self.excess * factor };
    }
}
