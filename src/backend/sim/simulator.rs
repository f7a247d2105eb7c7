//! The simulator's settings, and its place among the devices.

use std::num::NonZero;

use super::memory::{Loans, POISON, Spot};
use super::run::{self, SimThread};
use super::teams::Shape;
use super::{Architecture, BlockOrder, Mutation, Report};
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
    pub(super) constant: Vec<String>,
    pub(super) block_order: Option<BlockOrder>,
    pub(super) threads: Option<NonZero<usize>>,
    pub(super) allows_equal_writes: bool,
    pub(super) traces_nans: bool,
    pub(super) takes_coverage: bool,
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
            constant: Vec::new(),
            block_order: None,
            threads: None,
            allows_equal_writes: false,
            traces_nans: false,
            takes_coverage: false,
            mutation: None,
        }
    }

    /// Refuses the launches and the instructions that `architecture` would.
    pub fn with_architecture(self, architecture: Architecture) -> Self {
        Self { architecture, ..self }
    }

    /// Sets what [`Gpu::multiprocessors`] answers, which is at least 1. With few, a small problem is enough to take a
    /// persistent kernel round its loop. A cooperative launch must fit on them.
    pub fn with_multiprocessors(self, count: u32) -> Self {
        Self { multiprocessors: count.max(1), ..self }
    }

    /// Picks the order in which threads take turns. A seed always gives the same run.
    ///
    /// Seed 0 starts them in index order. With any other, blocks that communicate leave the results of
    /// [`BlockOrder::Interleaved`]. A race is found on any seed: try several when the path that a kernel takes depends
    /// on what its atomic operations return.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs the blocks in this order alone, to replay a finding. [`BlockOrder`] has an example.
    ///
    /// Otherwise they run in ascending order and then, if they communicate by atomic operations, in each of the others,
    /// from the same inputs.
    pub fn with_block_order(self, order: BlockOrder) -> Self {
        Self { block_order: Some(order), ..self }
    }

    /// Uses at most this many of the host's threads, and at least one. The report is the same with any number.
    ///
    /// A launch starts on the calling thread. Once it has taken 100,000 steps, independent blocks use every core.
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::prelude::*;
    ///
    /// #[warploom::kernel(threads = 64)]
    /// fn number<B: Backend>(thread: B, out: GlobalMut<B, u32>) {
    ///     let index = 64 * thread.block_index().x + thread.thread_index();
    ///     out.offset(index.into()).write(index);
    /// }
    ///
    /// let run = |threads| Number::simulate(&Simulator::new().with_threads(threads), 1024, &mut [0; 65536]);
    /// assert_eq!(run(1), run(4));
    /// ```
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: NonZero::new(threads.max(1)), ..self }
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

    /// Lets a kernel that starts early read its parameter `name` before it waits for the launch ahead, which does not
    /// write it. [`wait_for_previous_launch`](crate::backend::Hopper::wait_for_previous_launch) has an example.
    pub fn with_constant(mut self, name: &str) -> Self {
        self.constant.push(name.into());
        self
    }

    /// Lets threads store one value to one place with nothing to order them. A read must still follow one of those
    /// stores, and a store of another value all of them.
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::prelude::*;
    ///
    /// #[warploom::kernel(threads = 4)]
    /// fn any_negative<B: Backend>(thread: B, values: Global<B, i32>, found: GlobalMut<B, u32>) {
    ///     if values.offset(thread.thread_index().into()).read() < 0 {
    ///         found.write(1);
    ///     }
    /// }
    ///
    /// let run = |simulator| AnyNegative::simulate(&simulator, 1, &[-1, 2, -3, 4], &mut [0]).is_clean();
    /// assert!(!run(Simulator::new()) && run(Simulator::new().with_equal_writes()));
    /// ```
    pub fn with_equal_writes(self) -> Self {
        Self { allows_equal_writes: true, ..self }
    }

    /// Makes a finding of the first NaN that is stored to a buffer of floats, with the thread and the line that first
    /// made or loaded one in that block.
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::prelude::*;
    ///
    /// #[warploom::kernel(threads = 4)]
    /// fn doubled_root<B: Backend>(thread: B, values: GlobalMut<B, f32>) {
    ///     let own = values.offset(thread.thread_index().into());
    ///     let root = thread.sqrt(own.read());
    ///     own.write(2.0 * root);
    /// }
    ///
    /// let report = DoubledRoot::simulate(&Simulator::new().with_nan_trace(), 1, &mut [1.0, 4.0, -9.0, 16.0]);
    /// let [made, stored] = &report.findings()[0].witnesses[..] else { panic!("{report}") };
    /// assert_eq!(made.threads, [2]);
    /// assert_eq!(made.line.as_ref().unwrap().line + 1, stored.line.as_ref().unwrap().line);
    /// ```
    pub fn with_nan_trace(self) -> Self {
        Self { traces_nans: true, ..self }
    }

    /// Runs a clean launch again without each of its barriers, waits and fences in turn, for [`Report::unneeded`].
    pub fn with_coverage(self) -> Self {
        Self { takes_coverage: true, ..self }
    }

    /// Runs kernels as if they had the fault `mutation`, to test the simulator and the need for each barrier.
    #[doc(hidden)]
    pub fn with_mutation(self, mutation: Mutation) -> Self {
        Self { mutation: Some(mutation), ..self }
    }

    pub(super) fn is_unwritten(&self, name: &str) -> bool {
        self.unwritten.iter().any(|unwritten| unwritten == name)
    }

    /// Why the blocks may not all fit on the card at once, if so.
    pub(super) fn overcrowding(&self, shape: Shape) -> Option<String> {
        let ((each, limit), count) = (self.architecture.resident_blocks(shape), self.multiprocessors);
        let (blocks, room) = (shape.clusters().saturating_mul(shape.cluster as u64), each as u64 * u64::from(count));
        (blocks > room).then(|| {
            format!(
                "only {room} of the {blocks} blocks fit: {each} on each of {count} multiprocessors, because of {limit}"
            )
        })
    }
}

/// What a kernel's `simulate` calls. As a bound there, it leaves the kernel's own bounds to be checked at each call.
pub trait Simulates<K: Kernel> {
    /// Runs the kernel.
    fn run(&self, grid: Dim3, arguments: K::Arguments, loans: Loans<'_>) -> Report;
}

impl<K: Simulated> Simulates<K> for Simulator {
    fn run(&self, grid: Dim3, arguments: K::Arguments, loans: Loans<'_>) -> Report {
        let shape = Shape {
            grid,
            cluster: K::CLUSTER as usize,
            threads: K::THREADS as usize,
            shared_bytes: K::SHARED_BYTES,
            blocks_per_sm: K::BLOCKS_PER_SM as usize,
            is_cooperative: K::COOPERATIVE,
            starts_early: K::STARTS_EARLY,
        };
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
