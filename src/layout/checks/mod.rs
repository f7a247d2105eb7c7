//! Exact answers about a layout, with a witness for each "no".

mod collision;
mod difference;
mod drawing;
mod extremes;
mod gap;
mod periods;
mod strides;
mod sums;
mod verdict;
mod witness;
mod writes;

pub use strides::Strides;
pub use verdict::Verdict;
pub use witness::Witness;
pub use writes::assert_written_once;

use super::error::{attempt, ensure};
use super::{LayoutError, LayoutValue, or_refuse};

/// A property that a layout may have, such as being one-to-one. [`LayoutValue::check`] decides it.
///
/// ```
/// # use warploom::layout::{LayoutValue, Property};
/// // Three lines of four elements, with one of padding between them.
/// let padded = LayoutValue::of("(4,3):(1,5)");
/// assert!(padded.check(Property::OneToOne)?.holds());
/// assert!(padded.check(Property::Fits(14))?.holds());
/// assert!(!padded.check(Property::Dense)?.holds());
/// assert!(padded.check(Property::SameAs(&LayoutValue::of("(2,2,3):(1,2,5)")))?.holds());
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Property<'a> {
    /// No two elements share an offset.
    #[doc(alias = "injective")]
    OneToOne,
    /// Every offset between the lowest and the highest belongs to an element.
    Dense,
    /// Every offset is at least 0, and less than this length of a buffer.
    Fits(i64),
    /// The layout has the size of this other one, and the same offset at each index. Their shapes may differ.
    SameAs(&'a LayoutValue),
    /// This thread-value layout, which takes (thread, value) to an index, writes every element and no offset twice.
    WrittenOnceBy(&'a LayoutValue),
}

impl LayoutValue {
    /// Whether a closed layout has `property`, and a [`Witness`] if it has not.
    ///
    /// ```
    /// use warploom::layout::{LayoutValue, Property, Witness};
    ///
    /// let windows = LayoutValue::of("(4,3):(1,3)");
    /// assert!(windows.check(Property::Dense)?.holds());
    ///
    /// let verdict = windows.check(Property::OneToOne)?;
    /// assert!(matches!(verdict.witness(), Some(Witness::Collision { indices: [3, 4], offset: 3, .. })));
    /// assert_eq!(verdict.to_string(), "not one-to-one: index 3 at (3,0) and index 4 at (0,1) share offset 3");
    /// # Ok::<(), warploom::layout::LayoutError>(())
    /// ```
    ///
    /// The strides decide most layouts, whatever their size. What they leave open is searched, and a search of more
    /// than 2²² steps is refused.
    ///
    /// # Errors
    ///
    /// If the search is that long, if the layout or the one in `property` is [open](Self#open-layouts), or if the
    /// length in [`Property::Fits`] is negative.
    pub const fn check<'a>(&'a self, property: Property<'a>) -> Result<Verdict<'a>, LayoutError> {
        Ok(Verdict { layout: self, property, witness: attempt!(self.refute(property, &mut Budget::new())) })
    }

    /// Asserts `property`, in a test or in a `const`.
    ///
    /// ```
    /// use warploom::layout::{LayoutValue, Property};
    ///
    /// const _: () = LayoutValue::of("Sw<3,3,3> o (8,64):(64,1)").assert(Property::Fits(512));
    /// ```
    ///
    /// ```compile_fail,E0080
    /// # use warploom::layout::{LayoutValue, Property};
    /// const _: () = LayoutValue::of("Sw<3,3,3> o 72:1").assert(Property::Fits(72));
    /// ```
    ///
    /// # Panics
    ///
    /// If the layout lacks `property`, with the witness and a picture of the elements around it, or if
    /// [`check`](Self::check) returns an error.
    #[track_caller]
    pub const fn assert(&self, property: Property<'_>) {
        let verdict = or_refuse(self.check(property));
        if !verdict.holds() {
            panic!("{}", verdict.text(true).as_str())
        }
    }

    const fn refute(&self, property: Property<'_>, budget: &mut Budget) -> Result<Option<Witness>, LayoutError> {
        attempt!(self.require_extent());
        Ok(match property {
            Property::OneToOne => match attempt!(self.collision(budget)) {
                Some(indices) => Some(Witness::Collision { indices, offset: self.at(indices[0]).unwrap() }),
                None => None,
            },
            Property::Dense => match attempt!(self.gap(budget)) {
                Some(offset) => Some(Witness::Gap { offset }),
                None => None,
            },
            Property::Fits(length) => match attempt!(self.outside(length, budget)) {
                Some(index) => Some(Witness::Outside { index, offset: self.at(index).unwrap() }),
                None => None,
            },
            Property::SameAs(other) => match attempt!(self.difference(other, budget)) {
                Some(index) => Some(Witness::Difference { index, offsets: [self.at(index), other.at(index)] }),
                None => None,
            },
            Property::WrittenOnceBy(thread_value) => attempt!(self.find_bad_write(thread_value, budget)),
        })
    }

    /// The index whose digits the tree sums for `index`, and the reverse: the coordinate's swizzle is its own inverse.
    const fn swizzle_index(&self, index: i64) -> i64 {
        if self.xor_count == 0 {
            return index;
        }
        let width = self.extent()[0];
        let coord = self.swizzled_coordinate(index, width);
        coord[0] as i64 + coord[1] as i64 * width
    }
}

/// The steps of search that one check has taken.
struct Budget(u32);

impl Budget {
    const LIMIT: u32 = 1 << 22;

    const fn new() -> Self {
        Self(0)
    }

    const fn spend(&mut self, steps: u32) -> Result<(), LayoutError> {
        self.0 += steps;
        ensure!(
            self.0 <= Self::LIMIT,
            "the strides do not decide this, and the search is past the limit of {} steps",
            Self::LIMIT
        );
        Ok(())
    }
}

const fn min(a: i64, b: i64) -> i64 {
    if a < b { a } else { b }
}

/// A mask of the lowest `count` bits.
const fn low_bits(count: u32) -> i64 {
    ((1u64 << count) - 1) as i64
}

/// A mask of every bit up to the highest of `bits`.
const fn bits_up_to(bits: u32) -> i64 {
    low_bits(u32::BITS - bits.leading_zeros())
}

const fn gcd(mut a: i128, mut b: i128) -> i128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.abs()
}
