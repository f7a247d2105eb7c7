//! The answer of a check.

use core::fmt;

use super::drawing::Text;
use super::{Property, Witness};
use crate::layout::LayoutValue;

/// The result of [`LayoutValue::check`]: whether a layout has a [`Property`], and a [`Witness`] if it has not.
///
/// It prints as one line. `{:#}` adds a picture of the elements around the witness, with mode 0 down the page.
///
/// ```
/// # use warploom::layout::{LayoutValue, Property};
/// let layout = LayoutValue::of("4:3");
/// let verdict = layout.check(Property::Fits(8))?;
/// assert!(!verdict.holds());
/// assert_eq!(verdict.to_string(), "does not fit a buffer of 8: index 3 at (3) has offset 9");
/// assert!(format!("{verdict:#}").ends_with("0 |  0  3  6 *9"));
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Verdict<'a> {
    pub(super) layout: &'a LayoutValue,
    pub(super) property: Property<'a>,
    pub(super) witness: Option<Witness>,
}

impl Verdict<'_> {
    /// Whether the layout has the property.
    pub const fn holds(&self) -> bool {
        self.witness.is_none()
    }

    /// The counterexample, if the layout lacks the property.
    pub const fn witness(&self) -> Option<Witness> {
        self.witness
    }

    pub(super) const fn text(&self, drawn: bool) -> Text {
        let (mut text, layout) = (Text::EMPTY, self.layout);
        text.push(match (self.holds(), self.property) {
            (true, Property::Fits(_)) => "fits",
            (false, Property::Fits(_)) => "does not fit",
            (true, _) => "",
            (false, _) => "not ",
        });
        match self.property {
            Property::OneToOne => text.push("one-to-one"),
            Property::Dense => text.push("dense"),
            Property::Fits(length) => text.fill(" a buffer of {}", &[length]),
            Property::SameAs(_) => text.push("the same function"),
            Property::WrittenOnceBy(_) => text.push("written exactly once"),
        }
        let Some(witness) = self.witness else { return text };
        let other = if let Property::SameAs(other) = self.property { other } else { layout };
        text.push(": ");
        text.describe(witness, layout, other);
        if drawn {
            match witness {
                Witness::Collision { indices, .. } | Witness::WrittenTwice { indices, .. } => {
                    text.grid(layout, indices);
                }
                Witness::Outside { index, .. } | Witness::Unwritten { index } | Witness::StrayWrite { index, .. } => {
                    text.grid(layout, [index; 2]);
                }
                Witness::Gap { offset } => text.memory(layout, offset),
                Witness::Difference { index, .. } => {
                    text.grid(layout, [index; 2]);
                    text.grid(other, [index; 2]);
                }
            }
        }
        text
    }
}

impl fmt::Display for Verdict<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.text(formatter.alternate()).as_str())
    }
}
