//! The main loop for int4 weights, which each thread unpacks into the registers that `wgmma` reads.
//!
//! [The format](crate::kernel::gemm::int4) puts each weight where its thread needs it.

use core::convert::identity;
use core::marker::PhantomData;

use typenum::{U1, U2, U4, U16, U32, U40, U64, U128};

use super::cluster::Piece;
use super::config::{Config, Part, Stage};
use super::consumer::Consumer;
use super::factors::{Factors, Kind, Sums, by_rows, steps};
use crate::backend::{Hopper, Pointer, TensorCoreElement};
use crate::kernel::GemmElement;
use crate::kernel::gemm::gpu::scales::Scales;
use crate::kernel::gemm::int4::WEIGHT_LINES;
use crate::layout::{ColumnMajor, Layout, RowMajor, WarpgroupC};
use crate::shape::{Extent, MatrixCoord};
use crate::tensor::{Float, Fragment};
use crate::tile::{Pending, Tile};
use crate::unroll;

pub trait Half: Float + TensorCoreElement<Sum = f32> + GemmElement<Scalar = f32> {}

impl<T: Float + TensorCoreElement<Sum = f32> + GemmElement<Scalar = f32>> Half for T {}

/// A row-major A of `T`, and packed weights.
pub struct Unpacked<T>(PhantomData<T>);

impl<T: Half> Factors for Unpacked<T> {
    const NAME: [&'static str; 3] = ["int4", T::NAME, ""];
    const KIND: Kind = Kind::Int4;
    type Element = T;
    type A = T;
    type B = u8;
    type Left = RowMajor;
    type Right = ColumnMajor;
    type Depth = U128;
    type Lines = U40;

    #[inline(always)]
    fn multiply<B: Hopper, C: Config>(
        consumer: &mut Consumer<B, Self, C>,
        piece: Piece,
        _: [Option<Scales<B>>; 2],
        _: impl FnMut(u32),
    ) -> Sums<Self, C> {
        let groups = (consumer.cluster.box_lines - WEIGHT_LINES as u32) / 2;
        let (thread, index) = (consumer.thread, consumer.index());
        let mut sums = Tile::<B, f32, WarpgroupC<C::Rows>>::zero(thread).into_pending();
        for step in steps(piece) {
            thread.keep_rolled();
            let stage = consumer.wait();
            let record = stage.b.get(consumer.part);
            let words = [load::<B, T, U4>(record, 16 * index), load::<B, T, U4>(record, 16 * (128 + index))];
            // Each pair of scales is for a word of each column.
            let scales_at =
                identity(|word: usize| 128 * (WEIGHT_LINES as u32 + word as u32 * groups / 4 * 2) + index / 4 * 8);
            // This is `first_whole` twice. As a constant, it would take ptxas a second instruction for each pair.
            let wholes = (load::<B, T, U1>(record, scales_at(0))[0] >> 16 & 0x7ff0) * 0x0001_0001;
            // One half is unpacked while the tensor cores multiply the other.
            unroll!(B, U2, |half| {
                let scales =
                    [load::<B, T, U2>(record, scales_at(2 * half)), load::<B, T, U2>(record, scales_at(2 * half + 1))];
                let mut pairs = Fragment::<u32, U16>::zero();
                unroll!(B, U16, |pair| {
                    let (word, nibble, column) = (2 * half + pair / 8, pair / 2 % 4, pair % 2);
                    let codes = words[column][word] >> (4 * nibble) & 0x000f_000f;
                    pairs[pair] = unpack::<B, T>(thread, codes | wholes, scales[word % 2][column]);
                });
                let weights = Tile::from_fragment(thread, pairs.recast::<T, U32>());
                by_rows!(piece.rows, C::Rows, multiply_first::<B, T, C>(&mut sums, weights, stage, half));
                sums.wait_for_operands::<U1>();
                if half == 0 && step > 0 {
                    consumer.release_from_warp();
                }
            });
        }
        let sums = sums.wait().into_fragment();
        consumer.release_from_warp();
        sums
    }
}

#[inline(always)]
fn multiply_first<Rows: Extent, B: Hopper, T: Half, C: Config>(
    sums: &mut Pending<B, f32, WarpgroupC<C::Rows>>,
    weights: Tile<B, T, WarpgroupC<U64>>,
    stage: Stage<B, Unpacked<T>, C>,
    half: usize,
) {
    let a = stage.a.part::<C::Rows, U64>(0, half as u32).first::<Rows, U64>();
    sums.mma_into_first::<Rows, _, _>(weights, a.transposed());
}

/// The words at this byte of a record.
#[inline(always)]
fn load<B: Hopper, T: Half, N: Extent>(record: Part<B, Unpacked<T>>, byte: u32) -> Fragment<u32, N> {
    let (view, at) = (record.view().0, MatrixCoord::new((byte % 128) as i32, (byte / 128) as i32));
    view.pointer.offset(view.layout.offset(at)).cast().load()
}

/// Two weights, from a pair of numbers that are each `first_whole` plus a code.
#[inline(always)]
fn unpack<B: Hopper, T: Half>(thread: B, wholes: u32, scale_and_offset: u32) -> u32 {
    let pair = |word: u32| Fragment::<u32, U1>::from([word]).recast::<T, U2>();
    let both = |picks: [u8; 4]| pair(thread.permute_bytes(scale_and_offset, 0, picks));
    let centred = thread.fma_pair(pair(wholes), Fragment::from([T::one(); 2]), both([2, 3, 2, 3]));
    let weights = thread.fma_pair(centred, both([0, 1, 0, 1]), pair(0x8000_8000));
    weights.recast::<u32, U1>()[0]
}
