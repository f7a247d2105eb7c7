//! The variant of `hopper` for many tiny matrices, where TMA and `wgmma` would mostly move and multiply zeros.
//!
//! A block is one persistent warp, on `mma.sync`. Dozens share a multiprocessor, and hide each other's latency.

use core::convert::identity;

use typenum::{U1, U2, U4, U16, U32};

use super::ampere::{Copies, Operand, padded};
use super::finish::Vectors;
use super::output::{Output, Tiles};
use super::schedule::Tiling;
use super::tensor_core::{Order, TensorCoreGemm};
use super::untyped::Untyped;
use crate::backend::{Global, GlobalMut, Hopper, Pointer};
use crate::iterator::{Aligned, PredicatedTileIterator, TileIterator};
use crate::kernel::Epilogue;
use crate::kernel::late::Late;
use crate::layout::{Layout, TensorOpA, TensorOpB, TensorOpC};
use crate::shape::{Columns, GemmCoord, GemmShape, MatrixCoord};
use crate::tensor::{Element, Fragment};
use crate::tile::{Schedule, SharedArray, SharedStorage, SharedTile, Tile};
use crate::unroll;

pub const TILE: GemmCoord = GemmShape::<U32, U32, U32>::EXTENT;
pub const BLOCKS_PER_SM: u32 = 16;

#[derive(SharedStorage)]
struct Stage<B: Hopper, T: Element, Left: Order, Right: Order> {
    a: Operand<B, T, U32, U32, Left>,
    b: Operand<B, T, U32, U32, Right>,
}

#[derive(SharedStorage)]
struct Memory<B: Hopper, T: TensorCoreGemm, Left: Order, Right: Order> {
    sums: SharedTile<B, T::Scalar, U32, U32>,
    stages: SharedArray<Stage<B, T, Left, Right>, U2>,
}

/// A and B are of 16-bit elements. Every line of them must be aligned, and end in zeros up to a multiple of 16 bytes.
#[warploom::kernel(
    threads = 32,
    shared_bytes = Memory::<B, T, Left, Right>::BYTES,
    blocks_per_sm = BLOCKS_PER_SM,
    starts_early = true,
)]
pub fn tiny_gemm<B: Hopper, T: TensorCoreGemm, Left: Order, Right: Order, E: Epilogue<T::Scalar>>(
    thread: B,
    a: Untyped<Global<B, T>>,
    b: Untyped<Global<B, T>>,
    d: Untyped<GlobalMut<B, T::Destination>>,
    tiling: Tiling,
    output: Late<Output<B, T, E>>,
) {
    let (memory, lane) = (Memory::<B, T, Left, Right>::new(thread), thread.thread_index());
    thread.wait_for_previous_launch();
    thread.allow_next_launch();
    for index in Schedule::new(thread, 1, tiling.count) {
        let work = tiling.work(index, TILE);
        let (a, b) = (padded::<B, T, Left>(a.0, work.batch, work.limit.mk()), padded(b.0, work.batch, work.limit.kn()));
        let mut a =
            PredicatedTileIterator::<_, _, Copies<T, U32, U32, Left, U32>, Columns, _>::new(a, lane, work.origin.mk());
        let mut b = Tiles::<_, Right, Copies<T, U32, U32, Right, U32>, Aligned>::new(b, lane, work.origin.kn());
        let (steps, mut sums) =
            (work.steps(TILE), Tile::<B, T::Scalar, TensorOpC<U32, U32>>::zero(thread).into_pending());
        // Only as an argument is a closure sure to be inlined.
        let mut fill = identity(|step: u32| {
            if step < steps {
                memory.stages.get(step % 2).a.copy_async(&a);
                memory.stages.get(step % 2).b.copy_async(&b);
                a.advance();
                b.advance();
            }
            thread.commit_copies();
        });
        fill(0);
        for step in 0..steps {
            fill(step + 1);
            thread.wait_for_copies::<U1>();
            thread.warp_barrier();
            let Stage { a, b } = memory.stages.get(step % 2);
            unroll!(B, U2, |half| {
                let a = a.part::<U32, U16>(0, half as u32).load_matrices::<TensorOpA<U32, U16>>();
                sums.mma(a, b.part::<U16, U32>(half as u32, 0).load_matrices::<TensorOpB<U16, U32>>());
            });
            thread.warp_barrier();
        }

        memory.sums.store(sums.wait());
        thread.warp_barrier();
        for half in 0..((work.limit.m - work.origin.m).min(TILE.m) as u32).div_ceil(16) {
            thread.keep_rolled();
            let (view, mut sums) = (memory.sums.view().0, Fragment::<T::Scalar, U16>::zero());
            let within = MatrixCoord::new((16 * half + lane / 8) as i32, (lane % 8 * 4) as i32);
            unroll!(B, U4, |row| {
                let first = view.layout.offset(within + MatrixCoord::new(4 * row as i32, 0));
                sums.set_part(row, view.pointer.offset(first).load::<U4>());
            });
            let (first, limit) = (work.origin.mn() + within, work.limit.mn());
            output.get().store_vectors(
                d,
                Vectors { batch: work.batch, layer: work.layer, first, step: 4, limit },
                sums,
            );
        }
    }
}
