//! What a launch in the simulator gives back.

mod finding;
mod print;
mod source;
mod traffic;

pub use finding::{Finding, FindingKind, Place, Witness};
pub use source::SourceLine;
pub use traffic::{BankConflict, GlobalTraffic, SharedTraffic};

use super::{Mutation, Operation, Safeguard};

/// What the simulator saw in one launch: the faults, and a profile of the memory accesses.
///
/// It prints the findings as a compiler would, and then the profile. `Debug` prints the same, so that `unwrap` does.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Report {
    /// One name, unless a ready kernel took several launches.
    pub(super) kernels: Box<[&'static str]>,
    pub(super) seed: u64,
    pub(super) findings: Box<[Finding]>,
    pub(super) shared: Box<[SharedTraffic]>,
    pub(super) global: Box<[GlobalTraffic]>,
    pub(super) mutations: Box<[Mutation]>,
    /// They are boxed, since a report is the error of many a `Result`.
    pub(super) extras: Box<Extras>,
}

/// What a report has only if it was asked for.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Extras {
    pub unneeded: Option<Vec<Safeguard>>,
    pub printed: String,
}

impl Report {
    /// Whether there is no finding. A bank conflict is slow, not wrong, and so is not one.
    #[must_use]
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }

    /// Each fault once, in the order that they were met.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The shared-memory wavefronts beyond the ideal, over the whole launch: 0 if there is no bank conflict.
    pub fn bank_conflicts(&self) -> u64 {
        self.shared.iter().map(|traffic| traffic.wavefronts - traffic.ideal_wavefronts).sum()
    }

    /// The shared-memory wavefronts that all the instructions of one kind took.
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
    /// Each is either one too many, or a sign that the test is too small to need it. So this makes a mutation test:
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

    /// What the kernel has [printed](crate::backend::Backend::print), block by block.
    pub fn printed(&self) -> &str {
        &self.extras.printed
    }

    /// Each barrier and wait that the launch reached, and each predicate that was ever false.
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
