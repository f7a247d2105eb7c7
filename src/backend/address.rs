//! The memory operations that a back end supplies. Pointers and iterators are written on them.

use core::panic::Location;

use super::atomic::{AtomicOperation, Ordering};
use crate::tensor::Element;

/// The line of the user's kernel that an operation belongs to.
///
/// `#[track_caller]` stops at a closure, so each public method takes its caller's line and hands it down. The native
/// back ends never read it, and it leaves nothing in their code.
pub type Site = &'static Location<'static>;

/// The predicate of a vector access: which of its elements lie within a line.
#[derive(Clone, Copy)]
pub struct Window {
    /// The vector's place in the line, which may be before its start.
    pub(crate) first: i32,
    pub(crate) line_length: u32,
}

impl Window {
    #[inline(always)]
    pub(crate) fn contains(self, index: usize) -> bool {
        // A negative place becomes a large one, so one comparison checks both ends.
        self.first.wrapping_add(index as i32).cast_unsigned() < self.line_length
    }
}

/// A byte address in one memory space of one back end.
///
/// Every slice here has a length that is a constant once the call is inlined: a power of two, and at most
/// [`Backend::VECTOR_BYTES`](super::Backend::VECTOR_BYTES) in size.
pub trait Address: Copy {
    /// The address `bytes` further on. It may lie outside any buffer, as long as nothing is accessed there.
    fn offset(self, bytes: i64) -> Self;

    /// How many bytes the address lies past a multiple of 16.
    fn misalignment(self) -> u32;

    /// One access, which on a GPU is aligned to its size.
    #[inline(always)]
    fn load<T: Element>(self, site: Site, into: &mut [T]) {
        self.load_if(site, into, true);
    }

    /// As `load`, but gives zeros and touches nothing unless `enabled`.
    fn load_if<T: Element>(self, site: Site, into: &mut [T], enabled: bool);

    /// As `load`, but leaves `into` as it is unless `enabled`. With `READ_ONLY`, the launch never writes here.
    #[inline(always)]
    fn load_over<T: Element, const READ_ONLY: bool>(self, site: Site, into: &mut [T], enabled: bool) {
        let loaded = &mut [T::zero(); 16][..into.len()];
        self.load_if(site, loaded, enabled);
        if enabled {
            into.copy_from_slice(loaded);
        }
    }

    /// Loads the elements that `window` contains, and zeros the rest. Needs only `T`'s alignment.
    fn load_window<T: Element>(self, site: Site, into: &mut [T], window: Window);

    /// One access, which on a GPU is aligned to its size.
    #[inline(always)]
    fn store<T: Element>(self, site: Site, from: &[T]) {
        self.store_if(site, from, true);
    }

    /// As `store`, but touches nothing unless `enabled`.
    fn store_if<T: Element>(self, site: Site, from: &[T], enabled: bool);

    /// Stores the elements that `window` contains. Needs only `T`'s alignment.
    fn store_window<T: Element>(self, site: Site, from: &[T], window: Window);

    /// Applies an atomic operation to the word here, and returns its old bits.
    fn atomic(self, site: Site, operation: AtomicOperation, ordering: Ordering) -> u32;

    /// Prefetches the cache line here. It is harmless at any address.
    #[inline(always)]
    fn prefetch(self) {}
}
