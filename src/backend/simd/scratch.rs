//! The memory that each thread keeps from one launch to the next.

use std::cell::Cell;

use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

thread_local!(static KEPT: Cell<Option<MmapMut>> = const { Cell::new(None) });

/// Lends `work` at least `bytes`, which start at a page. Pages cost nothing until they are touched.
pub(super) fn with_scratch(bytes: usize, work: impl FnOnce(*mut u8)) {
    let alignment = if bytes >= HUGE_PAGE { HUGE_PAGE } else { 1 };
    let mut memory = KEPT.take().filter(|kept| kept.len() >= bytes + alignment).unwrap_or_else(|| {
        let memory = MmapMut::map_anon(bytes + alignment).expect("there is memory for a kernel's scratch space");
        // A huge page is one piece of physical memory, so it fills a cache evenly. It is only a hint.
        #[cfg(target_os = "linux")]
        let _ = memory.advise(memmap2::Advice::HugePage);
        memory
    });
    work(memory.as_mut_ptr().map_addr(|address| address.next_multiple_of(alignment)));
    KEPT.set(Some(memory));
}
