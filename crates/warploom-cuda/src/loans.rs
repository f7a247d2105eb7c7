//! Orders a launch with the other work on its buffers.
//!
//! cudarc keeps two events for each buffer, of its last read and its last write. That falls short in three ways. A
//! second read replaces the event of the first. It keeps them only while the buffer's own `CudaContext` object has
//! several streams, though another object may stand for the same context. And it knows nothing of raw memory.

use std::sync::Arc;

use cudarc::driver::sys::CUstreamCaptureStatus;
use cudarc::driver::{CudaEvent, CudaStream, DriverError, SyncOnDrop};
use warploom::backend::internal::TmaDescriptor;

use crate::CudaError;
use crate::memory::Source;

/// The buffers of one launch.
#[derive(Default)]
pub struct Loans<'a> {
    /// The events to record once the launch is queued.
    events: Vec<&'a CudaEvent>,
    /// The streams, other than the launch's, whose work on these buffers no event tracks.
    owners: Vec<Arc<CudaStream>>,
    /// Why the launch is to be refused.
    pub(crate) refusal: Option<CudaError>,
    pub(crate) maps: Vec<Map>,
}

/// A tensor map's parameter, the address of its buffer, and its description.
pub type Map = (&'static str, u64, Result<TmaDescriptor, String>);

impl<'a> Loans<'a> {
    pub(crate) fn read<T>(&mut self, stream: &'a CudaStream, name: &'static str, source: &'a dyn Source<T>) -> u64 {
        let tracked = self.admit(stream, name, source);
        tracked.map_or(u64::MAX, |tracked| self.add(source.device_ptr(stream), tracked))
    }

    pub(crate) fn write<T>(
        &mut self,
        stream: &'a CudaStream,
        name: &'static str,
        source: &'a mut dyn Source<T>,
    ) -> u64 {
        let tracked = self.admit(stream, name, source);
        tracked.map_or(u64::MAX, |tracked| self.add(source.for_writing(stream), tracked))
    }

    /// Calls `work`, which queues something on `stream`, after the earlier work on the buffers and before the later.
    pub(crate) fn order(
        mut self,
        stream: &CudaStream,
        work: impl FnOnce() -> Result<(), CudaError>,
    ) -> Result<(), CudaError> {
        self.refusal.map_or(Ok(()), Err)?;
        if !self.owners.is_empty() && is_capturing(stream)? {
            // A graph cannot wait for work outside itself.
            self.owners.retain(|owner| is_capturing(owner) == Ok(true));
        }
        self.owners.iter().try_for_each(|owner| stream.join(owner))?;
        // This also reports any error that cudarc met while it waited for the events.
        stream.context().bind_to_thread()?;
        work()?;
        self.owners.iter().try_for_each(|owner| owner.join(stream))?;
        for event in self.events {
            // A later writer waits only for this event, so it must still cover another stream's read.
            stream.wait(event)?;
            event.record(stream)?;
        }
        Ok(())
    }

    /// Whether cudarc's events track `source`. For another context's buffer it is `None`, and the launch fails.
    fn admit<T>(&mut self, stream: &CudaStream, name: &'static str, source: &dyn Source<T>) -> Option<bool> {
        let owner = source.stream();
        if owner.context().cu_ctx() != stream.context().cu_ctx() {
            self.refusal = Some(CudaError::ForeignBuffer(name));
            return None;
        }
        // Whoever turns event tracking off has promised to order the buffers of that `CudaContext` object.
        let context = owner.context();
        let is_ordered = Arc::ptr_eq(context, stream.context())
            && !source.is_raw()
            && (context.is_in_multi_stream_mode() || !context.is_event_tracking());
        if !is_ordered && **owner != *stream && !self.owners.contains(owner) {
            self.owners.push(owner.clone());
        }
        Some(context.is_managing_stream_synchronization())
    }

    fn add(&mut self, (address, record): (u64, SyncOnDrop<'a>), tracked: bool) -> u64 {
        self.events.extend(event_of(record).filter(|_| tracked));
        address
    }
}

/// The address of `source`, which leaves its events as they are.
pub fn address<T>(stream: &CudaStream, source: &dyn Source<T>) -> u64 {
    let (address, record) = source.device_ptr(stream);
    event_of(record);
    address
}

pub fn is_capturing(stream: &CudaStream) -> Result<bool, DriverError> {
    Ok(stream.capture_status()? != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
}

/// Takes the event that `record` would have recorded when it was dropped.
fn event_of(mut record: SyncOnDrop<'_>) -> Option<&CudaEvent> {
    let SyncOnDrop::Record(target) = &mut record else { return None };
    target.take().map(|(event, _)| event)
}
