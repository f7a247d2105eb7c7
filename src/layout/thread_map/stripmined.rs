//! Maps that lay threads along the lines of a tile.

use core::marker::PhantomData;

use typenum::U1;

use super::{ThreadMap, count_accesses};
use crate::Sealed;
use crate::layout::{CONTIGUOUS, Modes, Partition, STRIDED, gcd};
use crate::shape::{Extent, PitchLinearCoord, PitchLinearShape, SharedBy};

/// The thread map in which threads fill one line after another, so that their accesses coalesce.
///
/// Each of `Threads` threads takes one access of `Access` elements, and the pattern repeats until `Tile`, a
/// [`PitchLinearShape`] of `C` x `S`, is covered. Element `e` of thread `t` is at `(c, s)`:
///
/// ```text
/// X = gcd(C / Access, Threads)    the threads along a line
/// I = C / (X * Access)            a thread's accesses along a line
/// a = e / Access
///
/// c = (t % X + a % I * X) * Access + e % Access
/// s = t / X + a / I * (Threads / X)
/// ```
///
/// The greatest common divisor matters where neither number divides the other, as on a tile 96 wide.
///
/// The picture is of 8 threads on a tile of 8 x 4, with accesses of 2. Each cell is `thread:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("thread-map"))]
///
/// ```
/// # use warploom::layout::{Stripmined, ThreadMap};
/// # use warploom::shape::{PitchLinearCoord, PitchLinearShape};
/// # use warploom::typenum::{U2, U4, U8};
/// type Map = Stripmined<PitchLinearShape<U8, U4>, U8, U2>;
/// for (t, e) in (0..8).flat_map(|t| (0..4).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, PitchLinearCoord::new(t % 4 * 2 + e % 2, t / 4 + e / 2 * 2));
/// }
/// ```
///
/// Its `Length` is `C * S / Threads`.
///
/// # Compile-time rules
///
/// The tile is not empty. `Access` is a power of two that divides `C`, and `Threads` divides the tile's accesses.
#[doc(alias = "PitchLinearStripminedThreadMap")]
pub struct Stripmined<Tile, Threads, Access = U1>(PhantomData<(Tile, Threads, Access)>);

impl<Tile, Threads, Access> Sealed for Stripmined<Tile, Threads, Access> {}

impl<C: Extent, S: Extent, Threads: Extent, Access: Extent> ThreadMap
    for Stripmined<PitchLinearShape<C, S>, Threads, Access>
{
    type Coord = PitchLinearCoord;
    type Length = <PitchLinearShape<C, S> as SharedBy<Threads>>::Share;
    const PARTITION: Partition = stripmine([C::VALUE, S::VALUE], [Access::VALUE, 1], Threads::VALUE);
}

/// A [`Stripmined`] thread map whose accesses are squares of 4 x 4 elements.
///
/// Index `4 * y + x` of an access is element `x` of its line `y`. In a `Tile` of `C` x `S`, element `e` of thread `t`
/// is at `(c, s)`:
///
/// ```text
/// X = gcd(C / 4, Threads)        I = C / (X * 4)        a = e / 16
///
/// c = (t % X + a % I * X) * 4 + e % 4
/// s = (t / X + a / I * (Threads / X)) * 4 + e / 4 % 4
/// ```
///
/// The picture is of 4 threads on a tile of 8 x 16. Each cell is `thread:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("thread-tile-2d"))]
///
/// ```
/// # use warploom::layout::{ThreadMap, ThreadTile2d};
/// # use warploom::shape::{PitchLinearCoord, PitchLinearShape};
/// # use warploom::typenum::{U4, U8, U16};
/// type Map = ThreadTile2d<PitchLinearShape<U8, U16>, U4>;
/// for (t, e) in (0..4).flat_map(|t| (0..32).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, PitchLinearCoord::new(t % 2 * 4 + e % 4, (t / 2 + e / 16 * 2) * 4 + e / 4 % 4));
/// }
/// ```
///
/// Its `Length` is `C * S / Threads`.
///
/// # Compile-time rules
///
/// `C` and `S` are positive multiples of 4, and `Threads` divides the number of squares.
#[doc(alias = "PitchLinear2DThreadTileStripminedThreadMap")]
pub struct ThreadTile2d<Tile, Threads>(PhantomData<(Tile, Threads)>);

impl<Tile, Threads> Sealed for ThreadTile2d<Tile, Threads> {}

impl<C: Extent, S: Extent, Threads: Extent> ThreadMap for ThreadTile2d<PitchLinearShape<C, S>, Threads> {
    type Coord = PitchLinearCoord;
    type Length = <PitchLinearShape<C, S> as SharedBy<Threads>>::Share;
    const PARTITION: Partition = stripmine([C::VALUE, S::VALUE], [4, 4], Threads::VALUE);
}

#[track_caller]
const fn stripmine(tile: [usize; 2], access: [usize; 2], threads: usize) -> Partition {
    let (tile, [width, height]) = ([tile[0] as i32, tile[1] as i32], [access[0] as i32, access[1] as i32]);
    let accesses = count_accesses(tile, [width, height], threads as i32);
    let along = gcd(accesses[CONTIGUOUS], threads as i32);
    let across = threads as i32 / along;
    Partition {
        tile,
        threads: Modes::NONE.then(CONTIGUOUS, along, width).then(STRIDED, across, height),
        elements: Modes::NONE
            .then(CONTIGUOUS, width, 1)
            .then(STRIDED, height, 1)
            .then(CONTIGUOUS, accesses[CONTIGUOUS] / along, along * width)
            .then(STRIDED, accesses[STRIDED] / across, across * height),
        access_modes: 2,
        by_matrix: false,
    }
}
