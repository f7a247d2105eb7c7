//! How the lanes of a warp hold the operands and the accumulator of `mma.m16n8`, or of `wgmma`.
//!
//! Everything is made of matrices of 8 lines of 16 bytes. Lane `l` holds word `l % 4` of line `l / 4` of each.

use core::marker::PhantomData;

use typenum::{U1, U2, U32};

use super::{MmaMap, ThreadMap};
use crate::Sealed;
use crate::layout::{Layout, Modes, Partition};
use crate::rule::rule;
use crate::shape::{Extent, MatrixCoord, MatrixShape, Over, SharedBy};

const ROWS: usize = 0;
const COLUMNS: usize = 1;

/// The thread map of the A operand of `mma.m16n8k16` or `mma.m16n8k32`, over a warp's `M` x `K` tile.
///
/// `K` is the depth of one instruction: 16 elements of 16 bits, or 32 of 8 bits. A lane holds four 32-bit words for
/// each instruction, which takes 16 rows, and so `M * K / 32` elements. Element `e` of lane `t` is at:
///
/// ```text
/// W      = K / 8, the elements in a word
/// row    = t / 4 + e / W % 2 * 8 + e / (4 * W) * 16
/// column = t % 4 * W + e % W + e / (2 * W) % 2 * (K / 2)
/// ```
///
/// The picture is of `TensorOpA<U16, U16>`: one instruction. Each cell is `lane:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("tensor-op-a"))]
///
/// ```
/// # use warploom::layout::{TensorOpA, ThreadMap};
/// # use warploom::{shape::MatrixCoord, typenum::U16};
/// type Map = TensorOpA<U16, U16>;
/// for (t, e) in (0..32).flat_map(|t| (0..8).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, MatrixCoord::new(t / 4 + e / 2 % 2 * 8, t % 4 * 2 + e % 2 + e / 4 * 8));
/// }
/// ```
///
/// The [instructions](crate::manual::tensor_cores#ampere) need sm_80 or later.
///
/// # Compile-time rules
///
/// `K` is 16 or 32, and `M` is a positive multiple of 16.
#[doc(alias = "ALayout", alias = "partition_fragment_A", alias = "matrix_a")]
pub struct TensorOpA<M, K>(PhantomData<(M, K)>);

/// The thread map of the B operand of `mma.m16n8k16` or `mma.m16n8k32`, over a warp's `K` x `N` tile.
///
/// `K` is as in [`TensorOpA`]. A lane holds two 32-bit words for each instruction, which takes 8 columns, and so
/// `K * N / 32` elements. Element `e` of lane `t` is at:
///
/// ```text
/// W      = K / 8, the elements in a word
/// row    = t % 4 * W + e % W + e / W % 2 * (K / 2)
/// column = t / 4 + e / (2 * W) * 8
/// ```
///
/// The picture is of `TensorOpB<U16, U16>`: two instructions. Each cell is `lane:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("tensor-op-b"))]
///
/// ```
/// # use warploom::layout::{TensorOpB, ThreadMap};
/// # use warploom::{shape::MatrixCoord, typenum::U16};
/// type Map = TensorOpB<U16, U16>;
/// for (t, e) in (0..32).flat_map(|t| (0..8).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, MatrixCoord::new(t % 4 * 2 + e % 2 + e / 2 % 2 * 8, t / 4 + e / 4 * 8));
/// }
/// ```
///
/// The [instructions](crate::manual::tensor_cores#ampere) need sm_80 or later.
///
/// # Compile-time rules
///
/// `K` is 16 or 32. `N` is a positive multiple of 16, since one `ldmatrix` loads B for two instructions.
#[doc(alias = "BLayout", alias = "partition_fragment_B", alias = "matrix_b")]
pub struct TensorOpB<K, N>(PhantomData<(K, N)>);

/// The thread map of the accumulator of `mma.m16n8`, over a warp's `M` x `N` tile.
///
/// A lane holds four elements for each instruction, and so `M * N / 32`. Element `e` of lane `t` is at:
///
/// ```text
/// row    = t / 4 + e / 2 % 2 * 8 + e / (N / 2) * 16
/// column = t % 4 * 2 + e % 2 + e / 4 % (N / 8) * 8
/// ```
///
/// The picture is of `TensorOpC<U16, U16>`: two instructions. Each cell is `lane:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("tensor-op-c"))]
///
/// ```
/// # use warploom::layout::{TensorOpC, ThreadMap};
/// # use warploom::{shape::MatrixCoord, typenum::U16};
/// type Map = TensorOpC<U16, U16>;
/// for (t, e) in (0..32).flat_map(|t| (0..8).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, MatrixCoord::new(t / 4 + e / 2 % 2 * 8, t % 4 * 2 + e % 2 + e / 4 * 8));
/// }
/// ```
///
/// Part `i` of a [`TensorOpA`] fragment and part `j` of a [`TensorOpB`] one accumulate into part `i * N / 8 + j`. With
/// 16 rows, this is also each warp's quarter of an [`Accumulator`](crate::backend::Accumulator). The
/// [instructions](crate::manual::tensor_cores#ampere) need sm_80 or later.
///
/// # Compile-time rules
///
/// `M` is a positive multiple of 16, and `N` of 8.
#[doc(alias = "CLayout", alias = "partition_fragment_C", alias = "MmaTensorOpAccumulatorTileIterator")]
pub struct TensorOpC<M, N>(PhantomData<(M, N)>);

/// The thread map of a `wgmma` accumulator, over a warpgroup's 64 x `N` tile.
///
/// It is a [`TensorOpC`] for each warp's 16 rows, so each of 128 threads holds `N / 2` elements. Element `e` of thread
/// `t` is at:
///
/// ```text
/// row    = t / 32 * 16 + t % 32 / 4 + e / 2 % 2 * 8
/// column = t % 4 * 2 + e % 2 + e / 4 * 8
/// ```
///
/// The picture is of `WarpgroupC<U8>`. Each cell is `thread:index in its fragment`.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("warpgroup-c"))]
///
/// ```
/// # use warploom::layout::{ThreadMap, WarpgroupC};
/// # use warploom::{shape::MatrixCoord, typenum::U8};
/// type Map = WarpgroupC<U8>;
/// for (t, e) in (0..128).flat_map(|t| (0..4).map(move |e| (t, e))) {
///     let held = Map::initial_offset(t as u32) + Map::element_offset(e as usize);
///     assert_eq!(held, MatrixCoord::new(t / 32 * 16 + t % 32 / 4 + e / 2 * 8, t % 4 * 2 + e % 2));
/// }
/// ```
///
/// [`wgmma`](crate::manual::tensor_cores#hopper) needs sm_90a.
///
/// # Compile-time rules
///
/// `N` is a positive multiple of 8.
#[doc(alias = "CLayout_64xN")]
#[doc(alias = "wgmma")]
pub struct WarpgroupC<N>(PhantomData<N>);

impl<N> Sealed for WarpgroupC<N> {}

impl<N: Extent> ThreadMap for WarpgroupC<N> {
    type Coord = MatrixCoord;
    #[doc(hidden)]
    type Length = Over<N, U2>;
    const PARTITION: Partition = {
        let warp = sums(16, N::VALUE as i32);
        Partition { tile: [64, N::VALUE as i32], threads: warp.threads.then(ROWS, 4, 16), ..warp }
    };
}

/// The thread map of an operand that `ldmatrix` can load: a [`TensorOpA`] or a [`TensorOpB`].
///
/// ```
/// # use warploom::layout::{Analysis, LayoutValue, Pattern, RowMajor, TensorOpA, TensorOpB, TensorOpOperand};
/// # use warploom::typenum::U16;
/// /// The bank conflicts when `ldmatrix` loads the operand from a row-major tile of `f16`.
/// fn conflicts<M: TensorOpOperand>(tile: &str) -> u64 {
///     let loads = Pattern::matrix_loads::<RowMajor, M>();
///     Analysis::new(&LayoutValue::of(tile), &loads, 2).unwrap().bank_conflicts()
/// }
///
/// assert!(conflicts::<TensorOpA<U16, U16>>("(64,16):(1,64)") > 0);
/// assert_eq!(conflicts::<TensorOpB<U16, U16>>("Sw<3,3,3> o (64,16):(1,64)"), 0);
/// ```
pub trait TensorOpOperand: MmaMap {}

impl<M, K> TensorOpOperand for TensorOpA<M, K> where Self: MmaMap {}
impl<K, N> TensorOpOperand for TensorOpB<K, N> where Self: MmaMap {}

macro_rules! maps {
    ($($map:ident<$rows:ident, $columns:ident> = $partition:expr;)*) => {$(
        impl<$rows, $columns> Sealed for $map<$rows, $columns> {}

        impl<$rows: Extent, $columns: Extent> ThreadMap for $map<$rows, $columns> {
            type Coord = MatrixCoord;
            #[doc(hidden)]
            type Length = <MatrixShape<$rows, $columns> as SharedBy<U32>>::Share;
            const PARTITION: Partition = $partition;
        }
    )*};
}

maps! {
    TensorOpA<M, K> = operand(ROWS, M::VALUE as i32, K::VALUE as i32);
    TensorOpB<K, N> = operand(COLUMNS, N::VALUE as i32, K::VALUE as i32);
    TensorOpC<M, N> = sums(M::VALUE as i32, N::VALUE as i32);
}

/// The line that each lane names in each `ldmatrix` of the operand `M` from the layout `L`.
pub(crate) struct MatrixLines<M, L>(PhantomData<(M, L)>);

impl<M, L> Sealed for MatrixLines<M, L> {}

impl<M: TensorOpOperand, L: Layout> ThreadMap for MatrixLines<M, L> {
    type Coord = MatrixCoord;
    type Length = U1;
    const PARTITION: Partition = {
        let outer = <M::Axis as crate::shape::Axis>::RANK ^ 1;
        let tile = M::PARTITION.tile;
        let lines = Modes::NONE.then(if L::STRIDED_FIRST { ROWS } else { COLUMNS }, 8, 1);
        Partition {
            tile,
            threads: four_matrices(lines, outer, tile[outer ^ 1]),
            elements: Modes::NONE.then(outer, tile[outer] / 16, 16),
            access_modes: 0,
            by_matrix: true,
        }
    };
}

/// `outer` is the axis of the operand that is not K.
#[track_caller]
const fn operand(outer: usize, extent: i32, depth: i32) -> Partition {
    rule!(depth == 16 || depth == 32, "an m16n8 instruction is 16 or 32 elements deep, not {}", depth);
    let (k, word) = (outer ^ 1, depth / 8);
    let mut tile = [depth; 2];
    tile[outer] = extent;
    Partition {
        tile,
        threads: Modes::NONE.then(k, 4, word).then(outer, 8, 1),
        elements: four_matrices(Modes::NONE.then(k, word, 1), outer, depth).then(outer, repeats(extent, 16), 16),
        access_modes: 1,
        by_matrix: true,
    }
}

/// Adds the digits that pick one of the matrices of one instruction's A, or of two instructions' B.
const fn four_matrices(modes: Modes, outer: usize, depth: i32) -> Modes {
    match outer {
        ROWS => modes.then(ROWS, 2, 8).then(COLUMNS, 2, depth / 2),
        _ => modes.then(ROWS, 2, depth / 2).then(COLUMNS, 2, 8),
    }
}

#[track_caller]
const fn sums(rows: i32, columns: i32) -> Partition {
    let instruction = Modes::NONE.then(COLUMNS, 2, 1).then(ROWS, 2, 8);
    Partition {
        tile: [rows, columns],
        threads: Modes::NONE.then(COLUMNS, 4, 2).then(ROWS, 8, 1),
        elements: instruction.then(COLUMNS, repeats(columns, 8), 8).then(ROWS, repeats(rows, 16), 16),
        access_modes: 1,
        by_matrix: true,
    }
}

#[track_caller]
const fn repeats(extent: i32, unit: i32) -> i32 {
    rule!(
        extent > 0 && extent % unit == 0,
        "a warp tile's extent of {} is not a multiple of the m16n8 instruction's, {}",
        extent,
        unit
    );
    extent / unit
}
