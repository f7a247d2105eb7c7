//! Cutting a layout into tiles.

use super::Tiler;
use super::tiler::Operation;
use crate::layout::error::attempt;
use crate::layout::value::Tree;
use crate::layout::{LayoutError, LayoutValue, each};

impl LayoutValue {
    /// Splits the layout into two modes: the place within a tile, and which tile. By mode, each mode splits in two.
    ///
    /// **Law:** `result(i, j) == self(tile(i) + rest(j))`, where `rest` is `tile.complement(self.size())`. So it holds
    /// the same offsets in another order. If the tile does not divide the size, the last tiles reach past the end, as
    /// in [`compose`](Self::compose).
    pub const fn logical_divide(&self, tiler: &Tiler) -> Result<Self, LayoutError> {
        self.with(tiler.apply(Operation::Divide, attempt!(self.as_closed())), self.origin as i128)
    }

    /// [`logical_divide`](Self::logical_divide), with the tile's modes gathered into mode 0 and the rest into mode 1.
    ///
    /// **Law:** `((i, k), (j, l))` of the result is `((i, j), (k, l))` of the logical division.
    pub const fn zipped_divide(&self, tiler: &Tiler) -> Result<Self, LayoutError> {
        self.with(attempt!(self.as_closed()).zipped_divide(tiler), self.origin as i128)
    }

    /// [`zipped_divide`](Self::zipped_divide), without the brackets around the rest.
    ///
    /// **Law:** `((i, k), j, l)` of the result is `((i, j), (k, l))` of the logical division.
    pub const fn tiled_divide(&self, tiler: &Tiler) -> Result<Self, LayoutError> {
        let zipped = attempt!(attempt!(self.as_closed()).zipped_divide(tiler));
        self.with(Tree::pair(&zipped.mode(0), &zipped.mode(1).opened()), self.origin as i128)
    }
}

impl Tree {
    pub(super) const fn divide(&self, tile: &Self) -> Result<Self, LayoutError> {
        let tiles = attempt!(Self::pair(tile, &attempt!(tile.complement(self.size()))));
        attempt!(tiles.bounds());
        self.compose(&tiles)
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
