//! The trait for what differs between the types of A and B, and the main loop for the plain ones.

use core::marker::PhantomData;
use core::ops::Range;

use typenum::{U2, U64};

use super::cluster::Piece;
use super::config::{Config, Stage};
use super::consumer::Consumer;
use crate::backend::Hopper;
use crate::kernel::GemmElement;
use crate::kernel::gemm::gpu::scales::Scales;
use crate::kernel::gemm::gpu::tensor_core::{Line, Order, TensorCoreGemm, orders};
use crate::layout::WarpgroupC;
use crate::shape::{Extent, Over};
use crate::tensor::{Element, Fragment};
use crate::tile::{Pending, Tile};

/// The types and the orders of A and B, with the main loop that multiplies them.
pub trait Factors: Sized + 'static {
    /// The words of an entry point's name.
    const NAME: [&'static str; 3];

    const KIND: Kind;

    /// Whether a stage can be multicast, which it cannot if the consumers' own loads read it.
    const MULTICASTS: bool = !matches!(Self::KIND, Kind::Int4);

    /// The element whose epilogue the kernel has.
    type Element: GemmElement;

    type A: Element;
    type B: Element;
    type Left: Order;
    type Right: Order;

    /// The extent of K in one stage.
    type Depth: Extent;

    /// The most columns that B's tensor has for one part.
    type Lines: Extent;

    /// Multiplies a piece. Only FP8 applies the `scales`.
    ///
    /// The plain loop calls `between` with each step's number, once its `wgmma`s have started.
    fn multiply<B: Hopper, C: Config>(
        consumer: &mut Consumer<B, Self, C>,
        piece: Piece,
        scales: [Option<Scales<B>>; 2],
        between: impl FnMut(u32),
    ) -> Sums<Self, C>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Fp8,
    Int4,
}

pub type Scalar<F> = <<F as Factors>::Element as GemmElement>::Scalar;
pub type Stored<F> = <<F as Factors>::Element as GemmElement>::Destination;

/// A thread's share of the transpose of a part of D.
pub type Sums<F, C> = Fragment<Scalar<F>, Over<<C as Config>::Rows, U2>>;

/// The rows that are multiplied for a piece of these many, in a tile of at most `most`.
///
/// Each choice lengthens the driver's compile, and a tall tile is short only at an edge.
#[inline(always)]
pub const fn multiplied_rows(rows: u32, most: usize) -> u32 {
    rows.next_multiple_of(if most > 128 && rows <= 128 { 64 } else { 16 })
}

/// Calls `$function`, whose first type parameter is to be the `multiplied_rows`, or `$most` if that is less.
macro_rules! by_rows {
    ($rows:expr, $most:ty, $function:ident::<$($type:ty),*> $arguments:tt) => {
        by_rows!(@ $rows, $most, $function [$($type),*] $arguments,
            U16 U32 U48 U64 U80 U96 U112 U128 U144 U160 U176 U192 U208 U224 U240)
    };
    (@ $rows:expr, $most:ty, $function:ident $types:tt $arguments:tt, $($extent:ident)*) => {{
        use super::factors::multiplied_rows;
        // The whole tile comes first, since it is the most common.
        match multiplied_rows($rows, <$most>::VALUE) as usize {
            rows if rows >= <$most>::VALUE => by_rows!(@ $function $most, $types $arguments),
            $(rows if const {
                let own = typenum::$extent::VALUE;
                own < <$most>::VALUE && multiplied_rows(own as u32, <$most>::VALUE) as usize == own
            } && (<$most>::VALUE == 32 || rows == typenum::$extent::VALUE) => {
                by_rows!(@ $function crate::shape::Least<typenum::$extent, $most>, $types $arguments)
            })*
            _ => {}
        }
    }};
    (@ $function:ident $rows:ty, [$($type:ty),*] $arguments:tt) => { $function::<$rows, $($type),*> $arguments };
}
pub(super) use by_rows;

/// A and B of one type that the tensor cores sum in full precision.
pub struct Plain<T, Left, Right>(PhantomData<(T, Left, Right)>);

impl<T: TensorCoreGemm, Left: Order, Right: Order> Factors for Plain<T, Left, Right> {
    const NAME: [&'static str; 3] = [T::NAME, orders::<Left, Right>(), ""];
    const KIND: Kind = Kind::Plain;
    type Element = T;
    type A = T;
    type B = T;
    type Left = Left;
    type Right = Right;
    type Depth = Line<T>;
    type Lines = U64;

    #[inline(always)]
    fn multiply<B: Hopper, C: Config>(
        consumer: &mut Consumer<B, Self, C>,
        piece: Piece,
        _: [Option<Scales<B>>; 2],
        mut between: impl FnMut(u32),
    ) -> Sums<Self, C> {
        let mut sums = Sums::<Self, C>::zero();
        if const { C::OVERLAPS || C::IS_PING_PONG || !Left::STRIDED_FIRST } {
            // In a large tile, the `wgmma`s hide the choice between them. Shorter ones need a loop each.
            let mut pending =
                Tile::<B, T::Scalar, WarpgroupC<C::Rows>>::from_fragment(consumer.thread, sums).into_pending();
            for step in steps(piece) {
                let stage = consumer.wait();
                if const { Left::STRIDED_FIRST } {
                    by_rows!(
                        piece.rows,
                        C::Rows,
                        multiply_first::<B, T, Left, Right, C>(&mut pending, stage, consumer.part)
                    );
                } else {
                    multiply_first::<C::Rows, B, T, Left, Right, C>(&mut pending, stage, consumer.part);
                }
                consumer.release_behind(&pending, step);
                between(step);
            }
            sums = pending.wait().into_fragment();
        } else {
            by_rows!(
                piece.rows,
                C::Rows,
                multiply_all::<B, T, Left, Right, C>(consumer, piece, &mut between, &mut sums)
            );
        }
        consumer.release();
        sums
    }
}

/// The numbers of the steps. ptxas serialises the `wgmma`s if it sees a path that skips them all.
#[inline(always)]
pub fn steps(piece: Piece) -> Range<u32> {
    0..piece.steps.max(1)
}

#[inline(always)]
fn multiply_first<Rows: Extent, B: Hopper, T: TensorCoreGemm, Left: Order, Right: Order, C: Config>(
    sums: &mut Pending<B, T::Scalar, WarpgroupC<C::Rows>>,
    stage: Stage<B, Plain<T, Left, Right>, C>,
    part: u32,
) {
    sums.mma_into_first::<Rows, _, _>(stage.b.get(part).transposed(), stage.a.first::<Rows, Line<T>>().transposed());
}

/// A whole main loop for one number of rows, but for its last release.
#[inline(always)]
fn multiply_all<Rows: Extent, B: Hopper, T: TensorCoreGemm, Left: Order, Right: Order, C: Config>(
    consumer: &mut Consumer<B, Plain<T, Left, Right>, C>,
    piece: Piece,
    between: &mut impl FnMut(u32),
    sums: &mut Sums<Plain<T, Left, Right>, C>,
) {
    let mut pending = Tile::<B, T::Scalar, WarpgroupC<Rows>>::zero(consumer.thread).into_pending();
    for step in steps(piece) {
        consumer.thread.keep_rolled();
        let stage = consumer.wait();
        pending.mma(stage.b.get(consumer.part).transposed(), stage.a.first::<Rows, Line<T>>().transposed());
        consumer.release_behind(&pending, step);
        between(step);
    }
    sums.set_part(0, pending.wait().into_fragment());
}
