//! From offsets back to indices.

use crate::layout::error::{attempt, ensure};
use crate::layout::value::{Digit, Digits, Tree, elements};
use crate::layout::{LayoutError, LayoutValue, each};

impl LayoutValue {
    /// The indices of the offsets 0, 1, 2 and so on, for as long as whole modes carry on from one another.
    ///
    /// **Law:** `self(result(i)) == i`. If `self` is a permutation of `0..size`, the result has that size too.
    pub const fn right_inverse(&self) -> Result<Self, LayoutError> {
        let (digits, mut inverse, mut reached) = (Digits::of(attempt!(self.as_plain())), Tree::EMPTY, 1);
        each!(place, 0..digits.length, {
            let Digit { size, stride, weight } = digits.list[place];
            if stride == reached {
                attempt!(inverse.push(elements(size, weight)));
                reached *= size;
            }
        });
        Self::plain(Ok(inverse.coalesced()))
    }

    /// The index of each offset.
    ///
    /// **Law:** `result(self(i)) == i`. If `self` has a [`complement`](Self::complement), the result is a permutation,
    /// which numbers the offsets in the gaps from `self.size()` on.
    ///
    /// Taken in rising order, each stride must be a multiple of the one before, and clear of that mode's offsets.
    pub const fn left_inverse(&self) -> Result<Self, LayoutError> {
        let tree = attempt!(self.as_plain()).coalesced();
        let filled = if let Ok(gaps) = tree.complement(1) { attempt!(Tree::pair(&tree, &gaps)) } else { tree };
        attempt!(filled.bounds());
        let (digits, mut inverse) = (Digits::of(&filled), Tree::EMPTY);
        let mut below = Digit { size: 1, stride: 1, weight: 0 };
        each!(place, 0..digits.length, {
            let digit = digits.list[place];
            ensure!(digit.stride > 0, "no left inverse: the stride {} is not positive", digit.stride);
            ensure!(
                digit.stride % below.stride == 0,
                "no left inverse: the stride {} is not a multiple of the next smaller, {}",
                digit.stride,
                below.stride,
            );
            ensure!(
                digit.stride / below.stride >= below.size,
                "no left inverse: two indices have the offset {}",
                digit.stride
            );
            attempt!(inverse.push(elements(digit.stride / below.stride, below.weight)));
            below = digit;
        });
        attempt!(inverse.push(elements(below.size, below.weight)));
        Self::plain(Ok(inverse.coalesced()))
    }
}
