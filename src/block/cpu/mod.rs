//! Block programs on a CPU: each operation is one loop over a tile.
//!
//! A small tile is an array, whose loops are unrolled, so that it stays in vector registers from one operation to
//! the next. A larger one lies in the cache.

mod handle;
mod loops;
mod memory;
mod mma;
mod values;

use handle::CpuBlock;
pub(crate) use mma::MicroKernel;

use super::parameter::Slot;
use super::raw::Launched;
use super::signature::{Body, run_block};
use crate::backend::{Cpu, Routine, Simd, Worker};

/// Runs the `blocks` of a grid that has no bands.
///
/// # Safety
///
/// The host must have checked the tensors against the program's signature and the grid, and must have borrowed them.
pub(super) unsafe fn launch<P: Body>(cpu: &Cpu, blocks: u32, arguments: &P::Arguments) {
    // Neighbouring blocks stream through memory together, and many shares balance the threads' load.
    let share = blocks.div_ceil(if cpu.threads() > 1 { 32 * cpu.threads() as u32 } else { 1 });
    let work = |worker: &mut Worker, number: u64| {
        let first = number as u32 * share;
        worker.run(BlockRange::<P> { cpu, arguments: *arguments, blocks: first..blocks.min(first + share) });
    };
    // SAFETY: every access is checked against its tensor's extents, and no two blocks own the same part of an output.
    unsafe { cpu.share_out(blocks.div_ceil(share).into(), 0, &work) }
}

struct BlockRange<'a, P: Body> {
    cpu: &'a Cpu,
    arguments: P::Arguments,
    blocks: core::ops::Range<u32>,
}

impl<B: Simd, P: Body> Routine<B> for BlockRange<'_, P> {
    #[inline(always)]
    fn run(self, thread: B) {
        let Self { cpu, arguments, mut blocks } = self;
        // What the blocks of a row have in common is worked out once.
        while !blocks.is_empty()
            && let Some(mut place) = arguments.grid().place(blocks.start, false, true)
        {
            let (tensors, scalars) = arguments.for_block(&mut place);
            let count = (arguments.grid().columns() - place.tile[1] as u32).min(blocks.end - blocks.start);
            for _ in 0..count {
                run_block::<P, _>(
                    CpuBlock::new::<P>(thread, cpu, place),
                    tensors.as_ref(),
                    scalars,
                    Slot::first(place),
                );
                place.tile[1] += 1;
            }
            blocks.start += count;
        }
    }
}
