//! Tiles between global and shared memory, by TMA.

use core::marker::PhantomData;
use core::panic::Location;

use typenum::U0;

use super::{SharedTile, Tile};
use crate::backend::{BulkTile, Hopper, MapAxes, Pointer, Shared, TensorMap, TensorMapMut};
use crate::iterator::BulkTileIterator;
use crate::layout::{AsRowMajor, MatrixLayout, Swizzled128, ThreadMap};
use crate::rule::rule;
use crate::shape::{Dims, Extent, MatrixCoord, MatrixShape, Rows};
use crate::tensor::Element;

/// A kernel's parameter for TMA loads: the tensor map of a tensor with the extents `Axes`, in tiles of `R` x `C`.
///
/// The host passes a [`Tensor`](crate::tensor::Tensor), and the launch makes the [`TensorMap`]. The tiles span the last
/// two axes, and [`TmaLoads`] brings each into a [`SharedTile`] of the layout `L`. It needs sm_90a.
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// # use warploom::tile::{ByTma, Ring, SharedStorage, SharedTile};
/// use warploom::tile::TmaInput;
///
/// # type Stages<B> = Ring<SharedTile<B, i32, U64, U32>, U1, ByTma<U1>>;
/// type Batches<B> = TmaInput<B, i32, U64, U32, (i32, i32, i32)>;
///
/// #[warploom::kernel(threads = 128, shared_bytes = Stages::<B>::BYTES)]
/// fn last_batch<B: Hopper>(thread: B, x: Batches<B>, y: Tensor<GlobalMut<B, i32>, (i32, i32)>) {
///     let mut ring = Stages::new(thread);
///     if thread.thread_index() == 0 {
///         let (stage, tma) = ring.acquire();
///         tma.load(stage, x, [x.extents().0 - 1, 0, 0]);
///     }
///     ring.wait().load::<WarpgroupC<U32>>().store(y, [0, 0]);
/// }
///
/// let (x, mut y) = (Tensor::row_major(&[1, 2, 3, 4, 5, 6, 7, 8][..], (2, 1, 4)), [9; 5]);
/// assert!(LastBatch::simulate(&Simulator::new(), 1, x, Tensor::row_major(&mut y, (1, 5))).is_clean());
/// assert_eq!(y, [5, 6, 7, 8, 0]);
/// ```
#[doc(alias = "make_tma_copy", alias = "CUtensorMap")]
pub type TmaInput<B, T, R, C, Axes, L = AsRowMajor<Swizzled128<T>>> = TensorMap<B, T, L, MatrixShape<R, C>, Axes>;

/// A kernel's parameter for TMA stores: the tensor map of a tensor with the extents `Axes`, in tiles of `R` x `C`.
///
/// The host passes a mutable [`Tensor`](crate::tensor::Tensor), and the launch makes the [`TensorMapMut`].
/// [`Tile::store_by_tma`] stores to it. It needs sm_90a.
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{SharedStorage, SharedTile, Tile, TmaOutput};
///
/// type Staging<B> = SharedTile<B, i32, U64, U32>;
///
/// /// Each block fills one batch with its own number.
/// #[warploom::kernel(threads = 128, shared_bytes = Staging::<B>::BYTES)]
/// fn number<B: Hopper>(thread: B, out: TmaOutput<B, i32, U64, U32, (i32, i32, i32)>) {
///     let (staging, batch) = (Staging::new(thread), thread.block_index().x as i32);
///     let tile = Tile::<B, i32, WarpgroupC<U32>>::zero(thread) + batch;
///     tile.store_by_tma(staging, |tma| tma.store(staging, out, [batch, 0, 0]));
///     thread.wait_for_bulk_stores::<U0>();
/// }
///
/// let mut out = [9; 8];
/// assert!(Number::simulate(&Simulator::new(), 2, Tensor::row_major(&mut out, (2, 1, 4))).is_clean());
/// assert_eq!(out, [0, 0, 0, 0, 1, 1, 1, 1]);
/// ```
pub type TmaOutput<B, T, R, C, Axes, L = AsRowMajor<Swizzled128<T>>> = TensorMapMut<B, T, L, MatrixShape<R, C>, Axes>;

type Coord<Axes> = <<Axes as MapAxes>::Extents as Dims>::Coord;

/// The producer's handle for the TMA loads that fill one stage of a [`Ring`](super::Ring). It needs sm_90a.
///
/// The ring's `acquire` gives it. The loads must fill all the stage's tiles, since its mbarrier expects that many
/// bytes. `origin` has an index for each axis of the tensor, and an element outside the tensor loads as zero.
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{ByTma, Ring, SharedStorage, SharedTile, TmaInput};
///
/// type Stages<B> = Ring<SharedTile<B, i32, U64, U32>, U1, ByTma<U1, U2>>;
/// type Halves<B> = TmaInput<B, i32, U32, U32, (i32, i32)>;
///
/// /// Each block of the cluster loads 32 rows, and both get all 64.
/// #[warploom::kernel(threads = 128, shared_bytes = Stages::<B>::BYTES, cluster = 2)]
/// fn twice<B: Hopper>(thread: B, x: Halves<B>, y: Tensor<GlobalMut<B, i32>, (i32, i32)>) {
///     let (mut ring, is_producer) = (Stages::new(thread), thread.thread_index() == 0);
///     if is_producer {
///         let (stage, tma) = ring.acquire();
///         tma.multicast(stage, x, [0, 0]);
///     }
///     ring.wait().load::<WarpgroupC<U32>>().store(y, [64 * thread.cluster_rank() as i32, 0]);
///     ring.release();
///     if is_producer {
///         ring.drain();
///     }
/// }
///
/// let (x, mut y) = (Vec::from_iter(0..256), [0; 512]);
/// let (from, to) = (Tensor::row_major(&x[..], (64, 4)), Tensor::row_major(&mut y[..], (128, 4)));
/// assert!(Twice::simulate(&Simulator::new(), 2, from, to).is_clean());
/// assert_eq!(y[..], x.repeat(2));
/// ```
pub struct TmaLoads<B: Hopper, Cluster> {
    mbarrier: Shared<B, u64>,
    cluster: PhantomData<Cluster>,
}

impl<B: Hopper, Cluster: Extent> TmaLoads<B, Cluster> {
    #[inline(always)]
    pub(super) fn new(mbarrier: Shared<B, u64>) -> Self {
        Self { mbarrier, cluster: PhantomData }
    }

    /// Starts a TMA load of the tile at `origin` into `to`.
    ///
    /// # Compile-time rules
    ///
    /// The tensor map's tile has the shape of `to`.
    #[doc(alias = "SM90_TMA_LOAD", alias = "cp.async.bulk.tensor")]
    #[inline(always)]
    #[track_caller]
    pub fn load<T: Element, R: Extent, C: Extent, L: MatrixLayout, Shape: BulkTile, Axes: MapAxes>(
        &self,
        to: SharedTile<B, T, R, C, L>,
        from: TensorMap<B, T, L, Shape, Axes>,
        origin: Coord<Axes>,
    ) {
        const { check_shares(MatrixShape::<R, C>::EXTENT, Shape::TILE, 1) }
        BulkTileIterator::<TensorMap<_, _, _, _, _>, Rows>::starting_at(from, origin)
            .load(to.aligned_view(), self.mbarrier);
    }

    /// Starts a TMA multicast of the tile at `origin` into `to`, in every block of the cluster.
    ///
    /// Each block calls this, loads its share of the tile, and sends that to all.
    ///
    /// # Compile-time rules
    ///
    /// The tensor map's tile is one share: `to`, with its rows or its columns divided by the blocks of the cluster.
    #[doc(alias = "SM90_TMA_LOAD_MULTICAST")]
    #[inline(always)]
    #[track_caller]
    pub fn multicast<T: Element, R: Extent, C: Extent, L: MatrixLayout, Shape: BulkTile, Axes: MapAxes>(
        &self,
        to: SharedTile<B, T, R, C, L>,
        from: TensorMap<B, T, L, Shape, Axes>,
        origin: Coord<Axes>,
    ) {
        const { check_shares(MatrixShape::<R, C>::EXTENT, Shape::TILE, Cluster::VALUE as i32) }
        let mut tiles = BulkTileIterator::<TensorMap<_, _, _, _, _>, Rows>::starting_at(from, origin);
        if Cluster::VALUE == 1 {
            return tiles.load(to.aligned_view(), self.mbarrier);
        }
        let rank = self.mbarrier.thread().cluster_rank();
        let share = if Shape::TILE.row as usize == R::VALUE { [0, rank] } else { [rank, 0] };
        tiles.move_tiles(MatrixCoord::new(share[0] as i32, share[1] as i32));
        tiles.broadcast(to.moved::<R, C>(Shape::TILE, share).aligned_view(), self.mbarrier, (1 << Cluster::VALUE) - 1);
    }
}

/// The handle for TMA stores from shared memory, which [`Tile::store_by_tma`] gives to one thread. It needs sm_90a.
///
/// One staged tile can go to several places:
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{SharedStorage, SharedTile, Tile, TmaOutput, TmaStores};
///
/// type Staging<B> = SharedTile<B, i32, U64, U32>;
///
/// #[warploom::kernel(threads = 128, shared_bytes = Staging::<B>::BYTES)]
/// fn repeat<B: Hopper>(thread: B, out: TmaOutput<B, i32, U64, U32, (i32, i32)>) {
///     let staging = Staging::new(thread);
///     let tile = Tile::<B, i32, WarpgroupC<U32>>::from_fn(thread, |_, column| column);
///     tile.store_by_tma(staging, |tma: TmaStores<B>| {
///         tma.store(staging, out, [0, 0]);
///         tma.store(staging, out, [0, 32]);
///     });
///     thread.wait_for_bulk_stores::<U0>();
/// }
///
/// let mut out = [0; 36];
/// assert!(Repeat::simulate(&Simulator::new(), 1, Tensor::row_major(&mut out, (1, 36))).is_clean());
/// assert_eq!(out[30..], [30, 31, 0, 1, 2, 3]);
/// ```
pub struct TmaStores<B>(PhantomData<B>);

impl<B: Hopper> TmaStores<B> {
    /// Starts a TMA store of `from` at `origin`, which must not be negative. Elements outside the tensor are skipped.
    ///
    /// # Compile-time rules
    ///
    /// The tensor map's tile has the shape of `from`.
    #[doc(alias = "SM90_TMA_STORE")]
    #[inline(always)]
    #[track_caller]
    pub fn store<T: Element, R: Extent, C: Extent, L: MatrixLayout, Shape: BulkTile, Axes: MapAxes>(
        &self,
        from: SharedTile<B, T, R, C, L>,
        to: TensorMapMut<B, T, L, Shape, Axes>,
        origin: Coord<Axes>,
    ) {
        const { check_shares(MatrixShape::<R, C>::EXTENT, Shape::TILE, 1) }
        BulkTileIterator::<TensorMapMut<_, _, _, _, _>, Rows>::starting_at(to, origin).store(from.aligned_view());
    }
}

impl<B: Hopper, T: Element, M: ThreadMap> Tile<B, T, M> {
    /// Stores the tile by TMA: writes it to `staging`, and has one thread call `stores` to send it on. It needs sm_90a.
    ///
    /// It first waits until the stores of the last such call have read their shared memory. Before the block ends, call
    /// [`wait_for_bulk_stores`](Hopper::wait_for_bulk_stores).
    ///
    /// ```
    /// use warploom::backend::{Hopper, Simulator};
    /// use warploom::layout::WarpgroupC;
    /// use warploom::tensor::Tensor;
    /// use warploom::tile::{SharedStorage, SharedTile, Tile, TmaOutput};
    /// use warploom::typenum::{U0, U32, U64};
    ///
    /// type Staging<B> = SharedTile<B, i32, U64, U32>;
    ///
    /// #[warploom::kernel(threads = 128, shared_bytes = Staging::<B>::BYTES)]
    /// fn number_rows<B: Hopper>(thread: B, out: TmaOutput<B, i32, U64, U32, (i32, i32)>) {
    ///     let (staging, rows) = (Staging::new(thread), Tile::<B, i32, WarpgroupC<U32>>::from_fn(thread, |row, _| row));
    ///     rows.store_by_tma(staging, |tma| tma.store(staging, out, [0, 0]));
    ///     thread.wait_for_bulk_stores::<U0>();
    /// }
    ///
    /// let mut out = [0; 8];
    /// assert!(NumberRows::simulate(&Simulator::new(), 1, Tensor::row_major(&mut out, (2, 4))).is_clean());
    /// assert_eq!(out, [0, 0, 0, 0, 1, 1, 1, 1]);
    /// ```
    ///
    /// # Compile-time rules
    ///
    /// `staging` has the tile's shape.
    #[inline(always)]
    #[track_caller]
    pub fn store_by_tma(
        self,
        staging: SharedTile<B, T, impl Extent, impl Extent, impl MatrixLayout>,
        stores: impl FnOnce(TmaStores<B>),
    ) {
        let (thread, site) = (self.thread, Location::caller());
        thread.wait_for_bulk_stores::<U0>();
        thread.team_barrier(site, M::THREADS);
        staging.store(self);
        thread.fence_stores();
        thread.team_barrier(site, M::THREADS);
        if thread.thread_index().is_multiple_of(M::THREADS) {
            stores(TmaStores(PhantomData));
            thread.commit_bulk_stores();
        }
    }
}

#[track_caller]
const fn check_shares(whole: MatrixCoord, share: MatrixCoord, count: i32) {
    let (MatrixCoord { row: rows, column: columns }, MatrixCoord { row, column }) = (whole, share);
    let fits = rows == count * row && columns == column || rows == row && columns == count * column;
    rule!(
        fits || count > 1,
        "the tensor map moves tiles of {} x {}, but the shared tile is {} x {}: give both one shape, or take a `part`",
        row,
        column,
        rows,
        columns,
    );
    rule!(
        fits,
        "each of {} blocks multicasts its share of a {} x {} tile, but the tensor map moves {} x {}",
        count,
        rows,
        columns,
        row,
        column
    );
}
