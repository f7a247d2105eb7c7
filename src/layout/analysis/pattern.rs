//! One way in which threads read or write a tile.

use crate::layout::error::attempt;
use crate::layout::{
    CONTIGUOUS, Layout, LayoutError, LayoutValue, MatrixLines, Modes, Partition, TensorOpOperand, ThreadMap,
};
use crate::shape::{Axis, PitchLinearCoord};

/// The kind of a memory access in a [`Pattern`]: a load, a store or an `ldmatrix`.
///
/// It matters because lanes that pair up on one address share a load's wavefronts, but not a store's.
///
/// ```
/// # use warploom::layout::{Analysis, LayoutValue, Pattern, Transfer};
/// # use warploom::shape::PitchLinearCoord;
/// // Each pair of lanes names the same four `f32`s.
/// let pairs = LayoutValue::of("((2,16),4):((0,4),1)");
/// let wavefronts = |transfer| {
///     let pattern = Pattern::new(transfer, &pairs, PitchLinearCoord::new(64, 1)).unwrap();
///     Analysis::new(&LayoutValue::of("64:1"), &pattern, 4).unwrap().wavefronts
/// };
/// assert_eq!([Transfer::Load, Transfer::Store].map(wavefronts), [2, 4]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Transfer {
    /// A load, from memory to each lane that names the address.
    Load,
    /// A store to memory.
    Store,
    /// `ldmatrix`: each lane's access is a line of 16 bytes, which goes to four lanes.
    MatrixLoad,
}

/// An access pattern: a thread map and a [`Transfer`], for an [`Analysis`](super::Analysis) of bank conflicts.
///
/// In a layout larger than the map's tile, it stands for every such tile.
///
/// ```
/// use warploom::layout::{Analysis, LayoutValue, Pattern, RowMajor, Stripmined, Transfer};
/// use warploom::shape::{PitchLinearCoord, PitchLinearShape};
/// use warploom::typenum::{U1, U32};
///
/// let rows = Pattern::of::<RowMajor, Stripmined<PitchLinearShape<U32, U1>, U32>>(Transfer::Store);
/// let columns = Pattern::new(Transfer::Load, &LayoutValue::of("32:1"), PitchLinearCoord::new(1, 32))?;
///
/// let tile = LayoutValue::of("(32,32):(1,32)");
/// assert_eq!(Analysis::new(&tile, &rows, 4)?.wavefronts, 32);
/// assert_eq!(Analysis::new(&tile, &columns, 4)?.wavefronts, 32 * 32);
/// # Ok::<(), warploom::layout::LayoutError>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    /// The thread map, over (contiguous, strided).
    pub(in crate::layout) partition: Partition,
    pub(super) transfer: Transfer,
    /// The most elements in a vector, whatever the extent and stride turn out to allow.
    pub(super) longest_vector: usize,
}

impl Pattern {
    /// The pattern of a [`RegularTileIterator`](crate::iterator::RegularTileIterator) with the map `M`, in the layout
    /// `L`.
    ///
    /// `L` says which axis of a matrix is contiguous, and how wide a vector can be. To look for a swizzle, name a plain
    /// layout such as `RowMajor`.
    pub const fn of<L: Layout, M: ThreadMap>(transfer: Transfer) -> Self {
        let partition = M::PARTITION.in_memory_order(L::STRIDED_FIRST);
        Self { partition, transfer, longest_vector: partition.adjacent_elements(&L::FORMULA, false) }
    }

    /// The `ldmatrix` pattern of a [`MatrixLoadIterator`](crate::iterator::MatrixLoadIterator) with the map `M`, in a
    /// layout with the order of `L`.
    pub const fn matrix_loads<L: Layout, M: TensorOpOperand>() -> Self {
        let lines = MatrixLines::<M, L>::PARTITION.in_memory_order(L::STRIDED_FIRST);
        let line = M::PARTITION.tile[M::Axis::RANK] / 2;
        let elements = Modes::NONE.then(CONTIGUOUS, line, 1).followed_by(&lines.elements);
        let partition = Partition { elements, access_modes: 1, ..lines };
        Self { partition, transfer: Transfer::MatrixLoad, longest_vector: usize::MAX }
    }

    /// The pattern of a thread-value layout over `tile`, as for a [`ThreadMapOf`](crate::layout::ThreadMapOf).
    ///
    /// It need not cover the tile exactly once. An access is as many of a thread's first values as are neighbours.
    ///
    /// # Errors
    ///
    /// If `tile` is empty, or if `thread_value` is open, has a swizzle or an origin, leaves the tile, has 2³¹ elements
    /// or more, has a mode that moves along both axes, or has more than 15 modes of threads or of values.
    pub const fn new(
        transfer: Transfer,
        thread_value: &LayoutValue,
        tile: PitchLinearCoord,
    ) -> Result<Self, LayoutError> {
        let partition = attempt!(Partition::from_thread_value(thread_value, [tile.contiguous, tile.strided]));
        Ok(Self { partition, transfer, longest_vector: usize::MAX })
    }
}
