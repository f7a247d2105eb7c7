//! What iterators and thread maps ask of a layout at compile time.

use super::{Formula, Xor};
use crate::layout::each;

impl Formula {
    /// How many moves by `step` along `axis`, from an aligned start, each raise the offset by just `distance`.
    /// `None` is any number.
    pub(crate) const fn linear_run(&self, axis: usize, step: i32, distance: i32) -> Option<i32> {
        let (mut end, mut index) = (Some(step), 0);
        while index < self.mode_count {
            let mode = self.modes[index];
            let inside = match mode.size {
                Some(size) => step < mode.weight * size,
                None => true,
            };
            let adjacent =
                mode.stride.lines == 0 && mode.stride.elements * (step / mode.weight) as i64 == distance as i64;
            if mode.axis == axis && inside && step % mode.weight == 0 && adjacent {
                end = if let Some(size) = mode.size { Some(mode.weight * size) } else { None };
            }
            index += 1;
        }
        index = 0;
        while index < 2 * self.xor_count {
            let Xor { from, into, .. } = self.xors[index / 2];
            let (bit_axis, bit) = if index % 2 == 0 { from } else { into };
            if bit_axis == axis && !matches!(end, Some(end) if end <= 1 << bit) {
                end = Some(1 << bit);
            }
            index += 1;
        }
        match end {
            Some(end) if end > step && end % step == 0 => Some(end / step),
            Some(_) => Some(1),
            None => None,
        }
    }

    /// The longest vectors, a power of two, that stay whole and aligned in any aligned run of extent `run`.
    ///
    /// A run-time stride is the caller's to align.
    pub(crate) const fn alignment(&self, run: [i32; 2]) -> i32 {
        let mut disturbed = self.origin | self.swizzled_bits() as i64 | 1 << 30;
        each!(index, 0..self.mode_count, {
            let mode = self.modes[index];
            let within_run = if run[mode.axis] > mode.weight { run[mode.axis] / mode.weight } else { 1 };
            if !matches!(mode.size, Some(size) if size <= within_run) {
                disturbed |= mode.stride.elements.wrapping_mul(within_run as i64);
            }
        });
        1 << disturbed.trailing_zeros()
    }

    /// The bits of an offset that its swizzle reads or changes.
    pub(super) const fn swizzled_bits(&self) -> u32 {
        let mut bits = 0;
        each!(index, 0..self.shift_count, {
            let shift = self.shifts[index];
            bits |= shift.mask | shift.mask << shift.left >> shift.right;
        });
        bits
    }

    /// The `place`th fastest mode, for a packed `extent`, as (axis, size, weight).
    pub(crate) const fn mode_by_speed(&self, place: usize, extent: [i32; 2]) -> Option<(usize, i32, i32)> {
        if place >= self.mode_count {
            return None;
        }
        let mode = self.modes[self.slowest_first()[self.mode_count - 1 - place]];
        let size = if let Some(size) = mode.size { size } else { extent[mode.axis] / mode.weight };
        Some((mode.axis, size, mode.weight))
    }
}
