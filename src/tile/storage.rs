//! The allocation of a block's shared memory, at compile time.

use core::marker::PhantomData;

use crate::backend::{Backend, Pointer, Shared};
use crate::rule::rule;
use crate::shape::Extent;

/// A type that lives in shared memory, with its size and alignment known at compile time.
///
/// It is a [`SharedTile`](super::SharedTile), a [`Ring`](super::Ring), a [`Scratch`](super::Scratch), an
/// [`Mbarrier`](super::Mbarrier), a [`SharedArray`], or a struct of these that derives this trait.
///
/// The derive lays the fields out in order, each aligned as it needs, with all mbarriers at the end. It also makes the
/// struct `Copy`, since a value only points to the memory. The struct's first type parameter is its back end.
///
/// ```
/// use warploom::backend::{Backend, GlobalMut, Simulator};
/// use warploom::half::f16;
/// use warploom::layout::{RowMajor, TensorOpC};
/// use warploom::tensor::Tensor;
/// use warploom::tile::{SharedStorage, SharedTile, Tile};
/// use warploom::typenum::{U8, U16, U64};
///
/// #[derive(SharedStorage)]
/// struct Memory<B: Backend> {
///     small: SharedTile<B, f32, U16, U8, RowMajor>,
///     swizzled: SharedTile<B, f16, U16, U64>,
/// }
///
/// #[warploom::kernel(threads = 32, shared_bytes = Memory::<B>::BYTES)]
/// fn pass<B: Backend>(thread: B, out: Tensor<GlobalMut<B, f32>, (U8, U16)>) {
///     let Memory { small, .. } = Memory::new(thread);
///     small.store(Tile::<B, f32, TensorOpC<U16, U8>>::from_fn(thread, |row, _| row as f32));
///     thread.barrier();
///     small.load::<TensorOpC<U16, U8>>().transposed().store(out, [0, 0]);
/// }
///
/// // The swizzled tile starts at a multiple of 1024.
/// assert_eq!(<Pass as warploom::backend::Kernel>::SHARED_BYTES, 1024 + 2048);
/// let mut out = [0.0; 128];
/// assert!(Pass::simulate(&Simulator::new(), 1, Tensor::row_major(&mut out, (8, 16))).is_clean());
/// assert_eq!(out[..3], [0.0, 1.0, 2.0]);
/// ```
#[doc(alias = "__shared__")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not lie in shared memory",
    note = "use a `SharedTile`, a `Ring`, a `Scratch`, a `SharedArray`, or a struct with `#[derive(SharedStorage)]`"
)]
pub trait SharedStorage: Copy {
    /// The back end whose shared memory this is.
    type Backend: Backend;

    /// The size in bytes, for a kernel's `shared_bytes`.
    const BYTES: usize = Self::FOOTPRINT.mbarriers_start() + Self::FOOTPRINT.mbarriers * size_of::<u64>();

    /// The alignment, in bytes.
    const ALIGNMENT: usize = Self::FOOTPRINT.alignment;

    #[doc(hidden)]
    const FOOTPRINT: Footprint;

    #[doc(hidden)]
    fn at(place: Place<Self::Backend>) -> Self;

    /// Initialises the mbarriers.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    fn init(self) {}

    /// Places this storage at the start of the block's shared memory. Every call gives the same memory.
    ///
    /// If it has mbarriers, this sets them up. The whole block must then call it, once, and so must the rest of the
    /// cluster if a ring multicasts.
    #[inline(always)]
    #[track_caller]
    fn new(thread: Self::Backend) -> Self {
        let footprint = Self::FOOTPRINT;
        let storage = Self::at(Place::of(thread, 0, footprint.mbarriers_start()));
        if footprint.mbarriers > 0 {
            if thread.thread_index() == 0 {
                storage.init();
            }
            thread.publish_mbarriers(footprint.clustered);
        }
        storage
    }
}

/// The shared memory and the mbarriers that a `SharedStorage` takes.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub(super) bytes: usize,
    pub(super) alignment: usize,
    /// The bytes of its elements, with no padding, which is TMA's transaction count.
    pub(super) payload: usize,
    pub(super) mbarriers: usize,
    /// Whether other blocks arrive at its mbarriers.
    pub(super) clustered: bool,
}

impl Footprint {
    /// The footprint of no storage.
    pub const EMPTY: Self = Self::of(0, 1);

    pub(super) const fn of(bytes: usize, alignment: usize) -> Self {
        Self { bytes, alignment, payload: bytes, mbarriers: 0, clustered: false }
    }

    /// This footprint, padded to the alignment of `next`.
    pub const fn padded_for(self, next: Self) -> Self {
        Self { bytes: self.bytes.next_multiple_of(next.alignment), ..self }
    }

    /// The footprint of this storage followed by `next`.
    pub const fn then(self, next: Self) -> Self {
        Self {
            bytes: self.padded_for(next).bytes + next.bytes,
            alignment: if next.alignment > self.alignment { next.alignment } else { self.alignment },
            payload: self.payload + next.payload,
            mbarriers: self.mbarriers + next.mbarriers,
            clustered: self.clustered || next.clustered,
        }
    }

    #[inline(always)]
    const fn mbarriers_start(self) -> usize {
        if self.mbarriers > 0 { self.bytes.next_multiple_of(size_of::<u64>()) } else { self.bytes }
    }
}

/// The addresses of a `SharedStorage`: of its data, and of its mbarriers.
#[derive(Clone, Copy)]
pub struct Place<B: Backend> {
    pub(super) bytes: Shared<B, u8>,
    pub(super) mbarriers: Shared<B, u64>,
}

impl<B: Backend> Place<B> {
    /// The place at these two offsets in bytes, for a caller that lays out shared memory itself.
    #[inline(always)]
    pub(crate) fn of(thread: B, bytes: usize, mbarriers: usize) -> Self {
        let start = thread.shared::<u8>();
        Self { bytes: start.offset(bytes as i64), mbarriers: start.offset(mbarriers as i64).cast() }
    }

    /// The place of a tile that starts at `first`.
    #[inline(always)]
    pub(crate) fn of_tile(first: Shared<B, u8>) -> Self {
        Self { bytes: first, mbarriers: first.cast() }
    }

    /// The place of what follows `before`.
    #[inline(always)]
    pub fn after(self, before: Footprint) -> Self {
        self.after_several(1, before)
    }

    #[inline(always)]
    fn after_several(self, count: u32, each: Footprint) -> Self {
        let [bytes, mbarriers] = [count * each.bytes as u32, count * each.mbarriers as u32];
        Self { bytes: self.bytes.offset(bytes.into()), mbarriers: self.mbarriers.offset(mbarriers.into()) }
    }
}

/// An array of `N` items of `S` in shared memory, such as a tile for each warpgroup.
///
/// ```
/// use warploom::backend::{Backend, Kernel};
/// use warploom::tile::{SharedArray, SharedStorage, SharedTile};
/// use warploom::typenum::{U3, U8, U32};
///
/// type Tiles<B> = SharedArray<SharedTile<B, f32, U8, U32>, U3>;
///
/// #[warploom::kernel(threads = 96, shared_bytes = Tiles::<B>::BYTES)]
/// fn each_warp<B: Backend>(thread: B) {
///     let _own = Tiles::new(thread).get(thread.thread_index() / 32);
/// }
///
/// assert_eq!(EachWarp::SHARED_BYTES, 3 * 1024);
/// ```
pub struct SharedArray<S: SharedStorage, N> {
    pub(super) place: Place<S::Backend>,
    items: PhantomData<(S, N)>,
}

impl<S: SharedStorage, N> Copy for SharedArray<S, N> {}

impl<S: SharedStorage, N> Clone for SharedArray<S, N> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: SharedStorage, N: Extent> SharedArray<S, N> {
    const ITEM: Footprint = S::FOOTPRINT.padded_for(S::FOOTPRINT);

    /// The item at `index`. The simulator checks that the index is under `N`.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, index: u32) -> S {
        self.place.bytes.thread().expect((index as usize) < N::VALUE, "an index lies within its array");
        S::at(self.place.after_several(index, Self::ITEM))
    }

    /// The same memory as other storage, for a use that never overlaps this one in time.
    ///
    /// ```
    /// # use warploom::{backend::Simulator, half::f16, layout::TensorOpC, prelude::*, typenum::consts::*};
    /// use warploom::tile::{SharedArray, SharedStorage, SharedTile, Tile};
    ///
    /// type Halves<B> = SharedArray<SharedTile<B, f16, U16, U64>, U2>;
    ///
    /// #[warploom::kernel(threads = 32, shared_bytes = Halves::<B>::BYTES)]
    /// fn widen<B: Backend>(thread: B) {
    ///     let wide: SharedTile<B, f32, U16, U64> = Halves::new(thread).reused();
    ///     wide.store(Tile::<B, f32, TensorOpC<U16, U64>>::zero(thread));
    /// }
    ///
    /// assert!(Widen::simulate(&Simulator::new(), 1).is_clean());
    /// ```
    ///
    /// # Compile-time rules
    ///
    /// `Other` is no larger than the array, needs no more alignment, and holds no mbarrier.
    #[doc(alias = "union")]
    #[inline(always)]
    pub fn reused<Other: SharedStorage<Backend = S::Backend>>(self) -> Other {
        const {
            let (own, other) = (Self::FOOTPRINT, Other::FOOTPRINT);
            rule!(other.bytes <= own.bytes, "{} bytes do not fit in an array of {}", other.bytes, own.bytes);
            let suits = other.alignment <= own.alignment && other.mbarriers == 0;
            rule!(suits, "an array aligned to {} bytes can hold no mbarrier, nor what needs more", own.alignment);
        }
        Other::at(self.place)
    }
}

impl<S: SharedStorage, N: Extent> SharedStorage for SharedArray<S, N> {
    type Backend = S::Backend;

    const FOOTPRINT: Footprint = {
        let (item, count) = (Self::ITEM, N::VALUE);
        Footprint {
            bytes: count * item.bytes,
            payload: count * item.payload,
            mbarriers: count * item.mbarriers,
            ..item
        }
    };

    #[inline(always)]
    fn at(place: Place<S::Backend>) -> Self {
        Self { place, items: PhantomData }
    }

    #[inline(always)]
    fn init(self) {
        for index in 0..if Self::ITEM.mbarriers > 0 { N::VALUE as u32 } else { 0 } {
            self.get(index).init();
        }
    }
}
