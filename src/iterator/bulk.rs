//! The iterator whose tiles Hopper's copy engine moves.

use core::marker::PhantomData;
use core::panic::Location;

use super::cursor::along;
use crate::backend::{BulkTile, Hopper, Panels, Pointer, Shared, Site, TensorMap, TensorMapMut};
use crate::layout::Layout;
use crate::shape::{Axis, Count, MatrixCoord, PitchLinearCoord};
use crate::tensor::{Element, View};
use crate::unroll;

/// Walks the tiles of a [`TensorMap`] or a [`TensorMapMut`], in order along the axis `A`.
///
/// It moves as the other iterators do, but one thread copies a whole tile, between global and shared memory, and no
/// fragment comes between. As with a predicated iterator, an element outside the matrix loads as zero and is never
/// stored.
///
/// [`Pipeline`](super::Pipeline) has an example.
#[doc(alias = "TMA", alias = "cp.async.bulk.tensor")]
#[derive(Clone, Copy)]
pub struct BulkTileIterator<Map, A> {
    map: Map,
    batch: u32,
    origin: MatrixCoord,
    axis: PhantomData<A>,
}

/// The instructions that move a tile.
struct Boxes<T, L, Tile>(PhantomData<(T, L, Tile)>);

impl<T, L: Layout, Tile: BulkTile> Count for Boxes<T, L, Tile> {
    const COUNT: usize = Panels::of::<T, L, Tile>().count;
}

macro_rules! moves {
    ($($map:ident),*) => {$(
        impl<B: Hopper, T: Element, L: Layout<Coord = MatrixCoord>, Tile: BulkTile, A: Axis<Coord = MatrixCoord>>
            BulkTileIterator<$map<B, T, L, Tile>, A>
        {
            /// Raises the position by `count`, which may be negative.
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

            /// Calls `copy` with each panel's place in the matrix, and in `staged`.
            #[inline(always)]
            fn for_each_panel(&self, staged: View<Shared<B, T>, L>, mut copy: impl FnMut([i32; 3], B::SharedAddress)) {
                let (origin, width) = (L::to_pitch_linear(self.origin), const { Panels::of::<T, L, Tile>().extent.contiguous });
                unroll!(B, Boxes<T, L, Tile>, |panel| {
                    let within = PitchLinearCoord::new(panel as i32 * width, 0);
                    let pointer = staged.pointer.offset(staged.layout.offset(L::from_pitch_linear(within)));
                    copy([origin.contiguous + within.contiguous, origin.strided, self.batch as i32], pointer.address());
                });
            }
        }
    )*};
}

moves!(TensorMap, TensorMapMut);

impl<Map, A> BulkTileIterator<Map, A> {
    /// The iterator whose tiles start at `origin`, in matrix `batch` of the map: 0, unless it is batched. Along a line,
    /// the origin must be a multiple of 16 bytes.
    #[inline(always)]
    pub fn new(map: Map, batch: u32, origin: MatrixCoord) -> Self {
        Self { map, batch, origin, axis: PhantomData }
    }
}

impl<B: Hopper, T: Element, L: Layout<Coord = MatrixCoord>, Tile: BulkTile, A: Axis<Coord = MatrixCoord>>
    BulkTileIterator<TensorMap<B, T, L, Tile>, A>
{
    /// The bytes that a load brings to a barrier, even where the tile crosses the edge of the matrix.
    pub const BYTES: u32 = (Tile::TILE.row * Tile::TILE.column) as u32 * size_of::<T>() as u32;

    /// Starts copying the tile to the start of `to`. It is there once a thread has
    /// [waited](Hopper::wait_for_phase) for the phase of `barrier` that [expects](Hopper::arrive_expecting) its bytes.
    #[inline(always)]
    #[track_caller]
    pub fn load(&self, to: View<Shared<B, T>, L>, barrier: Shared<B, u64>) {
        self.load_to(Location::caller(), to, barrier, 0);
    }

    /// As `load`, to the same addresses in each block of the cluster that has its bit set in `ranks`.
    #[doc(alias = "multicast")]
    #[inline(always)]
    #[track_caller]
    pub fn broadcast(&self, to: View<Shared<B, T>, L>, barrier: Shared<B, u64>, ranks: u16) {
        if ranks != 0 {
            self.load_to(Location::caller(), to, barrier, ranks);
        }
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

impl<B: Hopper, T: Element, L: Layout<Coord = MatrixCoord>, Tile: BulkTile, A: Axis<Coord = MatrixCoord>>
    BulkTileIterator<TensorMapMut<B, T, L, Tile>, A>
{
    /// Starts copying the start of `from` to the tile, whose origin must not be negative. Whoever wrote `from` must
    /// have [fenced](Hopper::fence_stores) it. [Commit](Hopper::commit_bulk_stores) the store, and
    /// [wait](Hopper::wait_for_bulk_stores) for it before `from` is reused or the block ends.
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
