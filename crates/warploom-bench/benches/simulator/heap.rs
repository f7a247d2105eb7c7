//! Measures the heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The system's allocator, with a high-water mark.
struct Metered {
    in_use: AtomicUsize,
    peak: AtomicUsize,
}

#[global_allocator]
static HEAP: Metered = Metered { in_use: AtomicUsize::new(0), peak: AtomicUsize::new(0) };

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.peak.fetch_max(self.in_use.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller makes the same promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.in_use.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller makes the same promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The most heap that `work` needs at once.
pub fn peak_bytes(work: impl FnOnce()) -> usize {
    let before = HEAP.in_use.load(Relaxed);
    HEAP.peak.store(before, Relaxed);
    work();
    HEAP.peak.load(Relaxed) - before
}
