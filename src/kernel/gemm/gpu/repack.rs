//! Copies an operand that tensor-core kernels cannot read to one whose lines are aligned, and padded with zeros.

use typenum::{U4, U16, U128, U256};

use super::batched::matrix;
use super::untyped::Untyped;
use crate::backend::{Backend, Global, GlobalMut};
use crate::iterator::{Aligned, AnyAlignment};
use crate::layout::{RowMajor, Stripmined, ThreadMap};
use crate::shape::PitchLinearShape;
use crate::tensor::Element;
use crate::tile::Tile;

/// The tile's thread map. Loads go an element at a time, and an access this narrow keeps a warp's loads within a few
/// cache lines.
type Map = Stripmined<PitchLinearShape<U256, U16>, U128, U4>;

/// The number of tiles along the rows and the columns of each matrix.
#[inline(always)]
pub fn tile_counts((_, rows, columns): (i32, i32, i32)) -> [u32; 2] {
    [(rows as u32).div_ceil(Map::tile().strided as u32), (columns as u32).div_ceil(Map::tile().contiguous as u32)]
}

/// Copies `from` to `to`, which are both row-major. The rows of `to` are longer, and end in zeros.
#[warploom::kernel(threads = Map::THREADS)]
pub fn repack<B: Backend, T: Element>(thread: B, from: Untyped<Global<B, T>>, to: Untyped<GlobalMut<B, T>>) {
    let (Untyped(from), Untyped(to)) = (from, to);
    let ([rows, columns], block) = (tile_counts(to.extents()).map(|count| count.max(1)), thread.block_index().x);
    let (batch, row, column) = (block / columns / rows, block / columns % rows, block % columns);
    let origin = [row as i32 * Map::tile().strided, column as i32 * Map::tile().contiguous];
    let tile = Tile::<B, T, Map>::load_as::<AnyAlignment, _, _>(matrix::<RowMajor, _>(from, batch), origin);
    tile.store_as::<Aligned, _, _>(matrix::<RowMajor, _>(to, batch), origin);
}
