//! Starts every large allocation on a cache line, as PyTorch's allocator does.

use std::alloc::{GlobalAlloc, Layout, System};

struct Aligned;

#[global_allocator]
static ALLOCATOR: Aligned = Aligned;

fn aligned(layout: Layout) -> Layout {
    layout.align_to(if layout.size() >= 1024 { 64 } else { 1 }).unwrap_or(layout)
}

// SAFETY: both methods give the system the same layout, which is at least as strict as the caller's.
unsafe impl GlobalAlloc for Aligned {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the size is the caller's.
        unsafe { System.alloc(aligned(layout)) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` used this layout.
        unsafe { System.dealloc(pointer, aligned(layout)) }
    }
}
