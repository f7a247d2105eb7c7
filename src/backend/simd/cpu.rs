//! The CPU as a device.

use std::num::NonZero;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{fmt, iter};

use rayon::prelude::*;

use super::capability::Routine;
use super::helpers::with_helpers;
use super::level::{AtEveryLevel, Instructions, RunsOnCpu, SimdLevel};
use super::portable::Portable;
use super::scratch::with_scratch;
use super::thread::Block;
use super::worker::Worker;
use crate::backend::kernel::RunsOn;
use crate::backend::{Backend, Device, Dim3, Kernel, Launch};
use crate::layout::TensorError;
use crate::rule::rule;
use crate::tensor::{Element, ElementType};

/// The CPU as a [`Device`]: it runs kernels natively, with this machine's widest SIMD instructions.
///
/// A block is one thread, so a kernel needs `threads = 1`, and its thread maps should make wide accesses. Blocks run
/// in the caller's [rayon](https://docs.rs/rayon) pool. Each worker keeps its shared memory for the next launch.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::prelude::*;
/// use warploom::typenum::U16;
///
/// #[warploom::kernel(threads = 1)]
/// fn double<B: Backend>(thread: B, values: GlobalMut<B, f32>) {
///     let own = values.offset(16 * i64::from(thread.block_index().x));
///     own.store(own.load::<U16>().map(|value| 2.0 * value));
/// }
///
/// let mut values = [1.0; 64];
/// // SAFETY: each of the four blocks keeps to its own 16 elements.
/// unsafe { Double::launch(&Cpu::new().with_threads(2), 4, &mut values) }?;
/// assert_eq!(values, [2.0; 64]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compile-time rules
///
/// A kernel that is launched on a CPU has `threads = 1`, and is not `cooperative`.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    instructions: Instructions,
    level: SimdLevel,
    thread_limit: Option<NonZero<usize>>,
    spin: Duration,
}

/// The error of a [`Cpu`] that refused a launch or an instruction set.
///
/// ```
/// use warploom::backend::{Cpu, CpuError, SimdLevel};
///
/// let foreign = if cfg!(target_arch = "aarch64") { SimdLevel::Avx2 } else { SimdLevel::Neon };
/// let error = Cpu::new().with_level(foreign).unwrap_err();
/// assert_eq!(error, CpuError::LevelMissing(foreign));
/// assert!(error.to_string().starts_with("this CPU does not have"));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CpuError {
    /// This machine does not have the instruction set.
    LevelMissing(SimdLevel),
    /// The grid has 2^63 blocks or more.
    GridTooLarge(Dim3),
    /// The tensor that was passed for this parameter does not fit its buffer or its type.
    Tensor(&'static str, TensorError),
}

/// The registers of a dot-product instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DotProduct {
    Vectors,
    /// AMX's.
    Tiles,
}

impl Cpu {
    /// A device with this machine's best [`SimdLevel`], and every thread of the caller's rayon pool.
    pub fn new() -> Self {
        let (instructions, level) = Instructions::with_levels().next().expect("the portable level is everywhere");
        Self { instructions, level, thread_limit: None, spin: Duration::ZERO }
    }

    /// Uses at most this many threads, and at least one. With one, kernels run on the calling thread.
    #[doc(alias = "set_num_threads")]
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { thread_limit: NonZero::new(threads.max(1)), ..self }
    }

    /// Keeps the threads of a launch spinning for this long afterwards, ready for the caller's next one.
    ///
    /// That suits a run of short kernels, as in inference, where waking a thread takes longer than the work. 200 µs is
    /// usually enough. The pool's other tasks may wait that long, and a launch that has to wake a thread makes one small
    /// allocation for it. The default is not to spin.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use warploom::backend::Cpu;
    /// use warploom::kernel::Gemm;
    /// use warploom::tensor::Matrix;
    ///
    /// let (cpu, ones, mut d) = (Cpu::new().with_spin(Duration::from_micros(200)), vec![1.0f32; 90_000], vec![0.0; 300]);
    /// for _ in 0..100 {
    ///     let gemm = Gemm::new(&cpu, Matrix::row_major(&ones, 1, 300), Matrix::column_major(&ones, 300, 300));
    ///     gemm.plus_destination(1.0).store(Matrix::row_major(&mut d, 1, 300))?;
    /// }
    /// assert_eq!(d, [30_000.0; 300]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias = "OMP_WAIT_POLICY", alias = "KMP_BLOCKTIME")]
    #[must_use]
    pub fn with_spin(self, spin: Duration) -> Self {
        Self { spin, ..self }
    }

    /// This CPU, with only as many threads as pay for work that takes one thread about this long.
    pub(crate) fn for_work(self, nanoseconds: f64) -> Self {
        let share = if self.spin.is_zero() { 20_000.0 } else { 2_000.0 };
        // Asking for the number of threads would start rayon's pool.
        self.with_threads(if nanoseconds < 2.0 * share {
            1
        } else {
            self.threads().min((nanoseconds / share) as usize)
        })
    }

    /// Uses this SIMD instruction set in place of the best one.
    ///
    /// # Errors
    ///
    /// [`CpuError::LevelMissing`] if the machine does not have it.
    pub fn with_level(self, level: SimdLevel) -> Result<Self, CpuError> {
        Instructions::with_levels()
            .find(|&(_, had)| had == level)
            .map(|(instructions, level)| Self { instructions, level, ..self })
            .ok_or(CpuError::LevelMissing(level))
    }

    /// The SIMD instruction set in use.
    pub fn level(&self) -> SimdLevel {
        self.level
    }

    /// The number of threads in use, which is how many blocks run at once.
    pub fn threads(&self) -> usize {
        match self.thread_limit.map(NonZero::get) {
            Some(1) => 1,
            limit => rayon::current_num_threads().min(limit.unwrap_or(usize::MAX)),
        }
    }

    /// The size of a vector register, and how many there are.
    pub(crate) fn registers(&self) -> (usize, usize) {
        self.instructions.registers()
    }

    /// This CPU, at the nearest level that has [`dot2`](super::Simd::dot2).
    pub(crate) fn with_dot2(self) -> Self {
        let mut lower = Instructions::available().filter(|instructions| instructions.has_dot2());
        let instructions = if self.instructions.has_dot2() { Some(self.instructions) } else { lower.next() };
        Self { instructions: instructions.unwrap_or(Instructions::Portable(Portable)), ..self }
    }

    /// How this CPU can multiply several elements of `T` along K in one instruction, without widening them.
    #[inline]
    pub(crate) fn dot_product<T: Element>(&self) -> Option<DotProduct> {
        match (T::ELEMENT_TYPE, self.level) {
            (ElementType::Bf16 | ElementType::I8, SimdLevel::Amx) => Some(DotProduct::Tiles),
            (ElementType::Bf16, SimdLevel::Avx512Bf16) => Some(DotProduct::Vectors),
            (ElementType::I8, _) if self.instructions.has_dot_bytes() => Some(DotProduct::Vectors),
            _ => None,
        }
    }

    /// Runs one routine on this thread, with no scratch memory.
    ///
    /// # Safety
    ///
    /// As for [`share_out`](Self::share_out).
    #[inline(always)]
    pub(crate) unsafe fn run_here(&self, routine: impl AtEveryLevel) {
        self.instructions.run(&Block { index: Dim3::default(), grid: 1.into(), shared: std::ptr::null_mut() }, routine);
    }

    /// Calls `work` with each number under `count`, on whichever thread is free, with `shared_bytes` of scratch memory.
    ///
    /// # Safety
    ///
    /// The routines that `work` runs must keep to their buffers and have no races. If one calls `dot2`, this must come
    /// from [`with_dot2`](Self::with_dot2). Any other dot product must be one that [`dot_product`](Self::dot_product) gives.
    pub(crate) unsafe fn share_out(&self, count: u64, shared_bytes: usize, work: &(dyn Fn(&mut Worker, u64) + Sync)) {
        let serve = |numbers: &mut dyn Iterator<Item = u64>| {
            with_scratch(shared_bytes, |shared| {
                let block = Block { index: Dim3::default(), grid: 1.into(), shared };
                let mut worker = Worker { instructions: self.instructions, block };
                numbers.for_each(|number| work(&mut worker, number));
            });
        };
        let workers = if count > 1 { count.min(self.threads() as u64) as usize } else { 1 };
        if workers == 1 {
            return serve(&mut (0..count));
        }
        let runs = Runs { count, runs: workers.min(RUNS), taken: Default::default() };
        let serve = |worker: usize| serve(&mut runs.numbers(worker));
        if self.spin.is_zero() {
            (0..workers).into_par_iter().with_max_len(1).for_each(serve);
        } else {
            with_helpers(workers, self.spin, &serve);
        }
    }
}

/// The most runs of a launch. Any further workers share them.
const RUNS: usize = 32;

/// The numbers of a launch, in one run for each worker. So a worker's cache still has its data at the next launch, and
/// workers contend only at the end, when they take from each other's runs.
struct Runs {
    count: u64,
    runs: usize,
    taken: [Taken; RUNS],
}

#[derive(Default)]
#[repr(align(128))]
struct Taken(AtomicU64);

impl Runs {
    fn numbers(&self, worker: usize) -> impl Iterator<Item = u64> {
        let start = |run: usize| (u128::from(self.count) * run as u128 / self.runs as u128) as u64;
        (worker..worker + self.runs).map(|run| run % self.runs).flat_map(move |run| {
            let (first, length, taken) = (start(run), start(run + 1) - start(run), &self.taken[run].0);
            // A load leaves the cache line shared, where an addition would take it away.
            let take = move || (taken.load(Ordering::Relaxed) < length).then(|| taken.fetch_add(1, Ordering::Relaxed));
            iter::from_fn(take).take_while(move |&index| index < length).map(move |index| first + index)
        })
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

// SAFETY: lengths and addresses are the slices' own, and a launch calls `K` itself.
unsafe impl Device for Cpu {
    type Buffer<T: Element> = [T];
    type Report = ();
    type Error = CpuError;
    /// Why the launch is to be refused.
    type Loans<'a> = Option<CpuError>;

    fn upload<T: Element>(&self, elements: &[T]) -> Result<Box<[T]>, CpuError> {
        Ok(elements.into())
    }

    fn download<T: Element>(&self, buffer: &[T]) -> Result<Vec<T>, CpuError> {
        Ok(buffer.to_vec())
    }

    fn length<T: Element>(&self, buffer: &[T]) -> usize {
        buffer.len()
    }

    fn misalignment<T: Element>(&self, buffer: &[T]) -> usize {
        buffer.as_ptr().addr() % 16
    }

    fn lend<T: Element>(&self, _: &mut Option<CpuError>, _: &'static str, buffer: &[T]) -> u64 {
        buffer.as_ptr().expose_provenance() as u64
    }

    fn lend_mut<T: Element>(&self, _: &mut Option<CpuError>, _: &'static str, buffer: &mut [T]) -> u64 {
        buffer.as_mut_ptr().expose_provenance() as u64
    }

    fn refuse(&self, refusal: &mut Option<CpuError>, name: &'static str, error: TensorError) {
        refusal.get_or_insert(CpuError::Tensor(name, error));
    }
}

impl<K: RunsOnCpu> Launch<K> for Cpu {
    unsafe fn launch(&self, grid: Dim3, arguments: K::Arguments, refusal: Option<CpuError>) -> Result<(), CpuError> {
        const { rule!(K::THREADS == 1, "a block on a CPU is 1 thread, but this kernel has {}", K::THREADS) }
        const { assert!(!K::COOPERATIVE, "a CPU does not run all the blocks at once, as a cooperative kernel needs") }
        refusal.map_or(Ok(()), Err)?;
        let (columns, rows) = (u64::from(grid.x), u64::from(grid.y));
        let blocks = (columns * rows).saturating_mul(grid.z.into());
        if blocks >= 1 << 63 {
            return Err(CpuError::GridTooLarge(grid));
        }

        let run = |worker: &mut Worker, block: u64| {
            let index = [block % columns, block / columns % rows, block / columns / rows].map(|place| place as u32);
            (worker.block.index, worker.block.grid) = (index.into(), grid);
            worker.run(Call::<K>(arguments));
        };
        // SAFETY: the caller vouches for the kernel's accesses, and a kernel cannot name `dot2`.
        unsafe { self.share_out(blocks, K::SHARED_BYTES, &run) };
        Ok(())
    }
}

/// One block of a kernel.
struct Call<K: Kernel>(K::Arguments);

impl<B: Backend, K: RunsOn<B>> Routine<B> for Call<K> {
    #[inline(always)]
    fn run(self, thread: B) {
        K::run(thread, self.0);
    }
}

impl fmt::Display for CpuError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LevelMissing(level) => write!(formatter, "this CPU does not have {level} instructions"),
            Self::GridTooLarge(Dim3 { x, y, z }) => write!(formatter, "a grid of {x} x {y} x {z} blocks is too large"),
            Self::Tensor(name, error) => write!(formatter, "`{name}` is refused: {error}"),
        }
    }
}

impl std::error::Error for CpuError {}
