//! The barriers, waits and fences that a launch can do without.

use std::fmt;

use super::{Mutation, SourceLine, Weakening};

/// A barrier, a wait or a fence in a kernel. [`Report::unneeded`](super::Report::unneeded) has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Safeguard {
    /// Which of those it is.
    pub kind: SafeguardKind,
    /// The call that makes it.
    pub line: SourceLine,
}

/// The sorts of [`Safeguard`]. One call may make several, as a [`Ring`](crate::tile::Ring)'s `release` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SafeguardKind {
    /// A barrier of a warp, a warpgroup, a block or a cluster.
    Barrier,
    /// A wait for copies, products, an mbarrier or the launch before.
    Wait,
    /// A memory fence, a proxy fence, or the release or acquire of an atomic operation.
    Fence,
}

impl Mutation {
    /// The safeguard that it takes away whole, if it does.
    pub(super) fn safeguard(self) -> Option<Safeguard> {
        let kind = match self.weakening {
            Weakening::DropBarrier => SafeguardKind::Barrier,
            Weakening::DropWait => SafeguardKind::Wait,
            Weakening::DropFence => SafeguardKind::Fence,
            Weakening::ShortenWait | Weakening::IgnorePredicate(_) => return None,
        };
        Some(Safeguard { kind, line: self.site.into() })
    }
}

impl fmt::Display for Safeguard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "the {} at {}", format!("{:?}", self.kind).to_lowercase(), self.line)
    }
}
