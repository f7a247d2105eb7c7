//! The shared memory through which warps combine a line.

use core::marker::PhantomData;

use crate::backend::{Backend, Shared};
use crate::layout::{AsMatrix, ThreadMap};
use crate::shape::{Axis, Extent};
use crate::tensor::Element;
use crate::tile::SharedStorage;
use crate::tile::storage::{Footprint, Place};

/// Shared memory for a reduction or a scan across warps, which [`Lines::through`](super::Lines::through) takes.
///
/// It suits a tile of `T` with the map `M`, and `A` is [`Rows`](crate::shape::Rows) or
/// [`Columns`](crate::shape::Columns). It is empty if no line crosses warps.
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{Scratch, SharedStorage, Tile};
///
/// // Two warps share the row.
/// type Map = Stripmined<PitchLinearShape<U64, U1>, U64>;
/// type Partials<B> = Scratch<B, i32, Map, Rows>;
///
/// #[warploom::kernel(threads = 64, shared_bytes = Partials::<B>::BYTES)]
/// fn total<B: Backend>(thread: B, out: Tensor<GlobalMut<B, i32>, (i32,)>) {
///     let tile = Tile::<B, i32, Map>::from_fn(thread, |_, column| column);
///     tile.rows().through(Partials::new(thread)).sum().store(out, 0);
/// }
///
/// let mut out = [0];
/// assert!(Total::simulate(&Simulator::new(), 1, Tensor::row_major(&mut out, (1,))).is_clean());
/// assert_eq!(out, [63 * 64 / 2]);
/// ```
#[doc(alias = "TempStorage")]
pub struct Scratch<B: Backend, T, M, A>(Shared<B, u8>, PhantomData<(T, M, A)>);

impl<B: Backend, T, M, A> Copy for Scratch<B, T, M, A> {}

impl<B: Backend, T, M, A> Clone for Scratch<B, T, M, A> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Backend, T: Element, M: ThreadMap, A: Axis> SharedStorage for Scratch<B, T, M, A> {
    type Backend = B;

    // A scan needs at least as much as a reduction, and an argmax needs 32 bits for each place.
    const FOOTPRINT: Footprint = {
        let elements = AsMatrix::<M>::PARTITION.levels(A::RANK).scratch(M::THREADS as usize * M::Length::VALUE);
        let size = if size_of::<T>() > 4 { size_of::<T>() } else { 4 };
        Footprint::of(elements * size, size)
    };

    #[inline(always)]
    fn at(place: Place<B>) -> Self {
        Self(place.bytes, PhantomData)
    }
}

/// A [`Scratch`], or `()` for none.
pub trait Through<B: Backend>: Copy {
    const IS_THERE: bool;

    fn pointer(self, thread: B) -> Shared<B, u8>;
}

impl<B: Backend> Through<B> for () {
    const IS_THERE: bool = false;

    #[inline(always)]
    fn pointer(self, thread: B) -> Shared<B, u8> {
        thread.shared()
    }
}

impl<B: Backend, T, M, A> Through<B> for Scratch<B, T, M, A> {
    const IS_THERE: bool = true;

    #[inline(always)]
    fn pointer(self, _: B) -> Shared<B, u8> {
        self.0
    }
}
