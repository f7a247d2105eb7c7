//! Stores one tile's results while the tensor cores work on the next.
//!
//! It serves the epilogues that need no more than alpha and the bias. Results wait in registers, packed. Each buffer of
//! them leaves as four patches, one from each warp.

use half::{bf16, f16};
use num_traits::One;
use typenum::{U0, U1, U2, U4, U16, U32, U64};

use super::cluster::Piece;
use super::config::{Buffer, Config, PART};
use super::consumer::Consumer;
use super::factors::{Factors, Kind, Scalar, Stored, Sums};
use super::staged::stash;
use crate::backend::{Hopper, Pointer, WARPGROUP_SIZE};
use crate::iterator::BulkTileIterator;
use crate::kernel::gemm::element::Sum;
use crate::kernel::gemm::gpu::output::{Output, destination};
use crate::kernel::gemm::gpu::staging::{Patch, store_unaligned};
use crate::kernel::gemm::gpu::untyped::{Destination, Untyped};
use crate::kernel::late::Late;
use crate::kernel::{Epilogue, GemmElement};
use crate::layout::WARP_SIZE;
use crate::shape::{Columns, Extent, MatrixCoord, Minus, Over};
use crate::tensor::{Element, ElementType, Fragment, View};
use crate::tile::{SharedArray, SharedTile, Tile};
use crate::unroll;

/// The buffers' worth of results that fit in registers beside the next accumulator: a whole tile of 16-bit results, or
/// half a tile of 32-bit ones.
type Capacity = U4;

pub struct DeferredEpilogue<'a, B: Hopper, F: Factors, C: Config> {
    thread: B,
    d: &'a Late<Destination<B, Stored<F>>>,
    buffers: SharedArray<Buffer<B>, C::Buffers>,
    waiting: [Fragment<u32, U16>; Capacity::VALUE],
    /// Which of the waiting results go next, and through which buffer.
    slot: u32,
    buffer: u32,
    batch: u32,
    next: MatrixCoord,
    /// The row at which the waiting results end.
    end: i32,
}

impl<'a, B: Hopper, F: Factors, C: Config> DeferredEpilogue<'a, B, F, C> {
    const IS_WIDE: bool = size_of::<Stored<F>>() == 4;

    /// The rows in a buffer.
    const ROWS: i32 = if Self::IS_WIDE { 32 } else { 64 };

    #[inline(always)]
    pub fn new(thread: B, d: &'a Late<Destination<B, Stored<F>>>, buffers: SharedArray<Buffer<B>, C::Buffers>) -> Self {
        let waiting = [Fragment::zero(); Capacity::VALUE];
        Self { thread, d, buffers, waiting, slot: 0, buffer: 0, batch: 0, next: MatrixCoord::default(), end: 0 }
    }

    /// Takes a piece's sums, and at once stores any that do not fit. No results may be waiting.
    #[inline(always)]
    pub fn take<E: Epilogue<Scalar<F>>>(
        &mut self,
        consumer: &Consumer<B, F, C>,
        output: &Output<B, F::Element, E>,
        piece: Piece,
        mut sums: Sums<F, C>,
    ) {
        let (thread, [alpha, _]) = (self.thread, output.scalars);
        if !alpha.is_one() || output.bias.is_some() {
            let [left, right] = consumer.columns(piece);
            let bias = [bias_of(output, left), bias_of(output, right)];
            unroll!(B, Over<C::Rows, U2>, |index| sums[index] = thread.fma(alpha, sums[index], bias[index / 2 % 2]));
        }
        let origin = piece.origin.mn() + MatrixCoord::new(0, consumer.part as i32 * PART);
        (self.batch, self.slot, self.next) = (piece.batch, 0, origin);
        if const { Self::IS_WIDE } {
            unroll!(B, Over<C::Rows, U32>, |index| {
                if index == Capacity::VALUE {
                    let rest = origin + MatrixCoord::new(Capacity::VALUE as i32 * Self::ROWS, 0);
                    self.end = piece.end.min(rest.row);
                    self.store_all();
                    (self.batch, self.next) = (piece.batch, rest);
                }
                self.waiting[index % Capacity::VALUE] = sums.part::<U16>(index).recast();
            });
        } else if is_f16::<B, F, E>(output) {
            unroll!(B, Over<C::Rows, U64>, |index| {
                self.waiting[index] = thread.round_to::<f16, U32>(sums.part::<U32>(index).recast()).recast();
            });
        } else {
            unroll!(B, Over<C::Rows, U64>, |index| {
                self.waiting[index] = thread.round_to::<bf16, U32>(sums.part::<U32>(index).recast()).recast();
            });
        }
        self.end = piece.end;
    }

    /// Stores the next buffer's worth, if there is one.
    #[inline(always)]
    pub fn store_one(&mut self) {
        if self.next.row >= self.end {
            return;
        }
        let (thread, buffer) = (self.thread, self.buffers.get(self.buffer));
        thread.wait_for_bulk_stores::<Minus<C::Buffers, U1>>();
        thread.warpgroup_barrier();
        // Registers cannot be indexed.
        unroll!(B, Capacity, |slot| if slot * (Self::ROWS as usize) < C::Rows::VALUE && self.slot == slot as u32 {
            if const { Self::IS_WIDE } {
                stash(buffer, self.waiting[slot]);
            } else {
                let results = Tile::from_fragment(thread, self.waiting[slot].recast());
                buffer.reused::<SharedTile<B, bf16, U64, U64>>().transposed().store_matrices(results);
            }
        });
        thread.fence_stores();
        thread.warpgroup_barrier();

        let index = thread.pin(thread.thread_index()) % WARPGROUP_SIZE;
        let Destination { matrices: Untyped(d), map } = self.d.get();
        let (warp, lane) = (thread.shuffle(index / WARP_SIZE, 0) as i32, index % WARP_SIZE);
        let patch = buffer.reused::<SharedArray<Patch<B, Stored<F>>, U4>>().get(warp as u32);
        let origin = self.next + MatrixCoord::new(16 * warp % Self::ROWS, 16 * warp / Self::ROWS * 32);
        let ((matrices, rows, columns), batch) = (d.extents(), thread.pin(self.batch));
        let end = thread.pin(self.end as u32) as i32;
        match map {
            _ if origin.row >= end => {}
            // TMA stops at the end of D, but not at the end of a group.
            Some(map) if origin.row + 16 <= end || end == rows => {
                if lane == 0 {
                    let batch = batch.min(matrices as u32 - 1);
                    BulkTileIterator::<_, Columns>::new(map, batch, origin).store(patch.view().0);
                }
            }
            _ => {
                let d = View { extent: MatrixCoord::new(end, columns), ..destination(d, batch) };
                store_unaligned(patch, d, origin, lane);
            }
        }
        thread.commit_bulk_stores();
        (self.slot, self.next.row) = (self.slot + 1, self.next.row + Self::ROWS);
        self.buffer = if self.buffer + 1 == C::Buffers::VALUE as u32 { 0 } else { self.buffer + 1 };
    }

    #[inline(always)]
    pub fn store_all(&mut self) {
        while self.next.row < self.end {
            self.store_one();
        }
        // This tells the compiler that the registers are free.
        (self.waiting, self.slot, self.batch) = ([Fragment::zero(); Capacity::VALUE], 0, 0);
        (self.next, self.end) = (MatrixCoord::default(), 0);
    }

    /// Stores the rest, and waits until the block may end.
    #[inline(always)]
    pub fn finish(mut self) {
        self.store_all();
        self.thread.wait_for_bulk_stores::<U0>();
    }
}

/// Only FP8 has a choice of 16-bit results.
#[inline(always)]
fn is_f16<B: Hopper, F: Factors, E: Epilogue<Scalar<F>>>(output: &Output<B, F::Element, E>) -> bool {
    matches!(F::Element::ELEMENT_TYPE, ElementType::F16)
        || matches!(F::KIND, Kind::Fp8) && output.result == ElementType::F16 as u64
}

#[inline(always)]
fn bias_of<B: Hopper, T: GemmElement, E: Epilogue<T::Scalar>>(output: &Output<B, T, E>, column: i32) -> T::Scalar {
    let Some(bias) = output.bias else { return Sum::NEUTRAL };
    let at = [0, 0, column.min(bias.0.extents().2 - 1)];
    if size_of::<T::Destination>() == 4 {
        bias.of().at(at).read()
    } else {
        output.widen::<U1>(bias.0.at(at).thread(), bias.of().at(at).load())[0]
    }
}
