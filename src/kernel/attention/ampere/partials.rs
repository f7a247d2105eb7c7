//! Merges the results of the warps and the blocks that share a tile's keys, through shared memory.

use typenum::{U4, U8, U16};

use super::{KeyWarps, Tiling};
use crate::backend::{Ampere, Pointer};
use crate::kernel::attention::Half;
use crate::kernel::attention::results::{COLUMNS, Partial, Results};
use crate::kernel::attention::work::{Problem, Work};
use crate::kernel::cluster::Cluster;
use crate::layout::{RowMajor, TensorOpC, ThreadMap};
use crate::shape::{Extent, Plus};
use crate::tile::{PerRow, SharedArray, SharedStorage, SharedTile, Tile};

/// A warp's 16 rows. A row ends with its maximum and its sum, and that padding also avoids bank conflicts.
type OfWarp<B, H> = SharedTile<B, f32, U16, Plus<H, U8>, RowMajor>;

#[derive(SharedStorage)]
pub struct Partials<B: Ampere, H: Extent> {
    warps: SharedArray<OfWarp<B, H>, U4>,
}

impl<B: Ampere, H: Extent> Partials<B, H> {
    #[inline(always)]
    pub fn store<M: ThreadMap>(
        self,
        thread: B,
        warp: u32,
        output: Tile<B, f32, TensorOpC<U16, H>>,
        max: PerRow<B, f32, M>,
        sum: PerRow<B, f32, M>,
    ) {
        let (own, zero) = (self.warps.get(warp), Tile::<B, f32, TensorOpC<U16, U8>>::zero(thread));
        own.first::<U16, H>().store(output);
        let ends = (zero + max).mask(|_, column| column == 0, 0.0) + (zero + sum).mask(|_, column| column == 1, 0.0);
        own.part::<U16, U8>(0, H::VALUE as u32 / 8).store(ends);
    }

    /// The cluster's threads share out the tile, and each merges its columns in the order of the keys' shares.
    #[inline(always)]
    pub fn merge<T: Half, C: Tiling, Blocks: Cluster<B>>(
        self,
        thread: B,
        problem: &Problem,
        work: &Work,
        results: &Results<B, T>,
    ) {
        let (width, blocks) = (H::VALUE as u32, Blocks::blocks(thread));
        let rows = work.sequence.queries.length * problem.items.packing.value() as i32 - work.first_row;
        let mut element = (128 * Blocks::rank(thread) + thread.thread_index()) * COLUMNS as u32;
        while element < C::ROWS.min(rows as u32) * width {
            thread.keep_rolled();
            let (row, column, mut merged) = ((element / width) as i32, (element % width) as i32, Partial::empty());
            for rank in 0..blocks {
                thread.keep_rolled();
                merged = merged.merge::<B, KeyWarps<C>>(
                    thread,
                    problem.scale_log2,
                    #[inline(always)]
                    |key_warp| {
                        let first =
                            self.warps.get(row as u32 / 16 + (key_warp * C::RowWarps::VALUE) as u32).view().0.pointer;
                        let load = |column: u32| {
                            Blocks::load(first.offset((row as u32 % 16 * (width + 8) + column).into()), rank)
                        };
                        let (ends, values) = (load(width), load(column as u32));
                        Partial { max: ends[0], sum: ends[1], values }
                    },
                );
            }
            if column < results.o.extents().3 {
                let [head, query] = problem.place(work, row);
                results.store(thread, (&work.sequence, work.part), [head, query, column], problem.scale_log2, merged);
            }
            element += 128 * blocks * COLUMNS as u32;
        }
    }
}
