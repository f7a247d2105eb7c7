//! A hierarchical shape and its strides.

use core::ops::Range;

use crate::layout::error::{attempt, ensure, narrow};
use crate::layout::{LayoutError, each};

/// Every leaf that moves at least doubles the size, so no layout needs more.
pub const MAX_LEAVES: usize = 64;
pub const MAX_DEPTH: usize = 16;

/// The size of an axis's last leaf, where it takes all that remains of an extent that is yet to be given.
pub const REST: i64 = 0;

/// The leaves in index order, each with the brackets that are written around it.
///
/// While it is being built, it may be a list of modes with no brackets around them all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Tree {
    pub leaves: [Leaf; MAX_LEAVES],
    pub length: usize,
}

/// A mode with none inside it: `size` places, `stride + lines * run-time stride` apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Leaf {
    pub size: i64,
    pub stride: i64,
    pub lines: i32,
    pub opens: u8,
    pub closes: u8,
}

pub const fn elements(size: i64, stride: i64) -> Leaf {
    Leaf { size, stride, lines: 0, opens: 0, closes: 0 }
}

pub const fn lines(size: i64, lines: i32) -> Leaf {
    Leaf { lines, ..elements(size, 0) }
}

impl Tree {
    pub const EMPTY: Self = Self { leaves: [elements(1, 0); MAX_LEAVES], length: 0 };

    /// The tree `1:0`, of one element.
    pub const POINT: Self = Self { length: 1, ..Self::EMPTY };

    pub const fn list(leaves: &[Leaf]) -> Self {
        let mut list = Self { length: leaves.len(), ..Self::EMPTY };
        list.leaves.split_at_mut(leaves.len()).0.copy_from_slice(leaves);
        list
    }

    pub const fn push(&mut self, leaf: Leaf) -> Result<(), LayoutError> {
        ensure!(self.length < MAX_LEAVES, "a layout is past the limit of {} modes", MAX_LEAVES);
        self.leaves[self.length] = leaf;
        self.length += 1;
        Ok(())
    }

    pub const fn append(&mut self, mode: &Self) -> Result<(), LayoutError> {
        each!(index, 0..mode.length, { attempt!(self.push(mode.leaves[index])) });
        Ok(())
    }

    /// A list of modes, with brackets around it.
    pub const fn enclosed(mut self) -> Result<Self, LayoutError> {
        if self.length == 0 {
            return Ok(Self::POINT);
        }
        self.leaves[0].opens += 1;
        self.leaves[self.length - 1].closes += 1;
        attempt!(self.check_depth());
        Ok(self)
    }

    pub const fn check_depth(&self) -> Result<(), LayoutError> {
        let mut depth = 0;
        each!(index, 0..self.length, {
            depth += self.leaves[index].opens as usize;
            ensure!(depth <= MAX_DEPTH, "nesting is past the limit of {} levels", MAX_DEPTH);
            depth -= self.leaves[index].closes as usize;
        });
        Ok(())
    }

    pub const fn pair(first: &Self, second: &Self) -> Result<Self, LayoutError> {
        let mut both = *first;
        attempt!(both.append(second));
        both.enclosed()
    }

    /// A list of bare leaves as one mode, with no brackets around a single leaf.
    pub const fn into_mode(mut self) -> Self {
        if self.length > 1 {
            (self.leaves[0].opens, self.leaves[self.length - 1].closes) = (1, 1);
        }
        if self.length == 0 { Self::POINT } else { self }
    }

    /// A list of bare leaves as one mode, within the brackets that are written around `leaf`.
    pub const fn in_place_of(self, leaf: &Leaf) -> Self {
        let mut mode = self.into_mode();
        mode.leaves[0].opens += leaf.opens;
        mode.leaves[mode.length - 1].closes += leaf.closes;
        mode
    }

    /// The same shape with no gaps, first leaf fastest, in steps of `stride`.
    pub const fn packed(mut self, mut stride: i64) -> Result<Self, LayoutError> {
        each!(index, 0..self.length, {
            self.leaves[index].stride = stride;
            stride = attempt!(narrow(stride as i128 * self.leaves[index].size as i128));
        });
        Ok(self)
    }

    pub const fn is_leaf(&self) -> bool {
        self.leaves[0].opens == 0
    }

    /// The list of its modes, without the brackets around them all.
    pub const fn opened(mut self) -> Self {
        if !self.is_leaf() {
            self.leaves[0].opens -= 1;
            self.leaves[self.length - 1].closes -= 1;
        }
        self
    }

    pub const fn rank(&self) -> usize {
        let mut rank = 1;
        while self.leaves_of(rank - 1).end < self.length {
            rank += 1;
        }
        rank
    }

    /// Mode `which`. A leaf is its own mode 0, and those past the last are `1:0`.
    pub const fn mode(&self, which: usize) -> Self {
        let Range { start, end } = self.leaves_of(which);
        if start == end { Self::POINT } else { Self::list(self.opened().leaves.split_at(end).0.split_at(start).1) }
    }

    pub const fn leaves_of(&self, which: usize) -> Range<usize> {
        let (mut start, mut passed, mut depth) = (0, 0, 0);
        each!(index, 0..self.length, {
            depth += self.leaves[index].opens as i32 - self.leaves[index].closes as i32;
            if depth <= 1 {
                if passed == which {
                    return start..index + 1;
                }
                (start, passed) = (index + 1, passed + 1);
            }
        });
        start..start
    }

    /// Mode 0, and all the others as one list: the two axes of a tile.
    pub const fn axes(&self) -> [Self; 2] {
        let others = self.opened();
        let others = others.leaves.split_at(self.length).0.split_at(self.leaves_of(0).end).1;
        [self.mode(0), if others.is_empty() { Self::POINT } else { Self::list(others) }]
    }

    /// The product of the sizes. [`bounds`](Self::bounds) checks that it fits.
    pub const fn size(&self) -> i64 {
        let mut size = 1;
        each!(index, 0..self.length, { size *= self.leaves[index].size });
        size
    }

    /// The least and the greatest offset. It is an error if they, or the size, overflow.
    pub const fn bounds(&self) -> Result<[i64; 2], LayoutError> {
        let (mut size, mut bounds) = (1, [0; 2]);
        each!(index, 0..self.length, {
            let leaf = self.leaves[index];
            let side = (leaf.stride > 0) as usize;
            size = attempt!(narrow(size as i128 * leaf.size as i128));
            bounds[side] = attempt!(narrow(bounds[side] as i128 + (leaf.size - 1) as i128 * leaf.stride as i128));
        });
        Ok(bounds)
    }

    /// The offset of `index`. The last leaf goes on past its size, both ways.
    pub const fn offset(&self, mut index: i64) -> i128 {
        let mut offset = 0;
        each!(place, 0..self.length - 1, {
            let leaf = self.leaves[place];
            offset += index.rem_euclid(leaf.size) as i128 * leaf.stride as i128;
            index = index.div_euclid(leaf.size);
        });
        offset + index as i128 * self.leaves[self.length - 1].stride as i128
    }
}
