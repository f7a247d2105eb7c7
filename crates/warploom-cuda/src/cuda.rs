//! A stream, and the kernels that are loaded for it.

use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
};
use cudarc::driver::sys::{CUevent_flags, CUresult};
use cudarc::driver::{CudaContext, CudaEvent, CudaStream, DriverError};

use crate::modules::Modules;
use crate::pool::Pool;
use crate::{Buffers, CudaError, Slices, Views};

const DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// An NVIDIA GPU, as a warploom [`Device`](warploom::backend::Device) whose launches go on one CUDA stream.
///
/// The driver compiles a ready kernel at its first launch, which can take seconds, so keep the value.
///
/// ```no_run
/// use warploom::backend::{Device, Gpu};
/// use warploom_cuda::Cuda;
/// use warploom_cuda::cudarc::driver::CudaContext;
///
/// let cuda = Cuda::new(CudaContext::new(0)?.new_stream()?);
/// println!("sm_{}, with {} multiprocessors", cuda.capability()?, cuda.multiprocessors()?);
/// let buffer = cuda.upload(&[1u32, 2, 3])?;
/// assert_eq!(cuda.download::<u32>(&buffer)?, [1, 2, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Cuda<B: Buffers = Slices> {
    stream: Arc<CudaStream>,
    loaded: Arc<Loaded>,
    buffers: PhantomData<B>,
}

/// What the devices of one context share.
#[derive(Debug, Default)]
struct Loaded {
    modules: Mutex<Modules>,
    card: OnceLock<Result<Card, DriverError>>,
    pool: OnceLock<Result<Pool, DriverError>>,
}

/// The properties of a GPU that the choice of a kernel depends on.
#[derive(Clone, Copy, Debug)]
pub struct Card {
    pub capability: u32,
    pub multiprocessors: u32,
    pub most_shared_bytes: usize,
}

impl Cuda {
    /// A device that launches on your cudarc stream.
    #[doc(alias = "cudaStream_t", alias = "cublasSetStream")]
    pub fn new(stream: Arc<CudaStream>) -> Self {
        Self { stream, loaded: Arc::default(), buffers: PhantomData }
    }

    /// A device that launches on the default stream of the GPU with this number, counting from 0.
    ///
    /// # Errors
    ///
    /// [`CudaError::NoDriver`] if the machine has no NVIDIA driver, [`CudaError::NoDevice`] if it has no such GPU, and
    /// [`CudaError::Driver`] if the driver cannot start or make a context.
    #[doc(alias = "cudaSetDevice")]
    pub fn on_device(ordinal: usize) -> Result<Self, CudaError> {
        // SAFETY: it loads only the driver's own library, as any use of cudarc does.
        if unsafe { libloading::Library::new(DRIVER) }.is_err() {
            return Err(CudaError::NoDriver);
        }
        match CudaContext::device_count() {
            Ok(count) if ordinal < count as usize => Ok(Self::new(CudaContext::new(ordinal)?.default_stream())),
            Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Err(CudaError::NoDevice(ordinal)),
            Err(error) => Err(error.into()),
        }
    }
}

impl<B: Buffers> Cuda<B> {
    /// A device on the same GPU, stream and kernels that takes any [`CudaMemory`](crate::CudaMemory) as a buffer.
    ///
    /// It takes cudarc's views, its whole slices, and [raw memory](crate::RawSlice), and costs nothing to make.
    ///
    /// ```no_run
    /// use std::borrow::BorrowMut;
    ///
    /// use warploom::kernel::Transpose;
    /// use warploom::prelude::*;
    /// use warploom::tensor::Matrix;
    ///
    /// #[warploom::kernel(threads = 1)]
    /// fn mark<B: Backend>(_thread: B, first: GlobalMut<B, i32>) {
    ///     first.write(-1);
    /// }
    ///
    /// # let ptx = "";
    /// let cuda = warploom_cuda::Cuda::on_device(0)?.with_module(ptx)?.views();
    /// let mut all = cuda.stream().clone_htod(&[1, 2, 3, 4, 0, 0, 0, 0])?;
    /// let (x, mut y) = all.split_at_mut(4);
    /// Transpose::new(&cuda, Matrix::row_major(&x, 2, 2)).store(Matrix::row_major(&mut y, 2, 2))?;
    /// // SAFETY: the kernel writes one element.
    /// unsafe { Mark::launch(&cuda, 1, y.borrow_mut()) }?;
    /// assert_eq!(cuda.stream().clone_dtoh(&all)?, [1, 2, 3, 4, -1, 3, 2, 4]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn views(&self) -> Cuda<Views> {
        Cuda { stream: self.stream.clone(), loaded: self.loaded.clone(), buffers: PhantomData }
    }

    /// A device that launches on another stream. It shares this one's kernels, if the stream is of the same context.
    /// [`RawSlice`](crate::RawSlice) has an example.
    pub fn on_stream(&self, stream: Arc<CudaStream>) -> Self {
        let loaded = if stream.context() == self.stream.context() { self.loaded.clone() } else { Arc::default() };
        Self { stream, loaded, buffers: PhantomData }
    }

    /// Loads kernels of your own, from the PTX that `warploom-build` made of them.
    ///
    /// A launch finds its kernel by name, in the first module that has it. That the name means the same kernel there is
    /// part of what the caller of a launch vouches for. Names that start with `warploom_` are reserved.
    ///
    /// # Errors
    ///
    /// [`CudaError::Driver`] if the driver refuses the PTX: it is invalid, is for an architecture that the card cannot
    /// run, or needs a newer driver.
    #[doc(alias = "cuModuleLoadData")]
    pub fn with_module(self, ptx: &str) -> Result<Self, CudaError> {
        self.modules().add(self.stream.context(), ptx)?;
        Ok(self)
    }

    /// Loads GEMM kernels with epilogues of your own, from the PTX that `warploom-build` made of a module that calls
    /// [`fuse!`](warploom::fuse).
    ///
    /// # Errors
    ///
    /// [`CudaError::Driver`] if the driver refuses the PTX, as for [`with_module`](Self::with_module).
    ///
    /// # Safety
    ///
    /// The PTX must come from the same source as this program's own `fuse!` calls, whose names are all different. A
    /// [`Gemm`](warploom::kernel::Gemm) is safe, and trusts whatever it finds here by name.
    pub unsafe fn with_epilogues(self, ptx: &str) -> Result<Self, CudaError> {
        self.modules().add_epilogues(self.stream.context(), ptx)?;
        Ok(self)
    }

    /// The stream that launches go on.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// Times `work` with CUDA events: calls it, waits for what it queued, and returns its result and the stream's time.
    ///
    /// A kernel's first launch includes loading it, so run it once beforehand.
    ///
    /// # Errors
    ///
    /// [`CudaError::Driver`] if an event cannot be recorded or waited for, as after a fault in a kernel.
    #[doc(alias = "cudaEventElapsedTime")]
    pub fn time<R>(&self, work: impl FnOnce() -> R) -> Result<(R, Duration), CudaError> {
        let (start, result, end) = (self.mark()?, work(), self.mark()?);
        Ok((result, between(&start, &end)?))
    }

    pub(crate) fn mark(&self) -> Result<CudaEvent, DriverError> {
        self.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT))
    }

    pub(crate) fn card(&self) -> Result<Card, DriverError> {
        *self.loaded.card.get_or_init(|| {
            let (major, minor) = self.stream.context().compute_capability()?;
            let multiprocessors = self.stream.context().attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
            let most_shared_bytes =
                self.stream.context().attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize;
            Ok(Card {
                capability: (10 * major + minor) as u32,
                multiprocessors: multiprocessors as u32,
                most_shared_bytes,
            })
        })
    }

    pub(crate) fn pool(&self) -> Result<&Pool, DriverError> {
        self.loaded.pool.get_or_init(|| Pool::new(self.stream.context())).as_ref().map_err(|&error| error)
    }

    pub(crate) fn modules(&self) -> MutexGuard<'_, Modules> {
        // A poisoned lock is harmless: the modules are only a cache, which is consistent at every step.
        self.loaded.modules.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Waits for two events, and returns the time from one to the other.
pub(crate) fn between(start: &CudaEvent, end: &CudaEvent) -> Result<Duration, DriverError> {
    Ok(Duration::from_secs_f64(f64::from(start.elapsed_ms(end)?.max(0.0)) / 1e3))
}
