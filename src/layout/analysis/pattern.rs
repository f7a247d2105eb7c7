//! One way in which threads read or write a tile.

use crate::layout::error::attempt;
use crate::layout::{
    CONTIGUOUS, Layout, LayoutError, LayoutValue, MatrixLines, Modes, Partition, TensorOpOperand, ThreadMap,
};
use crate::shape::{Axis, PitchLinearCoord};

/// Which way the data go. It matters because lanes that pair up share a load's wavefronts, but not a store's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transfer {
    /// From memory to each lane that names the address.
    Load,
    /// To memory.
    Store,
    /// `ldmatrix`: each lane's access is a line of 16 bytes, which goes to four lanes.
    MatrixLoad,
}

/// A thread map and a [`Transfer`]. In a layout larger than the map's tile, it stands for every such tile.
///
/// ```
/// use warploom::layout::{LayoutValue, Pattern, RowMajor, Stripmined, Transfer};
/// use warploom::shape::{PitchLinearCoord, PitchLinearShape};
/// use warploom::typenum::{U1, U32};
///
/// let rows = Pattern::of::<RowMajor, Stripmined<PitchLinearShape<U32, U1>, U32>>(Transfer::Store);
/// let columns = Pattern::new(Transfer::Load, &LayoutValue::of("32:1"), PitchLinearCoord::new(1, 32))?;
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    /// Over (contiguous, strided).
    pub(in crate::layout) partition: Partition,
    pub(super) transfer: Transfer,
    /// The most elements in a vector, whatever the extent and stride turn out to allow.
    pub(super) longest_vector: usize,
}

impl Pattern {
    /// What a [`RegularTileIterator`](crate::iterator::RegularTileIterator) with the map `M` does in the layout `L`.
    ///
    /// `L` says which axis of a matrix is contiguous, and how wide a vector can be. To look for a swizzle, name a plain
    /// layout such as `RowMajor`.
    pub const fn of<L: Layout, M: ThreadMap>(transfer: Transfer) -> Self {
        let partition = M::PARTITION.in_memory_order(L::STRIDED_FIRST);
        Self { partition, transfer, longest_vector: partition.adjacent_elements(&L::FORMULA, false) }
    }

    /// What a [`MatrixLoadIterator`](crate::iterator::MatrixLoadIterator) with the map `M` does in a layout with the
    /// order of `L`.
    pub const fn matrix_loads<L: Layout, M: TensorOpOperand>() -> Self {
        let lines = MatrixLines::<M, L>::PARTITION.in_memory_order(L::STRIDED_FIRST);
        let line = M::PARTITION.tile[M::Axis::RANK] / 2;
        let elements = Modes::NONE.then(CONTIGUOUS, line, 1).followed_by(&lines.elements);
        let partition = Partition { elements, access_modes: 1, ..lines };
        Self { partition, transfer: Transfer::MatrixLoad, longest_vector: usize::MAX }
    }

    /// From a thread-value layout over `tile`, as for a [`ThreadMapOf`](crate::layout::ThreadMapOf).
    ///
    /// It need not cover the tile exactly once. An access is as many of a thread's first values as are neighbours.
    pub const fn new(
        transfer: Transfer,
        thread_value: &LayoutValue,
        tile: PitchLinearCoord,
    ) -> Result<Self, LayoutError> {
        let partition = attempt!(Partition::from_thread_value(thread_value, [tile.contiguous, tile.strided]));
        Ok(Self { partition, transfer, longest_vector: usize::MAX })
    }
}
