//! The statistics of a row that softmax and the norms need.

use bytemuck::{Pod, Zeroable};

use super::team::Team;
use crate::backend::Backend;
use crate::kernel::cluster::Cluster;
use crate::layout::ThreadMap;
use crate::shape::Extent;
use crate::tile::Tile;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Parameters {
    /// Softmax's scale, or a norm's epsilon.
    pub number: f32,
    /// 1 for log-softmax.
    pub is_logarithm: u32,
}

/// One thread's running statistic of a row. The thread adds its own elements, and then its team merges the statistics.
pub trait Statistic: Copy + 'static {
    const NAME: &'static str;

    /// Which further operands the kernel takes.
    const HAS_WEIGHT: bool = false;
    const HAS_BIAS: bool = false;
    const HAS_RESIDUAL: bool = false;

    /// The empty statistic. `sample` gives the mean of the row's first few elements.
    fn new(sample: impl FnOnce() -> f32, parameters: Parameters) -> Self;

    /// The *measures* of these elements: as much of their results as needs nothing from other threads.
    fn measure<B: Backend, M: ThreadMap>(self, thread: B, values: Tile<B, f32, M>) -> Tile<B, f32, M>;

    /// Adds the first `count` values. It may keep `Lanes` running sums.
    fn take<B: Backend, M: ThreadMap, Lanes: Extent>(&mut self, thread: B, values: Tile<B, f32, M>, count: i32);

    /// Merges the team's statistics of a row of `length` elements. Returns the factor and the offset that turn this
    /// thread's measures into results. If those would not be precise, the error is an empty statistic for another pass.
    fn merge<B: Backend>(self, team: Team<B, impl Cluster<B>>, length: i32) -> Result<[f32; 2], Self>;
}

/// The first `count` values, and then `padding`.
#[inline(always)]
pub fn padded<B: Backend, M: ThreadMap>(values: Tile<B, f32, M>, count: i32, padding: f32) -> Tile<B, f32, M> {
    if count >= Tile::<B, f32, M>::EXTENT.column { values } else { values.mask(|_, column| column < count, padding) }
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
