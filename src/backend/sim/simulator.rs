//! The simulator's settings, and its place among the devices.

use super::memory::{Loans, POISON, Spot};
use super::run::{self, SimThread};
use super::teams::Shape;
use super::{Architecture, Mutation, Report};
use crate::backend::device::Simulated;
use crate::backend::internal::TmaDescriptor;
use crate::backend::{Device, Dim3, Entry, Gpu, Kernel};
use crate::layout::TensorError;
use crate::tensor::Element;

/// Runs kernels with every access checked.
///
/// As a [`Gpu`] it stands in for a card: `launch` gives `Ok` with a clean [`Report`], and `Err` with any other.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::backend::sim::{Architecture, FindingKind};
/// use warploom::prelude::*;
///
/// #[warploom::kernel(threads = 64)]
/// fn all_at_once<B: Backend>(thread: B, out: GlobalMut<B, u32>) {
///     out.write(thread.thread_index());
/// }
///
/// let a100 = Simulator::new().with_architecture(Architecture::Sm80);
/// let report = AllAtOnce::simulate(&a100, 1, &mut [0]);
/// assert_eq!(report.findings()[0].kind, FindingKind::Race);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Simulator {
    pub(super) architecture: Architecture,
    multiprocessors: u32,
    pub(super) seed: u64,
    pub(super) step_limit: u64,
    pub(super) unwritten: Vec<String>,
    pub(super) mutation: Option<Mutation>,
}

impl Simulator {
    /// A simulator of [`Architecture::Sm90`], with an H100's 132 multiprocessors, seed 0 and a limit of 100 million
    /// steps.
    pub fn new() -> Self {
        let architecture = Architecture::Sm90;
        Self {
            architecture,
            multiprocessors: 132,
            seed: 0,
            step_limit: 100_000_000,
            unwritten: Vec::new(),
            mutation: None,
        }
    }

    /// Refuses the launches and the instructions that `architecture` would.
    pub fn with_architecture(self, architecture: Architecture) -> Self {
        Self { architecture, ..self }
    }

    /// Sets what [`Gpu::multiprocessors`] answers, which is at least 1. With few, a small problem is enough to take a
    /// persistent kernel round its loop.
    pub fn with_multiprocessors(self, count: u32) -> Self {
        Self { multiprocessors: count.max(1), ..self }
    }

    /// Picks the order in which the threads of a block take turns. A seed always gives the same run.
    ///
    /// Seed 0 starts them in index order. A race is found on any seed: try several when the path that a kernel takes
    /// depends on what its atomic operations return.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Ends the launch once the threads of one block have made `steps` calls to the back end between them.
    ///
    /// A block that only polls memory that does not change is taken to be deadlocked after a hundredth of that.
    pub fn with_step_limit(self, steps: u64) -> Self {
        Self { step_limit: steps, ..self }
    }

    /// Treats the kernel's [`GlobalMut`](crate::backend::GlobalMut) parameter `name` as newly allocated: it is filled
    /// with NaN, and to read an element before writing it is a finding. A launch with no such buffer is refused.
    pub fn with_unwritten(mut self, name: &str) -> Self {
        self.unwritten.push(name.into());
        self
    }

    /// Runs kernels as if they had the fault `mutation`, to test the simulator and the need for each barrier.
    #[doc(hidden)]
    pub fn with_mutation(self, mutation: Mutation) -> Self {
        Self { mutation: Some(mutation), ..self }
    }
}

/// What a kernel's `simulate` calls. As a bound there, it leaves the kernel's own bounds to be checked at each call.
pub trait Simulates<K: Kernel> {
    /// Runs the kernel.
    fn run(&self, grid: Dim3, arguments: K::Arguments, loans: Loans<'_>) -> Report;
}

impl<K: Simulated> Simulates<K> for Simulator {
    fn run(&self, grid: Dim3, arguments: K::Arguments, loans: Loans<'_>) -> Report {
        let shape =
            Shape { grid, cluster: K::CLUSTER as usize, threads: K::THREADS as usize, shared_bytes: K::SHARED_BYTES };
        run::launch(self, K::NAME, shape, loans, &|thread: SimThread<'_>| K::run(thread, arguments))
    }
}

impl Default for Simulator {
    fn default() -> Self {
        Self::new()
    }
}

// SAFETY: lengths are the slices' own, and a launch calls `K` itself.
unsafe impl Device for Simulator {
    type Buffer<T: Element> = [T];
    type Report = Report;
    type Error = Report;
    type Loans<'a> = Loans<'a>;

    fn upload<T: Element>(&self, elements: &[T]) -> Result<Box<[T]>, Report> {
        Ok(elements.into())
    }

    fn download<T: Element>(&self, buffer: &[T]) -> Result<Vec<T>, Report> {
        Ok(buffer.to_vec())
    }

    fn length<T: Element>(&self, buffer: &[T]) -> usize {
        buffer.len()
    }

    /// Every buffer starts on a 256-byte boundary, as a card's allocations do.
    fn misalignment<T: Element>(&self, _: &[T]) -> usize {
        0
    }

    fn lend<'a, T: Element>(&self, loans: &mut Loans<'a>, name: &'static str, buffer: &'a [T]) -> u64 {
        loans.lend(name, buffer)
    }

    fn lend_mut<'a, T: Element>(&self, loans: &mut Loans<'a>, name: &'static str, buffer: &'a mut [T]) -> u64 {
        loans.lend_mut(name, buffer)
    }

    fn refuse(&self, loans: &mut Loans<'_>, name: &'static str, error: TensorError) {
        loans.refusals.push(format!("`{name}` is refused: {error}"));
    }

    fn lend_map(
        &self,
        loans: &mut Loans<'_>,
        name: &'static str,
        address: u64,
        description: Result<TmaDescriptor, String>,
    ) -> u64 {
        let number = loans.maps.len() as u64;
        match description {
            Ok(description) => loans.maps.push((Spot::from_raw(address).buffer, description)),
            Err(cause) => loans.refusals.push(format!("`{name}` cannot be a tensor map: {cause}")),
        }
        number
    }
}

impl Gpu for Simulator {
    fn capability(&self) -> Result<u32, Report> {
        Ok(self.architecture.capability())
    }

    fn multiprocessors(&self) -> Result<u32, Report> {
        Ok(self.multiprocessors)
    }

    fn allocate<T: Element>(&self, length: usize) -> Result<Box<[T]>, Report> {
        Ok(vec![bytemuck::pod_read_unaligned(&[POISON; 8][..size_of::<T>()]); length].into())
    }

    fn most_shared_bytes(&self) -> Result<usize, Report> {
        Ok(self.architecture.max_shared_bytes())
    }

    fn join(earlier: Report, later: Report) -> Report {
        earlier.join(later)
    }

    unsafe fn launch_entry<K: Entry>(
        &self,
        grid: Dim3,
        arguments: K::Arguments,
        loans: Loans<'_>,
    ) -> Result<Report, Report> {
        let report = Simulates::<K>::run(self, grid, arguments, loans);
        if report.is_clean() { Ok(report) } else { Err(report) }
    }
}
