//! The kernel `simt`: f32, on scalar multiply-adds.

use typenum::{U1, U2, U4, U8, U64, U128};

use super::family::{Family, Sums};
use super::operand::Fed;
use super::route::{Load, Route, Routes, Via};
use crate::backend::Volta;
use crate::layout::{
    ColumnMajor, RowMajor, RowMajorInterleaved, SimtA, SimtB, SimtC, SimtPolicy, Stripmined, Transposed,
};
use crate::shape::{GemmCoord, GemmShape, MatrixShape, PitchLinearShape};
use crate::unroll;

/// The family of `simt`: four warps, in which each lane accumulates 16 x 8 elements. That takes only six loads for 128
/// multiply-adds.
pub struct Simt;

type Depth = U8;
type Threads = U128;
type Lanes = SimtPolicy<MatrixShape<U4, U8>, RowMajorInterleaved<U2>, GemmShape<U4, U4, U1>>;
type FeedA = SimtA<MatrixShape<U64, U1>, Lanes>;
type FeedB = SimtB<MatrixShape<U1, U64>, Lanes>;

/// The thread map for lines that run along M or N, as they do in shared memory.
type Congruous = Stripmined<PitchLinearShape<U128, Depth>, Threads, U4>;

/// The thread map for lines that run along K. They are stored transposed, and four elements of padding avoid bank
/// conflicts.
type Crosswise = Stripmined<PitchLinearShape<Depth, U128>, Threads, U4>;

impl Routes<RowMajor> for Simt {
    type A = Via<RowMajor, Load<Crosswise>, Transposed<Crosswise>, ColumnMajor, FeedA, U4>;
    type B = Via<RowMajor, Load<Congruous>, Congruous, RowMajor, FeedB>;
}

impl Routes<ColumnMajor> for Simt {
    type A = Via<ColumnMajor, Load<Congruous>, Congruous, ColumnMajor, FeedA>;
    type B = Via<ColumnMajor, Load<Crosswise>, Transposed<Crosswise>, RowMajor, FeedB, U4>;
}

impl Family for Simt {
    const NAME: &'static str = "simt";
    type Element = f32;
    type Sums = SimtC<MatrixShape<U64, U64>, Lanes>;
    type Steps = Depth;
    const TILE: GemmCoord = GemmShape::<U128, U128, Depth>::EXTENT;
    const BLOCKS_PER_SM: u32 = 2;
    const ACCESS_BYTES: u32 = 16;

    #[inline(always)]
    fn multiply<B: Volta, Left: Route, Right: Route>(
        thread: B,
        a: Fed<f32, Left>,
        b: Fed<f32, Right>,
        sums: &mut Sums<Self>,
    ) {
        // Odd rows go backwards, so that each instruction shares a register with the one before, and need not read it.
        unroll!(B, U128, |index| {
            let (row, column) = (index / 8, if index & 8 == 0 { index % 8 } else { 7 - index % 8 });
            let sum = 8 * row + column;
            sums.set_part::<U1>(sum, thread.multiply_add(a[row], b.part(column), sums.part(sum)));
        });
    }
}
