//! What the model needs of a device beyond its kernels.

use anyhow::{Context, Result};
use warploom::backend::Cpu;
use warploom::half::bf16;
use warploom::kernel::{Attend, Int4, Multiply};
use warploom_cuda::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use warploom_cuda::cudarc::driver::{CudaGraph, CudaSlice};
use warploom_cuda::{Cuda, CudaError};

pub trait Machine: Attend<bf16> + Multiply<bf16> + Multiply<bf16, bf16, Int4> {
    fn name(&self) -> Result<String>;

    /// Sets the one element of a buffer.
    fn set(&self, buffer: &mut Self::Buffer<i32>, value: i32) -> Result<()>;

    /// A graph of what `work` launches, if the device has graphs. It may also run `work` once.
    fn capture(&self, work: impl FnMut() -> Result<()>) -> Result<Option<CudaGraph>>;
}

impl Machine for Cpu {
    fn name(&self) -> Result<String> {
        Ok(format!("CPU ({}, {} threads)", self.level(), self.threads()))
    }

    fn set(&self, buffer: &mut [i32], value: i32) -> Result<()> {
        buffer[0] = value;
        Ok(())
    }

    fn capture(&self, _: impl FnMut() -> Result<()>) -> Result<Option<CudaGraph>> {
        Ok(None)
    }
}

/// The first card, on a stream that can be captured.
pub fn first_card() -> Result<Cuda, CudaError> {
    let context = Cuda::on_device(0)?.stream().context().clone();
    // SAFETY: all the work goes on the one stream below.
    unsafe { context.disable_event_tracking() };
    Ok(Cuda::new(context.new_stream()?))
}

impl Machine for Cuda {
    fn name(&self) -> Result<String> {
        Ok(self.stream().context().name()?)
    }

    fn set(&self, buffer: &mut CudaSlice<i32>, value: i32) -> Result<()> {
        Ok(self.stream().memcpy_htod(&[value], buffer)?)
    }

    fn capture(&self, mut work: impl FnMut() -> Result<()>) -> Result<Option<CudaGraph>> {
        // This sizes the workspace, so that the graph allocates nothing.
        work()?;
        self.stream().begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        let launched = work();
        let graph =
            self.stream().end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
        launched?;
        let graph = graph?.context("the capture is empty")?;
        graph.upload()?;
        Ok(Some(graph))
    }
}
