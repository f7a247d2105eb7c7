//! The barriers, waits and fences that a launch can do without.

use std::fmt;

use super::{Mutation, SourceLine, Weakening};

/// A barrier, a wait or a fence in a kernel, as [`Report::unneeded`](super::Report::unneeded) lists it.
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// #[warploom::kernel(threads = 64)]
/// fn number<B: Backend>(thread: B, out: GlobalMut<B, u32>) {
///     out.offset(thread.thread_index().into()).write(thread.thread_index());
///     thread.barrier(); // No thread reads another's element.
/// }
///
/// let report = Number::simulate(&Simulator::new().with_coverage(), 1, &mut [0; 64]);
/// let [barrier] = report.unneeded() else { panic!("{report}") };
/// assert_eq!(barrier.line.line, report.global_traffic()[0].line.line + 1);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Safeguard {
    /// Whether it is a barrier, a wait or a fence.
    pub kind: SafeguardKind,
    /// The call in the kernel's source.
    pub line: SourceLine,
}

/// The kind of a [`Safeguard`]: a barrier, a wait or a fence.
///
/// One call may make several safeguards, as a [`Ring`](crate::tile::Ring)'s `release` does.
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// use warploom::backend::sim::SafeguardKind;
///
/// #[warploom::kernel(threads = 64)]
/// fn cautious<B: Backend>(thread: B) {
///     thread.fence(warploom::backend::Scope::Gpu);
///     thread.barrier();
/// }
///
/// let report = Cautious::simulate(&Simulator::new().with_coverage(), 1);
/// let kinds: Vec<_> = report.unneeded().iter().map(|safeguard| safeguard.kind).collect();
/// assert_eq!(kinds, [SafeguardKind::Fence, SafeguardKind::Barrier]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SafeguardKind {
    /// A barrier of a warp, a warpgroup, a block or a cluster.
    Barrier,
    /// A wait for `cp.async`, TMA stores, `wgmma`, an mbarrier or the previous launch.
    Wait,
    /// A memory fence, a proxy fence, or the release or acquire of an atomic operation.
    Fence,
}

impl Mutation {
    /// The safeguard that this mutation removes, or `None` if it does not remove a whole one.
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
