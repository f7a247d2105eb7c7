//! A warp's MMAs, by `mma.sync`.

use core::marker::PhantomData;

use half::f16;
use typenum::{U4, U8, U16};

use super::{Mma, Operand, synchronous};
use crate::backend::{Ampere, Site, TensorCoreElement, Volta};
use crate::iterator::Predicates;
use crate::layout::{
    MatrixLayout, TensorOpA, TensorOpB, TensorOpC, TensorOpOperand, ThreadMap, VoltaA, VoltaB, VoltaC,
};
use crate::rule::rule;
use crate::shape::{Count, Extent, MatrixCoord, Over, Times};
use crate::tensor::{Element, Fragment};
use crate::tile::{SharedTile, Tile};
use crate::unroll;

synchronous!(TensorOpC<M, N>, VoltaC<M, N>);

/// The depth of one `mma.m16n8`.
type Depth<T> = Times<U8, <T as TensorCoreElement>::PerWord>;

/// An operand of `mma.sync`, which gives the fragment for each instruction.
pub trait WarpOperand<B>: Operand<B> {
    type Element: TensorCoreElement;

    /// The part of the shape `R` x `C` at this place, counted in parts.
    fn fragment<R: Extent, C: Extent, M: TensorOpOperand>(
        self,
        site: Site,
        place: [usize; 2],
    ) -> Fragment<Self::Element, M::Length>;
}

impl<B: Ampere, T: TensorCoreElement, Rows: Extent, Columns: Extent, L: MatrixLayout> WarpOperand<B>
    for SharedTile<B, T, Rows, Columns, L>
{
    type Element = T;

    #[inline(always)]
    fn fragment<R: Extent, C: Extent, M: TensorOpOperand>(
        self,
        site: Site,
        [row, column]: [usize; 2],
    ) -> Fragment<T, M::Length> {
        self.part::<R, C>(row as u32, column as u32).matrices::<M>().load_for(site, MatrixCoord::default())
    }
}

impl<B: Ampere, T: TensorCoreElement, Map: ThreadMap> WarpOperand<B> for Tile<B, T, Map> {
    type Element = T;

    #[inline(always)]
    fn fragment<R: Extent, C: Extent, M: TensorOpOperand>(
        self,
        _: Site,
        [row, column]: [usize; 2],
    ) -> Fragment<T, M::Length> {
        self.part::<M>(row, column).values
    }
}

/// Counts the instructions, each `D` deep, that cover the columns of `Left`.
struct Steps<B, Left, D>(PhantomData<(B, Left, D)>);

impl<B, Left: Operand<B>, D: Extent> Count for Steps<B, Left, D> {
    const COUNT: usize = {
        let depth = Left::EXTENT.column as usize;
        rule!(
            depth.is_multiple_of(D::VALUE),
            "a depth of {} is not a multiple of the instruction's, {}",
            depth,
            D::VALUE
        );
        depth / D::VALUE
    };
}

#[diagnostic::do_not_recommend]
impl<B: Ampere, S: Element, T: TensorCoreElement<Sum = S>, M: Extent, N: Extent, Left, Right> Mma<B, S, Left, Right>
    for TensorOpC<M, N>
where
    Left: WarpOperand<B, Element = T>,
    Right: WarpOperand<B, Element = T>,
{
    #[inline(always)]
    fn multiply(site: Site, accumulator: &mut Self::InFlight, left: Left, right: Right) {
        let (rows, columns) = (M::VALUE / 16, N::VALUE / 8);
        unroll!(B, Steps<B, Left, Depth<T>>, |step| {
            let a = left.fragment::<M, Depth<T>, TensorOpA<M, Depth<T>>>(site, [0, step]);
            let b = right.fragment::<Depth<T>, N, TensorOpB<Depth<T>, N>>(site, [step, 0]);
            unroll!(B, Over<Self::Length, U4>, |index| {
                // Every other column goes upwards, so that each instruction shares an operand with the last.
                let column = index / rows;
                let row = if column.is_multiple_of(2) { index % rows } else { rows - 1 - index % rows };
                let part = columns * row + column;
                accumulator.set_part(
                    part,
                    left.thread().mma_m16n8_at::<T>(site, a.part(row), b.part(column), accumulator.part(part)),
                );
            });
        });
    }
}

#[diagnostic::do_not_recommend]
impl<
    B: Volta,
    M: Extent,
    N: Extent,
    R: Extent,
    K: Extent,
    Left: MatrixLayout,
    D: Extent,
    C: Extent,
    Right: MatrixLayout,
> Mma<B, f32, SharedTile<B, f16, R, K, Left>, SharedTile<B, f16, D, C, Right>> for VoltaC<M, N>
{
    #[inline(always)]
    fn multiply(
        site: Site,
        accumulator: &mut Self::InFlight,
        left: SharedTile<B, f16, R, K, Left>,
        right: SharedTile<B, f16, D, C, Right>,
    ) {
        let (crosswise, columns) = ([Left::STRIDED_FIRST, !Right::STRIDED_FIRST], N::VALUE / 16);
        unroll!(B, Steps<B, SharedTile<B, f16, R, K, Left>, U4>, |step| {
            let a = left.part::<M, U4>(0, step as u32).tiles::<VoltaA<M, Left>>().load_for(site, MatrixCoord::default(), Predicates::ALL);
            let b = right.part::<U4, N>(step as u32, 0).tiles::<VoltaB<N, Right>>().load_for(site, MatrixCoord::default(), Predicates::ALL);
            unroll!(B, Times<Over<M, U16>, Over<N, U16>>, |part| {
                let (a, b) = (a.part(part / columns), b.part(part % columns));
                accumulator.set_part(part, left.thread().mma_m8n8k4_at(site, a, b, accumulator.part(part), crosswise));
            });
        });
    }
}
