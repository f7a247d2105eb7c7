//! The report of a simulated launch.

mod finding;
mod print;
mod source;
mod traffic;

pub use finding::{Finding, FindingKind, Place, Witness};
pub use source::SourceLine;
pub use traffic::{BankConflict, GlobalTraffic, SharedTraffic};

use super::{Mutation, Operation, Safeguard};

/// The result of a simulated launch: the faults found, and a profile of the memory accesses.
///
/// `Display` prints the findings as a compiler would, and then the profile. `Debug` prints the same, so that `unwrap`
/// does. The manual explains [how to read it](crate::manual::simulator#reading-a-report).
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// #[warploom::kernel(threads = 32)]
/// fn fill<B: Backend>(thread: B, out: GlobalMut<B, f32>) {
///     out.offset(thread.thread_index().into()).write(1.0);
/// }
///
/// let report = Fill::simulate(&Simulator::new(), 1, &mut [0.0; 32]);
/// assert!(report.is_clean(), "{report}");
/// assert_eq!(report.global_traffic()[0].sectors, 4);
///
/// let too_short = Fill::simulate(&Simulator::new(), 1, &mut [0.0; 30]);
/// assert_eq!(too_short.findings().len(), 1);
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Report {
    /// The kernels' names. There is one, unless a ready kernel took several launches.
    pub(super) kernels: Box<[&'static str]>,
    pub(super) seed: u64,
    pub(super) findings: Box<[Finding]>,
    pub(super) shared: Box<[SharedTraffic]>,
    pub(super) global: Box<[GlobalTraffic]>,
    pub(super) mutations: Box<[Mutation]>,
    /// Boxed to keep a report small, since it is the error type of many a `Result`.
    pub(super) extras: Box<Extras>,
}

/// The parts of a report that are filled only on request.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Extras {
    pub unneeded: Option<Vec<Safeguard>>,
    pub printed: String,
}

impl Report {
    /// Whether the launch had no finding. A bank conflict is slow, not wrong, and so is not a finding.
    #[must_use]
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }

    /// The faults, each listed once, in the order that they were found.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The shared-memory wavefronts beyond the ideal, over the whole launch: 0 if there is no bank conflict.
    #[doc(alias = "l1tex__data_bank_conflicts_pipe_lsu_mem_shared")]
    pub fn bank_conflicts(&self) -> u64 {
        self.shared.iter().map(|traffic| traffic.wavefronts - traffic.ideal_wavefronts).sum()
    }

    /// The shared-memory wavefronts that all the instructions of one kind took.
    #[doc(alias = "l1tex__data_pipe_lsu_wavefronts_mem_shared")]
    pub fn wavefronts(&self, operation: Operation) -> u64 {
        self.shared.iter().filter(|traffic| traffic.operation == operation).map(|traffic| traffic.wavefronts).sum()
    }

    /// The cost of each call that touches shared memory, in the order of the source.
    pub fn shared_traffic(&self) -> &[SharedTraffic] {
        &self.shared
    }

    /// The cost of each call that touches global memory, in the order of the source.
    pub fn global_traffic(&self) -> &[GlobalTraffic] {
        &self.global
    }

    /// The barriers, waits and fences that the launch is still clean without, in the order of the source.
    ///
    /// Each is either redundant, or a sign that the test is too small to need it. So this makes a mutation test:
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::prelude::*;
    ///
    /// #[warploom::kernel(threads = 64, shared_bytes = 256)]
    /// fn reverse_rows<B: Backend>(thread: B, values: GlobalMut<B, i32>, rows: u32) {
    ///     let (index, shared) = (i64::from(thread.thread_index()), thread.shared::<i32>());
    ///     for own in (0..rows).map(|row| values.offset(64 * i64::from(row) + index)) {
    ///         shared.offset(index).write(own.read());
    ///         thread.barrier();
    ///         own.write(shared.offset(63 - index).read());
    ///         thread.barrier();
    ///     }
    /// }
    ///
    /// let simulator = Simulator::new().with_coverage();
    /// assert_eq!(ReverseRows::simulate(&simulator, 1, &mut [0; 128], 2).unneeded(), []);
    /// // With one row, nothing tests the second barrier.
    /// assert_eq!(ReverseRows::simulate(&simulator, 1, &mut [0; 64], 1).unneeded().len(), 1);
    /// ```
    ///
    /// # Panics
    ///
    /// If there is a finding, or the simulator was not made [`with_coverage`](super::Simulator::with_coverage). An
    /// empty list would then pass a test for the wrong reason.
    #[track_caller]
    pub fn unneeded(&self) -> &[Safeguard] {
        assert!(self.is_clean(), "a launch with a finding has no coverage\n{self}");
        self.extras.unneeded.as_deref().expect("the simulator was not made `with_coverage`")
    }

    /// The text that the kernel has [printed](crate::backend::Backend::print), block by block.
    pub fn printed(&self) -> &str {
        &self.extras.printed
    }

    /// The mutations that apply: those of each barrier, wait and fence that ran, and of each predicate that was ever
    /// false.
    #[doc(hidden)]
    pub fn mutations(&self) -> &[Mutation] {
        &self.mutations
    }

    pub(super) fn join(self, later: Self) -> Self {
        fn both<T>(earlier: Box<[T]>, later: Box<[T]>) -> Box<[T]> {
            earlier.into_iter().chain(later).collect()
        }
        let unneeded =
            [self.extras.unneeded, later.extras.unneeded].into_iter().flatten().reduce(|a, b| [a, b].concat());
        Self {
            extras: Box::new(Extras { unneeded, printed: self.extras.printed + &later.extras.printed }),
            kernels: both(self.kernels, later.kernels),
            seed: later.seed,
            findings: both(self.findings, later.findings),
            shared: both(self.shared, later.shared),
            global: both(self.global, later.global),
            mutations: both(self.mutations, later.mutations),
        }
    }
}

impl std::error::Error for Report {}
