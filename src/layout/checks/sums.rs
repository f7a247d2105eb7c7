//! The search behind the checks: which digits make a given sum?

use super::{Budget, gcd};
use crate::layout::error::attempt;
use crate::layout::value::{Digits, MAX_LEAVES, Tree};
use crate::layout::{LayoutError, LayoutValue, each, or_refuse};

/// The numbers `least + digit * step + ...`, with one digit for each term. Steps rise, and none is negative.
pub struct Sums {
    pub terms: [Term; MAX_LEAVES],
    pub length: usize,
    pub least: i128,
    /// How far the greatest sum lies above the least.
    pub reach: i128,
    /// The greatest common divisor of the steps.
    divisor: i128,
}

#[derive(Clone, Copy)]
pub struct Term {
    size: i128,
    pub step: i128,
    /// The reach of the earlier terms.
    pub below: i128,
    /// The greatest common divisor of this step and the earlier ones.
    divisor: i128,
    /// Only one digit in each `period` leaves the earlier terms a multiple of their own divisor.
    period: i128,
    /// The inverse of `step / divisor`, modulo `period`, which finds that digit.
    inverse: i128,
}

impl Sums {
    /// The set with no terms, whose only sum is `least`.
    pub const fn new(least: i128) -> Self {
        let unused = Term { size: 1, step: 0, below: 0, divisor: 0, period: 1, inverse: 0 };
        Self { terms: [unused; MAX_LEAVES], length: 0, least, reach: 0, divisor: 0 }
    }

    /// The offsets of `tree` from `origin`, with a term for each of its [`Digits`].
    pub const fn of(tree: &Tree, origin: i64) -> Self {
        let (digits, mut sums) = (Digits::of(tree), Self::new(origin as i128 + or_refuse(tree.bounds())[0] as i128));
        each!(place, 0..digits.length, { sums.push(digits.list[place].size as i128, digits.step(place)) });
        sums
    }

    pub const fn push(&mut self, size: i128, step: i128) {
        let divisor = gcd(self.divisor, step);
        let period = if self.divisor == 0 { 1 } else { self.divisor / divisor };
        let inverse = if period == 1 { 0 } else { modular_inverse(step / divisor, period) };
        self.terms[self.length] = Term { size, step, below: self.reach, divisor, period, inverse };
        (self.length, self.reach, self.divisor) = (self.length + 1, self.reach + (size - 1) * step, divisor);
    }

    pub const fn greatest(&self) -> i128 {
        self.least + self.reach
    }

    /// How many consecutive sums start at the least, if a gap ends that run. As many end at the greatest.
    pub const fn first_run(&self) -> Option<i128> {
        each!(place, 0..self.length, {
            if self.terms[place].step > self.terms[place].below + 1 {
                return Some(self.terms[place].below + 1);
            }
        });
        None
    }

    /// The digits of a sum in `low..=high`, if there is one.
    pub const fn find(
        &self,
        [low, high]: [i128; 2],
        budget: &mut Budget,
    ) -> Result<Option<[i128; MAX_LEAVES]>, LayoutError> {
        let mut digits = [0; MAX_LEAVES];
        let found = attempt!(self.search(self.length, [low - self.least, high - self.least], &mut digits, budget));
        Ok(if found { Some(digits) } else { None })
    }

    /// Tries only the digits that leave the smaller terms a sum within their reach, and a multiple of their divisor.
    /// So where no terms interleave, or only two, it never has to go back.
    const fn search(
        &self,
        count: usize,
        [low, high]: [i128; 2],
        digits: &mut [i128; MAX_LEAVES],
        budget: &mut Budget,
    ) -> Result<bool, LayoutError> {
        attempt!(budget.spend(1));
        if count == 0 || self.terms[count - 1].step == 0 {
            return Ok(low <= 0 && 0 <= high);
        }
        let Term { size, step, below, divisor, period, inverse } = self.terms[count - 1];
        let (mut digit, mut skip) = (if low > below { (low - below - 1) / step + 1 } else { 0 }, 1);
        if high - low < divisor && digit * step <= high {
            let (multiple, rest) = (high / divisor, high % divisor);
            if high - rest < low {
                return Ok(false);
            }
            if period > 1 {
                (digit, skip) = (digit + (multiple % period * inverse - digit).rem_euclid(period), period);
            }
        }
        while digit < size && digit * step <= high {
            if attempt!(self.search(count - 1, [low - digit * step, high - digit * step], digits, budget)) {
                digits[count - 1] = digit;
                return Ok(true);
            }
            digit += skip;
        }
        Ok(false)
    }
}

impl LayoutValue {
    /// An index whose offset is `offset`.
    pub(super) const fn index_of(&self, offset: i64, budget: &mut Budget) -> Result<Option<i64>, LayoutError> {
        let sum = self.swizzle.inverse().apply(offset) as i128;
        let Some(found) = attempt!(Sums::of(&self.tree, self.origin).find([sum; 2], budget)) else { return Ok(None) };
        let (digits, mut index) = (Digits::of(&self.tree), 0);
        each!(place, 0..digits.length, {
            let (mode, digit) = (digits.list[place], found[place] as i64);
            index += mode.weight * if mode.stride < 0 { mode.size - 1 - digit } else { digit };
        });
        Ok(Some(self.swizzle_index(index)))
    }
}

/// Inverts `number` by the extended Euclidean algorithm. It must be coprime to `modulus`.
const fn modular_inverse(number: i128, modulus: i128) -> i128 {
    let (mut rests, mut factors) = ([modulus, number % modulus], [0i128, 1]);
    while rests[1] != 0 {
        let times = rests[0] / rests[1];
        rests = [rests[1], rests[0] - times * rests[1]];
        factors = [factors[1], factors[0] - times * factors[1]];
    }
    factors[0].rem_euclid(modulus)
}
