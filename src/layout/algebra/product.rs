//! Repeating a layout.

use super::Tiler;
use super::complement::Remainder;
use super::tiler::Operation;
use crate::layout::error::{attempt, narrow};
use crate::layout::value::{Digits, Tree, elements};
use crate::layout::{LayoutError, LayoutValue, each};

impl LayoutValue {
    /// Copies of the layout, arranged as the tiler is. Mode 0 is the place within a copy, and mode 1 is which copy.
    ///
    /// **Law:** `result(i, j) == self(i) + slots(arrangement(j))`, where `slots` is a long enough
    /// [`complement`](Self::complement) of `self`. So copies in different slots share no offset. Padding that is too
    /// narrow for a copy stays empty, and a swizzle acts on the sum. An arrangement with negative strides counts slots
    /// from its least offset, and the result is moved so that copy 0 is `self`. If the modes of `self` overlap,
    /// interleave or run backwards, it has no complement, and the slots lie one after another.
    pub const fn logical_product(&self, tiler: &Tiler) -> Result<Self, LayoutError> {
        self.with(tiler.apply(Operation::Multiply, attempt!(self.as_closed())), self.origin as i128)
    }

    /// [`logical_product`](Self::logical_product), with each copy a block: along each mode, one ends before the next
    /// begins.
    ///
    /// **Law:** `((i, j), (k, l))` of the result is `((i, k), (j, l))` of the logical product.
    pub const fn blocked_product(&self, arrangement: &Self) -> Result<Self, LayoutError> {
        self.zipped_product(arrangement, 0)
    }

    /// [`logical_product`](Self::logical_product), with the copies interleaved: along each mode, they take turns.
    ///
    /// **Law:** `((j, i), (l, k))` of the result is `((i, k), (j, l))` of the logical product.
    pub const fn raked_product(&self, arrangement: &Self) -> Result<Self, LayoutError> {
        self.zipped_product(arrangement, 1)
    }

    /// Pairs the modes of the logical product's two halves, with those of the half `faster` first.
    const fn zipped_product(&self, arrangement: &Self, faster: usize) -> Result<Self, LayoutError> {
        let (block, arrangement) = (attempt!(self.as_closed()), attempt!(arrangement.as_plain()));
        // In brackets, an arrangement of one leaf stays one mode, whatever its image is.
        let product = attempt!(block.multiply(&attempt!(arrangement.opened().enclosed())));
        let (first, second) = (product.mode(faster), product.mode(1 - faster));
        let mut modes = Tree::EMPTY;
        each!(mode, 0..if first.rank() > second.rank() { first.rank() } else { second.rank() }, {
            attempt!(modes.append(&attempt!(Tree::pair(&first.mode(mode), &second.mode(mode)))))
        });
        self.with(modes.enclosed(), self.origin as i128)
    }
}

impl Tree {
    pub(super) const fn multiply(&self, arrangement: &Self) -> Result<Self, LayoutError> {
        let (mut slots, span) = match self.gaps(Remainder::LeaveEmpty) {
            Ok(gaps) => gaps,
            Err(_) => (Self::EMPTY, self.footprint()),
        };
        attempt!(slots.push(elements(1, attempt!(narrow(span)))));
        Self::pair(self, &attempt!(slots.compose_from_least(arrangement)))
    }

    /// A distance at which copies never meet: past all its offsets, and at least whole steps of its slowest mode.
    const fn footprint(&self) -> i128 {
        let (digits, mut reach, mut slowest) = (Digits::of(self), 1, 1);
        each!(place, 0..digits.length, {
            slowest = digits.list[place].size as i128 * digits.step(place);
            reach += slowest - digits.step(place);
        });
        if reach > slowest { reach } else { slowest }
    }
}
