//! Closing an open layout.

use super::{Bit, LayoutValue, REST, Tree, Xor};
use crate::layout::error::{attempt, ensure, narrow};
use crate::layout::{LayoutError, Swizzle, each};
use crate::shape::PitchLinearCoord;

impl LayoutValue {
    /// Closes an open layout at one extent and stride, which gives the two modes (contiguous, strided).
    ///
    /// **Law:** `result(c + s * extent.contiguous) == self.offset((c, s), stride)`.
    ///
    /// The extent must be made of whole [atoms](Self::atom). A swizzle of the coordinate becomes one of the offset
    /// where the strides allow, as powers of two do. At other strides the result can be evaluated, analysed and drawn,
    /// but the algebra refuses it. A closed layout is returned as it is, if `extent` is its own.
    ///
    /// # Errors
    ///
    /// If `extent` is empty, is not whole atoms of an open layout, or is not a closed layout's own; or if an offset
    /// overflows.
    pub const fn over(&self, extent: PitchLinearCoord, stride: i64) -> Result<Self, LayoutError> {
        let (width, height) = (extent.contiguous, extent.strided);
        ensure!(width > 0 && height > 0, "an extent of {} x {} is empty", width, height);
        if !self.is_open() {
            let [across, down] = self.extent();
            let same = across == width as i64 && down == height as i64;
            ensure!(same, "this layout has its own extent of {} x {}, not {} x {}", across, down, width, height);
            return Ok(*self);
        }
        attempt!(self.fits_tile(extent));
        let (atom, mut tree) = (self.atom(), self.tree);
        let mut rest = [width / atom.contiguous, height / atom.strided];
        each!(index, 0..tree.length, {
            let leaf = &mut tree.leaves[index];
            if leaf.size == REST {
                (leaf.size, rest[0]) = (rest[0] as i64, rest[1]);
            }
            (leaf.stride, leaf.lines) =
                (attempt!(narrow(leaf.stride as i128 + leaf.lines as i128 * stride as i128)), 0);
        });
        let closed = attempt!(self.with(Ok(tree), 0));
        Ok(match closed.xors_on_the_offset([width, height]) {
            Some(swizzle) => Self { swizzle, xors: Self::POINT.xors, xor_count: 0, ..closed },
            None => closed,
        })
    }

    /// The swizzle of the offset that does what the swizzles of the coordinate do, if there is one.
    const fn xors_on_the_offset(&self, extent: [i32; 2]) -> Option<Swizzle> {
        let mut swizzle = Swizzle::IDENTITY;
        each!(index, 0..self.xor_count, {
            let Xor { from, into, bits } = self.xors[index];
            each!(bit, 0..bits, {
                if 1 << (from.1 + bit) >= extent[from.0] {
                    break;
                }
                let from = offset_bit(&self.tree, (from.0, from.1 + bit));
                let (Some(from), Some(into)) = (from, offset_bit(&self.tree, (into.0, into.1 + bit))) else {
                    return None;
                };
                swizzle.flip(from as usize, 1 << into);
            });
        });
        Some(swizzle)
    }
}

/// The bit of the offset that always equals this bit of the coordinate, if one of the low 32 does.
const fn offset_bit(tree: &Tree, (axis, bit): Bit) -> Option<u32> {
    // Find the leaf that holds the bit, and the bit's value in that leaf's digit.
    let (mut holder, mut value) = (tree.leaves_of(axis).start, 1i64 << bit);
    while value >= tree.leaves[holder].size {
        value /= tree.leaves[holder].size;
        holder += 1;
    }
    tree.offset_bit(0, holder, value)
}
