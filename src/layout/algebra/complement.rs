//! The offsets that a layout leaves out.

use crate::layout::error::{attempt, ensure, narrow};
use crate::layout::value::{Digit, Digits, Tree, elements};
use crate::layout::{LayoutError, LayoutValue, each};

impl LayoutValue {
    /// The complement: the layout of where to put copies of `self`, so that together they fill `0..bound`.
    ///
    /// **Law:** the offsets of the result rise, and the sums `self(i) + result(j)` give each of `0..n` once, for the
    /// least `n >= bound` that allows it. Modes of stride 0 do not count.
    ///
    /// ```
    /// # use warploom::layout::LayoutValue;
    /// // Copies of the offsets 0, 2, 4, 6 start at 0, 1, 8, 9, 16 and 17.
    /// assert_eq!(LayoutValue::of("4:2").complement(24), LayoutValue::parse("(2,3):(1,8)"));
    /// ```
    ///
    /// # Errors
    ///
    /// If copies cannot fill the gaps exactly, as in `(2,2):(1,3)`; if modes overlap or a stride is negative; if
    /// `bound` is less than 1; or if the layout has a swizzle or an origin, or is [open](Self#open-layouts).
    pub const fn complement(&self, bound: i64) -> Result<Self, LayoutError> {
        Self::plain(attempt!(self.as_plain()).complement(bound))
    }
}

/// What to do about a gap that is not a whole number of copies wide.
#[derive(Clone, Copy)]
pub(super) enum Remainder {
    Refuse,
    LeaveEmpty,
}

impl Tree {
    pub const fn complement(&self, bound: i64) -> Result<Self, LayoutError> {
        ensure!(bound > 0, "a complement fills at least 1 offset, not {}", bound);
        let (mut gaps, span) = attempt!(self.gaps(Remainder::Refuse));
        if span < bound as i128 {
            attempt!(gaps.push(elements((bound - 1) / span as i64 + 1, span as i64)));
        }
        Ok(gaps.coalesced())
    }

    /// The list of leaves that place copies in the gaps between its modes, and how far all those copies reach.
    pub(super) const fn gaps(&self, remainder: Remainder) -> Result<(Self, i128), LayoutError> {
        let (digits, mut gaps, mut span) = (Digits::of(self), Self::EMPTY, 1);
        each!(place, 0..digits.length, {
            let Digit { size, stride, .. } = digits.list[place];
            if stride == 0 {
                continue;
            }
            ensure!(stride > 0, "no complement: the stride {} is negative", stride);
            let below = attempt!(narrow(span));
            ensure!(
                stride >= below,
                "no complement: the stride {} is less than {}, which the smaller ones span",
                stride,
                below
            );
            ensure!(
                stride % below == 0 || matches!(remainder, Remainder::LeaveEmpty),
                "no exact complement: the stride {} is not a multiple of {}, which the smaller ones span",
                stride,
                below,
            );
            attempt!(gaps.push(elements(stride / below, below)));
            span = size as i128 * stride as i128;
        });
        Ok((gaps, span))
    }
}
