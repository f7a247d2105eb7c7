//! A map that lays a [`Shape`](crate::shape::Shape) of threads over a `Shape` of elements.

use core::marker::PhantomData;

use typenum::U1;

use super::{ThreadMap, count_accesses};
use crate::Sealed;
use crate::layout::{CONTIGUOUS, Modes, Partition, STRIDED};
use crate::rule::rule;
use crate::shape::{Cube, Extent, Over, PitchLinearCoord};

/// The thread map that lays a four-dimensional [`Shape`](crate::shape::Shape) of threads over an NHWC tile.
///
/// The threads in the shape `Threads` take `Access` channels each, and that pattern repeats along all four axes of
/// `Tile`. Threads and a fragment's accesses are both numbered with `c` fastest, then `w`, `h` and `d`. So element `e`
/// of thread `t` is at `[d, h, w, c]`:
///
/// ```text
/// [td, th, tw, tc] = the digits of t, in the shape Threads
/// [ad, ah, aw, ac] = the digits of e / Access, in the shape of the pattern's repeats
///
/// d = td + ad * Threads::D        h = th + ah * Threads::H        w = tw + aw * Threads::W
/// c = (tc + ac * Threads::C) * Access + e % Access
/// ```
///
/// It is a pitch-linear map. The channels are the contiguous axis, and each pixel is a line: `(d, h, w)` is line
/// `(d * H + h) * W + w` of the tile. [`delta`](ThreadMap::delta) gives the distance between lines along the first of
/// `w`, `h` and `d` that repeats. Its `Length` is the count of `Tile` over the count of `Threads`.
///
/// The picture is of 1 x 2 x 2 x 2 threads on a tile of 1 x 4 x 4 x 8, with accesses of 2. Each row is a pixel, and
/// each cell is `thread:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("stripmined-4d"))]
///
/// ```
/// # use warploom::layout::{Stripmined4d, ThreadMap};
/// # use warploom::shape::{PitchLinearCoord, Shape};
/// # use warploom::typenum::{U1, U2, U4, U8};
/// type Map = Stripmined4d<Shape<U1, U4, U4, U8>, Shape<U1, U2, U2, U2>, U2>;
/// for t in 0..8 {
///     assert_eq!(Map::initial_coord(t as u32), [0, t / 4, t / 2 % 2, t % 2 * 2]);
/// }
/// for e in 0..16 {
///     assert_eq!(Map::element_coord(e as usize), [0, e / 8 * 2, e / 4 % 2 * 2, e / 2 % 2 * 4 + e % 2]);
/// }
/// // Thread 7 starts at channel 2 of the pixel (0, 1, 1), which is line 5.
/// assert_eq!(Map::initial_offset(7), PitchLinearCoord::new(2, 5));
/// ```
///
/// # Compile-time rules
///
/// The tile is not empty, the pattern divides it along each axis, and `Access` is a power of two.
#[doc(alias = "TileTraits", alias = "NHWC", alias = "ComputeThreadOffsetFromStrides")]
pub struct Stripmined4d<Tile, Threads, Access = U1>(PhantomData<(Tile, Threads, Access)>);

impl<Tile, Threads, Access> Sealed for Stripmined4d<Tile, Threads, Access> {}

impl<Tile: Cube, Threads: Cube, Access: Extent> ThreadMap for Stripmined4d<Tile, Threads, Access> {
    type Coord = PitchLinearCoord;
    type Length = Over<Tile::Count, Threads::Count>;
    const PARTITION: Partition = stripmine(Tile::EXTENT, Threads::EXTENT, Access::VALUE);
}

impl<Tile: Cube, Threads: Cube, Access: Extent> Stripmined4d<Tile, Threads, Access>
where
    Self: ThreadMap<Coord = PitchLinearCoord>,
{
    /// Where the first element of `thread` lies: [`initial_offset`](ThreadMap::initial_offset) as `[d, h, w, c]`.
    #[inline(always)]
    pub fn initial_coord(thread: u32) -> [i32; 4] {
        Self::split(Self::initial_offset(thread))
    }

    /// [`element_offset`](ThreadMap::element_offset) as `[d, h, w, c]`. Add it, axis by axis, to any thread's
    /// [`initial_coord`](Self::initial_coord).
    #[inline(always)]
    pub fn element_coord(index: usize) -> [i32; 4] {
        Self::split(Self::element_offset(index))
    }

    #[inline(always)]
    fn split(coord: PitchLinearCoord) -> [i32; 4] {
        let (pixel, height, width) = (coord.strided as u32, Tile::H::VALUE as u32, Tile::W::VALUE as u32);
        [(pixel / width / height) as i32, (pixel / width % height) as i32, (pixel % width) as i32, coord.contiguous]
    }
}

#[track_caller]
const fn stripmine(tile: [usize; 4], threads: [usize; 4], access: usize) -> Partition {
    let ([d, h, w, c], [threads_d, threads_h, threads_w, threads_c]) = (narrow(tile), narrow(threads));
    let (access, pattern_c) = (access as i32, threads_c * access as i32);
    rule!(divides(threads_d, d), "{} threads along D do not divide the tile's {} images", threads_d, d);
    rule!(divides(threads_h, h), "{} threads along H do not divide the tile's height of {}", threads_h, h);
    rule!(divides(threads_w, w), "{} threads along W do not divide the tile's width of {}", threads_w, w);
    rule!(
        divides(pattern_c, c),
        "{} threads along C, with accesses of {} elements, do not divide the tile's {} channels",
        threads_c,
        access,
        c,
    );
    let tile = [c, d * h * w];
    count_accesses(tile, [access, 1], threads_d * threads_h * threads_w * threads_c);
    Partition {
        tile,
        threads: Modes::NONE
            .then(CONTIGUOUS, threads_c, access)
            .then(STRIDED, threads_w, 1)
            .then(STRIDED, threads_h, w)
            .then(STRIDED, threads_d, h * w),
        elements: Modes::NONE
            .then(CONTIGUOUS, access, 1)
            .then(CONTIGUOUS, c / pattern_c, pattern_c)
            .then(STRIDED, w / threads_w, threads_w)
            .then(STRIDED, h / threads_h, threads_h * w)
            .then(STRIDED, d / threads_d, threads_d * h * w),
        access_modes: 1,
        by_matrix: false,
    }
}

const fn narrow([d, h, w, c]: [usize; 4]) -> [i32; 4] {
    [d as i32, h as i32, w as i32, c as i32]
}

const fn divides(part: i32, whole: i32) -> bool {
    part > 0 && whole % part == 0
}
