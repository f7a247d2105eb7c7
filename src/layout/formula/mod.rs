//! A layout in the form that kernels evaluate: flat, small, and made for the optimiser to fold.

mod lower;
mod structure;

use super::value::Xor;
use crate::shape::PitchLinearCoord;

/// The flat form to which a [`LayoutValue`](super::LayoutValue) is lowered at compile time.
///
/// It swizzles the coordinate, splits each axis into digits, sums each digit times its stride, and swizzles the sum.
#[derive(Clone, Copy, Debug)]
pub struct Formula {
    modes: [Mode; MAX_MODES],
    mode_count: usize,
    xors: [Xor; 2],
    xor_count: usize,
    /// Added to the sum before its swizzle.
    origin: i64,
    shifts: [Shift; MAX_SHIFTS],
    shift_count: usize,
    /// Along each axis, the product of the sizes of all modes but the last.
    pub(super) block: [i32; 2],
    /// A move by a multiple of this changes every element's offset by the same amount.
    pub(crate) period: [i32; 2],
}

/// LLVM folds a loop over this many modes to plain arithmetic, but leaves one over twice as many as a loop.
const FOLDED_MODES: usize = 8;
const MAX_MODES: usize = 2 * FOLDED_MODES;
const MAX_SHIFTS: usize = 16;

/// The digit `coordinate[axis] / weight % size`. The last digit of an axis has no size.
#[derive(Clone, Copy, Debug)]
struct Mode {
    axis: usize,
    weight: i32,
    size: Option<i32>,
    stride: Stride,
}

/// A mode's stride: `elements + lines * stride`, where `stride` is given at run time.
#[derive(Clone, Copy, Debug)]
struct Stride {
    elements: i64,
    lines: i64,
}

/// The bits of an offset that a swizzle XORs into others at one distance.
#[derive(Clone, Copy, Debug)]
struct Shift {
    mask: u32,
    left: u32,
    right: u32,
}

impl Stride {
    #[inline(always)]
    const fn at(self, stride: i64) -> i64 {
        self.elements + self.lines * stride
    }
}

impl Formula {
    /// The offset of the element at `coord`.
    #[inline(always)]
    pub(crate) const fn offset(&self, coord: PitchLinearCoord, stride: i64) -> i64 {
        let sum = self.origin + self.distance(coord, stride);
        let (mut offset, mut index) = (sum, 0);
        while index < self.shift_count {
            let Shift { mask, left, right } = self.shifts[index];
            offset ^= ((sum as u32 & mask) << left >> right) as i64;
            index += 1;
        }
        offset
    }

    /// The sum of the digits times their strides. For whole periods, it is what a move by `coord` adds to any offset.
    #[inline(always)]
    pub(crate) const fn distance(&self, coord: PitchLinearCoord, stride: i64) -> i64 {
        // By value, the array would be passed as one word: see `Layout::to_pitch_linear`.
        let coord = &mut [coord.contiguous, coord.strided];
        Xor::apply_all(&self.xors, self.xor_count, coord);
        if self.mode_count <= FOLDED_MODES {
            self.sum(coord, stride, 0, self.mode_count)
        } else {
            self.long_sum(coord, stride)
        }
    }

    /// Sums the modes in two halves. It is not `#[inline(always)]`, so that a short layout never compiles it.
    #[inline]
    const fn long_sum(&self, coord: &[i32; 2], stride: i64) -> i64 {
        self.sum(coord, stride, 0, FOLDED_MODES) + self.sum(coord, stride, FOLDED_MODES, self.mode_count)
    }

    /// What the modes `index..end` add to the offset.
    #[inline(always)]
    const fn sum(&self, coord: &[i32; 2], stride: i64, mut index: usize, end: usize) -> i64 {
        let mut offset = 0;
        while index < end {
            let mode = self.modes[index];
            let mut digit = floor_div(coord[mode.axis], mode.weight);
            if let Some(size) = mode.size {
                digit = floor_rem(digit, size);
            }
            offset += digit as i64 * mode.stride.at(stride);
            index += 1;
        }
        offset
    }

    /// The coordinate whose element is at `offset`, in a layout with a run-time stride.
    pub(crate) const fn inverse(&self, offset: i64, stride: i64) -> Option<PitchLinearCoord> {
        if offset < 0 || stride <= 0 {
            return None;
        }
        let order = self.slowest_first();
        let (mut rest, mut coord, mut index) = (offset as i128, [0; 2], 0);
        while index < self.mode_count {
            let mode = self.modes[order[index]];
            let distance = mode.stride.elements as i128 + mode.stride.lines as i128 * stride as i128;
            let digit = rest / distance;
            if matches!(mode.size, Some(size) if digit >= size as i128) {
                return None;
            }
            rest %= distance;
            coord[mode.axis] += digit * mode.weight as i128;
            index += 1;
        }
        if coord[0] > i32::MAX as i128 || coord[1] > i32::MAX as i128 {
            return None;
        }
        // The swizzle of a coordinate is its own inverse.
        let mut coord = [coord[0] as i32, coord[1] as i32];
        Xor::apply_all(&self.xors, self.xor_count, &mut coord);
        Some(PitchLinearCoord::new(coord[0], coord[1]))
    }

    /// The elements to allocate for `extent`, in a layout with a run-time stride.
    #[inline(always)]
    pub(crate) const fn capacity(&self, extent: PitchLinearCoord, stride: i64) -> i64 {
        if extent.contiguous <= 0 || extent.strided <= 0 {
            return 0;
        }
        let overhang = self.span(extent, false, 0) - self.lines_per_run() * stride.abs();
        self.span(extent, true, stride.abs()) + if overhang > 0 { overhang } else { 0 }
    }

    #[inline(always)]
    pub(crate) const fn packed_stride(&self, extent: PitchLinearCoord) -> i64 {
        match self.lines_per_run() {
            i64::MAX => 0,
            lines => self.span(extent, false, 0) / lines,
        }
    }

    /// How many strides apart the runs of adjacent elements start. `i64::MAX` if the layout takes no stride.
    #[inline(always)]
    const fn lines_per_run(&self) -> i64 {
        let (mut fewest, mut index) = (i64::MAX, 0);
        while index < self.mode_count {
            let lines = self.modes[index].stride.lines;
            if lines > 0 && lines < fewest {
                fewest = lines;
            }
            index += 1;
        }
        fewest
    }

    /// How far the modes that move across lines, or those that move within one, reach over `extent`.
    #[inline(always)]
    const fn span(&self, extent: PitchLinearCoord, across_lines: bool, stride: i64) -> i64 {
        let extent = [extent.contiguous as i64, extent.strided as i64];
        let (mut span, mut index) = (0, 0);
        while index < self.mode_count {
            let mode = self.modes[index];
            if mode.size.is_none() && (mode.stride.lines != 0) == across_lines && extent[mode.axis] > 0 {
                span += (extent[mode.axis] + mode.weight as i64 - 1) / mode.weight as i64 * mode.stride.at(stride);
            }
            index += 1;
        }
        span
    }

    /// The modes' indices, by falling stride when lines are long.
    const fn slowest_first(&self) -> [usize; MAX_MODES] {
        const LONG: i64 = 1 << 32;
        let (mut order, mut sorted) = ([0; MAX_MODES], 0);
        while sorted < self.mode_count {
            let mut place = sorted;
            while place > 0 && self.modes[order[place - 1]].stride.at(LONG) < self.modes[sorted].stride.at(LONG) {
                order[place] = order[place - 1];
                place -= 1;
            }
            order[place] = sorted;
            sorted += 1;
        }
        order
    }
}

/// Divides, rounding down, by a shift where it can: the optimiser does not find one in `div_euclid`.
#[inline(always)]
pub(super) const fn floor_div(value: i32, divisor: i32) -> i32 {
    if divisor.count_ones() == 1 { value >> divisor.trailing_zeros() } else { value.div_euclid(divisor) }
}

#[inline(always)]
pub(crate) const fn floor_rem(value: i32, divisor: i32) -> i32 {
    if divisor.count_ones() == 1 { value & (divisor - 1) } else { value.rem_euclid(divisor) }
}
