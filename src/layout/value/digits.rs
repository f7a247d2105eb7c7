//! A layout's leaves in the order of their strides, which is how an offset sees them.

use super::tree::{MAX_LEAVES, Tree};
use crate::layout::each;

/// The leaves of size 2 or more, by rising magnitude of stride.
pub struct Digits {
    pub list: [Digit; MAX_LEAVES],
    pub length: usize,
}

#[derive(Clone, Copy)]
pub struct Digit {
    pub size: i64,
    pub stride: i64,
    /// What one step adds to the index.
    pub weight: i64,
}

impl Digits {
    pub const fn of(tree: &Tree) -> Self {
        let mut digits = Self { list: [Digit { size: 1, stride: 0, weight: 0 }; MAX_LEAVES], length: 0 };
        let mut weight = 1;
        each!(index, 0..tree.length, {
            let (leaf, mut place) = (tree.leaves[index], digits.length);
            if leaf.size == 1 {
                continue;
            }
            while place > 0 && digits.list[place - 1].stride.unsigned_abs() > leaf.stride.unsigned_abs() {
                digits.list[place] = digits.list[place - 1];
                place -= 1;
            }
            digits.list[place] = Digit { size: leaf.size, stride: leaf.stride, weight };
            digits.length += 1;
            weight *= leaf.size;
        });
        digits
    }

    /// An index whose offset is `distance` above the least, in the first `count` digits alone.
    pub const fn index_at(&self, distance: i128, count: usize) -> Option<i64> {
        let mut reach = 0;
        each!(place, 0..count, { reach += (self.list[place].size - 1) as i128 * self.step(place) });
        if distance < 0 || distance > reach {
            return None;
        }
        if reach == 0 {
            return Some(0);
        }
        let (Digit { size, stride, weight }, step) = (self.list[count - 1], self.step(count - 1));
        let reach_of_others = reach - (size - 1) as i128 * step;
        let mut steps = if distance / step < size as i128 { (distance / step) as i64 } else { size - 1 };
        // Only where modes interleave is there more than one count of steps to try.
        while steps >= 0 && distance - steps as i128 * step <= reach_of_others {
            if let Some(index) = self.index_at(distance - steps as i128 * step, count - 1) {
                return Some(index + weight * if stride < 0 { size - 1 - steps } else { steps });
            }
            steps -= 1;
        }
        None
    }

    pub const fn step(&self, place: usize) -> i128 {
        self.list[place].stride.unsigned_abs() as i128
    }
}
