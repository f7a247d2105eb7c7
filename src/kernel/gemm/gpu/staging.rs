//! Stages a warp's results through shared memory, a *patch* at a time, so that they reach D in whole cache lines. One
//! MMA gives a warp only eight elements of each row.

use typenum::{U1, U2, U16, U32};

use super::output::Tiles;
use super::tensor_core::Line;
use crate::backend::{Backend, GlobalMut};
use crate::iterator::{AnyAlignment, Masked, MmaTileIterator, TileIterator, TileIteratorMut};
use crate::layout::{RowMajor, SimtC, SimtPolicy, TensorOpC};
use crate::shape::{GemmShape, MatrixCoord, MatrixShape};
use crate::tensor::{Element, View};
use crate::tile::SharedTile;

/// A staging tile of 16 rows of 128 bytes.
pub type Patch<B, T> = SharedTile<B, T, U16, Line<T>>;

/// The accumulator's thread map, for one patch. A lane's elements of each patch lie together in its fragment.
pub type Held<T> = TensorOpC<U16, Line<T>>;

type TwoRows<T> = SimtC<MatrixShape<U2, Line<T>>, SimtPolicy<MatrixShape<U1, U32>, RowMajor, GemmShape<U1, U1, U1>>>;

/// Copies `patch` to `origin` in a `d` of any alignment. It goes a little at a time, since each element takes a register.
#[inline(always)]
pub fn store_unaligned<B: Backend, T: Element>(
    patch: Patch<B, T>,
    d: View<GlobalMut<B, T>, RowMajor>,
    origin: MatrixCoord,
    lane: u32,
) {
    let mut from = MmaTileIterator::<_, _, TwoRows<T>>::new(patch.view().0, lane, MatrixCoord::default());
    let mut to = Tiles::<_, _, TwoRows<T>, AnyAlignment>::new(d, lane, origin);
    for _ in 0..to.tile_count().min(Patch::<B, T>::EXTENT.row / 2) {
        to.store_and_advance(from.load_and_advance());
    }
}
