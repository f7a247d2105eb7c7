//! The main loop for FP8.
//!
//! The tensor cores keep only about 14 bits of a sum of FP8 products. So each stage's product starts from zero, and is
//! then *promoted*: added to the accumulator in `f32`, times any scales of that block of K.

use core::marker::PhantomData;

use half::bf16;
use typenum::{U2, U4, U8, U64, U128};

use super::cluster::Piece;
use super::config::{Chunk, Config, Stage};
use super::consumer::Consumer;
use super::factors::{Factors, Kind, Sums, by_rows};
use crate::backend::{Hopper, MultipliesWith, Pointer, PointerMut, TensorCoreElement};
use crate::kernel::gemm::gpu::scales::{BLOCK, scale, vary_along_k};
use crate::layout::{ColumnMajor, RowMajor, WarpgroupC};
use crate::shape::{Extent, Over};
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

type Chunks<C> = Over<<C as Config>::Rows, Chunk<C>>;
type Product<C> = Fragment<f32, Over<Chunk<C>, U2>>;

/// The scales that a thread reads from global memory for one block of K.
#[derive(Clone, Copy)]
struct Fetched {
    /// Those of one row in each chunk.
    rows: [f32; 2],
    columns: [f32; 2],
}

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
        mut between: impl FnMut(u32),
    ) -> Sums<Self, C> {
        let mut sums = Sums::<Self, C>::zero();
        let ([of_a, of_b], chunk_rows) = (consumer.scales, Chunk::<C>::VALUE as u32);
        let (scales_vary, mut next) = (vary_along_k(of_a) || vary_along_k(of_b), fetch(consumer, piece, 0));
        for step in 0..piece.steps {
            let (stage, scales) = (consumer.wait(), next);
            between(step);
            unroll!(B, Chunks<C>, |chunk| if chunk == 0 || piece.rows > chunk_rows {
                let rows = piece.rows - chunk as u32 * chunk_rows;
                if scales_vary {
                    share(consumer, scales.rows[chunk]);
                    if chunk == 0 {
                        next = fetch(consumer, piece, step + 1);
                    }
                }
                let (mut part, of_columns) = (sums.part(chunk), scales_vary.then_some(scales.columns));
                let is_last = chunk + 1 == Chunks::<C>::VALUE || rows <= chunk_rows;
                by_rows!(
                    rows,
                    Chunk<C>,
                    promote::<B, T, U, C>(consumer, stage, (chunk, is_last), of_columns, &mut part)
                );
                sums.set_part(chunk, part);
            });
        }
        if !scales_vary && (of_a.is_some() || of_b.is_some()) {
            unroll!(B, Chunks<C>, |chunk| {
                let mut part: Product<C> = sums.part(chunk);
                share(consumer, next.rows[chunk]);
                for_each_scale::<Chunk<C>, B, Self, C>(
                    consumer,
                    next.columns,
                    #[inline(always)]
                    |index, scale| part[index] *= scale,
                );
                sums.set_part(chunk, part);
            });
        }
        sums
    }
}

/// Multiplies the first `Rows` of a chunk, and adds the product to `sums`. After the last chunk it releases the stage.
#[inline(always)]
fn promote<Rows: Extent, B: Hopper, T: Fp8, U: Fp8 + MultipliesWith<T>, C: Config>(
    consumer: &mut Consumer<B, Promoted<T, U>, C>,
    stage: Stage<B, Promoted<T, U>, C>,
    (chunk, is_last): (usize, bool),
    scales_of_columns: Option<[f32; 2]>,
    sums: &mut Product<C>,
) {
    let (a, b) = (stage.a.part::<Chunk<C>, U128>(chunk as u32, 0).first::<Rows, U128>(), stage.b.get(consumer.part));
    let product = mma::<B, f32, WarpgroupC<Rows>, _, _>(b.transposed(), a.transposed()).wait().into_fragment();
    if is_last {
        consumer.release();
    }
    match scales_of_columns {
        Some(of_columns) => for_each_scale::<Rows, B, _, C>(
            consumer,
            of_columns,
            #[inline(always)]
            |index, scale| sums[index] = consumer.thread.fma(scale, product[index], sums[index]),
        ),
        None => unroll!(B, Over<Rows, U2>, |index| sums[index] += product[index]),
    }
}

#[inline(always)]
fn fetch<B: Hopper, F: Factors, C: Config>(consumer: &Consumer<B, F, C>, piece: Piece, step: u32) -> Fetched {
    let ([of_a, of_b], block) = (consumer.scales, piece.origin.k / BLOCK as i32 + step as i32);
    let (row, [left, right]) = (piece.origin.m + consumer.index() as i32, consumer.columns(piece));
    let lower =
        if Chunks::<C>::VALUE > 1 { scale(of_a, piece.batch, row + Chunk::<C>::VALUE as i32, block) } else { 0.0 };
    Fetched {
        rows: [scale(of_a, piece.batch, row, block), lower],
        columns: [scale(of_b, piece.batch, left, block), scale(of_b, piece.batch, right, block)],
    }
}

/// Shows each thread's scale of a row to the whole warpgroup.
#[inline(always)]
fn share<B: Hopper, F: Factors, C: Config>(consumer: &mut Consumer<B, F, C>, scale: f32) {
    consumer.turn ^= 1;
    if consumer.index() < Chunk::<C>::VALUE as u32 {
        consumer.row_scales.get(consumer.turn).view().0.pointer.offset(consumer.index().into()).write(scale);
    }
    consumer.thread.warpgroup_barrier();
}

/// Calls `visit` with the index of each of the thread's sums in a chunk, and the scale that was last shared for it.
#[inline(always)]
fn for_each_scale<Rows: Extent, B: Hopper, F: Factors, C: Config>(
    consumer: &Consumer<B, F, C>,
    of_columns: [f32; 2],
    mut visit: impl FnMut(usize, f32),
) {
    let first = consumer.row_scales.get(consumer.turn).view().0.pointer.offset((consumer.index() % 4 * 2).into());
    unroll!(B, Over<Rows, U8>, |eight| {
        let of_rows = first.offset(8 * eight as i64).load::<U2>();
        unroll!(B, U4, |index| visit(4 * eight + index, of_rows[index % 2] * of_columns[index / 2]));
    });
}
