//! One fault.

use super::SourceLine;
use crate::backend::Dim3;
use crate::backend::sim::BlockOrder;

/// The sorts of fault. After one of the first six, a lapped mbarrier or a NaN, the launch goes on if it can. Any other
/// ends it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// Two threads access an element, one writes it, not both are atomic, and nothing orders them. Or a kernel
    /// that starts early accesses global memory before it waits for the launch ahead.
    Race,
    /// An access is outside its buffer. It is not made, and a load gives NaN.
    OutOfBounds,
    /// An access is not aligned to its size. It is not made, and a load gives NaN.
    Misaligned,
    /// A thread reads what nothing has written, and gets NaN.
    UnwrittenRead,
    /// An asynchronous copy's destination is used, or its source or a product's operand overwritten, or a product's
    /// sums are taken back, before the wait.
    CopyInFlight,
    /// TMA or `wgmma` reads what a thread stored, or TMA overwrites what a thread read or stored, with no
    /// [proxy fence](crate::backend::Hopper::fence_stores) between.
    MissingFence,
    /// An mbarrier was never set up, is overwritten, gets more arrivals than it takes, or can advance twice before a
    /// waiter looks.
    InvalidBarrier,
    /// A block ends while a bulk copy or another block may still reach its shared memory.
    EarlyExit,
    /// Not all the threads of a barrier or a warp-wide instruction reach it, or they reach different ones.
    Divergence,
    /// Threads wait for each other, for memory that nothing changes, or for registers that nobody releases. Or a
    /// cooperative launch does not fit on the card.
    Deadlock,
    /// A block used up its [steps](crate::backend::Simulator::with_step_limit).
    StepLimit,
    /// The kernel panicked.
    Panic,
    /// The condition of a [`require`](crate::backend::Backend::require) was false, or a warpgroup's count of registers
    /// moves the wrong way.
    Requirement,
    /// The architecture lacks an instruction that the kernel ran.
    MissingInstruction,
    /// The launch was refused, and nothing ran.
    InvalidLaunch,
    /// A NaN is stored to global memory, in a simulator [that traces them](crate::backend::Simulator::with_nan_trace).
    Nan,
}

/// A fault, told through one case of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its sort.
    pub kind: FindingKind,
    /// What is wrong, in a sentence whose wording may change.
    pub message: String,
    /// The element concerned, if one is.
    pub place: Option<Place>,
    /// Who did what, and where. A race has two, in the order that they ran.
    pub witnesses: Vec<Witness>,
    pub(super) help: Option<&'static str>,
    /// The seed and the order of blocks that show it, if the order may matter.
    pub(in crate::backend::sim) replay: Option<(u64, BlockOrder)>,
}

/// An element of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The name of the kernel's parameter, or `None` for shared memory.
    pub buffer: Option<&'static str>,
    /// Its index, which in shared memory counts elements of the type that was accessed.
    pub element: i64,
    /// Its offset in bytes.
    pub byte: i64,
}

/// Threads that did one thing at one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Witness {
    /// Their block.
    pub block: Dim3,
    /// Their indices in it, in order.
    pub threads: Vec<u32>,
    /// The call, unless they had left the kernel or not yet made one.
    pub line: Option<SourceLine>,
    pub(super) action: String,
}

impl Finding {
    /// The order of blocks that showed it, if they communicate. The same seed and
    /// [`with_block_order`](crate::backend::Simulator::with_block_order) replay that run alone.
    pub fn block_order(&self) -> Option<BlockOrder> {
        self.replay.map(|(_, order)| order)
    }

    pub(in crate::backend::sim) fn new(kind: FindingKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), place: None, witnesses: Vec::new(), help: None, replay: None }
    }

    pub(in crate::backend::sim) fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    pub(in crate::backend::sim) fn seen_by(mut self, witnesses: impl IntoIterator<Item = Witness>) -> Self {
        self.witnesses.extend(witnesses);
        self
    }

    pub(in crate::backend::sim) fn with_help(self, help: &'static str) -> Self {
        Self { help: Some(help), ..self }
    }
}

impl Witness {
    pub(in crate::backend::sim) fn new(
        block: Dim3,
        threads: Vec<u32>,
        line: Option<SourceLine>,
        action: impl Into<String>,
    ) -> Self {
        Self { block, threads, line, action: action.into() }
    }
}
