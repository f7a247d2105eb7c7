//! Thread maps from the algebra.

use core::marker::PhantomData;

use typenum::U1;

use super::ThreadMap;
use crate::Sealed;
use crate::layout::{ConstLayout, Coverage, LayoutValue, Partition, or_refuse};
use crate::rule::rule;
use crate::shape::{Extent, MatrixCoord, MatrixShape, PitchLinearCoord, PitchLinearShape};

/// A [`ThreadMap`] of your own, made from the *thread-value layout* that `V` names.
///
/// That layout takes (thread, index in the fragment) to an index in `Tile`, whose first axis is fastest: contiguous in
/// a [`PitchLinearShape`], and rows in a [`MatrixShape`], as in CuTe. `Length` declares the elements in a fragment, and
/// `Access` those in an access, which must be neighbours along one axis. If the first axis has the extent `F`, element
/// `e` of thread `t` is at:
///
/// ```text
/// (i % F, i / F), where i = V::VALUE.at(t + e * THREADS)
/// ```
///
/// The picture is of the example's map. Each cell is `thread:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("thread-map-of"))]
///
/// ```
/// # use warploom::layout::{ConstLayout, LayoutValue, ThreadMap, ThreadMapOf};
/// # use warploom::shape::{PitchLinearCoord, PitchLinearShape};
/// # use warploom::typenum::{U4, U8, U16};
/// /// Each of 16 threads takes a patch of 4 x 2 elements.
/// struct Patches;
///
/// impl ConstLayout for Patches {
///     const VALUE: LayoutValue = LayoutValue::of("select(zipped_divide((16,8), <4,2>), 1, 0)");
/// }
///
/// type Map = ThreadMapOf<Patches, PitchLinearShape<U16, U8>, U8, U4>;
/// for (t, e) in (0..16).flat_map(|t| (0..8).map(move |e| (t, e))) {
///     let i = Patches::VALUE.at(t + e * 16).unwrap() as i32;
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, PitchLinearCoord::new(i % 16, i / 16));
/// }
/// ```
///
/// # Compile-time rules
///
/// The layout is closed, has no swizzle or origin, and covers the tile exactly once, with `Length` elements for each
/// thread. Each of its modes moves along one axis at a time. `Access` divides a thread's runs of neighbours. The
/// threads and the fragment may each have 15 modes, once coalesced.
#[doc(alias = "make_tiled_copy", alias = "thread-value layout")]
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
