//! An operand's path from global memory, through shared memory, to a warp's registers, as types.

use core::marker::PhantomData;

use typenum::U0;

use crate::backend::Pointer;
use crate::iterator::{Alignment, InOrder, Masked, PredicatedTileIterator, Transposing};
use crate::layout::{Layout, MatrixLayout, MmaMap, ThreadMap};
use crate::shape::{Axis, Extent, MatrixCoord, PitchLinearCoord};
use crate::tensor::{Fragment, View};

/// The layouts and thread maps along an operand's path. [`Via`] lists them.
pub trait Route: 'static {
    /// The layout in global memory.
    type Order: MatrixLayout;

    /// How a block loads a tile from global memory.
    type Fetch: Fetch;

    /// The thread map by which the block stores that tile to shared memory.
    type Stash: ThreadMap<Coord = PitchLinearCoord>;

    /// The layout in shared memory.
    type Staged: Layout<Coord = MatrixCoord>;

    /// The thread map by which a warp loads one step's operand from shared memory.
    type Feed: MmaMap;

    /// The stride in shared memory.
    const STRIDE: i64;

    /// The elements in one stage.
    const STAGE: i64;

    /// The stage of this number, among those that start at `stages`.
    #[inline(always)]
    fn stage<P: Pointer>(stages: P, number: i64) -> View<P, Self::Staged> {
        let extent = Self::Staged::from_pitch_linear(Self::Stash::tile());
        View::new(stages.offset(number * Self::STAGE), Self::Staged::new(Self::STRIDE), extent)
    }
}

/// A kernel's routes for operands that are stored in `Order`.
pub trait Routes<Order> {
    type A: Route<Order = Order>;
    type B: Route<Order = Order>;
}

pub type AlongK<R> = <<R as Route>::Feed as MmaMap>::Axis;

/// A [`Route`]. `Padding` elements are added to the stride in shared memory, to spread stores over the banks.
pub struct Via<Order, Fetch, Stash, Staged, Feed, Padding = U0>(
    PhantomData<(Order, Fetch, Stash, Staged, Feed, Padding)>,
);

impl<Order, F, Stash, Staged, Feed, Padding> Route for Via<Order, F, Stash, Staged, Feed, Padding>
where
    Order: MatrixLayout,
    F: Fetch,
    Stash: ThreadMap<Coord = PitchLinearCoord>,
    Staged: Layout<Coord = MatrixCoord>,
    Feed: MmaMap,
    Padding: Extent,
{
    type Order = Order;
    type Fetch = F;
    type Stash = Stash;
    type Staged = Staged;
    type Feed = Feed;
    const STRIDE: i64 = Staged::VALUE.packed_stride(tile_of::<Stash>()) + Padding::VALUE as i64;
    const STAGE: i64 = Staged::VALUE.capacity(tile_of::<Stash>(), Self::STRIDE);
}

const fn tile_of<M: ThreadMap>() -> PitchLinearCoord {
    PitchLinearCoord::new(M::PARTITION.tile[0], M::PARTITION.tile[1])
}

/// A kind of iterator over global memory.
pub trait Fetch: 'static {
    type Length: Extent;
    type Tiles<P: Pointer, L: Layout, K: Axis<Coord = L::Coord>, V: Alignment>: Masked<View = View<P, L>, Coord = L::Coord, Fragment = Fragment<P::Element, Self::Length>>;
}

/// Fetches by the map `M`.
pub struct Load<M>(PhantomData<M>);

/// Fetches by the map `M`, and transposes each access.
pub struct LoadTransposing<M>(PhantomData<M>);

impl<M: ThreadMap> Fetch for Load<M> {
    type Length = M::Length;
    type Tiles<P: Pointer, L: Layout, K: Axis<Coord = L::Coord>, V: Alignment> =
        PredicatedTileIterator<P, L, M, K, V, InOrder>;
}

impl<M: ThreadMap> Fetch for LoadTransposing<M> {
    type Length = M::Length;
    type Tiles<P: Pointer, L: Layout, K: Axis<Coord = L::Coord>, V: Alignment> =
        Transposing<PredicatedTileIterator<P, L, M, K, V, InOrder>>;
}
