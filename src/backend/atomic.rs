//! The vocabulary of atomic operations.

use crate::tensor::Element;

/// The memory ordering of an atomic operation, among all the threads of a launch.
///
/// ```
/// use warploom::backend::{Ordering, Simulator};
/// use warploom::prelude::*;
///
/// #[warploom::kernel(threads = 1)]
/// fn relay<B: Backend>(thread: B, data: GlobalMut<B, u32>, turn: GlobalMut<B, u32>) {
///     // Each block acquires the data that the block before it released.
///     while turn.atomic_load(Ordering::Acquire) != thread.block_index().x {}
///     data.write(2 * data.read());
///     turn.atomic_add(1, Ordering::Release);
/// }
///
/// let mut data = [1];
/// assert!(Relay::simulate(&Simulator::new(), 3, &mut data, &mut [0]).is_clean());
/// assert_eq!(data, [8]);
/// ```
#[doc(alias = "memory_order")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    /// The operation is atomic, but orders no other access.
    Relaxed,
    /// This thread's later accesses follow whatever was released to the location.
    Acquire,
    /// This thread's earlier accesses, and those that a barrier put before them, precede a later acquire.
    Release,
    /// The operation is both an acquire and a release.
    AcquireRelease,
}

impl Ordering {
    /// Whether the ordering is `Acquire` or `AcquireRelease`.
    #[inline(always)]
    pub const fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease)
    }

    /// Whether the ordering is `Release` or `AcquireRelease`.
    #[inline(always)]
    pub const fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease)
    }
}

/// The scope of a memory [`fence`](super::Backend::fence): the threads that it orders accesses for.
///
/// ```
/// use warploom::backend::{Ordering, Scope, Simulator};
/// use warploom::prelude::*;
///
/// /// Both threads are in one block, so a fence of block scope is enough.
/// #[warploom::kernel(threads = 2)]
/// fn relay<B: Backend>(thread: B, data: GlobalMut<B, u32>, turn: GlobalMut<B, u32>) {
///     while turn.atomic_load(Ordering::Relaxed) != thread.thread_index() {}
///     thread.fence(Scope::Block);
///     data.write(2 * data.read());
///     thread.fence(Scope::Block);
///     turn.atomic_add(1, Ordering::Relaxed);
/// }
///
/// let mut data = [1];
/// assert!(Relay::simulate(&Simulator::new(), 1, &mut data, &mut [0]).is_clean());
/// assert_eq!(data, [4]);
/// ```
#[doc(alias = "thread_scope")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// The threads of this block: `.cta`.
    Block,
    /// The threads of this cluster: `.cluster`. In PTX for any architecture but sm_90a it is `.gpu`.
    Cluster,
    /// All the threads of the launch: `.gpu`. An [`Ordering`] has this scope.
    Gpu,
}

/// An element with atomic operations: `u32`, `i32` or `f32`.
///
/// ```
/// use warploom::backend::{AtomicElement, Ordering, Simulator};
/// use warploom::prelude::*;
///
/// #[warploom::kernel(threads = 4)]
/// fn total<B: Backend, T: AtomicElement>(thread: B, terms: Global<B, T>, sum: GlobalMut<B, T>) {
///     sum.atomic_add(terms.offset(thread.thread_index().into()).read(), Ordering::Relaxed);
/// }
///
/// let mut sum = [0.0];
/// assert!(Total::<f32>::simulate(&Simulator::new(), 1, &[0.5, 1.0, 2.0, 4.0], &mut sum).is_clean());
/// assert_eq!(sum, [7.5]);
/// ```
pub trait AtomicElement: Element {
    #[doc(hidden)]
    fn addition(self) -> AtomicOperation;
}

/// An operation on the bits of one 32-bit word.
#[derive(Clone, Copy, Debug)]
pub enum AtomicOperation {
    Load,
    AddInteger(u32),
    AddFloat(f32),
    Swap(u32),
    CompareSwap { expected: u32, new: u32 },
}

impl AtomicOperation {
    /// The word's new value, or `None` if the operation does not write it.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(super) fn apply(self, old: u32) -> Option<u32> {
        match self {
            Self::Load => None,
            Self::AddInteger(value) => Some(old.wrapping_add(value)),
            Self::AddFloat(value) => Some((f32::from_bits(old) + value).to_bits()),
            Self::Swap(new) => Some(new),
            Self::CompareSwap { expected, new } => (old == expected).then_some(new),
        }
    }
}

impl AtomicElement for u32 {
    #[inline(always)]
    fn addition(self) -> AtomicOperation {
        AtomicOperation::AddInteger(self)
    }
}

impl AtomicElement for i32 {
    #[inline(always)]
    fn addition(self) -> AtomicOperation {
        AtomicOperation::AddInteger(self.cast_unsigned())
    }
}

impl AtomicElement for f32 {
    #[inline(always)]
    fn addition(self) -> AtomicOperation {
        AtomicOperation::AddFloat(self)
    }
}
