//! The tile scheduler. It numbers a GEMM's work items: tile after tile, then slice after slice of K, then through the
//! batch.

use bytemuck::{Pod, Zeroable};

use crate::shape::Divisor;
use crate::shape::{GemmCoord, MatrixCoord};

/// The height of a band, in elements. Tiles are rasterised in bands of a few rows, column by column, so that the tiles
/// that run together share their operands in the L2 cache.
const BAND: u32 = 2048;

/// The scheduler's parameters. Their size is a multiple of 8 bytes: with padding before the next kernel argument, LLVM
/// would pass that argument through local memory.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tiling {
    pub size: GemmCoord,
    /// The number of work items, which is less than 2^31.
    pub count: u32,
    /// The depth of each slice but the last: a whole number of tiles. No slice is empty.
    slice_depth: i32,
    slices: Divisor,
    tiles: Divisor,
    tiles_in_band: Divisor,
    whole_bands: u32,
    height: Divisor,
    last_height: Divisor,
    /// The number of steps along K, if it is not split.
    pub steps: u32,
}

/// A work item: one tile of D, over one slice of K.
#[derive(Clone, Copy)]
pub struct Work {
    pub origin: GemmCoord,
    /// The GEMM's size, with K cut off where the slice ends.
    pub limit: GemmCoord,
    pub batch: u32,
    /// The slice's number, counted through the batch.
    pub layer: u32,
}

/// A thread's place in the output.
#[derive(Clone, Copy)]
pub struct Place {
    pub batch: u32,
    pub layer: u32,
    /// The origin of the tile that the accumulator's thread map covers.
    pub origin: MatrixCoord,
    /// The thread's index. A map takes it modulo its own threads.
    pub lane: u32,
}

impl Work {
    /// The number of tiles along K.
    #[inline(always)]
    pub fn steps(&self, tile: GemmCoord) -> u32 {
        ((self.limit.k - self.origin.k) as u32).div_ceil(tile.k as u32)
    }

    /// The place of a thread whose accumulator has the shape `part`. `row` and `column` count such parts within the
    /// tile.
    #[inline(always)]
    pub fn place(&self, row: u32, column: u32, part: MatrixCoord, lane: u32) -> Place {
        let origin = self.origin.mn() + MatrixCoord::new(row as i32 * part.row, column as i32 * part.column);
        Place { batch: self.batch, layer: self.layer, origin, lane }
    }
}

/// How K is split.
#[cfg(feature = "std")]
#[derive(Clone, Copy)]
pub struct Split {
    pub slices: u32,
    pub depth: i32,
}

impl Tiling {
    /// Fails with the number of work items, if that is 2^31 or more.
    #[cfg(feature = "std")]
    pub fn new(size: GemmCoord, batches: u32, tile: GemmCoord, split: Split) -> Result<Self, u64> {
        let ([rows, columns], band) = (tile_counts(size, tile), u64::from(band_height(tile)));
        let count = (rows * columns).saturating_mul(u64::from(split.slices) * u64::from(batches));
        Ok(Self {
            size,
            count: i32::try_from(count).map_err(|_| count)?.cast_unsigned(),
            slice_depth: split.depth,
            slices: Divisor::new(split.slices.into()),
            tiles: Divisor::new(rows * columns),
            tiles_in_band: Divisor::new(band * columns),
            whole_bands: (rows / band) as u32,
            height: Divisor::new(band),
            last_height: Divisor::new(rows % band),
            steps: (size.k as u32).div_ceil(tile.k as u32),
        })
    }

    /// The work item with this index. `tile` must be the tile that the tiling was made for.
    #[inline(always)]
    pub fn work(&self, index: u32, tile: GemmCoord) -> Work {
        let (layer, index) = self.tiles.divide(index);
        let ((batch, slice), (band, index)) = (self.slices.divide(layer), self.tiles_in_band.divide(index));
        let (column, row) = if band < self.whole_bands { self.height } else { self.last_height }.divide(index);
        let origin = MatrixCoord::new((band * self.height.value() + row) as i32 * tile.m, column as i32 * tile.n);
        Work { batch, layer, ..self.slice(origin, slice) }
    }

    /// A slice of K, for the tile at `origin` in the first matrix.
    #[inline(always)]
    pub fn slice(&self, origin: MatrixCoord, slice: u32) -> Work {
        let k = slice as i32 * self.slice_depth;
        let limit = GemmCoord { k: k + self.slice_depth.min(self.size.k - k), ..self.size };
        Work { origin: GemmCoord::new(origin.row, origin.column, k), limit, batch: 0, layer: slice }
    }
}

#[inline(always)]
pub fn band_height(tile: GemmCoord) -> u32 {
    (BAND / tile.m as u32).clamp(1, 16)
}

/// The number of tiles of D along its rows and its columns.
#[cfg(feature = "std")]
pub fn tile_counts(size: GemmCoord, tile: GemmCoord) -> [u64; 2] {
    [(size.m as u64).div_ceil(tile.m as u64), (size.n as u64).div_ceil(tile.n as u64)]
}
