//! Thread maps from the algebra.

use core::marker::PhantomData;

use typenum::U1;

use super::ThreadMap;
use crate::Sealed;
use crate::layout::{ConstLayout, Coverage, LayoutValue, Partition, or_refuse};
use crate::rule::rule;
use crate::shape::{Extent, MatrixCoord, MatrixShape, PitchLinearCoord, PitchLinearShape};

/// The [`ThreadMap`] whose *thread-value layout* is the value of `V`.
///
/// That layout takes (thread, index in the fragment) to an index in `Tile`, whose first axis is fastest: contiguous in
/// a [`PitchLinearShape`], and rows in a [`MatrixShape`], as in CuTe. `Length` declares the elements in a fragment,
/// and `Access` those in an access, which must be neighbours along one axis.
///
/// ```
/// use warploom::layout::{ConstLayout, LayoutValue, ThreadMap, ThreadMapOf};
/// use warploom::shape::{PitchLinearCoord, PitchLinearShape};
/// use warploom::typenum::{U4, U8, U16};
///
/// /// Each of 32 threads takes a patch of 4 x 2 elements.
/// struct Patches;
///
/// impl ConstLayout for Patches {
///     const VALUE: LayoutValue = LayoutValue::of("select(zipped_divide((16,16), <4,2>), 1, 0)");
/// }
///
/// type Map = ThreadMapOf<Patches, PitchLinearShape<U16, U16>, U8, U4>;
/// assert_eq!((Map::THREADS, Map::initial_offset(5)), (32, PitchLinearCoord::new(4, 2)));
/// ```
///
/// It does not compile unless it covers the tile exactly once, and each of its modes moves along one axis at a time.
/// The threads and the fragment may each have 15 modes, once coalesced.
#[doc(alias = "TiledCopy", alias = "TV")]
pub struct ThreadMapOf<V, Tile, Length, Access = U1>(PhantomData<(V, Tile, Length, Access)>);

impl<V, Tile, Length, Access> Sealed for ThreadMapOf<V, Tile, Length, Access> {}

impl<V: ConstLayout, C: Extent, S: Extent, Length: Extent, Access: Extent> ThreadMap
    for ThreadMapOf<V, PitchLinearShape<C, S>, Length, Access>
{
    type Coord = PitchLinearCoord;
    type Length = Length;
    const PARTITION: Partition = exact::<C, S, Length, Access>(&V::VALUE, false);
}

impl<V: ConstLayout, R: Extent, C: Extent, Length: Extent, Access: Extent> ThreadMap
    for ThreadMapOf<V, MatrixShape<R, C>, Length, Access>
{
    type Coord = MatrixCoord;
    type Length = Length;
    const PARTITION: Partition = exact::<R, C, Length, Access>(&V::VALUE, true);
}

#[track_caller]
const fn exact<First: Extent, Second: Extent, Length: Extent, Access: Extent>(
    thread_value: &LayoutValue,
    by_matrix: bool,
) -> Partition {
    let tile = [First::VALUE as i32, Second::VALUE as i32];
    let partition = or_refuse(Partition::from_thread_value(thread_value, tile));
    let (threads, length, widest) = (partition.threads.count(), partition.elements.count(), partition.access_length());
    rule!(
        length == Length::VALUE,
        "the layout gives each thread {} elements, not the {} declared",
        length,
        Length::VALUE
    );
    rule!(
        matches!(partition.coverage(), Coverage::Once),
        "{} threads with {} elements each do not cover the {} x {} tile exactly once",
        threads,
        length,
        tile[0],
        tile[1],
    );
    rule!(
        Access::VALUE > 0 && widest % Access::VALUE == 0,
        "accesses of {} elements do not divide a thread's runs of neighbours, of length {}",
        Access::VALUE,
        widest,
    );
    Partition { by_matrix, ..partition.with_access(Access::VALUE as i32) }
}
