//! How the lanes of a warp hold the operands and the accumulator of Volta's `mma.m8n8k4`.
//!
//! One instruction is four 8 x 8 x 4 MMAs, one for each *quad pair*: lanes `4q..4q + 4` and the four that are 16
//! above them. The maps lay these out 2 x 2, and weave 2 x 2 instructions into a 32 x 32 square, so that a lane's
//! operands for two instructions are eight neighbours. Which bit of the lane number moves where:
//!
//! | lane bit | in the instruction | in the square |
//! |---|---|---|
//! | 0, 1 | the lane in its quad | as the instruction fixes |
//! | 2 | quad pair | 8 rows down |
//! | 3 | quad pair | 8 columns along |
//! | 4 | the upper half of an operand's 8 | 16 rows down in A and C, 16 columns along in B |

use core::marker::PhantomData;

use typenum::{U1, U4, U16};

use super::ThreadMap;
use crate::Sealed;
use crate::layout::{Layout, Modes, Partition};
use crate::rule::rule;
use crate::shape::{Extent, MatrixCoord, MatrixShape, SharedBy, Times};

const ROWS: usize = 0;
const COLUMNS: usize = 1;

/// The thread map of the A operand of Volta's `mma.m8n8k4` (sm_70), over a warp's `M` x 4 tile in the layout `L`.
///
/// A lane holds four elements for each instruction, and so `M / 4`. Lanes 8 apart in a half of the warp hold the same
/// ones. Element `e` of lane `t` is at:
///
/// ```text
/// base = t / 4 % 2 * 8 + t / 16 * 16 + e / 8 * 32
///
/// column-major L (congruous):    row = base + e % 8                    column = t % 4
/// row-major L (crosswise):       row = base + t % 4 + e / 4 % 2 * 4    column = e % 4
/// ```
///
/// The picture is of `VoltaA<U32, ColumnMajor>`. Each cell is `lane:index in its fragment`, for the first lane that
/// holds the element.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("volta-a"))]
///
/// ```
/// # use warploom::layout::{ColumnMajor, ThreadMap, VoltaA};
/// # use warploom::{shape::MatrixCoord, typenum::U32};
/// type Map = VoltaA<U32, ColumnMajor>;
/// for (t, e) in (0..32).flat_map(|t| (0..8).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, MatrixCoord::new(t / 4 % 2 * 8 + t / 16 * 16 + e, t % 4));
/// }
/// ```
///
/// # Compile-time rules
///
/// `M` is a positive multiple of 32.
pub struct VoltaA<M, L>(PhantomData<(M, L)>);

/// The thread map of the B operand of Volta's `mma.m8n8k4` (sm_70), over a warp's 4 x `N` tile in the layout `L`.
///
/// A lane holds four elements for each instruction, and so `N / 4`. Lanes 4 apart in a group of eight hold the same
/// ones. Element `e` of lane `t` is at:
///
/// ```text
/// base = t / 8 * 8 + e / 8 * 32
///
/// row-major L (congruous):       row = t % 4    column = base + e % 8
/// column-major L (crosswise):    row = e % 4    column = base + t % 4 + e / 4 % 2 * 4
/// ```
///
/// The picture is of `VoltaB<U32, ColumnMajor>`, transposed so that N runs down the page. Each cell is
/// `lane:index in its fragment`, for the first lane that holds the element.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("volta-b"))]
///
/// ```
/// # use warploom::layout::{ColumnMajor, ThreadMap, VoltaB};
/// # use warploom::{shape::MatrixCoord, typenum::U32};
/// type Map = VoltaB<U32, ColumnMajor>;
/// for (t, e) in (0..32).flat_map(|t| (0..8).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, MatrixCoord::new(e % 4, t / 8 * 8 + t % 4 + e / 4 * 4));
/// }
/// ```
///
/// # Compile-time rules
///
/// `N` is a positive multiple of 32.
pub struct VoltaB<N, L>(PhantomData<(N, L)>);

/// The thread map of the accumulator of Volta's `mma.m8n8k4` (sm_70), over a warp's `M` x `N` tile.
///
/// A lane holds eight elements for each instruction, and so `M * N / 32`. Part `i` of a [`VoltaA`] fragment and part
/// `j` of a [`VoltaB`] one accumulate into part `i * N / 16 + j`. Element `e` of that part, in lane `t`, is at:
///
/// ```text
/// row    = t % 2 + t / 4 % 2 * 8 + t / 16 * 16 + e / 2 % 2 * 2 + i % 2 * 4 + i / 2 * 32
/// column = t / 2 % 2 * 2 + t / 8 % 2 * 8 + e % 2 + e / 4 * 16 + j % 2 * 4 + j / 2 * 32
/// ```
///
/// The picture is of rows 0 to 15 of `VoltaC<U32, U32>`, transposed so that N runs down the page. Each cell is
/// `lane:index in its fragment`. Lanes 16 to 31 hold the other rows in the same way.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("volta-c"))]
///
/// ```
/// # use warploom::layout::{ThreadMap, VoltaC};
/// # use warploom::{shape::MatrixCoord, typenum::U32};
/// type Map = VoltaC<U32, U32>;
/// for (t, index) in (0..32).flat_map(|t| (0..32).map(move |index| (t, index))) {
///     let (i, j, e) = (index / 16, index / 8 % 2, index % 8);
///     let row = t % 2 + t / 4 % 2 * 8 + t / 16 * 16 + e / 2 % 2 * 2 + i * 4;
///     let column = t / 2 % 2 * 2 + t / 8 % 2 * 8 + e % 2 + e / 4 * 16 + j * 4;
///     let held = Map::initial_offset(t as u32) + Map::element_offset(index as usize);
///     assert_eq!(held, MatrixCoord::new(row, column));
/// }
/// ```
///
/// # Compile-time rules
///
/// `M` and `N` are positive multiples of 32.
pub struct VoltaC<M, N>(PhantomData<(M, N)>);

impl<M, L> Sealed for VoltaA<M, L> {}
impl<N, L> Sealed for VoltaB<N, L> {}
impl<M, N> Sealed for VoltaC<M, N> {}

/// The number of instructions along the extent `N`.
type Instructions<N> = <MatrixShape<N, U1> as SharedBy<U16>>::Share;

impl<M: Extent, L: Layout<Coord = MatrixCoord>> ThreadMap for VoltaA<M, L> {
    type Coord = MatrixCoord;
    #[doc(hidden)]
    type Length = Times<Instructions<M>, U4>;
    const PARTITION: Partition = operand(ROWS, M::VALUE, L::STRIDED_FIRST);
}

impl<N: Extent, L: Layout<Coord = MatrixCoord>> ThreadMap for VoltaB<N, L> {
    type Coord = MatrixCoord;
    #[doc(hidden)]
    type Length = Times<Instructions<N>, U4>;
    const PARTITION: Partition = operand(COLUMNS, N::VALUE, !L::STRIDED_FIRST);
}

impl<M: Extent, N: Extent> ThreadMap for VoltaC<M, N> {
    type Coord = MatrixCoord;
    #[doc(hidden)]
    type Length = Times<Times<Instructions<M>, Instructions<N>>, typenum::U8>;
    const PARTITION: Partition = Partition {
        tile: [M::VALUE as i32, N::VALUE as i32],
        threads: Modes::NONE
            .then(ROWS, 2, 1)
            .then(COLUMNS, 2, 2)
            .then(ROWS, 2, 8)
            .then(COLUMNS, 2, 8)
            .then(ROWS, 2, 16),
        elements: Modes::NONE
            .then(COLUMNS, 2, 1)
            .then(ROWS, 2, 2)
            .then(COLUMNS, 2, 16)
            .then(COLUMNS, 2, 4)
            .then(COLUMNS, squares(N::VALUE), 32)
            .then(ROWS, 2, 4)
            .then(ROWS, squares(M::VALUE), 32),
        access_modes: 1,
        by_matrix: true,
    };
}

#[track_caller]
const fn squares(extent: usize) -> i32 {
    rule!(
        extent > 0 && extent.is_multiple_of(32),
        "a warp tile's extent of {} is not a multiple of 32, which a square of m8n8k4 instructions covers",
        extent
    );
    extent as i32 / 32
}

/// `outer` is the axis of the operand that is not K.
#[track_caller]
const fn operand(outer: usize, extent: usize, crosswise: bool) -> Partition {
    let k = outer ^ 1;
    let quad = Modes::NONE.then(if crosswise { outer } else { k }, 4, 1);
    let quad_pairs =
        if outer == ROWS { quad.then(outer, 2, 8).then_shared_by(2) } else { quad.then_shared_by(2).then(outer, 2, 8) };
    let two_instructions =
        if crosswise { Modes::NONE.then(k, 4, 1).then(outer, 2, 4) } else { Modes::NONE.then(outer, 8, 1) };
    let mut tile = [4; 2];
    tile[outer] = extent as i32;
    Partition {
        tile,
        threads: quad_pairs.then(outer, 2, 16),
        elements: two_instructions.then(outer, squares(extent), 32),
        access_modes: 1,
        by_matrix: true,
    }
}
