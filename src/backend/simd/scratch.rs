//! The memory that each thread keeps from one launch to the next.

use std::cell::Cell;

const ALIGNMENT: usize = 128;

thread_local!(static KEPT: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });

/// Lends `work` at least `bytes` of this thread's scratch memory.
#[inline]
pub(super) fn with_scratch(bytes: usize, work: impl FnOnce(*mut u8)) {
    if bytes == 0 {
        // The memory stays free for a launch within this one.
        return work(std::ptr::without_provenance_mut(ALIGNMENT));
    }
    let mut memory = KEPT.take();
    if memory.len() < bytes + ALIGNMENT {
        // Fresh zeroed pages cost nothing until a kernel touches them.
        memory = vec![0; bytes + ALIGNMENT];
    }
    work(memory.as_mut_ptr().map_addr(|address| address.next_multiple_of(ALIGNMENT)));
    KEPT.set(memory);
}
