//! Cutting a layout into tiles.

use super::Tiler;
use super::tiler::Operation;
use crate::layout::error::{attempt, ensure};
use crate::layout::value::{Digit, Digits, Tree};
use crate::layout::{LayoutError, LayoutValue, Swizzle, each};

impl LayoutValue {
    /// Splits the layout into two modes: the place within a tile, and which tile. By mode, each mode splits in two.
    ///
    /// **Law:** `result(i, j) == self(tile(i) + rest(j))`, where `rest` is `tile.complement(self.size())`. So it holds
    /// the same offsets in another order. If the tile does not divide the size, the last tiles reach past the end, as
    /// in [`compose`](Self::compose). A tile may have a swizzle that only reorders it.
    ///
    /// # Errors
    ///
    /// If the tile has no [`complement`](Self::complement), if its swizzle does more than reorder it, or as for
    /// [`compose_by_mode`](Self::compose_by_mode).
    pub const fn logical_divide(&self, tiler: &Tiler) -> Result<Self, LayoutError> {
        if let Some(tile) = tiler.swizzled() {
            let tiles = attempt!(Self::plain(tile.tree.with_copies(attempt!(self.as_closed()).size())));
            return self.compose(&Self { swizzle: attempt!(tile.reordering()), ..tiles });
        }
        self.with(tiler.apply(Operation::Divide, attempt!(self.as_closed())), self.origin as i128)
    }

    /// [`logical_divide`](Self::logical_divide), with the tile's modes gathered into mode 0 and the rest into mode 1.
    ///
    /// **Law:** `((i, k), (j, l))` of the result is `((i, j), (k, l))` of the logical division.
    ///
    /// # Errors
    ///
    /// As for [`logical_divide`](Self::logical_divide).
    pub const fn zipped_divide(&self, tiler: &Tiler) -> Result<Self, LayoutError> {
        if tiler.swizzled().is_some() {
            return self.logical_divide(tiler);
        }
        self.with(attempt!(self.as_closed()).zipped_divide(tiler), self.origin as i128)
    }

    /// [`zipped_divide`](Self::zipped_divide), without the brackets around the rest.
    ///
    /// **Law:** `((i, k), j, l)` of the result is `((i, j), (k, l))` of the logical division.
    ///
    /// # Errors
    ///
    /// As for [`logical_divide`](Self::logical_divide).
    pub const fn tiled_divide(&self, tiler: &Tiler) -> Result<Self, LayoutError> {
        let zipped = attempt!(self.zipped_divide(tiler));
        zipped.with(Tree::pair(&zipped.tree.mode(0), &zipped.tree.mode(1).opened()), zipped.origin as i128)
    }

    /// The swizzle that reorders every copy of this tile as the tile's own reorders the first. The tile's tree must
    /// have a complement.
    const fn reordering(&self) -> Result<Swizzle, LayoutError> {
        // The bits that an offset may have, and those of them that take both values whatever the others are.
        let (digits, mut possible, mut free) = (Digits::of(&self.tree), 0, 0);
        each!(place, 0..digits.length, {
            let Digit { size, stride, .. } = digits.list[place];
            if stride > 0 {
                let lowest = 1 << stride.trailing_zeros();
                possible |= ((size as u128 * stride as u128).next_power_of_two() - lowest) as u32;
                if stride.count_ones() == 1 {
                    free |= ((lowest << size.trailing_zeros()) - lowest) as u32;
                }
            }
        });
        let swizzle = self.swizzle.with_sources(possible);
        let stray = swizzle.involved() & !free;
        ensure!(
            stray == 0,
            "a tile's swizzle may only reorder it, but this one uses bit {} of the index, which its modes do not fill",
            stray.trailing_zeros()
        );
        Ok(swizzle)
    }
}

impl Tree {
    pub(super) const fn divide(&self, tile: &Self) -> Result<Self, LayoutError> {
        self.compose(&attempt!(tile.with_copies(self.size())))
    }

    /// The layout of two modes: the place within this tile, and which of the copies that fill `0..bound`.
    const fn with_copies(&self, bound: i64) -> Result<Self, LayoutError> {
        let tiles = attempt!(Self::pair(self, &attempt!(self.complement(bound))));
        attempt!(tiles.bounds());
        Ok(tiles)
    }

    const fn zipped_divide(&self, tiler: &Tiler) -> Result<Self, LayoutError> {
        if tiler.keeps() {
            return Self::pair(&Self::POINT, self);
        }
        if tiler.is_whole() {
            return tiler.apply(Operation::Divide, self);
        }
        let (mut tile, mut rest) = (Self::EMPTY, Self::EMPTY);
        each!(mode, 0..attempt!(tiler.modes_of(self)), {
            let divided = attempt!(self.mode(mode).zipped_divide(&tiler.part(mode)));
            if mode < tiler.parts() {
                attempt!(tile.append(&divided.mode(0)));
            }
            attempt!(rest.append(&divided.mode(1)));
        });
        Self::pair(&attempt!(tile.enclosed()), &attempt!(rest.enclosed()))
    }
}
