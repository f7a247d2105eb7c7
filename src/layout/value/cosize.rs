//! How much memory a layout needs, swizzle and all.

use super::{Digits, LayoutValue, MAX_LEAVES};

/// How many offsets to try before settling for the edge of the swizzle's block.
const MAX_TRIES: u32 = 1 << 16;

impl LayoutValue {
    /// How many elements to allocate: from offset 0, or the least offset if that is negative, up to the greatest.
    ///
    /// It counts where the swizzle sends each offset. Only if that would mean trying more than 65536 of them does it
    /// round up, to a whole block of the swizzle. It is `None` if the layout is open, or if the count overflows.
    ///
    /// ```
    /// use warploom::layout::LayoutValue;
    ///
    /// assert_eq!(LayoutValue::of("Sw<3,3,3> o 72:1").cosize(), Some(80));
    /// ```
    pub const fn cosize(&self) -> Option<i64> {
        let (false, Ok([least, greatest])) = (self.is_open(), self.tree.bounds()) else { return None };
        let (least, greatest) = (self.origin + least, self.origin + greatest);
        let start = if least < 0 { self.extreme(least, -1) } else { 0 };
        let end = if greatest < 0 { 0 } else { self.extreme(greatest, 1) as i128 + 1 };
        if end - start as i128 > i64::MAX as i128 { None } else { Some((end - start as i128) as i64) }
    }

    /// The furthest offset in `direction`, given the furthest before the swizzle.
    ///
    /// A swizzle moves offsets only within aligned blocks, so this tries those in the block of `furthest`.
    const fn extreme(&self, furthest: i64, direction: i64) -> i64 {
        let block = self.swizzle.block() - 1;
        let edge = if direction > 0 { furthest | block } else { furthest & !block };
        let slack = block - (edge - furthest).abs();
        let (digits, mut steps) = (Digits::of(&self.tree), [0; MAX_LEAVES]);
        let (mut best, mut back, mut place, mut tries) = (self.swizzle.apply(furthest), 0, 0, 0);
        while place < digits.length && best != edge {
            let step = digits.step(place);
            if step == 0 || steps[place] + 1 == digits.list[place].size || back + step > slack as i128 {
                back -= steps[place] as i128 * step;
                (steps[place], place) = (0, place + 1);
                continue;
            }
            steps[place] += 1;
            (back, place, tries) = (back + step, 0, tries + 1);
            let offset = if tries > MAX_TRIES { edge } else { self.swizzle.apply(furthest - direction * back as i64) };
            if (offset - best) * direction > 0 {
                best = offset;
            }
        }
        best
    }
}
