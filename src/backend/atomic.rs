//! The vocabulary of atomic operations.

use crate::tensor::Element;

/// What an atomic operation does to order the memory accesses around it, among all the threads of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    /// Nothing.
    Relaxed,
    /// This thread's later accesses follow whatever was released to the location.
    Acquire,
    /// This thread's earlier accesses, and those that a barrier put before them, precede a later acquire.
    Release,
    /// Both.
    AcquireRelease,
}

impl Ordering {
    /// Whether it is `Acquire` or `AcquireRelease`.
    #[inline(always)]
    pub const fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease)
    }

    /// Whether it is `Release` or `AcquireRelease`.
    #[inline(always)]
    pub const fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease)
    }
}

/// The threads that a [`fence`](super::Backend::fence) orders accesses for. That has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Those of this block: `.cta`.
    Block,
    /// Those of this cluster: `.cluster`.
    Cluster,
    /// All those of the launch: `.gpu`. An [`Ordering`] has this scope.
    Gpu,
}

/// An element with atomic operations: `u32`, `i32` or `f32`.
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
    /// What the word becomes, unless it is left unwritten.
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
