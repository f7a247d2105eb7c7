//! From offsets back to indices.

use super::swizzled::Composition;
use crate::layout::error::{attempt, ensure, narrow, refusal};
use crate::layout::value::{Digit, Digits, Tree, elements};
use crate::layout::{LayoutError, LayoutValue, each};

impl LayoutValue {
    /// The right inverse: the indices of the offsets 0, 1, 2 and so on, while whole modes carry on from one another.
    ///
    /// **Law:** `self(result(i)) == i`. If `self` is a permutation of `0..size`, the result has that size too.
    ///
    /// A swizzle is undone first, and moves to the outside as in [`compose`](Self::compose). The origin must be 0.
    /// Under a swizzle, a permutation is found whole if its strides suit [`left_inverse`](Self::left_inverse).
    ///
    /// ```
    /// use warploom::layout::LayoutValue;
    ///
    /// let inverse = LayoutValue::of("Sw<2,0,3> o (8,8):(8,1)").right_inverse()?;
    /// assert_eq!(inverse.to_string(), "Sw<2,0,-3> o (8,8):(8,1)");
    /// # Ok::<(), warploom::layout::LayoutError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the origin is not 0, if no swizzle over a layout is found that undoes the swizzle, or if the layout is
    /// [open](Self#open-layouts).
    pub const fn right_inverse(&self) -> Result<Self, LayoutError> {
        let tree = attempt!(self.unswizzled().as_plain()).right_inverse();
        if self.swizzle.is_identity() {
            return Self::plain(tree);
        }
        let (mut inverse, size) = (attempt!(tree), self.tree.size());
        let mut count = self.swizzle.inverse().count_below(inverse.size());
        count -= count % inverse.slowest_step(count);
        // A swizzle can close the gaps between modes, and make a permutation of a tree that is none.
        if count < size
            && matches!(self.cosize(), Some(cosize) if cosize == size)
            && let Ok(left) = self.tree.left_inverse(1)
        {
            (inverse, count) = (left, size);
        }
        match attempt!(self.undo(&inverse, count)) {
            Some(inverse) => Ok(inverse),
            None => Err(refusal!("no right inverse: no swizzle over a layout was found that undoes this swizzle")),
        }
    }

    /// The left inverse: the layout that gives the index of each offset.
    ///
    /// **Law:** `result(self(i)) == i`. If `self` has no swizzle and has a [`complement`](Self::complement), the result
    /// is a permutation, which numbers the offsets in the gaps from `self.size()` on.
    ///
    /// Taken in rising order, each stride must be a multiple of the one before, and clear of that mode's offsets. A
    /// swizzle and an origin are undone first, and move to the outside as in [`compose`](Self::compose).
    ///
    /// # Errors
    ///
    /// If a stride is not positive or breaks that rule, if the origin is negative, if no swizzle over a layout is found
    /// that undoes the swizzle and the origin, or if the layout is [open](Self#open-layouts).
    pub const fn left_inverse(&self) -> Result<Self, LayoutError> {
        let tree = attempt!(self.as_closed());
        if self.swizzle.is_identity() && self.origin == 0 {
            return Self::plain(tree.left_inverse(1));
        }
        let error = match self.left_inverse_by_undoing() {
            Ok(inverse) => return Ok(inverse),
            Err(error) => error,
        };
        // A swizzle that only adds to the strides need not be undone.
        match self.without_swizzle() {
            Some(plain) if plain.origin == 0 => Self::plain(plain.tree.left_inverse(1)),
            _ => Err(error),
        }
    }

    const fn left_inverse_by_undoing(&self) -> Result<Self, LayoutError> {
        ensure!(self.origin >= 0, "no left inverse: the origin {} is negative", self.origin);
        let cosize = attempt!(narrow(if let Some(cosize) = self.cosize() { cosize as i128 } else { i128::MAX }));
        // Undoing the swizzle can take an offset in a gap to anywhere in its block.
        let block = self.swizzle.inverse().up_to(cosize - 1).block();
        let inverse = attempt!(self.tree.left_inverse(if cosize > block { cosize } else { block }));
        let count = (cosize as u128).next_multiple_of(inverse.slowest_step(cosize) as u128);
        match attempt!(self.undo(&inverse, attempt!(narrow(count as i128)))) {
            Some(inverse) => Ok(inverse),
            None => Err(refusal!(
                "no left inverse: no swizzle over a layout was found that undoes this swizzle and the origin {}",
                self.origin
            )),
        }
    }

    /// For the offsets `0..count`, undoes the swizzle, then the origin, and then applies the tree's `inverse`.
    const fn undo(&self, inverse: &Tree, count: i64) -> Result<Option<Self>, LayoutError> {
        let offsets = Self { swizzle: self.swizzle.inverse(), ..attempt!(Self::new(&[count], &[1])) };
        Composition { outer: &attempt!(Self::plain(Ok(*inverse))), shift: -self.origin, inner: &offsets }.solve()
    }
}

impl Tree {
    const fn right_inverse(&self) -> Result<Self, LayoutError> {
        let (digits, mut inverse, mut reached) = (Digits::of(self), Self::EMPTY, 1);
        each!(place, 0..digits.length, {
            let Digit { size, stride, weight } = digits.list[place];
            if stride == reached {
                attempt!(inverse.push(elements(size, weight)));
                reached *= size;
            }
        });
        Ok(inverse.coalesced())
    }

    /// The tree's left inverse. If the tree has a complement, the inverse numbers all the offsets below `bound`.
    const fn left_inverse(&self, bound: i64) -> Result<Self, LayoutError> {
        let tree = self.coalesced();
        let filled = if let Ok(gaps) = tree.complement(bound) { attempt!(Self::pair(&tree, &gaps)) } else { tree };
        attempt!(filled.bounds());
        let (digits, mut inverse) = (Digits::of(&filled), Self::EMPTY);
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
        attempt!(inverse.bounds());
        Ok(inverse.coalesced())
    }

    /// How many indices make one step of the slowest leaf that the first `count` reach.
    const fn slowest_step(&self, count: i64) -> i64 {
        let mut step = 1;
        each!(index, 0..self.length - 1, {
            if step * self.leaves[index].size > count {
                break;
            }
            step *= self.leaves[index].size;
        });
        step
    }
}
