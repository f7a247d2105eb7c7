//! The one engine behind every thread map.

mod conversion;
mod lines;
mod thread_value;

pub(crate) use conversion::Conversion;
pub(crate) use lines::{Holder, Level, Levels, Lines};

use super::{CONTIGUOUS, Formula, gcd};

/// A thread map as a value: element `e` of thread `t` lies at `threads.offset(t) + elements.offset(e)` in the tile.
#[derive(Clone, Copy, Debug)]
pub struct Partition {
    pub(crate) tile: [i32; 2],
    pub(crate) threads: Modes,
    pub(crate) elements: Modes,
    /// How many of the first element modes make up one access.
    pub(crate) access_modes: usize,
    /// Whether the axes are (row, column), whatever the layout, and not (contiguous, strided).
    pub(crate) by_matrix: bool,
}

/// The digits of an index, fastest first. Each moves along one axis of the tile.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Modes {
    list: [Mode; Self::CAPACITY],
    length: usize,
}

#[derive(Clone, Copy, Debug)]
struct Mode {
    axis: usize,
    count: i32,
    step: i32,
}

impl Modes {
    const CAPACITY: usize = 16;
    pub(crate) const NONE: Self = Self { list: [Mode { axis: 0, count: 1, step: 0 }; Self::CAPACITY], length: 0 };

    /// Adds a slower digit: `count` places, `step` apart along `axis`.
    pub(crate) const fn then(mut self, axis: usize, count: i32, step: i32) -> Self {
        self.list[self.length] = Mode { axis, count, step };
        self.length += 1;
        self
    }

    /// Adds a digit that moves nowhere: `count` threads hold the same elements.
    pub(crate) const fn then_shared_by(self, count: i32) -> Self {
        self.then(0, count, 0)
    }

    pub(crate) const fn count(&self) -> usize {
        let [first, second] = self.counts(0, self.length);
        (first * second) as usize
    }

    #[inline(always)]
    pub(crate) const fn offset(&self, mut index: u32) -> [i32; 2] {
        let (mut offset, mut place) = ([0; 2], 0);
        while place < self.length {
            let mode = self.list[place];
            offset[mode.axis] += (index % mode.count as u32) as i32 * mode.step;
            index /= mode.count as u32;
            place += 1;
        }
        offset
    }

    /// Along each axis, the product of the counts of the modes `first..end`.
    const fn counts(&self, mut first: usize, end: usize) -> [i32; 2] {
        let mut counts = [1; 2];
        while first < end {
            counts[self.list[first].axis] *= self.list[first].count;
            first += 1;
        }
        counts
    }

    /// The same modes, with every step along each axis multiplied by that axis's factor.
    pub(crate) const fn scaled(mut self, factors: [i32; 2]) -> Self {
        let mut place = 0;
        while place < self.length {
            self.list[place].step *= factors[self.list[place].axis];
            place += 1;
        }
        self
    }

    pub(crate) const fn transposed(mut self) -> Self {
        let mut place = 0;
        while place < self.length {
            self.list[place].axis ^= 1;
            place += 1;
        }
        self
    }
}

impl Partition {
    /// The extent of one access.
    pub(crate) const fn access(&self) -> [i32; 2] {
        self.elements.counts(0, self.access_modes)
    }

    pub(crate) const fn access_length(&self) -> usize {
        (self.access()[0] * self.access()[1]) as usize
    }

    /// A thread's accesses along each axis.
    pub(crate) const fn iterations(&self) -> [i32; 2] {
        self.elements.counts(self.access_modes, self.elements.length)
    }

    /// The distance between a thread's first two accesses along each axis, or the tile's extent if it makes one.
    pub(crate) const fn delta(&self) -> [i32; 2] {
        let (mut delta, mut place) = (self.tile, self.elements.length);
        while place > self.access_modes {
            place -= 1;
            let Mode { axis, count, step } = self.elements.list[place];
            if count > 1 {
                delta[axis] = step;
            }
        }
        delta
    }

    /// The same elements in the same order, with the axes exchanged.
    pub(crate) const fn transposed(self) -> Self {
        let tile = [self.tile[1], self.tile[0]];
        Self { tile, threads: self.threads.transposed(), elements: self.elements.transposed(), ..self }
    }

    /// The same accesses, each read along its other axis first.
    pub(crate) const fn with_accesses_transposed(mut self) -> Self {
        if self.access_modes == 2 {
            self.elements.list.swap(0, 1);
        }
        self
    }

    /// The partition over (contiguous, strided), for a layout whose rank 0 is strided or not.
    pub(crate) const fn in_memory_order(self, strided_first: bool) -> Self {
        if self.by_matrix && strided_first { self.transposed() } else { self }
    }

    /// The largest power of two `n` such that `layout` keeps every `n` elements of an access side by side and
    /// aligned. With `one_line`, they must also lie in one line.
    pub(crate) const fn adjacent_elements(&self, layout: &Formula, one_line: bool) -> usize {
        let (mut run, mut covered, mut place) = (1, [1; 2], 0);
        while place < self.access_modes {
            let Mode { axis, count, step } = self.elements.list[place];
            place += 1;
            if count == 1 {
                continue;
            }
            if step != covered[axis] || (one_line && axis != CONTIGUOUS) {
                break;
            }
            let adjacent = if let Some(limit) = layout.linear_run(axis, step, run) { gcd(count, limit) } else { count };
            run *= adjacent;
            covered[axis] *= adjacent;
            if adjacent < count {
                break;
            }
        }
        1 << (run | layout.alignment(covered)).trailing_zeros()
    }
}
