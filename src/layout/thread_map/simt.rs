//! How the lanes of a warp share a GEMM that they compute with scalar (SIMT) instructions.

use core::marker::PhantomData;

use typenum::U1;

use super::ThreadMap;
use crate::Sealed;
use crate::layout::{Layout, Modes, Partition, RowMajor};
use crate::rule::rule;
use crate::shape::{Extent, GemmCoord, GemmShape, MatrixCoord, MatrixShape, SharedBy, Times};

const ROWS: usize = 0;
const COLUMNS: usize = 1;

/// The arrangement of a warp's lanes over a SIMT GEMM, for the maps [`SimtA`], [`SimtB`] and [`SimtC`].
///
/// The lanes form the grid `WarpShape`, a [`MatrixShape`] of `R` x `C`, and are numbered as `LaneLayout` numbers a
/// packed matrix. Each takes one `LaneMma`, a [`GemmShape`] of `m` x `n` x `k`, and the pattern repeats until the tile
/// is covered. A CPU uses a 1 x 1 warp.
///
/// ```text
/// lane LaneLayout::packed(R, C).offset(y, x) starts at row y * m and column x * n
/// ```
///
/// The picture is of an 8 x 16 accumulator, under 2 x 4 row-major lanes that each take 2 x 2 x 1. Each cell is
/// `lane:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("simt-c"))]
///
/// ```
/// # use warploom::layout::{RowMajor, SimtC, SimtPolicy, ThreadMap};
/// # use warploom::shape::{GemmShape, MatrixCoord, MatrixShape};
/// # use warploom::typenum::{U1, U2, U4, U8, U16};
/// type Policy = SimtPolicy<MatrixShape<U2, U4>, RowMajor, GemmShape<U2, U2, U1>>;
/// for (y, x) in (0..2).flat_map(|y| (0..4).map(move |x| (y, x))) {
///     let start = SimtC::<MatrixShape<U8, U16>, Policy>::initial_offset((y * 4 + x) as u32);
///     assert_eq!(start, MatrixCoord::new(y * 2, x * 2));
/// }
/// ```
///
/// # Compile-time rules
///
/// `LaneLayout` numbers the grid with no gap and no swizzle. A map's tile is not empty, and its M, N and K are
/// multiples of `R * m`, `C * n` and `k`.
#[doc(alias = "MmaSimtPolicy")]
pub struct SimtPolicy<WarpShape, LaneLayout, LaneMma>(PhantomData<(WarpShape, LaneLayout, LaneMma)>);

/// The thread map of a SIMT GEMM's A operand: the elements of an M x K `Tile` that each lane needs.
///
/// Lanes in one row of the warp hold the same `M / R * K` elements, M fastest and then K. If the lane's MMA is deeper
/// than 1, as `dp4a`'s is, its `k` elements come before the next row. In the terms of [`SimtPolicy`], whose
/// compile-time rules apply, element `e` of the lane at `(y, x)` is at:
///
/// ```text
/// i      = e / k % (M / R)
/// row    = (i / m * R + y) * m + i % m
/// column = e / (k * M / R) * k + e % k
/// ```
///
/// The picture is of the example's 8 x 2 tile. Each cell is `lane:index in its fragment`, for the first lane that holds
/// the element.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("simt-a"))]
///
/// ```
/// # use warploom::layout::{RowMajor, SimtA, SimtPolicy, ThreadMap};
/// # use warploom::shape::{GemmShape, MatrixCoord, MatrixShape};
/// # use warploom::typenum::{U1, U2, U4, U8};
/// type Policy = SimtPolicy<MatrixShape<U2, U4>, RowMajor, GemmShape<U2, U2, U1>>;
/// type Map = SimtA<MatrixShape<U8, U2>, Policy>;
/// for (t, e) in (0..8).flat_map(|t| (0..8).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, MatrixCoord::new((e % 4 / 2 * 2 + t / 4) * 2 + e % 2, e / 4));
/// }
/// ```
pub struct SimtA<Tile, Policy>(PhantomData<(Tile, Policy)>);

/// The thread map of a SIMT GEMM's B operand: the elements of a K x N `Tile` that each lane needs.
///
/// It is the transpose of [`SimtA`]: lanes in one column of the warp hold the same `K * N / C` elements. In the terms
/// of [`SimtPolicy`], whose compile-time rules apply, element `e` of the lane at `(y, x)` is at:
///
/// ```text
/// j      = e / k % (N / C)
/// row    = e / (k * N / C) * k + e % k
/// column = (j / n * C + x) * n + j % n
/// ```
///
/// The picture is of the example's 2 x 16 tile. Each cell is `lane:index in its fragment`, for the first lane that
/// holds the element.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("simt-b"))]
///
/// ```
/// # use warploom::layout::{RowMajor, SimtB, SimtPolicy, ThreadMap};
/// # use warploom::shape::{GemmShape, MatrixCoord, MatrixShape};
/// # use warploom::typenum::{U1, U2, U4, U16};
/// type Policy = SimtPolicy<MatrixShape<U2, U4>, RowMajor, GemmShape<U2, U2, U1>>;
/// type Map = SimtB<MatrixShape<U2, U16>, Policy>;
/// for (t, e) in (0..8).flat_map(|t| (0..8).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, MatrixCoord::new(e / 4, (e % 4 / 2 * 4 + t % 4) * 2 + e % 2));
/// }
/// ```
pub struct SimtB<Tile, Policy>(PhantomData<(Tile, Policy)>);

/// The thread map of a SIMT GEMM's accumulator: the elements of an M x N `Tile` that each lane owns.
///
/// They form a small matrix of `M / R` x `N / C`, which the fragment holds in the order of `Order`: `RowMajor` or
/// `ColumnMajor`. In the terms of [`SimtPolicy`], whose compile-time rules apply, its element `(i, j)` in the lane at
/// `(y, x)` is at:
///
/// ```text
/// row    = (i / m * R + y) * m + i % m
/// column = (j / n * C + x) * n + j % n
/// ```
///
/// The picture is of the example's 8 x 16 tile. Each cell is `lane:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("simt-c"))]
///
/// ```
/// # use warploom::layout::{RowMajor, SimtC, SimtPolicy, ThreadMap};
/// # use warploom::shape::{GemmShape, MatrixCoord, MatrixShape};
/// # use warploom::typenum::{U1, U2, U4, U8, U16};
/// type Policy = SimtPolicy<MatrixShape<U2, U4>, RowMajor, GemmShape<U2, U2, U1>>;
/// type Map = SimtC<MatrixShape<U8, U16>, Policy>;
/// for (t, e) in (0..8).flat_map(|t| (0..16).map(move |e| (t, e))) {
///     let (y, x, i, j) = (t / 4, t % 4, e / 4, e % 4);
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, MatrixCoord::new((i / 2 * 2 + y) * 2 + i % 2, (j / 2 * 4 + x) * 2 + j % 2));
/// }
/// ```
pub struct SimtC<Tile, Policy, Order = RowMajor>(PhantomData<(Tile, Policy, Order)>);

impl<Tile, Policy> Sealed for SimtA<Tile, Policy> {}
impl<Tile, Policy> Sealed for SimtB<Tile, Policy> {}
impl<Tile, Policy, Order> Sealed for SimtC<Tile, Policy, Order> {}

/// How much of the extent `N` falls to each of `Lanes`.
type PerLane<N, Lanes> = <MatrixShape<N, U1> as SharedBy<Lanes>>::Share;

/// The parts of a [`SimtPolicy`].
pub trait Policy: 'static {
    type Rows: Extent;
    type Columns: Extent;
    type LaneLayout: Layout;
    const MMA: GemmCoord;
}

impl<R: Extent, C: Extent, L: Layout<Coord = MatrixCoord>, M: Extent, N: Extent, K: Extent> Policy
    for SimtPolicy<MatrixShape<R, C>, L, GemmShape<M, N, K>>
{
    type Rows = R;
    type Columns = C;
    type LaneLayout = L;
    const MMA: GemmCoord = GemmShape::<M, N, K>::EXTENT;
}

impl<M: Extent, K: Extent, P: Policy> ThreadMap for SimtA<MatrixShape<M, K>, P> {
    type Coord = MatrixCoord;
    #[doc(hidden)]
    type Length = Times<PerLane<M, P::Rows>, K>;
    const PARTITION: Partition = operand_a([M::VALUE as i32, K::VALUE as i32], Lanes::of::<P>(), P::MMA);
}

impl<K: Extent, N: Extent, P: Policy> ThreadMap for SimtB<MatrixShape<K, N>, P> {
    type Coord = MatrixCoord;
    #[doc(hidden)]
    type Length = Times<K, PerLane<N, P::Columns>>;
    const PARTITION: Partition = operand_b([K::VALUE as i32, N::VALUE as i32], Lanes::of::<P>(), P::MMA);
}

impl<M: Extent, N: Extent, P: Policy, Order: Layout<Coord = MatrixCoord>> ThreadMap
    for SimtC<MatrixShape<M, N>, P, Order>
{
    type Coord = MatrixCoord;
    #[doc(hidden)]
    type Length = Times<PerLane<M, P::Rows>, PerLane<N, P::Columns>>;
    const PARTITION: Partition =
        accumulators([M::VALUE as i32, N::VALUE as i32], Lanes::of::<P>(), P::MMA, Order::STRIDED_FIRST);
}

/// The grid of lanes, and the digits of a lane's number as moves in it.
#[derive(Clone, Copy)]
struct Lanes {
    grid: [i32; 2],
    digits: Modes,
}

impl Lanes {
    #[track_caller]
    const fn of<P: Policy>() -> Self {
        let (layout, strided_first) = (P::LaneLayout::FORMULA, P::LaneLayout::STRIDED_FIRST);
        let grid = [P::Rows::VALUE as i32, P::Columns::VALUE as i32];
        let extent = if strided_first { [grid[1], grid[0]] } else { grid };
        let (mut digits, mut place) = (Modes::NONE, 0);
        while let Some((axis, size, weight)) = layout.mode_by_speed(place, extent) {
            digits = digits.then(axis ^ strided_first as usize, size, weight);
            place += 1;
        }
        rule!(
            digits.count() as i32 == grid[0] * grid[1] && digits.count() > 0 && P::LaneLayout::VALUE.is_plain_lines(),
            "the lane layout does not number a warp of {} x {} lanes",
            grid[0],
            grid[1],
        );
        Self { grid, digits }
    }

    /// How often lanes that each take `size` elements along `axis` repeat in `extent`, and how far apart.
    #[track_caller]
    const fn repeats(&self, axis: usize, size: i32, extent: i32) -> (i32, i32) {
        let span = self.grid[axis] * size;
        rule!(
            span > 0 && extent > 0 && extent % span == 0,
            "a warp tile's extent of {} is not a multiple of {} lanes times {} elements each",
            extent,
            self.grid[axis],
            size,
        );
        (extent / span, span)
    }
}

#[track_caller]
const fn operand_a(tile: [i32; 2], lanes: Lanes, mma: GemmCoord) -> Partition {
    let (repeats, span) = lanes.repeats(ROWS, mma.m, tile[ROWS]);
    rule!(
        mma.k > 0 && tile[COLUMNS] > 0 && tile[COLUMNS] % mma.k == 0,
        "a warp tile's depth of {} is not a multiple of the lane's, {}",
        tile[COLUMNS],
        mma.k,
    );
    Partition {
        tile,
        threads: lanes.digits.scaled([mma.m, 0]),
        elements: Modes::NONE.then(COLUMNS, mma.k, 1).then(ROWS, mma.m, 1).then(ROWS, repeats, span).then(
            COLUMNS,
            tile[COLUMNS] / mma.k,
            mma.k,
        ),
        access_modes: 2,
        by_matrix: true,
    }
}

/// B's map is A's map in the transposed GEMM.
#[track_caller]
const fn operand_b(tile: [i32; 2], lanes: Lanes, mma: GemmCoord) -> Partition {
    let lanes = Lanes { grid: [lanes.grid[1], lanes.grid[0]], digits: lanes.digits.transposed() };
    operand_a([tile[1], tile[0]], lanes, GemmCoord::new(mma.n, mma.m, mma.k)).transposed()
}

#[track_caller]
const fn accumulators(tile: [i32; 2], lanes: Lanes, mma: GemmCoord, row_major: bool) -> Partition {
    let size = [mma.m, mma.n];
    let (fast, slow) = if row_major { (COLUMNS, ROWS) } else { (ROWS, COLUMNS) };
    let (fast_repeats, fast_span) = lanes.repeats(fast, size[fast], tile[fast]);
    let (slow_repeats, slow_span) = lanes.repeats(slow, size[slow], tile[slow]);
    Partition {
        tile,
        threads: lanes.digits.scaled(size),
        elements: Modes::NONE
            .then(fast, size[fast], 1)
            .then(fast, fast_repeats, fast_span)
            .then(slow, size[slow], 1)
            .then(slow, slow_repeats, slow_span),
        access_modes: 1,
        by_matrix: true,
    }
}
