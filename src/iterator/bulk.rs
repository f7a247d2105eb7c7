//! The iterator whose tiles TMA, Hopper's copy engine, moves.

use core::marker::PhantomData;
use core::panic::Location;

use super::cursor::along;
use crate::backend::{BulkTile, Hopper, MapAxes, Panels, Pointer, Shared, Site, TensorMap, TensorMapMut};
use crate::layout::Layout;
use crate::rule::rule;
use crate::shape::{Axis, Count, Dims, MatrixCoord, PitchLinearCoord};
use crate::tensor::{Element, View};
use crate::unroll;

/// A tile iterator that copies whole tiles between global and shared memory by TMA (bulk copies). It needs sm_90a.
///
/// It walks a [`TensorMap`] or a [`TensorMapMut`], whose type gives the tile. It starts with the tile at its origin,
/// and each step moves one whole tile along the axis `A`. One thread copies the whole tile, so there is no thread map
/// and no fragment. At position `p`, a load sets each `coord` of the tile in shared memory to
///
/// ```text
/// shared[layout(coord)] = matrix[origin + p * step + coord]
/// ```
///
/// where `step` is the tile's extent along `A`, and 0 along the other axis. A store copies the other way. As with a
/// predicated iterator, an element outside the matrix loads as zero and is never stored.
///
/// It walks tiles of 8 x 8 along the columns here, from row 1. Each cell is its position, and the edge cuts the last
/// tile.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("walk-tma"))]
///
/// ```
/// # use warploom::backend::{Hopper, Simulator, TensorMap};
/// # use warploom::{iterator::BulkTileIterator, layout::{AsRowMajor, Swizzled128}, prelude::*};
/// # use warploom::{shape::MatrixShape, tensor::Matrix, typenum::{U8, U32}};
/// type Tile = MatrixShape<U8, U32>;
/// type Map<B> = TensorMap<B, u32, AsRowMajor<Swizzled128<u32>>, Tile>;
///
/// #[warploom::kernel(threads = 1, shared_bytes = 1024 + 8)]
/// fn second_tile<B: Hopper>(thread: B, x: Map<B>, corner: GlobalMut<B, u32>) {
///     let (staged, mbarrier) = (thread.shared::<u32>(), thread.shared::<u64>().offset(128));
///     thread.init_phases(mbarrier, 1);
///     thread.barrier();
///     let mut tiles = BulkTileIterator::<_, Rows>::new(x, 0, MatrixCoord::default());
///     tiles.advance();
///     thread.arrive_expecting(mbarrier, 1024);
///     tiles.load(View::packed(staged, Tile::EXTENT), mbarrier);
///     thread.wait_for_phase(mbarrier, 0);
///     corner.write(staged.read());
/// }
///
/// let (x, mut corner) = (Vec::from_iter(0..10 * 32), [0]);
/// assert!(SecondTile::simulate(&Simulator::new(), 1, Matrix::row_major(&x, 10, 32), &mut corner).is_clean());
/// assert_eq!(corner, [8 * 32]);
/// ```
///
/// [`Pipeline`](super::Pipeline) has an example that keeps several loads in flight.
///
/// # Compile-time rules
///
/// The layout is a [`Swizzled`](crate::layout::Swizzled) one for elements of this size. The tile is whole panels of 8
/// to 256 lines, in eights: see [tensor maps](crate::manual::tensor_cores#tensor-maps).
#[doc(alias = "make_tma_copy")]
#[doc(alias = "TMA", alias = "cp.async.bulk.tensor")]
#[derive(Clone, Copy)]
pub struct BulkTileIterator<Map, A> {
    map: Map,
    /// The indices along the axes before the last two, from the last.
    outer: [i32; 3],
    origin: MatrixCoord,
    axis: PhantomData<A>,
}

/// Counts the TMA boxes in a tile: one instruction for each panel.
struct Boxes<T, L, Tile>(PhantomData<(T, L, Tile)>);

impl<T, L: Layout, Tile: BulkTile> Count for Boxes<T, L, Tile> {
    const COUNT: usize = Panels::of::<T, L, Tile>().count;
}

macro_rules! moves {
    ($($map:ident),*) => {$(
        impl<B: Hopper, T: Element, L: Layout<Coord = MatrixCoord>, Tile: BulkTile, Axes: MapAxes, A: Axis<Coord = MatrixCoord>>
            BulkTileIterator<$map<B, T, L, Tile, Axes>, A>
        {
            /// The iterator whose tiles start at `origin`, which has an index for every axis of the map. Along a line,
            /// it must be a multiple of 16 bytes.
            #[inline(always)]
            pub(crate) fn starting_at(map: $map<B, T, L, Tile, Axes>, origin: <Axes::Extents as Dims>::Coord) -> Self {
                let from_last = |count: usize| Axes::Extents::RANK.checked_sub(count).map_or(0, |axis| origin.as_ref()[axis]);
                let (outer, origin) = ([from_last(3), from_last(4), from_last(5)], MatrixCoord::new(from_last(2), from_last(1)));
                Self { map, outer, origin, axis: PhantomData }
            }

            /// Makes `count` steps along the axis `A`, or steps back if `count` is negative.
            #[inline(always)]
            pub fn step(&mut self, count: i32) {
                self.move_tiles(along(A::RANK, count));
            }

            /// Steps forwards once.
            #[inline(always)]
            pub fn advance(&mut self) {
                self.step(1);
            }

            /// Moves by whole tiles along each axis.
            #[inline(always)]
            pub fn move_tiles(&mut self, tiles: MatrixCoord) {
                self.origin = self.origin + MatrixCoord::new(tiles.row * Tile::TILE.row, tiles.column * Tile::TILE.column);
            }

            /// Calls `copy` with each panel's coordinates in the tensor, and its address in `staged`.
            #[inline(always)]
            fn for_each_panel(&self, staged: View<Shared<B, T>, L>, mut copy: impl FnMut(&[i32], B::SharedAddress)) {
                let (origin, width) = (L::to_pitch_linear(self.origin), const { Panels::of::<T, L, Tile>().extent.contiguous });
                unroll!(B, Boxes<T, L, Tile>, |panel| {
                    let within = PitchLinearCoord::new(panel as i32 * width, 0);
                    let pointer = staged.pointer.offset(staged.layout.offset(L::from_pitch_linear(within)));
                    let at = [origin.contiguous + within.contiguous, origin.strided, self.outer[0], self.outer[1], self.outer[2]];
                    copy(&at[..Axes::Extents::RANK], pointer.address());
                });
            }
        }
    )*};
}

moves!(TensorMap, TensorMapMut);

impl<Map, A> BulkTileIterator<Map, A> {
    /// Makes the iterator whose tiles start at `origin`, in matrix `batch` of the map: 0, unless the map is batched.
    ///
    /// Along a line, the origin must be a multiple of 16 bytes.
    #[inline(always)]
    pub fn new(map: Map, batch: u32, origin: MatrixCoord) -> Self {
        Self { map, outer: [batch as i32, 0, 0], origin, axis: PhantomData }
    }

    /// Moves the iterator to `indices` along the axes of the tensor that come before its last two.
    ///
    /// An index that is out of range gives a tile of zeros.
    ///
    /// # Compile-time rules
    ///
    /// There are at most 3 indices.
    #[must_use]
    #[inline(always)]
    pub fn within<const N: usize>(mut self, indices: [i32; N]) -> Self {
        const { rule!(N <= 3, "a tensor map has at most 3 axes before its last two, not {}", N) }
        self.outer = core::array::from_fn(|axis| if axis < N { indices[N - 1 - axis] } else { 0 });
        self
    }
}

impl<B: Hopper, T: Element, L: Layout<Coord = MatrixCoord>, Tile: BulkTile, Axes: MapAxes, A: Axis<Coord = MatrixCoord>>
    BulkTileIterator<TensorMap<B, T, L, Tile, Axes>, A>
{
    /// The bytes that an mbarrier must expect for one load, even where the tile crosses the edge of the matrix.
    pub const BYTES: u32 = (Tile::TILE.row * Tile::TILE.column) as u32 * size_of::<T>() as u32;

    /// Starts a TMA load of the tile to the start of `to`.
    ///
    /// The tile is there once a thread has [waited](Hopper::wait_for_phase) for the phase of the mbarrier `barrier`
    /// that [expects](Hopper::arrive_expecting) its bytes.
    #[doc(alias = "SM90_TMA_LOAD")]
    #[inline(always)]
    #[track_caller]
    pub fn load(&self, to: View<Shared<B, T>, L>, barrier: Shared<B, u64>) {
        self.load_to(Location::caller(), to, barrier, 0);
    }

    /// Starts a multicast TMA load of the tile, to each block of the cluster that has its bit set in `ranks`.
    ///
    /// It is a [`load`](Self::load) to the addresses of `to` and `barrier` in each of those blocks. With no bit set, it
    /// does nothing.
    #[doc(alias = "SM90_TMA_LOAD_MULTICAST")]
    #[doc(alias = "multicast")]
    #[inline(always)]
    #[track_caller]
    pub fn broadcast(&self, to: View<Shared<B, T>, L>, barrier: Shared<B, u64>, ranks: u16) {
        if ranks != 0 {
            self.load_to(Location::caller(), to, barrier, ranks);
        }
    }

    /// Starts to bring the current tile into the L2 cache: `cp.async.bulk.prefetch.tensor`.
    ///
    /// It is only a hint, and races with nothing. So a kernel that `starts_early` may call it before
    /// [`wait_for_previous_launch`](Hopper::wait_for_previous_launch), on any tensor.
    #[doc(alias = "cp.async.bulk.prefetch.tensor")]
    #[inline(always)]
    pub fn prefetch(&self) {
        let thread = self.map.buffer().thread();
        self.for_each_panel(
            View::packed(thread.shared(), Tile::TILE),
            #[inline(always)]
            |at, _| thread.bulk_prefetch(self.map.number, at),
        );
    }

    #[inline(always)]
    fn load_to(&self, site: Site, to: View<Shared<B, T>, L>, barrier: Shared<B, u64>, ranks: u16) {
        self.for_each_panel(
            to,
            #[inline(always)]
            |at, to| barrier.thread().bulk_load(site, self.map.number, at, to, barrier, ranks),
        );
    }
}

impl<B: Hopper, T: Element, L: Layout<Coord = MatrixCoord>, Tile: BulkTile, Axes: MapAxes, A: Axis<Coord = MatrixCoord>>
    BulkTileIterator<TensorMapMut<B, T, L, Tile, Axes>, A>
{
    /// Starts a TMA store from the start of `from` to the tile, whose origin must not be negative.
    ///
    /// The threads that wrote `from` must have [fenced](Hopper::fence_stores) it. [Commit](Hopper::commit_bulk_stores)
    /// the store, and [wait](Hopper::wait_for_bulk_stores) for it before `from` is reused or the block ends.
    #[doc(alias = "SM90_TMA_STORE")]
    #[inline(always)]
    #[track_caller]
    pub fn store(&self, from: View<Shared<B, T>, L>) {
        let (site, thread) = (Location::caller(), from.pointer.thread());
        self.for_each_panel(
            from,
            #[inline(always)]
            |at, from| thread.bulk_store(site, self.map.number, at, from),
        );
    }
}
