//! Maps that give each warp a fixed footprint.

use core::marker::PhantomData;

use typenum::U1;

use super::{ThreadMap, WARP_SIZE, count_accesses};
use crate::Sealed;
use crate::layout::{CONTIGUOUS, Modes, Partition, STRIDED, gcd};
use crate::rule::rule;
use crate::shape::{Extent, PitchLinearCoord, PitchLinearShape, SharedBy};

/// The thread map in which each warp *rakes* a block of the tile that is all its own.
///
/// `Tile` is a [`PitchLinearShape`] of `C` x `S`. A warp's lanes are arranged as `Lanes`, a shape of `LC` x `LS`, and
/// each takes `Access` elements at a time. Warps spread across lines first, and along them only when lines run out.
/// Element `e` of lane `l = t % 32` of warp `w = t / 32` is at `(c, s)`:
///
/// ```text
/// Y = gcd(Threads / 32, S / LS)    the warps across lines
/// X = Threads / 32 / Y             the warps along a line
/// I = C / (X * LC * Access)        a thread's accesses along a line
/// a = e / Access
///
/// c = w % X * (C / X) + (l % LC + a % I * LC) * Access + e % Access
/// s = w / X * (S / Y) + a / I * LS + l / LC
/// ```
///
/// The picture is of two warps of 8 x 4 lanes on a tile of 8 x 16, with accesses of 1. Each cell is
/// `thread:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("warp-raked"))]
///
/// ```
/// # use warploom::layout::{ThreadMap, WarpRaked};
/// # use warploom::shape::{PitchLinearCoord, PitchLinearShape};
/// # use warploom::typenum::{U4, U8, U16, U64};
/// type Map = WarpRaked<PitchLinearShape<U8, U16>, U64, PitchLinearShape<U8, U4>>;
/// for (t, e) in (0..64).flat_map(|t| (0..2).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, PitchLinearCoord::new(t % 8, t / 32 * 8 + e * 4 + t % 32 / 8));
/// }
/// ```
///
/// Its `Length` is `C * S / Threads`.
///
/// # Compile-time rules
///
/// `Lanes` has 32 lanes, and `Threads` is whole warps. `Access` is a power of two. One access by a whole warp divides
/// the tile along both axes, and `Threads` divides the tile's accesses.
#[doc(alias = "PitchLinearWarpRakedThreadMap")]
pub struct WarpRaked<Tile, Threads, Lanes, Access = U1>(PhantomData<(Tile, Threads, Lanes, Access)>);

/// The thread map in which warps take turns across the lines of the tile.
///
/// It has the parameters, the `Length` and the contiguous coordinate of [`WarpRaked`]. In the terms of that formula:
///
/// ```text
/// s = (w / X + a / I * Y) * LS + l / LC
/// ```
///
/// The picture is of two warps of 8 x 4 lanes on a tile of 8 x 16, with accesses of 1. Each cell is
/// `thread:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("warp-striped"))]
///
/// ```
/// # use warploom::layout::{ThreadMap, WarpStriped};
/// # use warploom::shape::{PitchLinearCoord, PitchLinearShape};
/// # use warploom::typenum::{U4, U8, U16, U64};
/// type Map = WarpStriped<PitchLinearShape<U8, U16>, U64, PitchLinearShape<U8, U4>>;
/// for (t, e) in (0..64).flat_map(|t| (0..2).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, PitchLinearCoord::new(t % 8, (t / 32 + e * 2) * 4 + t % 32 / 8));
/// }
/// ```
///
/// # Compile-time rules
///
/// It has [the rules of `WarpRaked`](WarpRaked#compile-time-rules).
#[doc(alias = "PitchLinearWarpStripedThreadMap")]
pub struct WarpStriped<Tile, Threads, Lanes, Access = U1>(PhantomData<(Tile, Threads, Lanes, Access)>);

impl<Tile, Threads, Lanes, Access> Sealed for WarpRaked<Tile, Threads, Lanes, Access> {}

impl<C: Extent, S: Extent, Threads: Extent, LanesC: Extent, LanesS: Extent, Access: Extent> ThreadMap
    for WarpRaked<PitchLinearShape<C, S>, Threads, PitchLinearShape<LanesC, LanesS>, Access>
{
    type Coord = PitchLinearCoord;
    type Length = <PitchLinearShape<C, S> as SharedBy<Threads>>::Share;
    const PARTITION: Partition = by_warps::<C, S, Threads, LanesC, LanesS, Access>(Across::Raked);
}

impl<Tile, Threads, Lanes, Access> Sealed for WarpStriped<Tile, Threads, Lanes, Access> {}

impl<C: Extent, S: Extent, Threads: Extent, LanesC: Extent, LanesS: Extent, Access: Extent> ThreadMap
    for WarpStriped<PitchLinearShape<C, S>, Threads, PitchLinearShape<LanesC, LanesS>, Access>
{
    type Coord = PitchLinearCoord;
    type Length = <PitchLinearShape<C, S> as SharedBy<Threads>>::Share;
    const PARTITION: Partition = by_warps::<C, S, Threads, LanesC, LanesS, Access>(Across::Striped);
}

enum Across {
    Raked,
    Striped,
}

#[track_caller]
const fn by_warps<C: Extent, S: Extent, Threads: Extent, LanesC: Extent, LanesS: Extent, Access: Extent>(
    across: Across,
) -> Partition {
    let (tile, lanes) = ([C::VALUE as i32, S::VALUE as i32], [LanesC::VALUE as i32, LanesS::VALUE as i32]);
    let (threads, access, warp) = (Threads::VALUE as i32, Access::VALUE as i32, WARP_SIZE as i32);
    rule!(lanes[0] * lanes[1] == warp, "{} x {} lanes are not a warp of {}", lanes[0], lanes[1], warp);
    rule!(threads % warp == 0, "{} threads are not whole warps of {}", threads, warp);
    count_accesses(tile, [access, 1], threads);
    let footprint = [lanes[CONTIGUOUS] * access, lanes[STRIDED]];
    rule!(
        tile[0] % footprint[0] == 0 && tile[1] % footprint[1] == 0,
        "a warp's access of {} x {} elements does not divide a {} x {} tile",
        footprint[0],
        footprint[1],
        tile[0],
        tile[1],
    );

    let warps_across = gcd(threads / warp, tile[STRIDED] / footprint[STRIDED]);
    let warps_along = threads / warp / warps_across;
    let block = [tile[CONTIGUOUS] / warps_along, tile[STRIDED] / warps_across];
    let (warp_step, access_step) = match across {
        Across::Raked => (block[STRIDED], footprint[STRIDED]),
        Across::Striped => (footprint[STRIDED], footprint[STRIDED] * warps_across),
    };
    Partition {
        tile,
        threads: Modes::NONE
            .then(CONTIGUOUS, lanes[CONTIGUOUS], access)
            .then(STRIDED, lanes[STRIDED], 1)
            .then(CONTIGUOUS, warps_along, block[CONTIGUOUS])
            .then(STRIDED, warps_across, warp_step),
        elements: Modes::NONE
            .then(CONTIGUOUS, access, 1)
            .then(CONTIGUOUS, block[CONTIGUOUS] / footprint[CONTIGUOUS], footprint[CONTIGUOUS])
            .then(STRIDED, block[STRIDED] / footprint[STRIDED], access_step),
        access_modes: 1,
        by_matrix: false,
    }
}
