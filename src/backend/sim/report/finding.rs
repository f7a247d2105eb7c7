//! Findings: the faults that a report lists.

use super::SourceLine;
use crate::backend::Dim3;
use crate::backend::sim::BlockOrder;

/// The kind of fault that a [`Finding`] reports: a race, an access out of bounds, a deadlock, and so on.
///
/// The launch goes on, if it can, after a fault of the first six kinds, a lapped mbarrier or a NaN. Any other fault
/// ends it. So do an invalid TMA coordinate or alignment, a block rank outside the cluster, and an accumulator that is
/// read too early.
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// use warploom::backend::sim::FindingKind;
///
/// #[warploom::kernel(threads = 32)]
/// fn fill<B: Backend>(thread: B, out: GlobalMut<B, f32>) {
///     out.offset(thread.thread_index().into()).write(1.0);
/// }
///
/// let fault = |blocks, out: &mut [f32]| Fill::simulate(&Simulator::new(), blocks, out).findings()[0].kind;
/// assert_eq!(fault(1, &mut [0.0; 30]), FindingKind::OutOfBounds);
/// assert_eq!(fault(2, &mut [0.0; 32]), FindingKind::Race);
/// assert_eq!(fault(0, &mut [0.0; 32]), FindingKind::InvalidLaunch);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// A data race: two threads access an element, one writes it, not both are atomic, and nothing orders them.
    ///
    /// It is also a race when a programmatic dependent launch accesses global memory before it waits for the launch
    /// ahead.
    #[doc(alias = "racecheck")]
    Race,
    /// An access is outside its buffer. It is not made, and a load gives NaN.
    #[doc(alias = "memcheck")]
    OutOfBounds,
    /// An access is not aligned to its size. It is not made, and a load gives NaN.
    #[doc(alias = "cudaErrorMisalignedAddress")]
    Misaligned,
    /// A thread reads uninitialised memory, and gets NaN.
    #[doc(alias = "initcheck")]
    UnwrittenRead,
    /// Data is touched before the wait for a `cp.async`, a TMA copy or a `wgmma` that uses it.
    ///
    /// Either a copy's destination is used, or its source or a `wgmma` operand is overwritten, or an accumulator is
    /// read.
    CopyInFlight,
    /// TMA or `wgmma` reads what a thread stored, or TMA overwrites what a thread read or stored, with no
    /// [proxy fence](crate::backend::Hopper::fence_stores) between.
    MissingFence,
    /// An mbarrier was never initialised, is overwritten, gets too many arrivals, or is *lapped*: its phase can advance
    /// twice before a waiter tests it.
    InvalidBarrier,
    /// A block ends while a TMA copy or another block may still reach its shared memory.
    EarlyExit,
    /// Not all the threads of a barrier or a warp-wide instruction reach it, or they reach different ones.
    #[doc(alias = "synccheck")]
    Divergence,
    /// Threads wait for each other, for memory that nothing changes, or for registers that nobody releases. Or a
    /// cooperative launch does not fit on the card.
    Deadlock,
    /// A block passed the [step limit](crate::backend::Simulator::with_step_limit).
    StepLimit,
    /// The kernel panicked.
    Panic,
    /// The condition of a [`require`](crate::backend::Backend::require) was false, a block has fewer threads than an
    /// iterator's map, or `setmaxnreg` moves a warpgroup's count of registers the wrong way.
    Requirement,
    /// The architecture lacks an instruction that the kernel ran.
    MissingInstruction,
    /// The launch was refused, and nothing ran.
    #[doc(alias = "cudaErrorInvalidConfiguration")]
    InvalidLaunch,
    /// A NaN is stored to global memory, in a simulator [that traces them](crate::backend::Simulator::with_nan_trace).
    Nan,
}

/// A fault that the simulator found, with the element and the threads of one occurrence.
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// use warploom::backend::sim::FindingKind;
///
/// #[warploom::kernel(threads = 32)]
/// fn fill<B: Backend>(thread: B, out: GlobalMut<B, f32>) {
///     out.offset(thread.thread_index().into()).write(1.0);
/// }
///
/// // Both blocks write the same 32 elements, which is one finding.
/// let report = Fill::simulate(&Simulator::new(), 2, &mut [0.0; 32]);
/// let [finding] = report.findings() else { panic!("{report}") };
/// assert_eq!(finding.kind, FindingKind::Race);
/// assert_eq!(finding.place.unwrap().buffer, Some("out"));
/// assert_eq!([finding.witnesses[0].block.x, finding.witnesses[1].block.x], [0, 1]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The kind of fault.
    pub kind: FindingKind,
    /// What is wrong, in a sentence whose wording may change.
    pub message: String,
    /// The element at fault, if the fault concerns one.
    pub place: Option<Place>,
    /// The threads involved, and their calls. A race has two witnesses, in the order that they ran.
    pub witnesses: Vec<Witness>,
    pub(super) help: Option<&'static str>,
    /// The seed and the block order that reproduce the fault, if the order may matter.
    pub(in crate::backend::sim) replay: Option<(u64, BlockOrder)>,
}

/// The location of a [`Finding`] in memory: an element of a buffer, or of shared memory.
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// #[warploom::kernel(threads = 32)]
/// fn fill<B: Backend>(thread: B, out: GlobalMut<B, f32>) {
///     out.offset(thread.thread_index().into()).write(1.0);
/// }
///
/// let report = Fill::simulate(&Simulator::new(), 1, &mut [0.0; 30]);
/// let place = report.findings()[0].place.unwrap();
/// assert_eq!((place.buffer, place.element, place.byte), (Some("out"), 30, 120));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The name of the kernel's parameter, or `None` for shared memory.
    pub buffer: Option<&'static str>,
    /// The element's index. In shared memory it counts elements of the type that was accessed.
    pub element: i64,
    /// The offset in bytes from the start of the buffer.
    pub byte: i64,
}

/// The threads of one block that took part in a [`Finding`], and the call that they made.
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// #[warploom::kernel(threads = 32)]
/// fn diverge<B: Backend>(thread: B) {
///     if thread.thread_index() < 3 {
///         thread.barrier();
///     }
/// }
///
/// let report = Diverge::simulate(&Simulator::new(), 1);
/// let [waiting, returned] = &report.findings()[0].witnesses[..] else { panic!("{report}") };
/// assert_eq!(waiting.threads, [0, 1, 2]);
/// assert!(waiting.line.is_some() && returned.line.is_none());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Witness {
    /// The index of the threads' block.
    pub block: Dim3,
    /// The threads' indices in the block, in ascending order.
    pub threads: Vec<u32>,
    /// The call, or `None` if the threads had returned or had not yet made one.
    pub line: Option<SourceLine>,
    pub(super) action: String,
}

impl Finding {
    /// The block order that showed this fault, or `None` for an ascending run whose blocks did not communicate.
    ///
    /// The same seed and [`with_block_order`](crate::backend::Simulator::with_block_order) replay that run alone.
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
