//! Block programs on a GPU: each tile is spread over the registers of a block's threads.
//!
//! This module's functions are `#[inline]`, and not always inlined. The PTX build inlines them all the same, but
//! optimises each first, which is several times faster.

mod entry;
mod handle;
mod lines;
mod memory;
mod mma;
mod pipeline;
mod spread;

pub use entry::{Configuration, GpuKernel, Unplaced};
use handle::GpuBlock;
#[cfg(feature = "std")]
pub(super) use pipeline::{MAP_LIMIT, PANEL_BYTES, box_rows};
