//! The lowest and the highest offset, under any swizzle.

use super::sums::Sums;
use super::{Budget, bits_up_to, low_bits};
use crate::layout::error::{attempt, ensure};
use crate::layout::{LayoutError, LayoutValue, Swizzle, each};

const BITS: usize = u32::BITS as usize;

impl LayoutValue {
    /// The lowest and the highest offset of a closed layout.
    ///
    /// ```
    /// use warploom::layout::LayoutValue;
    ///
    /// assert_eq!(LayoutValue::of("Sw<3,3,3> o 72:1").offset_bounds(), Ok([0, 79]));
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`check`](Self::check): if the layout is open, or the search is too long.
    pub const fn offset_bounds(&self) -> Result<[i64; 2], LayoutError> {
        attempt!(self.require_extent());
        self.extremes(&mut Budget::new())
    }

    pub(super) const fn extremes(&self, budget: &mut Budget) -> Result<[i64; 2], LayoutError> {
        Sums::of(&self.tree, self.origin).extremes(&self.swizzle, budget)
    }

    /// The index of the lowest offset if that is negative, or else of the highest if that is `length` or more.
    pub(super) const fn outside(&self, length: i64, budget: &mut Budget) -> Result<Option<i64>, LayoutError> {
        ensure!(length >= 0, "a buffer cannot have {} elements", length);
        match attempt!(self.extremes(budget)) {
            [lowest, _] if lowest < 0 => self.index_of(lowest, budget),
            [_, highest] if highest >= length => self.index_of(highest, budget),
            _ => Ok(None),
        }
    }
}

impl Sums {
    /// The lowest and the highest place to which `swizzle` sends a sum.
    pub const fn extremes(&self, swizzle: &Swizzle, budget: &mut Budget) -> Result<[i64; 2], LayoutError> {
        let mut ends = [self.least as i64, self.greatest() as i64];
        if swizzle.is_identity() {
            return Ok(ends);
        }
        // A swizzle moves offsets only within aligned blocks, so each extreme comes from the block at that end.
        let block = bits_up_to(swizzle.targets());
        let free = block & self.varying_bits();
        let basis = basis(swizzle, free);
        let basis = basis.split_at(block.count_ones() as usize).0;
        let mut search = BranchAndBound { sums: self, swizzle, basis, invert: 0, best: 0 };
        each!(end, 0..2, {
            search.invert = if end == 0 { !0 } else { 0 };
            search.best = swizzle.apply(ends[end]) ^ search.invert;
            attempt!(search.visit(ends[end] & !free, free, budget));
            ends[end] = search.best ^ search.invert;
        });
        Ok(ends)
    }

    /// Every bit in which two sums differ, and perhaps more.
    const fn varying_bits(&self) -> i64 {
        let (mut varying, mut steps, mut place) = (!0, 1i128 << BITS, self.length);
        while place > 0 {
            // The larger steps leave some low bits alone, and the smaller ones may not carry into all of those.
            place -= 1;
            steps |= self.terms[place].step;
            let untouched = low_bits(steps.trailing_zeros());
            let low = self.least & untouched as i128;
            let high = low + self.terms[place].below;
            if high <= untouched as i128 {
                varying &= !untouched | bits_up_to((low ^ high) as u32);
            }
        }
        varying
    }
}

/// Branch and bound on the bits of a sum, from the highest down.
struct BranchAndBound<'a> {
    sums: &'a Sums,
    swizzle: &'a Swizzle,
    basis: &'a [(i64, i64)],
    /// All ones in a search for the lowest offset, which is the highest once inverted.
    invert: i64,
    best: i64,
}

impl BranchAndBound<'_> {
    /// Raises `best` to the highest of the sums that are `start` but for the `free` bits.
    const fn visit(&mut self, start: i64, free: i64, budget: &mut Budget) -> Result<(), LayoutError> {
        attempt!(budget.spend(4));
        let bound = self.bound(start, free);
        if bound <= self.best || attempt!(self.sums.find([start as i128, (start | free) as i128], budget)).is_none() {
            return Ok(());
        }
        if free == 0 {
            self.best = bound;
            return Ok(());
        }
        let bit = 1 << free.ilog2();
        let better = if self.bound(start, free ^ bit) == bound { start } else { start | bit };
        attempt!(self.visit(better, free ^ bit, budget));
        self.visit(better ^ bit, free ^ bit, budget)
    }

    /// An upper bound: the highest offset if every choice of the `free` bits were a sum.
    const fn bound(&self, start: i64, free: i64) -> i64 {
        let (mut bound, mut basis) = (self.swizzle.apply(start) ^ self.invert, self.basis);
        while let [lower @ .., (image, bit)] = basis {
            if *bit & free != 0 && bound ^ *image > bound {
                bound ^= *image;
            }
            basis = lower;
        }
        bound
    }
}

/// The images of `bits` in echelon form, each at its leading bit and beside the highest of `bits` that went into it.
const fn basis(swizzle: &Swizzle, mut bits: i64) -> [(i64, i64); BITS] {
    let mut basis = [(0, 0); BITS];
    while bits != 0 {
        let bit = bits & -bits;
        let mut image = swizzle.apply(bit);
        while basis[image.ilog2() as usize].0 != 0 {
            image ^= basis[image.ilog2() as usize].0;
        }
        (basis[image.ilog2() as usize], bits) = ((image, bit), bits ^ bit);
    }
    basis
}
