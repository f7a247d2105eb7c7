//! The method and cache blocking of a GEMM. The order of additions follows from the shapes, and never from the threads.

use super::amx::SIDE;
use super::matrices::{HostMatrix, pieces, round_up};
use super::panel::{DEPTH, PANEL};
use super::product::Product;
use super::word::Packable;
use crate::backend::{Cpu, DotProduct, TILE, Worker};

/// The most rows, or columns, of a *skinny* GEMM, which must not spend a pass on packing its long operand.
const SKINNY: i32 = 16;

/// The most rows for which dot products beat the micro-kernel.
const MOST_DOT_ROWS: i32 = 4;

/// A shorter K is mostly padding for a dot-product instruction.
const LEAST_DEPTH: i32 = 8;

/// The depth of a block is a multiple of this: whole vectors of words, at any level.
const DEPTH_UNIT: i32 = 32;

/// The greatest depth of a block, in words.
const DEEPEST: i32 = 4096;

/// The depth of a streamed block: whole tiles of it, and whole vectors of A.
const STREAMED_DEPTH: i32 = 384;

/// The sums of a streamed share stay in the L2 cache. Within that, the longer its rows of B, the faster they arrive.
const STREAMED_SUMS_BYTES: i32 = 128 << 10;

/// The most rows and columns in a share.
const TALLEST: i32 = 1 << 14;
const WIDEST: i32 = 4096;

/// The most sums that a thread keeps in scratch memory from one block of K to the next.
const MOST_SUMS: i32 = 1 << 20;

/// With this many columns of B or more, it pays to pack an A that is already words, since its rows may all fall in a
/// few cache sets.
const PACK_A_COLUMNS: i32 = 192;

/// A B of up to this size stays in the L1 cache without being packed.
const SMALL_BYTES: u64 = 32 << 10;

/// With so short a K, a strip of B is few enough cache lines to be read where it is.
const SHALLOW: i32 = 64;

/// The shape of the micro-kernel's tile, in words.
#[derive(Clone, Copy)]
pub struct Registers {
    pub lanes: i32,
    /// The columns of a strip.
    pub width: i32,
}

impl Registers {
    pub fn of<W>(cpu: &Cpu) -> Self {
        let (bytes, count) = cpu.registers();
        let lanes = (bytes / size_of::<W>()) as i32;
        Self { lanes, width: lanes * count as i32 / 8 }
    }
}

/// How B reaches the registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Packed,
    /// B is read where it is, since it is small.
    InPlace,
    Prepacked,
    /// B's columns are read once, for [dot products](super::dots).
    Dots,
    /// B's rows are read once, a [tile at a time](super::stream).
    Streamed,
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub method: Method,
    pub registers: Registers,
    /// The instruction that multiplies the elements as they are, if the plan uses one.
    pub dot_product: Option<DotProduct>,
    /// The elements of K in a word.
    pub per_word: i32,
    /// The rows whose sums are made, and finished, together.
    pub panel: i32,
    /// The elements of K in a block.
    pub depth: i32,
    /// The most columns in a block: whole strips.
    pub width: i32,
    /// The most columns in a block when several threads run, since they may share a cache.
    pub threaded_width: i32,
    /// The most rows in a share.
    pub height: i32,
    /// The rows of A that are packed together.
    pub group: i32,
    pub packs_a: bool,
    /// Whether the micro-kernel may store its accumulator straight to D.
    pub is_direct: bool,
    /// Whether scratch memory holds a whole share's sums from one block of K to the next.
    pub keeps_sums: bool,
}

impl Plan {
    /// Plans `product`, and first transposes it if that is faster.
    pub fn new<T: Packable>(cpu: &Cpu, product: &mut Product<'_, T>) -> Self {
        let [m, n, k] = product.size();
        if let Some(instruction) = cpu.dot_product::<T>().filter(|_| m.min(n) > MOST_DOT_ROWS && k >= LEAST_DEPTH) {
            return Self::of_dot_products(cpu, product, instruction);
        }
        if !product.prepacked && is_better_transposed(product) {
            product.transpose();
        }
        let ([m, n, k], a, b) = (product.size(), product.a.first, product.b.first);
        let (registers, word) = (Registers::of::<T::Scalar>(cpu), size_of::<T::Scalar>() as i32);
        let block = block_bytes() / word;
        let b_bytes = b.strides()[0].unsigned_abs().max(n as u64).saturating_mul(k as u64 * word as u64);
        let (method, depth, width) = if product.prepacked {
            let streams = m <= if T::IS_WORD { MOST_DOT_ROWS } else { SKINNY };
            (if streams { Method::Streamed } else { Method::Prepacked }, usual_depth::<T>(k), None)
        } else if m <= MOST_DOT_ROWS && b.is_column_major() && k >= SKINNY * m {
            (Method::Dots, split_evenly(k, DEEPEST * T::DEPTH), Some(WIDEST))
        } else if b.is_row_major() && b_bytes <= SMALL_BYTES {
            (if T::IS_WORD { Method::InPlace } else { Method::Packed }, usual_depth::<T>(k), None)
        } else if b.is_row_major() && T::IS_WORD && k <= SHALLOW && m > MOST_DOT_ROWS {
            (Method::InPlace, usual_depth::<T>(k), None)
        } else if m <= SKINNY && b.is_row_major() && n > SKINNY {
            (Method::Streamed, STREAMED_DEPTH, Some((STREAMED_SUMS_BYTES / word / m).min(WIDEST)))
        } else if a.is_row_major() && n <= 4 * SKINNY {
            // The hardware prefetches long rows of A well, and a narrow B leaves room in the cache for them.
            let room = Worker::l2_bytes().clamp(256 << 10, 2 << 20) as i32 / 2 / word;
            let deepest = (room / round_up(n, registers.width)).min(DEEPEST) & -DEPTH_UNIT;
            (Method::Packed, split_evenly(k, deepest * T::DEPTH), Some(n + registers.width))
        } else {
            (Method::Packed, usual_depth::<T>(k), None)
        };

        let is_direct = product.is_plain() && method != Method::Streamed;
        let keeps_sums = !is_direct && k > depth;
        // B is packed again for each share, so where the sums are kept, a narrow share leaves room for a tall one.
        let usual = |block: i32| (block / (depth / T::DEPTH)).min(if keeps_sums { 512 } else { WIDEST });
        let [width, threaded_width] = [block, block / 2]
            .map(|block| (width.unwrap_or_else(|| usual(block)) & -registers.width).max(registers.width));
        let height = if keeps_sums { (MOST_SUMS / width).min(TALLEST) } else { TALLEST };

        let packs_a = !T::IS_WORD || !a.is_row_major();
        let group = match method {
            Method::Streamed => SKINNY,
            _ if !packs_a => TALLEST,
            _ if a.is_row_major() => PANEL,
            // This is whole cache lines of each column, and whole panels.
            _ => 8 * PANEL,
        };
        let (dot_product, per_word, panel) = (None, T::DEPTH, PANEL);
        Self {
            method,
            registers,
            dot_product,
            per_word,
            panel,
            depth,
            width,
            threaded_width,
            height,
            group,
            packs_a,
            is_direct,
            keeps_sums,
        }
    }

    /// Chooses what to pack for shares of this size. That changes no bit of the result.
    pub fn for_shares<T: Packable>(mut self, product: &Product<'_, T>, [rows, columns]: [i32; 2]) -> Self {
        if !T::IS_WORD {
            return self;
        }
        let (a, b, block) = (product.a.first, product.b.first, self.depth * columns);
        let share_cache_sets =
            |matrix: HostMatrix<T>| matrix.strides()[0].trailing_zeros() + size_of::<T>().ilog2() >= 10;
        // The widest vectors leave time for the addresses of rows that were not packed.
        let gains = self.registers.lanes * size_of::<T>() as i32 != 64 || self.depth > DEPTH / 2 || share_cache_sets(a);
        if !self.packs_a && columns >= PACK_A_COLUMNS && product.size()[0] > MOST_DOT_ROWS && gains {
            (self.packs_a, self.group) = (true, if self.method == Method::Streamed { SKINNY } else { PANEL });
        }
        if self.method == Method::Packed
            && b.is_row_major()
            && rows <= 4 * PANEL
            && (block <= 64 << 10 || product.size()[1] <= self.registers.width)
            && !share_cache_sets(b)
        {
            self.method = Method::InPlace;
        }
        self
    }

    /// Both operands are always packed.
    fn of_dot_products<T: Packable>(cpu: &Cpu, product: &mut Product<'_, T>, instruction: DotProduct) -> Self {
        if !product.prepacked && !product.d.first.is_row_major() && product.d.first.is_column_major() {
            product.transpose();
        }
        let ([m, _, k], registers, per_word) =
            (product.size(), Registers::of::<T::Scalar>(cpu), 4 / size_of::<T>() as i32);
        // AMX is so fast that a panel must stay in the L1 cache, and the sums in the L2 cache.
        let (panel, deepest, most_sums) = match instruction {
            DotProduct::Tiles => (SIDE, if k <= DEPTH * per_word { DEPTH } else { 384 }, MOST_SUMS / 4),
            DotProduct::Vectors => (4 * PANEL, DEPTH, MOST_SUMS),
        };
        // With few rows, reading B is most of the work, and it arrives fastest in long runs.
        let streams = m <= 2 * SIDE && !product.prepacked && product.b.first.is_column_major();
        let depth = match (product.prepacked, streams) {
            (true, _) => usual_depth::<T>(k),
            (_, true) => round_up(split_evenly(k, DEEPEST / 4 * per_word), TILE * per_word),
            _ => round_up(split_evenly(k, deepest * per_word), TILE * per_word),
        };
        let (keeps_sums, block) = (k > depth, block_bytes() / 8 / pieces(depth, per_word));
        let width = if streams { 0 } else { block.min(if keeps_sums { 512 } else { WIDEST / 2 }) & -registers.width };
        let width = width.max(registers.width);
        Self {
            method: if product.prepacked { Method::Prepacked } else { Method::Packed },
            registers,
            dot_product: Some(instruction),
            per_word,
            panel,
            depth,
            width,
            threaded_width: width,
            height: if keeps_sums { (most_sums / width).min(TALLEST) } else { TALLEST },
            group: if product.a.first.is_row_major() { panel } else { 2 * panel },
            packs_a: true,
            is_direct: product.is_plain() && !keeps_sums,
            keeps_sums,
        }
    }

    /// Whether a panel of this size goes straight to D. The dot products store only whole panels, and AMX whole tiles.
    #[inline]
    pub fn stores_directly(&self, [rows, columns]: [i32; 2]) -> bool {
        self.is_direct
            && match self.dot_product {
                None => true,
                Some(DotProduct::Vectors) => rows % PANEL == 0,
                Some(DotProduct::Tiles) => (rows | columns) % TILE == 0,
            }
    }

    /// The words that `depth` elements along K make. AMX takes whole tiles of them.
    #[inline]
    pub fn words(&self, depth: i32) -> i32 {
        let words = (depth + self.per_word - 1) >> self.per_word.ilog2();
        if self.dot_product == Some(DotProduct::Tiles) { round_up(words, TILE) } else { words }
    }

    /// How many of `rows` of a group the next routine takes.
    #[inline]
    pub fn rows_at_once(&self, rows: i32) -> i32 {
        match rows {
            _ if self.dot_product.is_some() => rows.min(self.panel),
            _ if matches!(self.method, Method::Dots | Method::Streamed) => rows,
            PANEL.. if self.is_direct && !self.packs_a => rows / PANEL * PANEL,
            PANEL.. => PANEL,
            4.. => 4,
            _ => rows.min(2),
        }
    }
}

/// The size of a block of B. A is packed again for each block.
fn block_bytes() -> i32 {
    match Worker::l2_bytes() {
        // A CPU with a small L2 cache has a fast L3, which can feed the micro-kernel.
        ..0x10_0000 => 4 << 20,
        // The other half is left to the rows of A and the sums that pass through.
        bytes => bytes.min(2 << 20) as i32 / 2,
    }
}

/// The depth of the blocks of `k`, where the method needs no special depth.
pub fn usual_depth<T>(k: i32) -> i32 {
    split_evenly(k, DEPTH * if size_of::<T>() == 1 { 2 } else { 1 })
}

/// The depth of the fewest equal blocks of `k` that are no deeper than `limit`.
fn split_evenly(k: i32, limit: i32) -> i32 {
    round_up(if k <= limit { k.max(1) } else { pieces(k, pieces(k, limit)) }, DEPTH_UNIT)
}

fn is_better_transposed<T: Packable>(product: &Product<'_, T>) -> bool {
    let ([m, n, k], d) = (product.size(), product.d.first);
    // With a long K, how the long operand is read matters more than how D is written.
    let few = m.min(n);
    if few <= SKINNY && m.max(n) > SKINNY && k >= SKINNY * few {
        let runs_along_k = if m < n { product.b.first.is_column_major() } else { product.a.first.is_row_major() };
        let should_be_a = runs_along_k && few > MOST_DOT_ROWS;
        return should_be_a == (m < n);
    }
    d.is_column_major() && (!d.is_row_major() || m > n)
}
