//! From a layout's value to its formula.

use super::{Formula, MAX_MODES, MAX_SHIFTS, Mode, Shift, Stride, Xor};
use crate::layout::error::{attempt, ensure};
use crate::layout::value::Tree;
use crate::layout::{LayoutError, LayoutValue, Swizzle, each, wide_gcd};

impl Formula {
    pub(crate) const fn of(value: &LayoutValue) -> Result<Self, LayoutError> {
        let mut formula = Self {
            modes: [Mode { axis: 0, weight: 1, size: None, stride: Stride { elements: 0, lines: 0 } }; MAX_MODES],
            mode_count: 0,
            xors: value.xors,
            xor_count: value.xor_count,
            origin: value.origin,
            shifts: [Shift { mask: 0, left: 0, right: 0 }; MAX_SHIFTS],
            shift_count: 0,
            block: [1; 2],
            period: [1; 2],
        };
        let mut axes = value.tree.axes();
        if !value.is_open() {
            attempt!(value.tile_extent());
            axes = [axes[0].coalesced_endless(), axes[1].coalesced_endless()];
        }
        let modes = axes[0].length + axes[1].length;
        ensure!(modes <= MAX_MODES, "a tile's layout has {} modes, past the limit of {}", modes, MAX_MODES);
        if !value.swizzle.is_identity() {
            attempt!(formula.add_swizzle(&value.swizzle));
        }
        each!(axis, 0..2, { attempt!(formula.add_axis(axis, &axes[axis])) });
        Ok(formula)
    }

    /// Gathers the bits that move by each distance, so that one shift serves them all.
    const fn add_swizzle(&mut self, swizzle: &Swizzle) -> Result<(), LayoutError> {
        let top = swizzle.involved().ilog2() as i32;
        each!(distance, -top..top + 1, {
            let (left, right) = if distance < 0 { (0, -distance as u32) } else { (distance as u32, 0) };
            let mut mask = 0;
            each!(bit, 0..top as usize + 1, { mask |= (swizzle.flipped_by(bit) >> left << right) & 1 << bit });
            if mask != 0 {
                ensure!(self.shift_count < MAX_SHIFTS, "a tile's swizzle is past the limit of {} shifts", MAX_SHIFTS);
                self.shifts[self.shift_count] = Shift { mask, left, right };
                self.shift_count += 1;
            }
        });
        Ok(())
    }

    const fn add_axis(&mut self, axis: usize, leaves: &Tree) -> Result<(), LayoutError> {
        each!(index, 0..leaves.length, {
            let leaf = leaves.leaves[index];
            let size = if index + 1 < leaves.length { Some(leaf.size as i32) } else { None };
            let stride = Stride { elements: leaf.stride, lines: leaf.lines as i64 };
            self.modes[self.mode_count] = Mode { axis, weight: self.block[axis], size, stride };
            self.mode_count += 1;
            if let Some(size) = size {
                self.block[axis] *= size;
            }
        });

        // A period is whole blocks, and leaves alone every bit of the offset or the coordinate that a swizzle involves.
        let swizzled = 1 << (u32::BITS - self.swizzled_bits().leading_zeros());
        let last_stride = leaves.leaves[leaves.length - 1].stride.rem_euclid(swizzled);
        let mut period = self.block[axis] as i64 * (swizzled / wide_gcd(swizzled, last_stride));
        each!(index, 0..2 * self.xor_count, {
            let Xor { from, into, bits } = self.xors[index / 2];
            let (bit_axis, bit) = if index % 2 == 0 { from } else { into };
            if bit_axis == axis {
                period *= (1 << (bit + bits)) / wide_gcd(period, 1 << (bit + bits));
            }
        });
        ensure!(
            period <= i32::MAX as i64,
            "the swizzle repeats after {} elements, too far for 32-bit coordinates",
            period
        );
        self.period[axis] = period as i32;
        Ok(())
    }
}
