//! Counterexamples to a property, and their messages.

#[cfg(doc)]
use super::Property;
use super::drawing::Text;
use crate::layout::{LayoutValue, each};

/// A counterexample, which shows that a layout lacks a [`Property`].
///
/// An index is one that [`LayoutValue::at`] takes.
///
/// ```
/// # use warploom::layout::{LayoutValue, Property, Witness};
/// // Lines of four elements overlap at a stride of 3.
/// let layout = LayoutValue::of("(4,3):(1,3)");
/// let Some(Witness::Collision { indices, offset, .. }) = layout.check(Property::OneToOne)?.witness() else {
///     panic!("the layout is one-to-one");
/// };
/// assert_eq!(indices.map(|index| layout.at(index)), [Some(offset); 2]);
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Witness {
    /// Against [`OneToOne`](Property::OneToOne): two elements share an offset.
    #[non_exhaustive]
    Collision {
        /// The indices of the two elements, the lower first.
        indices: [i64; 2],
        /// The offset of both.
        offset: i64,
    },
    /// Against [`Dense`](Property::Dense): an offset belongs to no element.
    #[non_exhaustive]
    Gap {
        /// An offset between the lowest and the highest that no element has.
        offset: i64,
    },
    /// Against [`Fits`](Property::Fits): an element lies outside the buffer.
    #[non_exhaustive]
    Outside {
        /// The element's index.
        index: i64,
        /// The element's offset: the lowest if that is negative, and otherwise the highest.
        offset: i64,
    },
    /// Against [`SameAs`](Property::SameAs): the layouts differ at an index.
    #[non_exhaustive]
    Difference {
        /// The first index at which the layouts differ.
        index: i64,
        /// The offset of that index in each layout. `None` if that layout has ended.
        offsets: [Option<i64>; 2],
    },
    /// Against [`WrittenOnceBy`](Property::WrittenOnceBy): two writes go to one offset.
    #[non_exhaustive]
    WrittenTwice {
        /// The thread of each write.
        threads: [i64; 2],
        /// The index of each write among its thread's values.
        values: [i64; 2],
        /// The index of the element that each write goes to. They differ if the layout is at fault, and not the map.
        indices: [i64; 2],
        /// The offset of both.
        offset: i64,
    },
    /// Against [`WrittenOnceBy`](Property::WrittenOnceBy): no thread writes an element.
    #[non_exhaustive]
    Unwritten {
        /// The element's index.
        index: i64,
    },
    /// Against [`WrittenOnceBy`](Property::WrittenOnceBy): a thread writes to an index that the layout lacks.
    #[non_exhaustive]
    StrayWrite {
        /// The thread that writes.
        thread: i64,
        /// The index of the write among the thread's values.
        value: i64,
        /// The index that it writes to.
        index: i64,
    },
}

impl Text {
    /// Appends the words for `witness`. `other` is the second layout of a comparison.
    pub(super) const fn describe(&mut self, witness: Witness, layout: &LayoutValue, other: &LayoutValue) {
        match witness {
            Witness::Collision { indices, offset } => {
                self.element(layout, indices[0]);
                self.push(" and ");
                self.element(layout, indices[1]);
                self.fill(" share offset {}", &[offset]);
            }
            Witness::Gap { offset } => self.fill("no element has offset {}", &[offset]),
            Witness::Outside { index, offset } => {
                self.element(layout, index);
                self.fill(" has offset {}", &[offset]);
            }
            Witness::Difference { index, offsets } => {
                self.element(if offsets[0].is_some() { layout } else { other }, index);
                match offsets {
                    [Some(one), Some(two)] => {
                        self.fill(" has offset {} in the first and {} in the second", &[one, two])
                    }
                    [Some(_), None] => self.push(" is past the end of the second"),
                    [None, _] => self.push(" is past the end of the first"),
                }
            }
            Witness::WrittenTwice { threads, values, indices, offset } => {
                each!(write, 0..2, {
                    self.fill("value {} of thread {} goes to ", &[values[write], threads[write]]);
                    self.element(layout, indices[write]);
                    self.push(if write == 0 { " and " } else { ", " });
                });
                self.fill("both at offset {}", &[offset]);
            }
            Witness::Unwritten { index } => {
                self.push("no thread writes ");
                self.element(layout, index);
            }
            Witness::StrayWrite { thread, value, index } => self.fill(
                "value {} of thread {} goes to index {}, outside the layout's {} elements",
                &[value, thread, index, layout.tree.size()],
            ),
        }
    }

    const fn element(&mut self, layout: &LayoutValue, index: i64) {
        self.fill("index {} at ", &[index]);
        each!(mode, 0..layout.rank(), {
            self.fill(if mode == 0 { "({}" } else { ",{}" }, &[layout.coordinate(index, mode).unwrap()]);
        });
        self.push(")");
    }
}

impl LayoutValue {
    /// Where `index` lies along `mode`. `None` if the layout is open, or has no such index or mode.
    ///
    /// ```
    /// use warploom::layout::LayoutValue;
    ///
    /// let layout = LayoutValue::of("(4,(2,3))");
    /// assert_eq!([0, 1].map(|mode| layout.coordinate(21, mode)), [Some(1), Some(5)]);
    /// ```
    #[doc(alias = "idx2crd")]
    pub const fn coordinate(&self, mut index: i64, mode: usize) -> Option<i64> {
        let leaves = self.tree.leaves_of(mode);
        if self.at(index).is_none() || leaves.start == leaves.end {
            return None;
        }
        each!(faster, 0..leaves.start, { index /= self.tree.leaves[faster].size });
        Some(index % self.tree.mode(mode).size())
    }
}
