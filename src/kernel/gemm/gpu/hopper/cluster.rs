//! How the blocks of a cluster share its tile, and the pieces of work that each block takes.

use bytemuck::{Pod, Zeroable};

use super::config::{Config, PART};
use super::factors::Factors;
use crate::backend::{Global, Hopper, Pointer, Wire};
use crate::kernel::gemm::gpu::batched::Batched;
use crate::kernel::gemm::gpu::schedule::{Tiling, Work, band_height};
use crate::kernel::gemm::gpu::untyped::Untyped;
use crate::kernel::late::Late;
use crate::shape::{Extent, GemmCoord, MatrixCoord};

/// The shape of a cluster. Its ranks count across, then down, then through the slices of K.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Cluster {
    /// The rows of each block's tile: a multiple of 16.
    pub rows: u32,
    /// The blocks side by side, which multicast A: 1, 2 or 4.
    pub across: u32,
    /// The blocks one below another, which multicast B: 1 or 2.
    pub down: u32,
    /// The blocks that split K, and add up their sums through shared memory.
    pub slices: u32,
    /// The rows of A in one TMA box: a multiple of 8 that divides `rows`. It is a power of two if a block loads
    /// several.
    pub box_rows: u32,
    /// The lines of B in one TMA box.
    pub box_lines: u32,
    /// The tiles that share each column of B, and each row of A. They take turns to prefetch its steps.
    pub sharers: [u32; 2],
    /// The steps that are prefetched into the L2 cache, before the launch ahead has ended.
    pub lead: u64,
}

/// A block's place in its cluster.
#[derive(Clone, Copy)]
pub struct Seat {
    pub column: u32,
    pub row: u32,
    pub slice: u32,
}

impl Cluster {
    /// The blocks that fill each block's stages, with itself: those of its row and its column.
    #[inline(always)]
    pub fn sources(&self) -> u32 {
        self.across + self.down - 1
    }

    #[inline(always)]
    pub fn seat(&self, rank: u32) -> Seat {
        // Halving 1, 2 or 4 gives its logarithm.
        let line = rank.wrapping_shr(self.across / 2);
        Seat { column: rank & (self.across - 1), row: line & (self.down - 1), slice: line.wrapping_shr(self.down / 2) }
    }

    #[inline(always)]
    pub fn rank(&self, seat: Seat) -> u32 {
        (seat.slice * self.down + seat.row) * self.across + seat.column
    }

    #[inline(always)]
    fn tile<F: Factors, C: Config>(&self) -> GemmCoord {
        let columns = self.across as i32 * C::Parts::VALUE as i32 * PART;
        GemmCoord::new((self.down * self.rows) as i32, columns, F::Depth::VALUE as i32)
    }
}

/// One block's tile of D, over one slice of K.
#[derive(Clone, Copy)]
pub struct Piece {
    /// The matrix of the batch, or the group.
    pub batch: u32,
    pub layer: u32,
    pub origin: GemmCoord,
    /// The row at which the tile, its group or D ends, whichever is first. It may lie above the origin.
    pub end: i32,
    /// The rows to multiply, which are at least 1.
    pub rows: u32,
    pub steps: u32,
}

/// The pieces that one block takes. Blocks are persistent: a cluster takes every so many work items.
pub struct Pieces {
    index: u32,
    group: u32,
    /// The group's first row, and its first work item.
    start: (i32, u32),
}

/// What a launch's work is.
pub struct Workload<'a, B: Hopper> {
    pub cluster: &'a Cluster,
    pub tiling: &'a Tiling,
    /// The rows of each group, as one row.
    pub groups: &'a Late<Option<Untyped<Global<B, i32>>>>,
}

impl Pieces {
    #[inline(always)]
    pub fn new(thread: impl Hopper) -> Self {
        Self { index: thread.block_index().y, group: 0, start: (0, 0) }
    }

    /// `agree` passes on a number from memory. It is a warp's chance to show ptxas that every lane has the same.
    #[inline(always)]
    pub fn next<B: Hopper, F: Factors, C: Config>(
        &mut self,
        thread: B,
        Workload { cluster, tiling, groups }: &Workload<B>,
        agree: impl Fn(i32) -> i32,
    ) -> Option<Piece> {
        let (cluster, tiling) = (cluster.pinned(thread), &tiling.pinned(thread));
        let (index, tile, seat) =
            (self.index, cluster.tile::<F, C>(), cluster.seat(thread.pin(thread.block_index().x)));
        self.index += thread.grid().y;
        let mut work = match groups.get() {
            Some(Untyped(sizes)) => self.in_group(index, tile, tiling, sizes, agree)?,
            None if index < tiling.count => tiling.work(index, tile),
            None => return None,
        };
        if cluster.slices > 1 {
            let slice = tiling.slice(work.origin.mn(), seat.slice);
            (work.origin.k, work.limit.k) = (slice.origin.k, slice.limit.k);
        }
        let row = work.origin.m + (seat.row * cluster.rows) as i32;
        let column = work.origin.n + seat.column as i32 * C::Parts::VALUE as i32 * PART;
        let end = work.limit.m.min(row + cluster.rows as i32);
        let (origin, rows) = (GemmCoord::new(row, column, work.origin.k), (end - row).max(1) as u32);
        Some(Piece { batch: work.batch, layer: work.layer, origin, end, rows, steps: work.steps(tile) })
    }

    /// Moves on to the group that has the work item `index`. Sizes are clamped, so that any keep within D.
    #[inline(always)]
    fn in_group<B: Hopper>(
        &mut self,
        index: u32,
        tile: GemmCoord,
        tiling: &Tiling,
        sizes: Batched<Global<B, i32>>,
        agree: impl Fn(i32) -> i32,
    ) -> Option<Work> {
        let (columns, height) = ((tiling.size.n as u32).div_ceil(tile.n.max(1) as u32), tile.m.max(1));
        while self.group < sizes.extents().2 as u32 {
            let (first_row, first_item) = self.start;
            let size = agree(sizes.at([0, 0, self.group as i32]).read()).max(0).min(tiling.size.m - first_row);
            let (rows, index) = ((size as u32).div_ceil(height as u32), index - first_item);
            if index < rows * columns {
                let band = band_height(GemmCoord { m: height, ..tile });
                let top = index / (band * columns).max(1) * band;
                let (index, band) = (index - top * columns, band.min(rows - top).max(1));
                // The group's tiles share its rows evenly. Else the same blocks might get all the short ones.
                let height = (size as u32).div_ceil(rows.max(1)).next_multiple_of(16) as i32;
                let origin = MatrixCoord::new((top + index % band) as i32 * height, (index / band) as i32 * tile.n);
                let mut work = tiling.slice(origin + MatrixCoord::new(first_row, 0), 0);
                (work.batch, work.limit.m) = (self.group, first_row + size.min(origin.row + height));
                return Some(work);
            }
            (self.group, self.start) = (self.group + 1, (first_row + size, first_item + rows * columns));
        }
        None
    }
}
