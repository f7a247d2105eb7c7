//! The kernel `dp4a`: i8 to i32, on dot products of four.

use typenum::{U2, U4, U8, U16, U32, U64, U128, U256};

use super::family::{Family, Sums};
use super::operand::Fed;
use super::route::{Load, LoadTransposing, Route, Routes, Via};
use crate::backend::Volta;
use crate::layout::{
    ColumnMajor, ColumnMajorInterleaved, RowMajor, RowMajorInterleaved, SimtA, SimtB, SimtC, SimtPolicy, StridedFirst,
    ThreadTile2d, Transposed,
};
use crate::shape::{GemmCoord, GemmShape, MatrixShape, PitchLinearShape};
use crate::unroll;

/// The family of `dp4a`: eight warps, in which each lane accumulates 8 x 8 elements. Shared memory holds each four
/// elements along K as one word.
pub struct Dp4a;

type Depth = U32;
type Threads = U256;
type Lanes = SimtPolicy<MatrixShape<U4, U8>, RowMajorInterleaved<U2>, GemmShape<U4, U4, U4>>;
type FeedA = SimtA<MatrixShape<U32, U4>, Lanes>;
type FeedB = SimtB<MatrixShape<U4, U64>, Lanes>;
type StagedA = ColumnMajorInterleaved<U4>;
type StagedB = RowMajorInterleaved<U4>;

/// The thread map for lines that run along M or N. Transposing each access makes the words.
type Congruous = ThreadTile2d<PitchLinearShape<U128, Depth>, Threads>;

/// The thread map for lines that run along K. Neighbouring lanes store to different lines, which need padding.
type Crosswise = ThreadTile2d<PitchLinearShape<Depth, U128>, Threads>;

impl Routes<RowMajor> for Dp4a {
    type A = Via<RowMajor, Load<Crosswise>, Transposed<Crosswise>, StagedA, FeedA, U16>;
    type B = Via<RowMajor, LoadTransposing<Congruous>, StridedFirst<Congruous>, StagedB, FeedB>;
}

impl Routes<ColumnMajor> for Dp4a {
    type A = Via<ColumnMajor, LoadTransposing<Congruous>, StridedFirst<Congruous>, StagedA, FeedA>;
    type B = Via<ColumnMajor, Load<Crosswise>, Transposed<Crosswise>, StagedB, FeedB, U16>;
}

impl Family for Dp4a {
    const NAME: &'static str = "dp4a";
    type Element = i8;
    type Sums = SimtC<MatrixShape<U32, U64>, Lanes>;
    type Steps = U8;
    const TILE: GemmCoord = GemmShape::<U128, U128, Depth>::EXTENT;
    const BLOCKS_PER_SM: u32 = 2;
    const UNALIGNED_BLOCKS_PER_SM: u32 = 1;
    const ACCESS_BYTES: u32 = 4;

    #[inline(always)]
    fn multiply<B: Volta, Left: Route, Right: Route>(
        thread: B,
        a: Fed<i8, Left>,
        b: Fed<i8, Right>,
        sums: &mut Sums<Self>,
    ) {
        unroll!(B, U64, |sum| sums[sum] = thread.dot4(a.part(sum / 8), b.part(sum % 8), sums[sum]));
    }
}
