//! The rows of the memory profile.

use super::SourceLine;
use crate::backend::sim::Operation;
use crate::backend::sim::profile::SECTOR_BYTES;

/// A row of the shared-memory profile: one call's requests, wavefronts and bank conflicts, over the whole launch.
///
/// The manual gives [the model of the banks](crate::manual::simulator#the-profile).
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// #[warploom::kernel(threads = 32, shared_bytes = 32 * 33 * 4)]
/// fn clear_column<B: Backend>(thread: B, stride: u32) {
///     thread.shared::<f32>().offset((thread.thread_index() * stride).into()).write(0.0);
/// }
///
/// let store = |stride| ClearColumn::simulate(&Simulator::new(), 1, stride).shared_traffic()[0].clone();
/// let (dense, padded) = (store(32), store(33));
/// assert_eq!((dense.requests, dense.wavefronts, dense.ideal_wavefronts), (1, 32, 1));
/// assert_eq!((padded.wavefronts, padded.worst_conflict), (1, None));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias("Nsight Compute", "ncu"))]
pub struct SharedTraffic {
    /// The call in the kernel's source.
    pub line: SourceLine,
    /// The kind of instruction.
    pub operation: Operation,
    /// The bytes that one lane moves at once.
    pub access_bytes: u32,
    /// How many times a warp ran the instruction with some lane active.
    pub requests: u64,
    /// The passes through the banks that those requests took.
    pub wavefronts: u64,
    /// The wavefronts that the requests would have taken with no bank conflict.
    pub ideal_wavefronts: u64,
    /// The bank conflict with the most ways, if there was any. Of equal conflicts it is the first.
    pub worst_conflict: Option<BankConflict>,
}

/// A shared-memory bank conflict: lanes that are served together, but need different words of one bank.
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// #[warploom::kernel(threads = 32, shared_bytes = 32 * 33 * 4)]
/// fn clear_column<B: Backend>(thread: B, stride: u32) {
///     thread.shared::<f32>().offset((thread.thread_index() * stride).into()).write(0.0);
/// }
///
/// // With rows of four words, every eighth lane comes back to the same bank.
/// let report = ClearColumn::simulate(&Simulator::new(), 1, 4);
/// let conflict = report.shared_traffic()[0].worst_conflict.as_ref().unwrap();
/// assert_eq!((conflict.ways, conflict.bank), (4, 0));
/// assert_eq!(conflict.lanes, [0, 8, 16, 24]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BankConflict {
    /// How many different words the lanes need. Each word takes a wavefront.
    pub ways: u32,
    /// The bank, from 0 to 31.
    pub bank: u32,
    /// The lanes that access the bank, in ascending order.
    pub lanes: Vec<u32>,
}

/// A row of the global-memory profile: one call's requests and sectors, over the whole launch and before any cache.
///
/// ```
/// # use warploom::backend::Simulator;
/// # use warploom::prelude::*;
/// #[warploom::kernel(threads = 32)]
/// fn scatter<B: Backend>(thread: B, out: GlobalMut<B, f32>, stride: u32) {
///     out.offset((thread.thread_index() * stride).into()).write(1.0);
/// }
///
/// let store = |stride| Scatter::simulate(&Simulator::new(), 1, &mut [0.0; 256], stride).global_traffic()[0].clone();
/// assert_eq!((store(1).sectors, store(1).efficiency()), (4, 1.0));
/// assert_eq!((store(8).sectors, store(8).efficiency()), (32, 0.125));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias("Nsight Compute", "ncu", "coalescing"))]
pub struct GlobalTraffic {
    /// The call in the kernel's source.
    pub line: SourceLine,
    /// The kind of instruction.
    pub operation: Operation,
    /// The bytes that one lane moves at once.
    pub access_bytes: u32,
    /// How many times a warp ran the instruction with some lane active.
    pub requests: u64,
    /// The 32-byte sectors that each request touched, summed.
    pub sectors: u64,
    /// The different bytes that each request needed, summed.
    pub bytes_used: u64,
}

impl GlobalTraffic {
    /// The fraction of the fetched sectors' bytes that was used: 1 if every request was fully coalesced.
    #[doc(alias("gld_efficiency", "gst_efficiency"))]
    pub fn efficiency(&self) -> f64 {
        self.bytes_used as f64 / (self.sectors * SECTOR_BYTES) as f64
    }
}
