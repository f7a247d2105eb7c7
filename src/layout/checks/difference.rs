//! Where do two layouts first differ?

use super::periods::{SharedDigit, SharedDigits};
use super::{Budget, bits_up_to, low_bits, min};
use crate::layout::error::attempt;
use crate::layout::value::{MAX_LEAVES, Tree};
use crate::layout::{LayoutError, LayoutValue, Swizzle, each};

impl LayoutValue {
    /// The first index at which the offsets differ, or at which just one of the two has ended.
    pub(super) const fn difference(&self, other: &Self, budget: &mut Budget) -> Result<Option<i64>, LayoutError> {
        attempt!(other.require_extent());
        let sizes = [self.tree.size(), other.tree.size()];
        // The layouts agree wherever `between` takes the first's unswizzled offset to the second's.
        let between = other.swizzle.inverse().after(&self.swizzle);
        let (mut index, mut end) = (0, min(sizes[0], sizes[1]));
        if self.xor_count + other.xor_count == 0 && self.origin == other.origin {
            index = min(first_unequal_sum(&self.tree, &other.tree), first_swizzled(&self.tree, self.origin, &between));
        }

        // Past one period of a digit, both layouts repeat themselves, each at a distance of its own.
        let digits = SharedDigits::of(self, other, &between);
        each!(place, 0..digits.length, {
            let SharedDigit { weight, size, period } = digits.list[place];
            if period < size && period * weight < end && self.differs_at(other, period * weight) {
                end = period * weight;
            }
        });
        while index < end && !self.differs_at(other, index) {
            attempt!(budget.spend(2));
            index = digits.next_within_periods(index);
        }
        let index = min(index, end);
        Ok(if index == sizes[0] && index == sizes[1] { None } else { Some(index) })
    }

    const fn differs_at(&self, other: &Self, index: i64) -> bool {
        self.at(index).unwrap() != other.at(index).unwrap()
    }
}

/// The first index at which the sums of two trees differ, or at which one ends.
const fn first_unequal_sum(one: &Tree, other: &Tree) -> i64 {
    let (one, other, mut weight) = (one.coalesced(), other.coalesced(), 1);
    each!(index, 0..min(one.length as i64, other.length as i64) as usize, {
        let (a, b) = (one.leaves[index], other.leaves[index]);
        if a.stride != b.stride {
            break;
        }
        weight *= min(a.size, b.size);
        if a.size != b.size {
            break;
        }
    });
    weight
}

/// An index before which `swizzle` moves no sum: the first to change a bit that it reads, or one between two such.
const fn first_swizzled(tree: &Tree, origin: i64, swizzle: &Swizzle) -> i64 {
    let mut sources = 0u32;
    each!(bit, 0..u32::BITS as usize, { sources |= ((swizzle.flipped_by(bit) != 0) as u32) << bit });
    if sources == 0 || swizzle.apply(origin) != origin {
        return if sources == 0 { tree.size() } else { 0 };
    }
    let (block, period) = (low_bits(sources.trailing_zeros()), bits_up_to(sources) + 1);

    // Only the strides' remainders matter. These are how far down and up the leaves before each one reach.
    let (mut strides, mut reaches) = ([0; MAX_LEAVES], [[0; 2]; MAX_LEAVES + 1]);
    each!(place, 0..tree.length, {
        let leaf = tree.leaves[place];
        strides[place] = ((leaf.stride.rem_euclid(period) + period / 2) % period - period / 2) as i128;
        reaches[place + 1] = reaches[place];
        reaches[place + 1][(strides[place] > 0) as usize] += (leaf.size - 1) as i128 * strides[place].abs();
    });
    let (mut room, mut place) = ([(origin & block) as i128, (!origin & block) as i128], tree.length);
    if reaches[place][0] <= room[0] && reaches[place][1] <= room[1] {
        return tree.size();
    }
    // From the slowest digit on, take the fewest steps after which the faster ones can leave the block.
    let mut index = 0;
    while place > 0 {
        place -= 1;
        index *= tree.leaves[place].size;
        let (stride, spare) = (strides[place], [room[0] - reaches[place][0], room[1] - reaches[place][1]]);
        if spare[0] >= 0 && spare[1] >= 0 {
            let steps = spare[(stride > 0) as usize] / stride.abs() + 1;
            (index, room) = (index + steps as i64, [room[0] + steps * stride, room[1] - steps * stride]);
        }
    }
    index
}
