//! Loads and stores of tiles, between registers and global memory.

use super::Tile;
use crate::backend::{Address, Backend, Pointer, PointerMut};
use crate::iterator::{
    Aligned, Alignment, AnyAlignment, Masked, PredicatedTileIterator, TileIterator, TileIteratorMut,
};
use crate::layout::{AsMatrix, Layout, ThreadMap};
use crate::shape::{MatrixCoord, Rows};
use crate::tensor::{Element, View};

type Tiles<P, L, M, V> = PredicatedTileIterator<P, L, AsMatrix<M>, Rows, V>;

/// A matrix is a [`View`], or a [`Tensor`](crate::tensor::Tensor) of rank 2. `origin` is the place in it of the tile's first
/// element. Whatever lies outside the matrix loads as zero, and is not stored.
impl<B: Backend, T: Element, M: ThreadMap> Tile<B, T, M> {
    /// Loads the tile at `origin` in `matrix`, by vector accesses if a check at run time finds them aligned.
    #[inline(always)]
    #[track_caller]
    pub fn load<P, L>(matrix: impl Into<View<P, L>>, origin: impl Into<MatrixCoord>) -> Self
    where
        P: Pointer<Backend = B, Element = T>,
        L: Layout<Coord = MatrixCoord>,
    {
        let (view, origin) = (matrix.into(), origin.into());
        if is_aligned::<P, L, M>(view, origin) {
            Self::load_as::<Aligned, P, L>(view, origin)
        } else {
            Self::load_as::<AnyAlignment, P, L>(view, origin)
        }
    }

    /// Stores the tile at `origin` in `matrix`, by vector accesses if a check at run time finds them aligned.
    #[inline(always)]
    #[track_caller]
    pub fn store<P, L>(self, matrix: impl Into<View<P, L>>, origin: impl Into<MatrixCoord>)
    where
        P: PointerMut<Backend = B, Element = T>,
        L: Layout<Coord = MatrixCoord>,
    {
        let (view, origin) = (matrix.into(), origin.into());
        if is_aligned::<P, L, M>(view, origin) {
            self.store_as::<Aligned, P, L>(view, origin)
        } else {
            self.store_as::<AnyAlignment, P, L>(view, origin)
        }
    }

    /// Loads a tile as [`load`](Self::load) does, but compiles only the code for the [`Alignment`] `V`.
    #[inline(always)]
    #[track_caller]
    pub fn load_as<V: Alignment, P, L>(matrix: impl Into<View<P, L>>, origin: impl Into<MatrixCoord>) -> Self
    where
        P: Pointer<Backend = B, Element = T>,
        L: Layout<Coord = MatrixCoord>,
    {
        let view = matrix.into();
        let thread = view.pointer.thread();
        Self::new(thread, Tiles::<P, L, M, V>::new(view, thread.thread_index(), origin.into()).load())
    }

    /// Stores the tile as [`store`](Self::store) does, but compiles only the code for the [`Alignment`] `V`.
    #[inline(always)]
    #[track_caller]
    pub fn store_as<V: Alignment, P, L>(self, matrix: impl Into<View<P, L>>, origin: impl Into<MatrixCoord>)
    where
        P: PointerMut<Backend = B, Element = T>,
        L: Layout<Coord = MatrixCoord>,
    {
        let mut tiles = Tiles::<P, L, M, V>::new(matrix.into(), self.thread.thread_index(), origin.into());
        if !Self::is_first_copy(self.thread) {
            tiles.clear_mask();
        }
        tiles.store(self.values);
    }

    /// Whether no earlier thread holds the same elements. Only such a thread stores them.
    #[inline(always)]
    pub(super) fn is_first_copy(thread: B) -> bool {
        // Most maps have no copies, and a CPU's compiler would call the test to find that out.
        !const { Self::PARTITION.threads.has_copies() } || Self::PARTITION.threads.is_first_copy(thread.thread_index())
    }
}

#[inline(always)]
fn is_aligned<P: Pointer, L: Layout<Coord = MatrixCoord>, M: ThreadMap>(view: View<P, L>, origin: MatrixCoord) -> bool {
    let (length, size) = (Tiles::<P, L, M, Aligned>::VECTOR_LENGTH as u32, size_of::<P::Element>() as u32);
    let along = L::to_pitch_linear(origin).contiguous | L::to_pitch_linear(view.extent).contiguous;
    let start = view.pointer.address().misalignment() / size;
    (start | along as u32 | view.layout.stride_bits() as u32).is_multiple_of(length)
}
