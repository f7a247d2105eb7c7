//! Composition with a swizzle on the inside, which is also what inverts a swizzled layout.
//!
//! Where the outer layout only moves the bits that the swizzle uses, the swizzle moves with them to the outside, at any
//! size. Otherwise a search tries swizzles, and checks at every index whether a layout is left under one.

use crate::layout::error::{attempt, ensure, narrow, refusal};
use crate::layout::value::{Tree, elements};
use crate::layout::{LayoutError, LayoutValue, Swizzle, each};

const MAX_SEARCHED: i64 = 1 << 18;

/// A prime past [`MAX_SEARCHED`]. Steps of it visit every index, in an order that soon finds one that is wrong.
const SCATTER: i64 = 2_654_435_761;

/// The function `outer(shift + inner(i))`, of two closed layouts.
pub(super) struct Composition<'a> {
    pub outer: &'a LayoutValue,
    pub shift: i64,
    pub inner: &'a LayoutValue,
}

impl LayoutValue {
    /// The same function with no swizzle, if it is small enough to search and has such a form.
    pub(super) const fn without_swizzle(&self) -> Option<Self> {
        let (Ok(outer), true) = (Self::new(&[1], &[1]), self.tree.size() <= MAX_SEARCHED) else { return None };
        Composition { outer: &outer, shift: 0, inner: self }.under(&Swizzle::IDENTITY)
    }
}

impl Composition<'_> {
    /// The composition as a swizzle over a layout, or `None` if none is found.
    pub const fn solve(&self) -> Result<Option<LayoutValue>, LayoutError> {
        let (moved, size) = (self.with_swizzle_moved(), self.inner.tree.size());
        if matches!(&moved, Some(layout) if layout.swizzle.standard().is_some() || size > MAX_SEARCHED) {
            return Ok(moved);
        }
        ensure!(
            size <= MAX_SEARCHED,
            "the swizzle's bits are not bits of the result, and a search of {} indices is past the limit of {}",
            size,
            MAX_SEARCHED,
        );
        let mut used = 0;
        each!(index, 0..size, { used |= attempt!(self.at(index)) as u32 });
        if let Some(layout) = self.under_a_standard_swizzle(used) {
            return Ok(Some(layout));
        }
        if moved.is_some() {
            return Ok(moved);
        }
        let layout = self.under(&self.outer.swizzle);
        Ok(if layout.is_some() { layout } else { self.under(&attempt!(self.linear_guess())) })
    }

    const fn at(&self, index: i64) -> Result<i64, LayoutError> {
        let (outer, inner) = (self.outer, self.inner);
        let index = inner.swizzle.apply(inner.origin + inner.tree.offset(index) as i64);
        let offset = outer.tree.offset(attempt!(narrow(index as i128 + self.shift as i128)));
        Ok(outer.swizzle.apply(attempt!(narrow(outer.origin as i128 + offset))))
    }

    const fn with_swizzle_moved(&self) -> Option<LayoutValue> {
        let (outer, inner) = (self.outer, self.inner);
        let Ok([least, greatest]) = inner.tree.bounds() else { return None };
        let greatest = inner.origin + greatest;
        if self.shift != 0 || inner.origin + least < 0 {
            return None;
        }
        let (swizzle, mut moved) = (inner.swizzle.up_to(greatest), Swizzle::IDENTITY);
        let mut tree = outer.tree.coalesced_endless();
        tree.leaves[tree.length - 1].size = ((greatest | (swizzle.block() - 1)) / tree.block()).saturating_add(1);
        each!(source, 0..u32::BITS, {
            let mut targets = swizzle.flipped_by(source as usize);
            while targets != 0 {
                let (Some(from), Some(into)) = (tree.holder_of(source), tree.holder_of(targets.trailing_zeros()))
                else {
                    return None;
                };
                targets &= targets - 1;
                if tree.leaves[into.0].stride == 0 {
                    continue;
                }
                match (tree.offset_bit(outer.origin, from.0, from.1), tree.offset_bit(outer.origin, into.0, into.1)) {
                    (Some(from), Some(into)) => moved.flip(from as usize, 1 << into),
                    _ => return None,
                }
            }
        });
        match (moved.try_inverse(), outer.compose(&inner.unswizzled())) {
            (Some(_), Ok(layout)) => Some(LayoutValue { swizzle: outer.swizzle.after(&moved), ..layout }),
            _ => None,
        }
    }

    /// Tries no swizzle, and then each `Sw<B,M,S>` that acts among the bits that the offsets have `used`.
    const fn under_a_standard_swizzle(&self, used: u32) -> Option<LayoutValue> {
        if let Some(layout) = self.under(&Swizzle::IDENTITY) {
            return Some(layout);
        }
        let top = (u32::BITS - used.leading_zeros()) as i64;
        each!(bits, 1..top / 2 + 1, {
            each!(from, 0..top - bits + 1, {
                if (used >> from) & (used >> (from + bits - 1)) & 1 == 0 {
                    continue;
                }
                each!(into, 0..top - bits + 1, {
                    if let Ok(swizzle) = Swizzle::new(bits, if from < into { from } else { into }, from - into)
                        && let Some(layout) = self.under_pair(&swizzle, &swizzle)
                    {
                        return Some(layout);
                    }
                });
            });
        });
        None
    }

    /// Guesses a linear swizzle, assuming that each bit of each digit XORs a fixed pattern into the offset.
    const fn linear_guess(&self) -> Result<Swizzle, LayoutError> {
        let (mut guess, mut reduced, mut weight) = (Swizzle::IDENTITY, [0; u32::BITS as usize], 1);
        each!(index, 0..self.inner.tree.length, {
            let (size, mut digit) = (self.inner.tree.leaves[index].size, 1);
            while digit < size {
                let pattern = (attempt!(self.at(digit * weight)) ^ attempt!(self.at(0))) as u32;
                // Elimination gives each pattern a bit of its own, which keeps the guess one to one.
                let mut rest = pattern;
                while rest != 0 && reduced[rest.ilog2() as usize] != 0 {
                    rest ^= reduced[rest.ilog2() as usize];
                }
                if let Some(bit) = rest.checked_ilog2() {
                    reduced[bit as usize] = rest;
                    guess.flip(bit as usize, pattern ^ 1 << bit);
                }
                digit *= 2;
            }
            weight *= size;
        });
        Ok(guess)
    }

    const fn under(&self, swizzle: &Swizzle) -> Option<LayoutValue> {
        self.under_pair(swizzle, &swizzle.inverse())
    }

    /// The composition as a layout under `swizzle`. Nested modes are joined only if there is no other answer.
    const fn under_pair(&self, swizzle: &Swizzle, inverse: &Swizzle) -> Option<LayoutValue> {
        let shape = &self.inner.tree;
        let mut found = self.fit(inverse, shape);
        // Powers of two split in only one way, so joining them gains nothing.
        if found.is_err() && shape.size().count_ones() > 1 && shape.rank() < shape.length {
            let mut joined = Tree { length: shape.rank(), ..Tree::EMPTY };
            each!(mode, 0..joined.length, { joined.leaves[mode].size = shape.mode(mode).size() });
            if let Ok(joined) = joined.enclosed() {
                found = self.fit(inverse, &joined);
            }
        }
        if let Ok(layout) = found { Some(LayoutValue { swizzle: *swizzle, ..layout }) } else { None }
    }

    /// The tree and the origin that give this function, followed by `inverse`, with the modes of `shape`.
    const fn fit(&self, inverse: &Swizzle, shape: &Tree) -> Result<LayoutValue, LayoutError> {
        let (origin, mut tree, mut weight) = (attempt!(self.undone(inverse, 0)), Tree::EMPTY, 1);
        each!(index, 0..shape.length, {
            let (mut image, mut left) = (Tree::EMPTY, shape.leaves[index].size);
            while left > 1 {
                let stride = attempt!(self.undone(inverse, weight)) - origin;
                // In a layout, a straight run ends at the least divisor that is out of line.
                let mut run = left;
                each!(low, 2..left.isqrt() + 1, {
                    each!(side, 0..if left % low == 0 { 2 } else { 0 }, {
                        let end = [low, left / low][side];
                        if end < run && attempt!(self.undone(inverse, end * weight)) != origin + end as i128 * stride {
                            run = end;
                        }
                    });
                });
                attempt!(image.push(elements(run, attempt!(narrow(stride)))));
                (left, weight) = (left / run, weight * run);
            }
            attempt!(tree.append(&image.in_place_of(&shape.leaves[index])));
        });
        attempt!(tree.check_depth());
        each!(tried, 0..weight, {
            let index = weight - 1 - tried * SCATTER % weight;
            if attempt!(self.undone(inverse, index)) != origin + tree.offset(index) {
                return Err(refusal!("index {} is out of line", index));
            }
        });
        self.outer.with(Ok(tree), origin)
    }

    const fn undone(&self, inverse: &Swizzle, index: i64) -> Result<i128, LayoutError> {
        Ok(inverse.apply(attempt!(self.at(index))) as i128)
    }
}
