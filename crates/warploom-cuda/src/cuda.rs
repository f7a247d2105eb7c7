//! A stream, and the kernels that are loaded for it.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
use cudarc::driver::sys::{self, CUevent_flags, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError};

use crate::CudaError;
use crate::modules::Modules;

/// A GPU, as a warploom [`Device`](warploom::backend::Device) whose launches go on one stream.
///
/// The driver compiles a ready kernel at its first launch, which can take seconds, so keep the value.
#[derive(Debug)]
pub struct Cuda {
    stream: Arc<CudaStream>,
    modules: Mutex<Modules>,
    card: OnceLock<Result<Card, DriverError>>,
}

/// What the choice of a kernel depends on.
#[derive(Clone, Copy, Debug)]
pub struct Card {
    pub capability: u32,
    pub multiprocessors: u32,
}

impl Cuda {
    /// Launches on your stream.
    pub fn new(stream: Arc<CudaStream>) -> Self {
        Self { stream, modules: Mutex::default(), card: OnceLock::new() }
    }

    /// Launches on the default stream of the GPU with this number, counting from 0.
    pub fn on_device(ordinal: usize) -> Result<Self, CudaError> {
        // SAFETY: it loads only the driver's own library, as any use of cudarc does.
        if !unsafe { sys::is_culib_present() } {
            return Err(CudaError::NoDriver);
        }
        match CudaContext::device_count() {
            Ok(count) if ordinal < count as usize => Ok(Self::new(CudaContext::new(ordinal)?.default_stream())),
            Ok(_) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => Err(CudaError::NoDevice(ordinal)),
            Err(error) => Err(error.into()),
        }
    }

    /// Adds kernels of your own: the PTX that `warploom-build` made from them.
    ///
    /// A launch finds its kernel by name, in the first module that has it. That the name means the same kernel there is
    /// part of what the caller of a launch vouches for. Names that start with `warploom_` are reserved.
    pub fn with_module(self, ptx: &str) -> Result<Self, CudaError> {
        self.modules().add(self.stream.context(), ptx)?;
        Ok(self)
    }

    /// Adds the products that have epilogues of your own: the PTX that `warploom-build` made from a module that calls
    /// [`fuse!`](warploom::fuse).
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

    /// Calls `work`, waits for what it queued, and returns its result and the time that the stream took.
    ///
    /// A kernel's first launch includes loading it, so run it once beforehand.
    pub fn time<R>(&self, work: impl FnOnce() -> R) -> Result<(R, Duration), CudaError> {
        let mark = || self.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        let (start, result, end) = (mark()?, work(), mark()?);
        Ok((result, Duration::from_secs_f64(f64::from(start.elapsed_ms(&end)?.max(0.0)) / 1e3)))
    }

    pub(crate) fn card(&self) -> Result<Card, DriverError> {
        *self.card.get_or_init(|| {
            let (major, minor) = self.stream.context().compute_capability()?;
            let multiprocessors = self.stream.context().attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
            Ok(Card { capability: (10 * major + minor) as u32, multiprocessors: multiprocessors as u32 })
        })
    }

    pub(crate) fn modules(&self) -> MutexGuard<'_, Modules> {
        // It is only a cache, and is whole at every step.
        self.modules.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
