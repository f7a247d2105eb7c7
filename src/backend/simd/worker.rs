//! One of the threads that a launch runs on.

use std::sync::OnceLock;

use super::capability::Routine;
use super::level::{AtEveryLevel, Instructions};
use super::portable::Portable;
use super::thread::{Block, SimdThread};

/// Runs routines on this thread. It comes only from a launch, which answers for what they do.
pub struct Worker {
    pub(super) instructions: Instructions,
    pub(super) block: Block,
}

impl Worker {
    #[inline(always)]
    pub fn run(&self, routine: impl AtEveryLevel) {
        self.instructions.run(&self.block, routine);
    }

    /// Runs a routine that would gain nothing from vector instructions, and so is compiled only once.
    pub fn run_plain(&self, routine: impl Routine<SimdThread<Portable>>) {
        routine.run(SimdThread { vectors: Portable, block: self.block });
    }

    /// The address of the worker's scratch memory, in the form of a global address.
    pub fn scratch(&self) -> u64 {
        self.block.shared.expose_provenance() as u64
    }

    /// The size of a core's L2 cache, or a common size if the CPU does not say.
    pub fn l2_bytes() -> usize {
        static BYTES: OnceLock<usize> = OnceLock::new();
        #[cfg(target_arch = "x86_64")]
        let measure = super::x86::l2_bytes;
        #[cfg(not(target_arch = "x86_64"))]
        let measure = || 0;
        *BYTES.get_or_init(|| Some(measure()).filter(|&bytes| bytes > 0).unwrap_or(1 << 20))
    }
}
