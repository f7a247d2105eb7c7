//! The simulator's settings, and its implementations of `Device` and `Gpu`.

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

/// A GPU simulator that runs kernels on the CPU, and checks every access for races and memory errors.
///
/// As a [`Gpu`] it stands in for a card: `launch` gives `Ok` with a clean [`Report`], and `Err` with any other. The
/// manual has a table of [its options](crate::manual::simulator#options).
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
#[doc(alias("compute-sanitizer", "racecheck", "memcheck", "initcheck", "synccheck", "TRITON_INTERPRET"))]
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

    /// Sets the architecture to simulate. Launches and instructions that it does not support become findings.
    pub fn with_architecture(self, architecture: Architecture) -> Self {
        Self { architecture, ..self }
    }

    /// Sets the number of multiprocessors (SMs), which is at least 1.
    ///
    /// [`Gpu::multiprocessors`] returns it, so with few, a small problem is enough to take a persistent kernel round
    /// its loop. A cooperative launch must fit on them.
    pub fn with_multiprocessors(self, count: u32) -> Self {
        Self { multiprocessors: count.max(1), ..self }
    }

    /// Sets the seed that picks the order in which threads take turns. A seed always gives the same run.
    ///
    /// Seed 0 starts the threads in index order. With any other seed, if blocks communicate, the buffers get the
    /// results of the [`BlockOrder::Interleaved`] run. A race is found on any seed: try several when the path that a
    /// kernel takes depends on what its atomic operations return.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Runs the blocks in `order` only, to replay a finding. [`BlockOrder`] has an example.
    ///
    /// By default blocks run in ascending order. If they communicate by atomic operations, the launch then runs again
    /// in each other order, from the same inputs.
    pub fn with_block_order(self, order: BlockOrder) -> Self {
        Self { block_order: Some(order), ..self }
    }

    /// Limits the host threads that run a launch to `threads`, or to one if that is 0. The report is the same with any
    /// number.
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

    /// Sets the step limit: the calls to the back end that all the threads of one block or cluster may make.
    ///
    /// A launch that passes it ends with [`FindingKind::StepLimit`](super::FindingKind::StepLimit). A block that only
    /// polls memory that does not change is taken to be deadlocked after a hundredth of the limit.
    pub fn with_step_limit(self, steps: u64) -> Self {
        Self { step_limit: steps, ..self }
    }

    /// Treats the kernel's [`GlobalMut`](crate::backend::GlobalMut) parameter `name` as uninitialised memory.
    ///
    /// The buffer is filled with NaN, and to read an element before writing it is a finding. A launch with no such
    /// buffer is refused.
    ///
    /// ```
    /// # use warploom::backend::Simulator;
    /// # use warploom::prelude::*;
    /// use warploom::backend::sim::FindingKind;
    ///
    /// #[warploom::kernel(threads = 1)]
    /// fn add_one<B: Backend>(_thread: B, total: GlobalMut<B, f32>) {
    ///     total.write(total.read() + 1.0);
    /// }
    ///
    /// let report = AddOne::simulate(&Simulator::new().with_unwritten("total"), 1, &mut [0.0]);
    /// assert_eq!(report.findings()[0].kind, FindingKind::UnwrittenRead);
    /// ```
    #[doc(alias = "initcheck")]
    pub fn with_unwritten(mut self, name: &str) -> Self {
        self.unwritten.push(name.into());
        self
    }

    /// Declares the parameter `name` constant, so that a programmatic dependent launch may read it before it waits.
    ///
    /// The launch ahead must not write that buffer. A kernel that starts early and has no such buffer is refused.
    /// [`wait_for_previous_launch`](crate::backend::Hopper::wait_for_previous_launch) has an example.
    pub fn with_constant(mut self, name: &str) -> Self {
        self.constant.push(name.into());
        self
    }

    /// Allows write-write races in which all the threads store the same value.
    ///
    /// A read must still follow one of those stores, and a store of another value must follow all of them.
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

    /// Reports the first NaN that is stored to a buffer of floats, with the thread and the line that first made or
    /// loaded a NaN in that block.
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

    /// Says which occupancy limit may keep the blocks from all being resident at once, if any does.
    pub(super) fn occupancy_shortfall(&self, shape: Shape) -> Option<String> {
        let ((each, limit), count) = (self.architecture.resident_blocks(shape), self.multiprocessors);
        let (blocks, room) = (shape.clusters().saturating_mul(shape.cluster as u64), each as u64 * u64::from(count));
        (blocks > room).then(|| {
            format!(
                "only {room} of the {blocks} blocks fit: {each} on each of {count} multiprocessors, because of {limit}"
            )
        })
    }
}

/// The trait that a kernel's `simulate` calls. As a bound there, it defers the kernel's own bounds to each call.
pub trait Simulates<K: Kernel> {
    /// Runs the kernel.
    fn run(&self, grid: Dim3, arguments: K::Arguments, loans: Loans<'_>) -> Report;
}

impl<K: Simulated> Simulates<K> for Simulator {
    fn run(&self, grid: Dim3, arguments: K::Arguments, loans: Loans<'_>) -> Report {
        let shape = Shape {
            grid,
            cluster: if K::CLUSTER_FROM_GRID { grid.x } else { K::CLUSTER } as usize,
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
