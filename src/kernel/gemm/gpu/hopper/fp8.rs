//! The main loop for FP8.
//!
//! The tensor cores keep only about 14 bits of a sum of FP8 products. So each stage's product starts from zero, and is
//! then *promoted*: added to the accumulator in `f32`, times any scales of that block of K.

use core::convert::identity;
use core::marker::PhantomData;

use half::bf16;
use typenum::{U2, U4, U8, U32, U64, U128};

use super::cluster::Piece;
use super::config::{Config, PART, Stage};
use super::consumer::Consumer;
use super::factors::{Factors, Kind, Sums, by_rows, steps};
use crate::backend::{Hopper, MultipliesWith, Pointer, PointerMut, TensorCoreElement};
use crate::kernel::gemm::gpu::scales::{BLOCK, Scales, Walk, vary_along_k};
use crate::layout::{ColumnMajor, RowMajor, WarpgroupC};
use crate::shape::{Extent, Least, Over, Times};
use crate::tensor::{Element, F8E4M3, F8E5M2, Fragment};
use crate::tile::mma;
use crate::unroll;

/// One of the two formats.
pub trait Fp8: TensorCoreElement<Sum = f32> + Element<PerVector = typenum::U16> {
    const FORMAT_NAME: &'static str;
}

impl Fp8 for F8E4M3 {
    const FORMAT_NAME: &'static str = "e4m3";
}

impl Fp8 for F8E5M2 {
    const FORMAT_NAME: &'static str = "e5m2";
}

/// A row-major A of `T`, and a column-major B of `U`.
pub struct Promoted<T, U>(PhantomData<(T, U)>);

/// The rows that are multiplied together where scales vary. A tight budget of registers fits half a tile.
type Scaled<C> = Least<<C as Config>::Rows, Times<U32, <C as Config>::Vectors>>;

impl<T: Fp8, U: Fp8 + MultipliesWith<T>> Factors for Promoted<T, U> {
    const NAME: [&'static str; 3] = ["fp8", T::FORMAT_NAME, U::FORMAT_NAME];
    const KIND: Kind = Kind::Fp8;
    type Element = bf16;
    type A = T;
    type B = U;
    type Left = RowMajor;
    type Right = ColumnMajor;
    type Depth = U128;
    type Lines = U64;

    #[inline(always)]
    fn multiply<B: Hopper, C: Config>(
        consumer: &mut Consumer<B, Self, C>,
        piece: Piece,
        [of_a, of_b]: [Option<Scales<B>>; 2],
        _: impl FnMut(u32),
    ) -> Sums<Self, C> {
        let index = consumer.index() as i32;
        // Each thread fetches the scales of one row, and of one of its warp's columns.
        let column = piece.origin.n + consumer.part as i32 * PART + index / 32 * 16 + index % 16;
        let walk = identity(|scales, line| Walk::new(scales, piece.batch, line, piece.origin.k / BLOCK as i32));
        let mut walks = [walk(of_a, piece.origin.m + index), walk(of_b, column)];
        let (first, mut sums) = (fetch(&mut walks), Sums::<Self, C>::zero());
        if vary_along_k(of_a) || vary_along_k(of_b) {
            let mut next = first;
            for step in 0..piece.steps {
                let of_columns = share(consumer, next);
                if step + 1 < piece.steps {
                    next = fetch(&mut walks);
                }
                let stage = consumer.wait();
                unroll!(B, Over<C::Rows, Scaled<C>>, |chunk| if chunk == 0 || piece.rows as usize > Scaled::<C>::VALUE {
                    let (rows, mut part) = (piece.rows - (chunk * Scaled::<C>::VALUE) as u32, sums.part(chunk));
                    by_rows!(rows, Scaled<C>, promote_scaled::<B, T, U, C>(consumer, stage, chunk, of_columns, &mut part));
                    sums.set_part(chunk, part);
                });
                consumer.release();
            }
            return sums;
        }
        by_rows!(piece.rows, C::Rows, promote_all::<B, T, U, C>(consumer, piece, &mut sums));
        if of_a.is_some() || of_b.is_some() {
            let of_columns = share(consumer, first);
            for_each_scale::<C::Rows, B, Self, C>(
                consumer,
                0,
                of_columns,
                #[inline(always)]
                |index, scale| sums[index] *= scale,
            );
        }
        sums
    }
}

#[inline(always)]
fn fetch<B: Hopper>([rows, columns]: &mut [Walk<B>; 2]) -> [f32; 2] {
    [rows.next(), columns.next()]
}

/// The main loop where no scale varies along K.
#[inline(always)]
fn promote_all<Rows: Extent, B: Hopper, T: Fp8, U: Fp8 + MultipliesWith<T>, C: Config>(
    consumer: &mut Consumer<B, Promoted<T, U>, C>,
    piece: Piece,
    sums: &mut Sums<Promoted<T, U>, C>,
) {
    for _ in steps(piece) {
        consumer.thread.keep_rolled();
        let stage = consumer.wait();
        let (a, b) = (stage.a.first::<Rows, U128>(), stage.b.get(consumer.part));
        let product = mma::<B, f32, WarpgroupC<Rows>, _, _>(b.transposed(), a.transposed()).wait().into_fragment();
        consumer.release();
        unroll!(B, Over<Rows, U2>, |index| sums[index] += product[index]);
    }
}

/// One chunk of a step, with the scales that were last shared.
#[inline(always)]
fn promote_scaled<Rows: Extent, B: Hopper, T: Fp8, U: Fp8 + MultipliesWith<T>, C: Config>(
    consumer: &mut Consumer<B, Promoted<T, U>, C>,
    stage: Stage<B, Promoted<T, U>, C>,
    chunk: usize,
    of_columns: [f32; 2],
    sums: &mut Fragment<f32, Over<Scaled<C>, U2>>,
) {
    let (a, b) = (stage.a.part::<Scaled<C>, U128>(chunk as u32, 0).first::<Rows, U128>(), stage.b.get(consumer.part));
    let product = mma::<B, f32, WarpgroupC<Rows>, _, _>(b.transposed(), a.transposed()).wait().into_fragment();
    for_each_scale::<Rows, B, _, C>(
        consumer,
        chunk * Scaled::<C>::VALUE,
        of_columns,
        #[inline(always)]
        |index, scale| sums[index] = consumer.thread.fma(scale, product[index], sums[index]),
    );
}

/// Shows each thread's scale of a row to the whole warpgroup, and returns the scales of this thread's two columns.
#[inline(always)]
fn share<B: Hopper, F: Factors, C: Config>(
    consumer: &mut Consumer<B, F, C>,
    [of_row, of_column]: [f32; 2],
) -> [f32; 2] {
    consumer.turn ^= 1;
    if consumer.index() < C::Rows::VALUE as u32 {
        consumer.row_scales.get(consumer.turn).view().0.pointer.offset(consumer.index().into()).write(of_row);
    }
    consumer.thread.warpgroup_barrier();
    let left = consumer.index() % 32 / 4;
    [consumer.thread.shuffle(of_column, left), consumer.thread.shuffle(of_column, left + 8)]
}

/// Calls `visit` with the index of each of the thread's sums in the `Rows` from `first` on, and its scale.
#[inline(always)]
fn for_each_scale<Rows: Extent, B: Hopper, F: Factors, C: Config>(
    consumer: &Consumer<B, F, C>,
    first: usize,
    of_columns: [f32; 2],
    mut visit: impl FnMut(usize, f32),
) {
    let scales = consumer.row_scales.get(consumer.turn).view().0.pointer.offset((consumer.index() % 4 * 2).into());
    unroll!(B, Over<Rows, U8>, |eight| {
        let of_rows = scales.offset((first + 8 * eight) as i64).load::<U2>();
        unroll!(B, U4, |index| visit(4 * eight + index, of_rows[index % 2] * of_columns[index / 2]));
    });
}
