//! Faults that the simulator can put into a kernel without a change to its source. None of this is stable.

use std::fmt;

use crate::backend::Site;

/// A fault injected at one call. [`Report::mutations`](super::Report::mutations) lists the mutations that apply to a
/// run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mutation {
    /// The call.
    pub site: Site,
    /// How the call is weakened.
    pub weakening: Weakening,
}

/// What a [`Mutation`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weakening {
    /// A barrier does nothing.
    DropBarrier,
    /// A wait does nothing.
    DropWait,
    /// A wait for copies or `wgmma` leaves one more group unfinished.
    ShortenWait,
    /// A fence does nothing, or an atomic operation is relaxed.
    DropFence,
    /// The accesses to the buffer of this name are made even where their predicate is false.
    IgnorePredicate(&'static str),
}

impl fmt::Display for Mutation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} at {}", self.weakening, self.site)
    }
}
