//! Which bits of an index reach the offset unchanged. A swizzle of such bits is a swizzle of the offset too.

use super::Tree;
use crate::layout::each;

impl Tree {
    /// The bit of `origin + offset` that always equals the bit `value` of the digit of the leaf `holder`, if one of the
    /// low 32 does.
    pub const fn offset_bit(&self, origin: i64, holder: usize, value: i64) -> Option<u32> {
        let Some(distance) = self.leaves[holder].stride.checked_mul(value) else { return None };
        if distance.count_ones() != 1 || distance as u32 == 0 {
            return None;
        }
        // The origin and the other leaves must keep wholly above that bit, or below it with no carry into it.
        let mut below = (origin.rem_euclid(2 * distance) + distance - self.leaves[holder].stride) as i128;
        each!(index, 0..self.length, {
            let leaf = self.leaves[index];
            if index != holder && leaf.stride % (2 * distance) != 0 {
                below += (leaf.size - 1) as i128 * if leaf.stride < 0 { distance } else { leaf.stride } as i128;
            }
        });
        if below < distance as i128 { Some(distance.ilog2()) } else { None }
    }

    /// The leaf whose digit has `bit` of the index as one of its own bits, and that bit's value in the digit.
    pub const fn holder_of(&self, bit: u32) -> Option<(usize, i64)> {
        let (mut holder, mut value) = (0, 1i64 << bit);
        while holder + 1 < self.length && self.leaves[holder].size % (2 * value) != 0 {
            if value % self.leaves[holder].size != 0 {
                return None;
            }
            (holder, value) = (holder + 1, value / self.leaves[holder].size);
        }
        Some((holder, value))
    }
}
