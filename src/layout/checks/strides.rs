//! Answers for every value of a run-time stride at once.

use core::fmt;

use super::sums::Sums;
use super::{Budget, Property, gcd, min};
use crate::layout::error::{attempt, ensure, narrow};
use crate::layout::value::Tree;
use crate::layout::{LayoutError, LayoutValue, each};
use crate::shape::PitchLinearCoord;

/// The values of a run-time stride (leading dimension) at which a layout has a [`Property`].
///
/// [`LayoutValue::strides_where`] and [`LayoutValue::strides_at`] find them.
///
/// ```
/// # use warploom::layout::{Layout, Property, RowMajor, Strides};
/// # use warploom::shape::PitchLinearCoord;
/// let strides = RowMajor::VALUE.strides_where(Property::OneToOne, PitchLinearCoord::new(64, 32))?;
/// assert_eq!(strides, Strides::AtLeast(64));
/// assert_eq!(format!("one-to-one {strides}"), "one-to-one if the stride is at least 64");
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strides {
    /// The property holds at no stride.
    Never,
    /// The property holds at every stride.
    Always,
    /// The property holds at every stride of at least this magnitude, and fails just below it. It may hold at smaller
    /// strides still, where modes interleave, but never in the library's own layouts.
    AtLeast(i64),
    /// The property holds from the first stride to the second, inclusive, and at no others.
    Between(i64, i64),
}

/// Prints what follows the property in a sentence, as in `if the stride is at least 64`.
impl fmt::Display for Strides {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Never => write!(formatter, "at no stride"),
            Self::Always => write!(formatter, "at every stride"),
            Self::AtLeast(least) => write!(formatter, "if the stride is at least {least}"),
            Self::Between(least, greatest) if least == greatest => write!(formatter, "if the stride is {least}"),
            Self::Between(least, greatest) => write!(formatter, "if the stride is from {least} to {greatest}"),
        }
    }
}

impl LayoutValue {
    /// The strides at which an open layout has `property`, [over](Self::over) `extent`.
    ///
    /// ```
    /// use warploom::layout::{Layout, Property, RowMajor, Strides};
    /// use warploom::shape::PitchLinearCoord;
    ///
    /// let extent = PitchLinearCoord::new(64, 32);
    /// assert_eq!(RowMajor::VALUE.strides_where(Property::OneToOne, extent)?, Strides::AtLeast(64));
    /// assert_eq!(RowMajor::VALUE.strides_where(Property::Fits(4096), extent)?, Strides::Between(0, 130));
    /// # Ok::<(), warploom::layout::LayoutError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`over`](Self::over) and [`check`](Self::check), and for the properties that
    /// [`strides_at`](Self::strides_at) cannot decide.
    pub const fn strides_where(
        &self,
        property: Property<'_>,
        extent: PitchLinearCoord,
    ) -> Result<Strides, LayoutError> {
        // The swizzle of the coordinate stays one, since whether the offset's can stand in depends on the stride.
        let fixed = Self { tree: attempt!(self.over(extent, 0)).tree, ..*self };
        let mut lines = fixed.tree;
        each!(index, 0..lines.length, { lines.leaves[index].stride = self.tree.leaves[index].lines as i64 });
        Family { fixed, lines }.strides_where(property, &mut Budget::new())
    }

    /// The values that the stride at `position` could take for a closed layout to have `property`.
    ///
    /// Positions count the strides as they are written, from 0.
    ///
    /// ```
    /// use warploom::layout::{LayoutValue, Property, Strides};
    ///
    /// let images = LayoutValue::of("(3,(224,224),32):(1,(4,896),0)");
    /// assert_eq!(images.strides_at(3, Property::OneToOne)?, Strides::AtLeast(200_703));
    /// # Ok::<(), warploom::layout::LayoutError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no stride at `position`, or as for [`check`](Self::check). It also refuses `Dense` and `Fits` under
    /// a swizzle, and `Dense` if the other modes leave gaps, since those strides need not form a range.
    pub const fn strides_at(&self, position: usize, property: Property<'_>) -> Result<Strides, LayoutError> {
        attempt!(self.require_extent());
        let (mut fixed, mut lines) = (*self, self.tree);
        ensure!(position < lines.length, "this layout has {} strides, and so none at {}", lines.length, position);
        fixed.tree.leaves[position].stride = 0;
        each!(index, 0..lines.length, { lines.leaves[index].stride = (index == position) as i64 });
        Family { fixed, lines }.strides_where(property, &mut Budget::new())
    }
}

/// The layouts whose strides are those of `fixed`, plus those of `lines` times one number. No leaf has both.
struct Family {
    fixed: LayoutValue,
    /// The multiples of the run-time stride, none of which is negative.
    lines: Tree,
}

impl Family {
    const fn at(&self, stride: i128) -> Result<LayoutValue, LayoutError> {
        let mut tree = self.fixed.tree;
        each!(index, 0..tree.length, {
            tree.leaves[index].stride += attempt!(narrow(self.lines.leaves[index].stride as i128 * stride));
        });
        self.fixed.with(Ok(tree), self.fixed.origin as i128)
    }

    const fn strides_where(&self, property: Property<'_>, budget: &mut Budget) -> Result<Strides, LayoutError> {
        let (within, across) = (Sums::of(&self.fixed.tree, self.fixed.origin), Sums::of(&self.lines, 0));
        if across.reach == 0 {
            let holds = attempt!(self.fixed.refute(property, budget)).is_none();
            return Ok(if holds { Strides::Always } else { Strides::Never });
        }
        ensure!(
            self.fixed.swizzle.is_identity() || !matches!(property, Property::Dense | Property::Fits(_)),
            "under a swizzle, this can be decided only for one stride at a time"
        );
        match property {
            Property::OneToOne | Property::WrittenOnceBy(_) => self.apart(property, within.reach, budget),
            Property::Dense => dense(&within, &across),
            Property::Fits(length) => Ok(match attempt!(self.fixed.outside(length, budget)) {
                Some(_) => Strides::Never,
                None => {
                    let above = length as i128 - 1 - within.greatest();
                    Strides::Between(-(within.least / across.reach) as i64, (above / across.reach) as i64)
                }
            }),
            Property::SameAs(other) => self.same_as(other, budget),
        }
    }

    /// Finds the least stride with no collision. Once lines are further apart than the other modes `reach`, the stride
    /// no longer matters.
    const fn apart(&self, property: Property<'_>, reach: i128, budget: &mut Budget) -> Result<Strides, LayoutError> {
        let mut divisor = 0;
        each!(index, 0..self.lines.length, {
            let leaf = self.lines.leaves[index];
            divisor = gcd(divisor, if leaf.size > 1 { leaf.stride as i128 } else { 0 });
        });
        let mut least = reach / divisor + 1;
        if attempt!(attempt!(self.at(least)).refute(property, budget)).is_some() {
            return Ok(Strides::Never);
        }
        while attempt!(attempt!(self.at(least - 1)).collision(budget)).is_none() {
            attempt!(budget.spend(16));
            least -= 1;
        }
        Ok(Strides::AtLeast(least as i64))
    }

    /// Finds the stride at which the layout equals `other`. One step across lines gives the only candidate.
    const fn same_as(&self, other: &LayoutValue, budget: &mut Budget) -> Result<Strides, LayoutError> {
        attempt!(other.require_extent());
        let (mut place, mut weight) = (0, 1);
        while self.lines.leaves[place].size == 1 || self.lines.leaves[place].stride == 0 {
            (weight, place) = (weight * self.lines.leaves[place].size, place + 1);
        }
        let Some(offset) = other.at(self.fixed.swizzle_index(weight)) else { return Ok(Strides::Never) };
        let distance = self.fixed.swizzle.inverse().apply(offset) as i128 - self.fixed.origin as i128;
        let stride = distance / self.lines.leaves[place].stride as i128;
        Ok(match self.at(stride) {
            Ok(layout) if attempt!(layout.difference(other, budget)).is_none() => {
                Strides::Between(stride as i64, stride as i64)
            }
            _ => Strides::Never,
        })
    }
}

/// Finds the strides that leave no gap. Each line is one run, and must bridge the widest step to the next line.
const fn dense(within: &Sums, across: &Sums) -> Result<Strides, LayoutError> {
    ensure!(
        within.first_run().is_none(),
        "the other modes leave gaps, so this can be decided only for one stride at a time"
    );
    let (run, mut greatest) = (attempt!(narrow(within.reach + 1)), i64::MAX);
    each!(place, 0..across.length, {
        let step = across.terms[place].step - across.terms[place].below;
        if step > 0 {
            greatest = min(greatest, run / step as i64);
        }
    });
    Ok(Strides::Between(-greatest, greatest))
}
