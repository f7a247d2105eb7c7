//! The host's side of a launch.

use std::error::Error;
use std::time::Duration;

use super::kernel::RunsOn;
use super::sim::SimThread;
use super::tensor_map::host::TmaDescriptor;
use super::{Dim3, Kernel};
use crate::layout::TensorError;
use crate::tensor::Element;

/// Somewhere to run kernels: a [`Simulator`](super::Simulator), a [`Cpu`](super::Cpu), or `warploom_cuda::Cuda`.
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
    /// Its memory: `[T]` on the host, and on a card cudarc's `CudaSlice<T>` or a view.
    type Buffer<T: Element>: ?Sized;

    /// What a launch gives back: the simulator's [`Report`](super::sim::Report), and otherwise nothing.
    type Report: Default;

    /// Why a launch or a transfer failed.
    type Error: Error + Send + Sync + 'static;

    /// A new buffer that holds a copy of `elements`.
    fn upload<T: Element>(&self, elements: &[T]) -> Result<Box<Self::Buffer<T>>, Self::Error>;

    /// A copy of `buffer`, once the launches before this call have finished.
    fn download<T: Element>(&self, buffer: &Self::Buffer<T>) -> Result<Vec<T>, Self::Error>;

    /// The elements in `buffer`.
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

    /// Has the launch refused, because of the tensor that was passed for the parameter `name`.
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

/// A device that can run the kernel `K`, through the `launch` function that the kernel macro gives `K`.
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

/// A card, or the simulator in its place. Launch code that is generic over this serves both.
pub trait Gpu: Device {
    /// Its compute capability, as in the name of its architecture: 90 for sm_90.
    fn capability(&self) -> Result<u32, Self::Error>;

    /// How many multiprocessors it has, which is how many blocks a persistent kernel needs.
    fn multiprocessors(&self) -> Result<u32, Self::Error>;

    /// A buffer whose elements are arbitrary.
    #[doc(hidden)]
    fn allocate<T: Element>(&self, length: usize) -> Result<Box<Self::Buffer<T>>, Self::Error>;

    /// The most shared memory that a block can have.
    #[doc(hidden)]
    fn most_shared_bytes(&self) -> Result<usize, Self::Error>;

    /// The time of what `launch` queues for each number under `count`, from a cold L2 cache. The simulator has none.
    #[doc(hidden)]
    fn time_each(&self, _count: usize, _launch: &mut dyn FnMut(usize)) -> Result<Vec<Duration>, Self::Error> {
        Ok(Vec::new())
    }

    /// Whether launches are being captured in a CUDA graph.
    #[doc(hidden)]
    fn is_capturing(&self) -> Result<bool, Self::Error> {
        Ok(false)
    }

    /// The report on two launches.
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
    unsafe fn launch(&self, grid: Dim3, arguments: K::Arguments, loans: D::Loans<'_>) -> Result<D::Report, D::Error> {
        // SAFETY: the caller makes the same promise.
        unsafe { self.launch_entry::<K>(grid, arguments, loans) }
    }
}

/// A kernel with an entry point in the PTX. See [`instantiate!`](crate::instantiate).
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
