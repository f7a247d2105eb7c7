//! The iterator over the operands and the accumulator of a warp's MMAs.

use core::marker::PhantomData;

use typenum::U1;

use super::traits::Walk;
use super::{Predicates, RegularTileIterator, TileIterator, TileIteratorMut};
use crate::Sealed;
use crate::backend::{Pointer, PointerMut};
use crate::layout::{Layout, MmaMap};
use crate::rule::rule;
use crate::shape::{Axis, Extent, MatrixCoord};
use crate::tensor::{Fragment, View};

/// A warp-level tile iterator over one operand of an MMA, or over its accumulator.
///
/// The [`MmaMap`] `M` says which operand, and for which instruction. `new` takes the lane, and bounds are not checked.
/// The iterator starts with the tile at its origin, and each step moves one whole tile along the map's
/// [axis](MmaMap::Axis), which is K for A and B, and rows for the accumulator.
///
/// With K split among `Partitions` warps (sliced K), each takes `GroupSize` elements of K in turn. After the steps that
/// cover its own group, the iterator skips the groups of the others. At position `p`, element `e` of lane `l` is at
///
/// ```text
/// tile(p) = p + floor(p / g) * g * (Partitions - 1)
/// layout(origin + tile(p) * step + M::initial_offset(l) + M::element_offset(e))
/// ```
///
/// where `g` is the number of tiles in a group, and `step` is the tile's extent along the axis, and 0 along the other.
/// With one partition, `tile(p)` is `p`.
///
/// Any matrix layout gives the right elements, and these make each access one vector:
///
/// | map | layout |
/// |---|---|
/// | [`SimtA`](crate::layout::SimtA) | `ColumnMajor`, or for `dp4a` `ColumnMajorInterleaved<U4>` |
/// | [`SimtB`](crate::layout::SimtB) | `RowMajor`, or for `dp4a` `RowMajorInterleaved<U4>` |
/// | [`SimtC`](crate::layout::SimtC) | the map's own order: `RowMajor` or `ColumnMajor` |
/// | [`VoltaA`](crate::layout::VoltaA) | `ColumnMajorVoltaCongruous` or `RowMajorVoltaCrosswise` |
/// | [`VoltaB`](crate::layout::VoltaB) | `RowMajorVoltaBCongruous` or `ColumnMajorVoltaCrosswise` |
/// | [`VoltaC`](crate::layout::VoltaC) | `RowMajor` |
///
/// Two lanes walk A along K, as the first of two partitions with groups of two. Each cell is `position:lane`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("walk-sliced-k"))]
///
/// ```
/// # use warploom::{backend::Simulator, iterator::MmaTileIterator, layout::{SimtA, SimtPolicy}, prelude::*};
/// # use warploom::{shape::{GemmShape, MatrixShape}, typenum::{U1, U2}};
/// // A warp of one lane, whose tile of A is one element. K has two partitions, in groups of two.
/// type Map = SimtA<MatrixShape<U1, U1>, SimtPolicy<MatrixShape<U1, U1>, RowMajor, GemmShape<U1, U1, U1>>>;
/// type Tiles<P> = MmaTileIterator<P, ColumnMajor, Map, U2, U2>;
///
/// #[warploom::kernel(threads = 1)]
/// fn first_partition<B: Backend>(_thread: B, a: Global<B, i32>, out: GlobalMut<B, i32>) {
///     let mut tiles = Tiles::new(View::packed(a, MatrixCoord::new(1, 8)), 0, MatrixCoord::default());
///     for position in 0..4 {
///         out.offset(position).store(tiles.load_and_advance());
///     }
/// }
///
/// let mut out = [0; 4];
/// assert!(FirstPartition::simulate(&Simulator::new(), 1, &[0, 1, 2, 3, 4, 5, 6, 7], &mut out).is_clean());
/// assert_eq!(out, [0, 1, 4, 5]);
/// ```
///
/// [`Ampere`](crate::backend::Ampere) has an example that stores a tensor core's accumulator.
///
/// # Compile-time rules
///
/// - `Partitions` is not 0. If it is over 1, `GroupSize` is a positive multiple of the tile's extent along the axis.
/// - A layout that is made for one size of element gets elements of that size.
#[doc(alias = "MmaSimtTileIterator")]
#[doc(alias = "MmaVoltaTensorOpMultiplicandTileIterator", alias = "MmaVoltaTensorOpAccumulatorTileIterator")]
pub struct MmaTileIterator<P, L, M: MmaMap, Partitions = U1, GroupSize = U1> {
    tiles: RegularTileIterator<P, L, M, M::Axis>,
    k_group_index: i32,
    partitions: PhantomData<(Partitions, GroupSize)>,
}

impl<P: Copy, L: Copy, M: MmaMap, Partitions, GroupSize> Copy for MmaTileIterator<P, L, M, Partitions, GroupSize> {}

impl<P: Copy, L: Copy, M: MmaMap, Partitions, GroupSize> Clone for MmaTileIterator<P, L, M, Partitions, GroupSize> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<P, L, M: MmaMap, Partitions, GroupSize> Sealed for MmaTileIterator<P, L, M, Partitions, GroupSize> {}

impl<P, L, M: MmaMap, Partitions: Extent, GroupSize: Extent> MmaTileIterator<P, L, M, Partitions, GroupSize> {
    /// The steps in a group, and the tiles skipped after it.
    const SKIP: (i32, i32) = skip(M::PARTITION.tile[M::Axis::RANK], Partitions::VALUE as i32, GroupSize::VALUE as i32);

    /// Sets how many steps of the current group count as taken, and so when the next skip comes. It does not move.
    #[doc(alias = "set_kgroup_index")]
    #[inline(always)]
    pub fn set_k_group_index(&mut self, index: i32) {
        self.k_group_index = index.rem_euclid(Self::SKIP.0);
    }
}

impl<P: Pointer, L: Layout<Coord = MatrixCoord>, M: MmaMap, Partitions: Extent, GroupSize: Extent> TileIterator
    for MmaTileIterator<P, L, M, Partitions, GroupSize>
{
    type View = View<P, L>;
    type Coord = MatrixCoord;
    type Fragment = Fragment<P::Element, M::Length>;
    const WALK: Walk = Walk { skip: Self::SKIP, ..RegularTileIterator::<P, L, M, M::Axis>::WALK };

    #[inline(always)]
    fn new(view: View<P, L>, lane: u32, origin: MatrixCoord) -> Self {
        Self { tiles: RegularTileIterator::within_tile(view, lane, origin), k_group_index: 0, partitions: PhantomData }
    }

    #[inline(always)]
    fn coordinate(&self, index: usize) -> MatrixCoord {
        self.tiles.coordinate(index)
    }

    #[inline(always)]
    fn load_with(&self, offset: MatrixCoord, predicates: Predicates) -> Self::Fragment {
        self.tiles.load_with(offset, predicates)
    }

    #[inline(always)]
    fn step(&mut self, count: i32) {
        let (steps, skipped) = Self::SKIP;
        let index = self.k_group_index + count;
        self.tiles.step(count + index.div_euclid(steps) * skipped);
        self.k_group_index = index.rem_euclid(steps);
    }

    /// Moves by whole tiles. Unlike a step, this skips nothing and leaves the count towards the next skip as it is.
    #[inline(always)]
    fn move_tiles(&mut self, tiles: MatrixCoord) {
        self.tiles.move_tiles(tiles);
    }

    #[inline(always)]
    fn move_elements(&mut self, elements: i64) {
        self.tiles.move_elements(elements);
    }
}

impl<P: PointerMut, L: Layout<Coord = MatrixCoord>, M: MmaMap, Partitions: Extent, GroupSize: Extent> TileIteratorMut
    for MmaTileIterator<P, L, M, Partitions, GroupSize>
{
    #[inline(always)]
    fn store_with(&self, offset: MatrixCoord, predicates: Predicates, fragment: Self::Fragment) {
        self.tiles.store_with(offset, predicates, fragment);
    }
}

#[track_caller]
const fn skip(depth: i32, partitions: i32, group_size: i32) -> (i32, i32) {
    rule!(partitions > 0, "K cannot have {} partitions", partitions);
    rule!(
        partitions == 1 || (group_size > 0 && group_size % depth == 0),
        "a partition's group of {} is not a multiple of the tile's depth, {}",
        group_size,
        depth,
    );
    let steps = if partitions == 1 { 1 } else { group_size / depth };
    (steps, steps * (partitions - 1))
}
