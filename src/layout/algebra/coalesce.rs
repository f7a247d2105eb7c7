//! Coalescing, which writes a layout in the fewest modes.

use crate::layout::error::attempt;
use crate::layout::value::{Tree, elements};
use crate::layout::{LayoutError, LayoutValue, each};

impl LayoutValue {
    /// Flattens the layout, drops modes of size 1, and joins each mode to the one before if it carries on from it.
    ///
    /// **Law:** `result(i) == self(i)`, with the same size and the fewest modes.
    ///
    /// # Errors
    ///
    /// If the layout is [open](Self#open-layouts).
    pub const fn coalesce(&self) -> Result<Self, LayoutError> {
        self.with(Ok(attempt!(self.as_closed()).coalesced()), self.origin as i128)
    }
}

impl Tree {
    pub const fn coalesced(&self) -> Self {
        let mut list = Self::EMPTY;
        each!(index, 0..self.length, {
            let (leaf, last) = (self.leaves[index], &mut list.leaves[list.length.saturating_sub(1)]);
            if list.length > 0 && last.size as i128 * last.stride as i128 == leaf.stride as i128 {
                last.size = last.size.saturating_mul(leaf.size);
            } else if leaf.size != 1 {
                list.leaves[list.length] = elements(leaf.size, leaf.stride);
                list.length += 1;
            }
        });
        list.into_mode()
    }

    /// Coalesces so that offsets past the size are kept too: the last leaf stays even at size 1. The result's last size
    /// means nothing.
    pub const fn coalesced_endless(mut self) -> Self {
        self.leaves[self.length - 1].size = 2;
        self.coalesced()
    }

    /// The product of all sizes but the last.
    pub const fn block(&self) -> i64 {
        Self { length: self.length - 1, ..*self }.size()
    }
}
