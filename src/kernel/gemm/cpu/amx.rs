//! The routine that multiplies a panel on AMX, with an accumulator of two by two tiles.

use super::matrices::{HostMatrix, Strips, pieces, starts};
use super::sums::Sums;
use super::tiles::{CACHE_LINE, Core};
use super::vnni::is_of_bytes;
use super::word::Word;
use crate::backend::{Routine, TILE, TileRegisters};

/// The rows of a panel, and the columns of an accumulator.
pub const SIDE: i32 = 2 * TILE;

/// A panel stays in the L1 cache while the block's strips stream past it. All three matrices have room for whole tiles, and
/// the operands are padded with zeros along K.
pub struct TileProducts<W> {
    pub a: HostMatrix<W>,
    pub b: Strips<W>,
    pub sums: Sums<W>,
    /// The lines of bytes that the next panel is packed from.
    pub next: HostMatrix<u8>,
}

impl<B: Core, W: Word> Routine<B> for TileProducts<W> {
    #[inline(always)]
    fn run(self, thread: B) {
        let (Self { a, b, sums: Sums { to, adds }, next }, of_bytes) = (self, is_of_bytes::<W>());
        let tile = |matrix: HostMatrix<W>, row: i32, column: i32| {
            matrix.rows_from(row, TILE).columns_from(column, TILE).view(thread)
        };
        let (width, is_tall) = (b.whole.strides()[0] as i32, a.rows() > TILE);
        let in_line = pieces(next.columns(), CACHE_LINE as i32) + 1;
        let steps = (pieces(to.columns(), SIDE) * pieces(a.columns(), TILE)).max(1);
        let (per_step, mut ahead) = (pieces(next.rows() * in_line, steps).min(8), [0, 0]);

        // SAFETY: only a plan for AMX runs this, it calls nothing else, and the buffers have room for whole tiles.
        let tiles = unsafe { TileRegisters::new() };
        for column in starts(to.columns(), SIDE) {
            let (b, is_wide) = (b.strip(column / width).after((column % width).into()), to.columns() - column > TILE);
            macro_rules! each_accumulator {
                ($method:ident) => {{
                    tiles.$method::<0>(tile(to, 0, column));
                    is_wide.then(|| tiles.$method::<1>(tile(to, 0, column + TILE)));
                    is_tall.then(|| tiles.$method::<2>(tile(to, TILE, column)));
                    (is_tall && is_wide).then(|| tiles.$method::<3>(tile(to, TILE, column + TILE)));
                }};
            }
            if adds {
                each_accumulator!(stream);
            } else {
                _ = (tiles.zero::<0>(), tiles.zero::<1>(), tiles.zero::<2>(), tiles.zero::<3>());
            }
            for k in starts(a.columns(), TILE) {
                tiles.load::<4>(tile(a, 0, k));
                tiles.stream::<6>(tile(b, k, 0));
                tiles.multiply::<0, 4, 6>(of_bytes);
                if is_wide {
                    tiles.stream::<7>(tile(b, k, TILE));
                    tiles.multiply::<1, 4, 7>(of_bytes);
                }
                if is_tall {
                    tiles.load::<5>(tile(a, TILE, k));
                    tiles.multiply::<2, 5, 6>(of_bytes);
                    is_wide.then(|| tiles.multiply::<3, 5, 7>(of_bytes));
                }
                for _ in 0..if ahead[0] < next.rows() { per_step } else { 0 } {
                    thread
                        .prefetch_to_l2(thread.global_address(next.address_of(ahead[0], ahead[1] * CACHE_LINE as i32)));
                    ahead = if ahead[1] + 1 < in_line { [ahead[0], ahead[1] + 1] } else { [ahead[0] + 1, 0] };
                }
            }
            each_accumulator!(store);
        }
    }
}
