//! How soon two layouts both repeat themselves, which bounds the search for a difference.

use super::{bits_up_to, gcd, min};
use crate::layout::value::{MAX_LEAVES, Tree, Xor};
use crate::layout::{LayoutValue, Swizzle, each};

/// Digits of the index, each of which lies within one leaf of both layouts, for as long as their shapes allow.
pub struct SharedDigits {
    pub list: [SharedDigit; MAX_LEAVES],
    pub length: usize,
}

#[derive(Clone, Copy)]
pub struct SharedDigit {
    pub weight: i64,
    pub size: i64,
    /// This many steps change no bit that a swizzle involves.
    pub period: i64,
}

impl SharedDigits {
    /// `between` takes the sum of `one` to that of `other`, wherever the two agree.
    pub const fn of(one: &LayoutValue, other: &LayoutValue, between: &Swizzle) -> Self {
        let mut digits = Self { list: [SharedDigit { weight: 1, size: 1, period: 1 }; MAX_LEAVES], length: 0 };
        let (mut trees, mut places, mut weight) = ([one.fewest_leaves(), other.fewest_leaves()], [0; 2], 1);
        let span = bits_up_to(between.involved()) as i128 + 1;
        let mut stride = trees[0].leaves[0].stride as i128;
        while places[0] < trees[0].length && places[1] < trees[1].length {
            let (a, b) = (trees[0].leaves[places[0]].size, trees[1].leaves[places[1]].size);
            if a == 1 || b == 1 {
                places[(a != 1) as usize] += 1;
                if a == 1 && places[0] < trees[0].length {
                    stride = trees[0].leaves[places[0]].stride as i128;
                }
                continue;
            }
            // Nothing carries out of a last leaf, so the other leaf need not divide it.
            let (shorter, longer) = if a <= b { (0, 1) } else { (1, 0) };
            let ends = places[shorter] + 1 == trees[shorter].length;
            let outlasts = places[longer] + 1 == trees[longer].length;
            let size = if ends || outlasts { min(a, b) } else { gcd(a as i128, b as i128) as i64 };
            if size == 1 {
                break;
            }
            // All three periods are powers of two, so the highest bit of their OR is the longest.
            let periods = (span / gcd(span, stride)) | one.coordinate_period(weight) | other.coordinate_period(weight);
            digits.list[digits.length] = SharedDigit { weight, size, period: min(size, 1 << periods.ilog2()) };
            digits.length += 1;
            each!(side, 0..2, {
                let leaf = &mut trees[side].leaves[places[side]];
                leaf.size = (leaf.size - 1) / size + 1;
            });
            (weight, stride) = (weight.saturating_mul(size), stride * size as i128);
        }
        digits
    }

    /// The next index, skipping those in which a step has taken a digit past its first period.
    pub const fn next_within_periods(&self, index: i64) -> i64 {
        let mut next = index + 1;
        each!(place, 0..self.length, {
            let SharedDigit { weight, size, period } = self.list[place];
            let digit = next / weight % size;
            if digit >= period {
                next = next.saturating_add((size - digit).saturating_mul(weight));
            } else if digit > 0 {
                break;
            }
        });
        next
    }
}

impl LayoutValue {
    /// The coalesced tree, unless a swizzle of the coordinate needs the two axes kept apart.
    const fn fewest_leaves(&self) -> Tree {
        if self.xor_count == 0 { self.tree.coalesced() } else { self.tree }
    }

    /// How many steps of `weight` in the index leave alone each bit that the swizzle of the coordinate involves.
    const fn coordinate_period(&self, weight: i64) -> i128 {
        let (width, mut span) = (self.extent()[0], 1);
        let (axis, step) = if weight < width { (0, weight) } else { (1, weight / width) };
        each!(index, 0..2 * self.xor_count, {
            let Xor { from, into, bits } = self.xors[index / 2];
            let (bit_axis, bit) = if index % 2 == 0 { from } else { into };
            if bit_axis == axis && span < 1 << (bit + bits) {
                span = 1 << (bit + bits);
            }
        });
        span / gcd(span, step as i128)
    }
}
