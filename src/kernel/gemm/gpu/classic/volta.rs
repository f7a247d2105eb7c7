//! The kernel `volta`: f16, on `mma.m8n8k4`.

use half::f16;
use typenum::{U4, U8, U32, U64, U128};

use super::family::{Family, Sums};
use super::operand::Fed;
use super::route::{Load, Route, Routes, Via};
use crate::backend::Volta;
use crate::layout::{
    ColumnMajor, ColumnMajorVoltaCongruous, ColumnMajorVoltaCrosswise, Layout, RowMajor, RowMajorVoltaBCongruous,
    RowMajorVoltaCrosswise, VoltaA, VoltaB, VoltaC, WarpRaked,
};
use crate::shape::{GemmCoord, GemmShape, PitchLinearShape};
use crate::unroll;

/// The family of `volta`: four warps, each with 2 x 2 MMAs in a step. Operands keep their order, and the swizzles need
/// no padding.
///
/// The tiles are small because Hopper runs the instruction as a subroutine, whose registers come on top of the
/// kernel's.
pub struct VoltaMma;

type Depth = U32;
type Threads = U128;

/// The thread map for lines that run along M or N.
type Congruous = WarpRaked<PitchLinearShape<U64, Depth>, Threads, PitchLinearShape<U8, U4>, U8>;

/// The thread map for lines that run along K.
type Crosswise = WarpRaked<PitchLinearShape<Depth, U64>, Threads, PitchLinearShape<U4, U8>, U8>;

type RouteA<Order, Map, Staged> = Via<Order, Load<Map>, Map, Staged, VoltaA<U32, Staged>>;
type RouteB<Order, Map, Staged> = Via<Order, Load<Map>, Map, Staged, VoltaB<U32, Staged>>;

impl Routes<RowMajor> for VoltaMma {
    type A = RouteA<RowMajor, Crosswise, RowMajorVoltaCrosswise<Depth>>;
    type B = RouteB<RowMajor, Congruous, RowMajorVoltaBCongruous>;
}

impl Routes<ColumnMajor> for VoltaMma {
    type A = RouteA<ColumnMajor, Congruous, ColumnMajorVoltaCongruous>;
    type B = RouteB<ColumnMajor, Crosswise, ColumnMajorVoltaCrosswise<Depth>>;
}

impl Family for VoltaMma {
    const NAME: &'static str = "volta";
    type Element = f16;
    type Sums = VoltaC<U32, U32>;
    type Steps = U8;
    const TILE: GemmCoord = GemmShape::<U64, U64, Depth>::EXTENT;
    const BLOCKS_PER_SM: u32 = 3;
    const ACCESS_BYTES: u32 = 16;

    #[inline(always)]
    fn multiply<B: Volta, Left: Route, Right: Route>(
        thread: B,
        a: Fed<f16, Left>,
        b: Fed<f16, Right>,
        sums: &mut Sums<Self>,
    ) {
        let crosswise = [Left::Staged::STRIDED_FIRST, !Right::Staged::STRIDED_FIRST];
        unroll!(B, U4, |part| {
            sums.set_part(part, thread.mma_m8n8k4(a.part(part / 2), b.part(part % 2), sums.part(part), crosswise));
        });
    }
}
