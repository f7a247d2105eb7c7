//! Repeating a layout.

use super::Tiler;
use super::complement::Remainder;
use super::tiler::Operation;
use crate::layout::error::{attempt, ensure, narrow};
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
    ///
    /// # Errors
    ///
    /// If the slots do not [compose](Self::compose) with the arrangement, if an arrangement has both a swizzle and a
    /// negative stride, if `tiler` has more parts than the layout has modes, or if the layout is
    /// [open](Self#open-layouts).
    pub const fn logical_product(&self, tiler: &Tiler) -> Result<Self, LayoutError> {
        if let Some(arrangement) = tiler.swizzled() {
            return self.swizzled_product(&arrangement);
        }
        self.with(tiler.apply(Operation::Multiply, attempt!(self.as_closed())), self.origin as i128)
    }

    /// Numbers each element by its slot and then its place in the copy, so that the swizzle acts on the slot alone.
    const fn swizzled_product(&self, arrangement: &Self) -> Result<Self, LayoutError> {
        let (block, [least, greatest]) = (attempt!(self.as_closed()), attempt!(arrangement.tree.bounds()));
        ensure!(least == 0, "an arrangement with a swizzle cannot have a negative stride");
        let swizzle = arrangement.swizzle.up_to(greatest);
        let count = ((greatest | swizzle.involved() as i64) as u128 + 1).next_power_of_two();
        let count = attempt!(narrow(count as i128));
        let slots = attempt!(block.multiply(&Tree::list(&[elements(count, 1)]))).mode(1);
        let numbers = attempt!(Self::plain(Tree::pair(&attempt!(block.packed(count)), &arrangement.tree)));
        attempt!(self.with(Tree::pair(&slots, block), self.origin as i128)).compose(&Self { swizzle, ..numbers })
    }

    /// [`logical_product`](Self::logical_product), with each copy a block: along each mode, one ends before the next
    /// begins.
    ///
    /// **Law:** `((i, j), (k, l))` of the result is `((i, k), (j, l))` of the logical product.
    ///
    /// ```
    /// # use warploom::layout::LayoutValue;
    /// let (block, arrangement) = (LayoutValue::of("(2,2)"), LayoutValue::of("(3,4)"));
    /// assert_eq!(block.blocked_product(&arrangement), LayoutValue::parse("((2,3),(2,4)):((1,4),(2,12))"));
    /// assert_eq!(block.raked_product(&arrangement), LayoutValue::parse("((3,2),(4,2)):((4,1),(12,2))"));
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Tiler::whole`] of `arrangement`, and for [`logical_product`](Self::logical_product).
    #[doc(alias = "tile_to_shape")]
    pub const fn blocked_product(&self, arrangement: &Self) -> Result<Self, LayoutError> {
        self.zipped_product(arrangement, 0)
    }

    /// [`logical_product`](Self::logical_product), with the copies interleaved: along each mode, they take turns.
    ///
    /// **Law:** `((j, i), (l, k))` of the result is `((i, k), (j, l))` of the logical product.
    ///
    /// # Errors
    ///
    /// As for [`blocked_product`](Self::blocked_product).
    pub const fn raked_product(&self, arrangement: &Self) -> Result<Self, LayoutError> {
        self.zipped_product(arrangement, 1)
    }

    /// Pairs the modes of the logical product's two halves, with those of the half `faster` first.
    const fn zipped_product(&self, arrangement: &Self, faster: usize) -> Result<Self, LayoutError> {
        let mut tiler = *arrangement;
        // In brackets, an arrangement of one leaf stays one mode, whatever its image is.
        tiler.tree = attempt!(arrangement.tree.opened().enclosed());
        let product = attempt!(self.logical_product(&attempt!(Tiler::whole(&tiler))));
        let (first, second) = (product.tree.mode(faster), product.tree.mode(1 - faster));
        let mut modes = Tree::EMPTY;
        each!(mode, 0..if first.rank() > second.rank() { first.rank() } else { second.rank() }, {
            attempt!(modes.append(&attempt!(Tree::pair(&first.mode(mode), &second.mode(mode)))))
        });
        product.with(modes.enclosed(), product.origin as i128)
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
