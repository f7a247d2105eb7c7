//! The host's side of a launch.

use std::error::Error;
use std::time::Duration;

use super::kernel::RunsOn;
use super::sim::SimThread;
use super::tensor_map::host::TmaDescriptor;
use super::{Dim3, Kernel};
use crate::layout::TensorError;
use crate::tensor::Element;

/// A device that holds buffers and runs kernels: a [`Simulator`](super::Simulator), a [`Cpu`](super::Cpu), or
/// `warploom_cuda::Cuda`.
///
/// ```
/// use warploom::backend::{Cpu, Launch, Simulator};
/// use warploom::prelude::*;
///
/// #[warploom::kernel(threads = 1)]
/// fn number<B: Backend>(thread: B, out: GlobalMut<B, u32>) {
///     out.offset(thread.block_index().x.into()).write(thread.block_index().x);
/// }
///
/// fn numbers<D: Launch<Number>>(device: &D) -> Result<Vec<u32>, D::Error> {
///     let mut out = device.upload(&[0u32; 3])?;
///     // SAFETY: each of the three blocks writes its own element.
///     unsafe { Number::launch(device, 3, &mut *out) }?;
///     device.download(&out)
/// }
///
/// assert_eq!(numbers(&Cpu::new())?, [0, 1, 2]);
/// assert_eq!(numbers(&Simulator::new())?, [0, 1, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Safety
///
/// Only warploom's own crates implement this trait and its subtraits, whose hidden items may change. The safe
/// wrappers of the ready kernels rely on `length`, and on a launch running the kernel that it was given.
pub unsafe trait Device: Sized + 'static {
    /// A buffer in the device's memory: `[T]` on the host, and on a card cudarc's `CudaSlice<T>` or a view.
    type Buffer<T: Element>: ?Sized;

    /// What a launch gives back: the simulator's [`Report`](super::sim::Report), and otherwise nothing.
    type Report: Default;

    /// The error of a launch or a transfer. The simulator's is the report of a launch that was not clean.
    type Error: Error + Send + Sync + 'static;

    /// Copies `elements` from the host to a new buffer on the device.
    ///
    /// # Errors
    ///
    /// On a card, if the driver cannot allocate or copy. The CPU and the simulator never fail.
    #[doc(alias = "cudaMemcpy", alias = "cudaMemcpyHostToDevice", alias = "cudaMalloc")]
    fn upload<T: Element>(&self, elements: &[T]) -> Result<Box<Self::Buffer<T>>, Self::Error>;

    /// Copies `buffer` to the host, once the launches before this call have finished.
    ///
    /// # Errors
    ///
    /// On a card, if the buffer belongs to another context, or the driver fails, as it does after a fault in a kernel.
    /// The CPU and the simulator never fail.
    #[doc(alias = "cudaMemcpy", alias = "cudaMemcpyDeviceToHost")]
    fn download<T: Element>(&self, buffer: &Self::Buffer<T>) -> Result<Vec<T>, Self::Error>;

    /// The number of elements in `buffer`.
    fn length<T: Element>(&self, buffer: &Self::Buffer<T>) -> usize;

    /// How many bytes past a multiple of 16 `buffer` starts, as a kernel sees it.
    fn misalignment<T: Element>(&self, buffer: &Self::Buffer<T>) -> usize;

    /// A new buffer with the same elements.
    #[doc(hidden)]
    fn duplicate<T: Element>(&self, buffer: &Self::Buffer<T>) -> Result<Box<Self::Buffer<T>>, Self::Error> {
        self.upload::<T>(&self.download::<T>(buffer)?)
    }

    /// The buffers that one launch has borrowed.
    #[doc(hidden)]
    type Loans<'a>: Default
    where
        Self: 'a;

    /// Adds `buffer` to `loans`, and returns the address that the kernel gets.
    #[doc(hidden)]
    fn lend<'a, T: Element>(
        &'a self,
        loans: &mut Self::Loans<'a>,
        name: &'static str,
        buffer: &'a Self::Buffer<T>,
    ) -> u64;

    #[doc(hidden)]
    fn lend_mut<'a, T: Element>(
        &'a self,
        loans: &mut Self::Loans<'a>,
        name: &'static str,
        buffer: &'a mut Self::Buffer<T>,
    ) -> u64;

    /// Makes the launch fail, because of the tensor that was passed for the parameter `name`.
    #[doc(hidden)]
    fn refuse(&self, loans: &mut Self::Loans<'_>, name: &'static str, error: TensorError);

    /// Adds a tensor map over the buffer that was lent at `address`, and returns its number in the launch. The launch
    /// is refused if there is no description.
    #[doc(hidden)]
    fn lend_map(
        &self,
        _: &mut Self::Loans<'_>,
        name: &'static str,
        _address: u64,
        _: Result<TmaDescriptor, String>,
    ) -> u64 {
        unreachable!("a kernel that takes the tensor map `{name}` needs instructions that this device does not have")
    }
}

/// A device that can launch the kernel `K`: the bound for host code that is generic over its device.
///
/// Launch through the `launch` function that [`#[kernel]`](macro@crate::kernel) gives `K`. A [`Gpu`] launches any
/// [`Entry`], and a [`Cpu`](super::Cpu) any kernel that needs only a [`Backend`](super::Backend).
///
/// ```
/// use warploom::backend::{Cpu, Launch, Simulator};
/// use warploom::prelude::*;
///
/// #[warploom::kernel(threads = 1)]
/// fn negate<B: Backend>(_thread: B, value: GlobalMut<B, i32>) {
///     value.write(-value.read());
/// }
///
/// fn negated<D: Launch<Negate>>(device: &D, value: i32) -> Result<i32, D::Error> {
///     let mut buffer = device.upload(&[value])?;
///     // SAFETY: one thread accesses the one element.
///     unsafe { Negate::launch(device, 1, &mut *buffer) }?;
///     Ok(device.download::<i32>(&buffer)?[0])
/// }
///
/// assert_eq!((negated(&Cpu::new(), 3)?, negated(&Simulator::new(), 4)?), (-3, -4));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "cudaLaunchKernel", alias = "cuLaunchKernel", alias = "<<<>>>")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot launch the kernel `{K}`",
    note = "a generic kernel needs `warploom::instantiate!` for a GPU, and no bound beyond `Backend` for a CPU"
)]
pub trait Launch<K: Kernel>: Device {
    /// # Safety
    ///
    /// The kernel must stay within `loans`, with aligned accesses and no races.
    #[doc(hidden)]
    unsafe fn launch(
        &self,
        grid: Dim3,
        arguments: K::Arguments,
        loans: Self::Loans<'_>,
    ) -> Result<Self::Report, Self::Error>;
}

/// A GPU device: a card, or the simulator in its place. Launch code that is generic over this trait serves both.
///
/// ```
/// use warploom::backend::sim::Architecture;
/// use warploom::backend::{Gpu, Simulator};
///
/// /// The grid of a persistent kernel: no more blocks than tiles or multiprocessors.
/// fn persistent_grid<D: Gpu>(gpu: &D, tiles: u32) -> Result<u32, D::Error> {
///     Ok(tiles.min(gpu.multiprocessors()?))
/// }
///
/// let gpu = Simulator::new().with_architecture(Architecture::Sm80).with_multiprocessors(108);
/// assert_eq!((gpu.capability()?, persistent_grid(&gpu, 4096)?), (80, 108));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "cudaGetDeviceProperties", alias = "cudaDeviceProp")]
pub trait Gpu: Device {
    /// The GPU's compute capability, as in the name of its architecture: 90 for sm_90.
    ///
    /// # Errors
    ///
    /// If a card's driver fails to report it. The simulator never fails.
    #[doc(alias = "compute capability", alias = "get_device_capability")]
    fn capability(&self) -> Result<u32, Self::Error>;

    /// The GPU's number of streaming multiprocessors (SMs), which is how many blocks a persistent kernel needs.
    ///
    /// # Errors
    ///
    /// If a card's driver fails to report it. The simulator never fails.
    #[doc(alias = "multiProcessorCount", alias = "sm_count")]
    fn multiprocessors(&self) -> Result<u32, Self::Error>;

    /// Allocates a buffer whose elements are arbitrary.
    #[doc(hidden)]
    fn allocate<T: Element>(&self, length: usize) -> Result<Box<Self::Buffer<T>>, Self::Error>;

    /// The most shared memory that a block can have.
    #[doc(hidden)]
    fn most_shared_bytes(&self) -> Result<usize, Self::Error>;

    /// Times what `launch` queues for each number under `count`, from a cold L2 cache. The simulator gives no times.
    #[doc(hidden)]
    fn time_each(&self, _count: usize, _launch: &mut dyn FnMut(usize)) -> Result<Vec<Duration>, Self::Error> {
        Ok(Vec::new())
    }

    /// Whether launches are being captured in a CUDA graph.
    #[doc(hidden)]
    fn is_capturing(&self) -> Result<bool, Self::Error> {
        Ok(false)
    }

    /// Merges the reports of two launches.
    #[doc(hidden)]
    fn join(earlier: Self::Report, later: Self::Report) -> Self::Report;

    /// # Safety
    ///
    /// As for [`Launch::launch`].
    #[doc(hidden)]
    unsafe fn launch_entry<K: Entry>(
        &self,
        grid: Dim3,
        arguments: K::Arguments,
        loans: Self::Loans<'_>,
    ) -> Result<Self::Report, Self::Error>;
}

#[diagnostic::do_not_recommend]
impl<D: Gpu, K: Entry> Launch<K> for D {
    #[doc(hidden)]
    unsafe fn launch(&self, grid: Dim3, arguments: K::Arguments, loans: D::Loans<'_>) -> Result<D::Report, D::Error> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.launch_entry::<K>(grid, arguments, loans) }
    }
}

/// A kernel with an entry point in the PTX, which a [`Gpu`] can therefore launch.
///
/// [`#[kernel]`](macro@crate::kernel) implements it if the back end is the only generic parameter. Any other kernel
/// needs [`instantiate!`](crate::instantiate).
///
/// ```
/// use warploom::backend::{Backend, Entry};
///
/// #[warploom::kernel(threads = 32)]
/// fn do_nothing<B: Backend>(_thread: B) {}
///
/// // A profiler shows the kernel under this name.
/// assert_eq!(DoNothing::SYMBOL, "do_nothing");
/// ```
#[doc(alias = ".entry")]
pub trait Entry: Simulated {
    /// The entry point's name.
    const SYMBOL: &'static str;

    /// The PTX of a block program. Its launch is safe, so its entry point may come from nowhere else.
    #[doc(hidden)]
    const EMBEDDED: Option<Embedded> = None;
}

/// The audited PTX that `#[program]` found among the results of its crate's build script.
#[derive(Clone, Copy, Debug)]
pub struct Embedded {
    /// The function's name.
    pub program: &'static str,
    /// A module for each entry point and architecture, each under a heading.
    pub ptx: &'static str,
    /// A hash of all that the host and the entry point must agree on.
    pub fingerprint: u64,
}

/// Any kernel, since the simulator has every capability.
pub trait Simulated: for<'launch> RunsOn<SimThread<'launch>> {}

impl<K: for<'launch> RunsOn<SimThread<'launch>>> Simulated for K {}
