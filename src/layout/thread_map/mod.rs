//! Thread maps: which thread holds which elements of a tile.

mod custom;
mod simt;
mod stripmined;
mod stripmined_4d;
mod tensor_op;
mod transposed;
mod volta;
mod warp;

pub use custom::ThreadMapOf;
pub use simt::{SimtA, SimtB, SimtC, SimtPolicy};
pub use stripmined::{Stripmined, ThreadTile2d};
pub use stripmined_4d::Stripmined4d;
pub(crate) use tensor_op::MatrixLines;
pub use tensor_op::{TensorOpA, TensorOpB, TensorOpC, TensorOpOperand, WarpgroupC};
pub(crate) use transposed::AsMatrix;
pub use transposed::{StridedFirst, Transposed};
pub use volta::{VoltaA, VoltaB, VoltaC};
pub use warp::{WarpRaked, WarpStriped};

use super::Partition;
use crate::Sealed;
use crate::rule::rule;
use crate::shape::{Axis, Columns, Coordinate, Extent, MatrixCoord, Rows};

/// The number of threads in a warp.
///
/// ```
/// # use warploom::layout::{TensorOpC, ThreadMap, WARP_SIZE, WarpgroupC};
/// # use warploom::typenum::{U8, U16};
/// assert_eq!(TensorOpC::<U16, U8>::THREADS, WARP_SIZE);
/// assert_eq!(WarpgroupC::<U8>::THREADS / WARP_SIZE, 4);
/// ```
#[doc(alias = "warpSize", alias = "NumThreadsPerWarp")]
pub const WARP_SIZE: u32 = 32;

/// A thread map: which thread holds which elements of a tile.
///
/// Element `e` of thread `t`'s fragment is at `initial_offset(t) + element_offset(e)` in the tile.
///
/// Each thread makes a grid of *accesses*, each a few neighbouring elements. Access `(c, s)` of thread `t` starts at
/// `initial_offset(t) + (c, s) * delta()`. A thread's fragment holds them element fastest, then `c`, then `s`.
///
/// ```
/// use warploom::layout::{Stripmined, ThreadMap};
/// use warploom::shape::{PitchLinearCoord, PitchLinearShape};
/// use warploom::typenum::{U8, U32, U64, U128};
///
/// type Map = Stripmined<PitchLinearShape<U64, U32>, U128, U8>;
/// assert_eq!(Map::initial_offset(9), PitchLinearCoord::new(8, 1));
/// assert_eq!(Map::iterations(), PitchLinearCoord::new(1, 2));
/// assert_eq!(Map::element_offset(8), PitchLinearCoord::new(0, 16));
/// ```
///
/// # Compile-time rules
///
/// A map's threads must divide its tile, and each map gives its further rules. The manual says [when they are
/// checked](crate::manual::layouts#what-does-not-compile).
pub trait ThreadMap: Sealed + 'static {
    /// The coordinates of its tile. A pitch-linear map follows the lines of whichever layout it is used with.
    type Coord: Coordinate;

    /// The number of elements in each thread's fragment, as a typenum integer.
    type Length: Extent;

    #[doc(hidden)]
    const PARTITION: Partition;

    /// The number of threads that share the tile.
    const THREADS: u32 = Self::PARTITION.threads.count() as u32;

    /// The number of elements in one access.
    #[doc(alias = "kElementsPerAccess")]
    const ELEMENTS_PER_ACCESS: usize = Self::PARTITION.access_length();

    /// The extent of the tile.
    #[inline(always)]
    fn tile() -> Self::Coord {
        Self::Coord::from_ranks(Self::PARTITION.tile)
    }

    /// The number of accesses that a thread makes along each axis.
    #[inline(always)]
    fn iterations() -> Self::Coord {
        Self::Coord::from_ranks(const { Self::PARTITION.iterations() })
    }

    /// The distance between a thread's accesses along each axis, or the tile's extent where it makes only one.
    ///
    /// The accesses of [`SimtC`] and [`VoltaC`] come in clusters, and this is the distance within one.
    #[inline(always)]
    fn delta() -> Self::Coord {
        Self::Coord::from_ranks(const { Self::PARTITION.delta() })
    }

    /// Where the first element of `thread` lies in the tile. `thread` is taken modulo [`THREADS`](Self::THREADS).
    #[inline(always)]
    fn initial_offset(thread: u32) -> Self::Coord {
        Self::Coord::from_ranks(Self::PARTITION.threads.offset(thread))
    }

    /// Where element `index` of any thread's fragment lies, from that thread's first.
    #[inline]
    fn element_offset(index: usize) -> Self::Coord {
        Self::Coord::from_ranks(Self::PARTITION.elements.offset(index as u32))
    }
}

/// The thread map of an MMA's operand or accumulator, for an [`MmaTileIterator`](crate::iterator::MmaTileIterator).
///
/// ```
/// # use warploom::layout::{MmaMap, TensorOpA, TensorOpB};
/// # use warploom::shape::{Axis, Coordinate};
/// # use warploom::typenum::{U16, U32, U64};
/// /// How far one step of an iterator moves.
/// fn step<M: MmaMap>() -> i32 {
///     M::tile().ranks()[M::Axis::RANK]
/// }
///
/// // Both operands step along K.
/// assert_eq!([step::<TensorOpA<U64, U16>>(), step::<TensorOpB<U16, U32>>()], [16, 16]);
/// ```
pub trait MmaMap: ThreadMap<Coord = MatrixCoord> {
    /// The axis that steps follow: K for A and B, and rows for the accumulator.
    type Axis: Axis<Coord = MatrixCoord>;
}

macro_rules! mma_maps {
    ($($map:ident<$($parameter:ident),*> along $axis:ident),*) => {$(
        impl<$($parameter),*> MmaMap for $map<$($parameter),*>
        where
            Self: ThreadMap<Coord = MatrixCoord>,
        {
            type Axis = $axis;
        }
    )*};
}

mma_maps!(SimtA<Tile, Policy> along Columns, SimtB<Tile, Policy> along Rows, SimtC<Tile, Policy, Order> along Rows);
mma_maps!(VoltaA<M, L> along Columns, VoltaB<N, L> along Rows, VoltaC<M, N> along Rows);
mma_maps!(TensorOpA<M, K> along Columns, TensorOpB<K, N> along Rows, TensorOpC<M, N> along Rows);
mma_maps!(WarpgroupC<N> along Rows);

/// Checks the rules that the pitch-linear maps share, and returns the tile's extent in accesses.
#[track_caller]
const fn count_accesses(tile: [i32; 2], access: [i32; 2], threads: i32) -> [i32; 2] {
    rule!(
        tile[0] > 0 && tile[1] > 0 && threads > 0,
        "a {} x {} tile for {} threads is empty",
        tile[0],
        tile[1],
        threads
    );
    rule!(access[0].count_ones() == 1, "an access of {} elements is not a power of two wide", access[0]);
    rule!(
        tile[0] % access[0] == 0 && tile[1] % access[1] == 0,
        "accesses of {} x {} elements do not divide a {} x {} tile",
        access[0],
        access[1],
        tile[0],
        tile[1],
    );
    let accesses = [tile[0] / access[0], tile[1] / access[1]];
    rule!(
        accesses[0] * accesses[1] % threads == 0,
        "the {} accesses of a {} x {} tile do not divide among {} threads",
        accesses[0] * accesses[1],
        tile[0],
        tile[1],
        threads,
    );
    accesses
}
