//! Keeping some of a layout's modes.

use crate::layout::error::{attempt, ensure};
use crate::layout::value::{Tree, elements};
use crate::layout::{LayoutError, LayoutValue, each};

/// The stride that marks a `_` in a coordinate, which is a tree with each number as a leaf's size.
pub(in crate::layout) const KEPT: i64 = 1;

impl LayoutValue {
    /// Fixes each mode for which `coord` has a number, and keeps those for which it has `None`.
    ///
    /// **Law:** the result at the kept coordinates is `self` at the whole coordinate. The offset of what is fixed goes
    /// into the origin, inside the swizzle. In [text](Self::parse), a slice can reach modes within modes too.
    ///
    /// # Errors
    ///
    /// If `coord` does not have one entry for each mode, if a number is outside its mode, or if the layout is
    /// [open](Self#open-layouts).
    pub const fn slice(&self, coord: &[Option<i64>]) -> Result<Self, LayoutError> {
        let mut list = Tree::EMPTY;
        each!(mode, 0..coord.len(), {
            attempt!(list.push(if let Some(index) = coord[mode] { elements(index, 0) } else { elements(0, KEPT) }))
        });
        ensure!(!coord.is_empty(), "a coordinate of 0 modes does not fit a layout of {}", self.rank());
        self.slice_at(&attempt!(list.enclosed()))
    }

    /// The given modes in the given order, with the others fixed at 0. One mode alone loses its brackets.
    ///
    /// **Law:** mode `k` of the result is mode `modes[k]` of `self`. So `&[1, 0]` transposes.
    ///
    /// # Errors
    ///
    /// If the layout lacks one of `modes`, or is [open](Self#open-layouts).
    pub const fn select(&self, modes: &[usize]) -> Result<Self, LayoutError> {
        let (tree, mut list) = (attempt!(self.as_closed()), Tree::EMPTY);
        each!(index, 0..modes.len(), {
            ensure!(modes[index] < tree.rank(), "a layout of {} modes has no mode {}", tree.rank(), modes[index]);
            attempt!(list.append(&tree.mode(modes[index])));
        });
        self.with(if modes.len() == 1 { Ok(list) } else { list.enclosed() }, self.origin as i128)
    }

    pub(in crate::layout) const fn slice_at(&self, coord: &Tree) -> Result<Self, LayoutError> {
        let mut kept = Tree::EMPTY;
        let fixed = attempt!(slice_into(&mut kept, attempt!(self.as_closed()), coord));
        self.with(
            if coord.is_leaf() && kept.length > 0 { Ok(kept) } else { kept.enclosed() },
            self.origin as i128 + fixed,
        )
    }
}

/// Adds the modes that `coord` keeps to the list `kept`, and returns the offset of those that it fixes.
const fn slice_into(kept: &mut Tree, tree: &Tree, coord: &Tree) -> Result<i128, LayoutError> {
    if coord.is_leaf() && coord.leaves[0].stride == KEPT {
        attempt!(kept.append(tree));
        return Ok(0);
    }
    if coord.is_leaf() {
        let index = coord.leaves[0].size;
        ensure!(
            0 <= index && index < tree.size(),
            "the coordinate {} is outside a mode of size {}",
            index,
            tree.size()
        );
        return Ok(tree.offset(index));
    }
    ensure!(
        coord.rank() == tree.rank(),
        "a coordinate of {} modes does not fit a layout of {}",
        coord.rank(),
        tree.rank()
    );
    let mut fixed = 0;
    each!(mode, 0..tree.rank(), { fixed += attempt!(slice_into(kept, &tree.mode(mode), &coord.mode(mode))) });
    Ok(fixed)
}
