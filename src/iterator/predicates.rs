//! One bit for each access of a fragment.

use core::ops::BitAnd;

use crate::rule::rule;

/// A predicate vector: one bit for each access of a fragment, which says whether to make that access.
///
/// Access `i` starts at element `i * ELEMENTS_PER_ACCESS`. There are 128 bits. In a fragment of more accesses, all the
/// later ones share the last bit.
///
/// [`load_if`](super::TileIterator::load_if), [`store_if`](super::TileIteratorMut::store_if) and
/// [`set_mask`](super::Masked::set_mask) take predicates, and
/// [`predicates_where`](super::TileIterator::predicates_where) makes them from coordinates.
///
/// ```
/// use warploom::iterator::Predicates;
///
/// let first_two = Predicates::NONE.with(0, true).with(1, true);
/// let all_but_first = Predicates::ALL.with(0, false);
/// let both = first_two & all_but_first;
/// assert_eq!([0, 1, 2].map(|access| both.allows(access)), [false, true, false]);
/// ```
#[doc(alias = "PredicateVector", alias = "Mask")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Predicates(u128);

impl Predicates {
    /// The predicates that allow every access.
    pub const ALL: Self = Self(u128::MAX);

    /// The predicates that allow no access.
    pub const NONE: Self = Self(0);

    /// Whether access number `access` is allowed.
    #[inline(always)]
    pub const fn allows(self, access: usize) -> bool {
        self.0 & Self::bit(access) != 0
    }

    /// A copy of these predicates, with the bit of `access` set to `allowed`.
    #[must_use]
    #[inline(always)]
    pub const fn with(self, access: usize, allowed: bool) -> Self {
        Self(self.0 & !Self::bit(access) | if allowed { Self::bit(access) } else { 0 })
    }

    #[track_caller]
    pub(super) const fn check_length(accesses: usize) {
        rule!(accesses <= 128, "predicates tell 128 accesses apart, but this fragment has {}", accesses);
    }

    #[inline(always)]
    const fn bit(access: usize) -> u128 {
        1 << if access < 127 { access } else { 127 }
    }
}

impl BitAnd for Predicates {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
