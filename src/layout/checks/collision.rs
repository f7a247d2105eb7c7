//! Do two elements share an offset?
//!
//! Swizzles are permutations, so only the strides matter. Two elements collide if the differences of their digits,
//! times the strides, sum to 0.

use super::sums::Sums;
use super::{Budget, gcd};
use crate::layout::error::attempt;
use crate::layout::value::{Digits, MAX_LEAVES};
use crate::layout::{LayoutError, LayoutValue, each};

/// For each of the [`Digits`], how many more steps away from the least offset one element takes than another.
type Differences = [i128; MAX_LEAVES];

impl LayoutValue {
    /// Two indices with one offset, the lower first.
    pub(super) const fn collision(&self, budget: &mut Budget) -> Result<Option<[i64; 2]>, LayoutError> {
        let (digits, mut reaches) = (Digits::of(&self.tree), [0; MAX_LEAVES + 1]);
        each!(top, 0..digits.length, {
            reaches[top + 1] = reaches[top] + (digits.list[top].size - 1) as i128 * digits.step(top);
            if digits.step(top) <= reaches[top]
                && let Some(differences) = attempt!(cancel(&digits, top, &reaches, budget))
            {
                return Ok(Some(self.indices_apart(&digits, &differences)));
            }
        });
        Ok(None)
    }

    const fn indices_apart(&self, digits: &Digits, differences: &Differences) -> [i64; 2] {
        let mut indices = [0; 2];
        each!(place, 0..digits.length, {
            let (mode, difference) = (digits.list[place], differences[place] as i64);
            indices[((difference < 0) != (mode.stride < 0)) as usize] += difference.abs() * mode.weight;
        });
        let (one, other) = (self.swizzle_index(indices[0]), self.swizzle_index(indices[1]));
        if one < other { [one, other] } else { [other, one] }
    }
}

/// Finds some steps of the mode `top`, and steps of the modes with smaller strides that undo them.
///
/// `reaches` gives the reach of the modes before each, which have no collision among themselves.
const fn cancel(
    digits: &Digits,
    top: usize,
    reaches: &[i128],
    budget: &mut Budget,
) -> Result<Option<Differences>, LayoutError> {
    let (step, size, mut differences) = (digits.step(top), digits.list[top].size as i128, [0; MAX_LEAVES]);
    if step == 0 {
        differences[top] = 1;
        return Ok(Some(differences));
    }
    // Most collisions need just one other mode, and the two meet at their least common multiple.
    each!(other, 0..top, {
        let divisor = gcd(step, digits.step(other));
        let (forward, back) = (digits.step(other) / divisor, step / divisor);
        if forward < size && back < digits.list[other].size as i128 {
            (differences[top], differences[other]) = (forward, -back);
            return Ok(Some(differences));
        }
    });

    // Modes that together reach less than the common divisor of those above them cannot help.
    let (mut bottom, mut divisor) = (top, step);
    while reaches[bottom] >= divisor {
        bottom -= 1;
        divisor = gcd(divisor, digits.step(bottom));
    }
    let mut sums = Sums::new(step - (reaches[top] - reaches[bottom]));
    each!(place, bottom..top, { sums.push(2 * digits.list[place].size as i128 - 1, digits.step(place)) });
    sums.push(size - 1, step);
    let Some(found) = attempt!(sums.find([0; 2], budget)) else { return Ok(None) };
    each!(place, bottom..top, { differences[place] = found[place - bottom] + 1 - digits.list[place].size as i128 });
    differences[top] = found[top - bottom] + 1;
    Ok(Some(differences))
}
