//! The transpose kernel: one source for GPUs and the simulator.

use typenum::{U0, U1, U16, U64, U256};

use super::patch::transpose_patch;
use crate::backend::{Backend, Global, GlobalMut};
use crate::iterator::{Aligned, Alignment, AnyAlignment};
use crate::kernel::matrices::{Matrices, divide};
use crate::layout::{RowMajor, Stripmined, ThreadMap};
use crate::shape::{Extent, PitchLinearShape, Plus, Times};
use crate::tensor::Element;
use crate::tile::{SharedStorage, SharedTile, Tile};

/// The variant for a GPU where every line is aligned. `Side` elements are 16 bytes.
pub type ByVector<T, Side> = TransposeTile<T, Side, U16, U1, U256, Aligned>;

/// The variant for a GPU with lines of any alignment. `Word` elements fill a bank of shared memory.
pub type ByElement<T, Word> = TransposeTile<T, U1, U64, Word, U256, AnyAlignment>;

/// The tile in shared memory. All the patches lie side by side, so that neighbouring threads make neighbouring
/// accesses.
type Staging<B, T, Side, Width, Gap> = SharedTile<B, T, Side, Times<Times<Width, Plus<Width, Gap>>, Side>, RowMajor>;
type Square<Side, Threads, Access> = Stripmined<PitchLinearShape<Side, Side>, Threads, Access>;

/// A block takes `Width` x `Width` patches, each `Side` x `Side` elements that one thread transposes in its registers.
///
/// Patches change places through shared memory, so that a warp both reads and writes along lines. There, each row of
/// patches is padded by `Gap` more, which spreads a column over the banks.
#[warploom::kernel(
    threads = Threads::VALUE as u32,
    shared_bytes = Staging::<B, T, Side, Width, Gap>::BYTES,
    // Left alone, ptxas gives this size one register too many for a fourth block.
    blocks_per_sm = if Side::VALUE == 8 { 4 } else { 1 },
)]
pub fn transpose_tile<
    B: Backend,
    T: Element,
    Side: Extent,
    Width: Extent,
    Gap: Extent,
    Threads: Extent,
    V: Alignment,
>(
    thread: B,
    x: Matrices<Global<B, T>>,
    y: Matrices<GlobalMut<B, T>>,
) {
    let [across, along] = tile_counts::<Side, Width>(x.extents());
    let (rest, tile_row) = divide(thread.block_index().x, across);
    let (batch, tile_column) = divide(rest, along);
    let (x, y) = (x.index::<U0>(batch as i32), y.index::<U0>(batch as i32));
    let first = |tile: u32, patch: i32| (tile as i32 * Width::VALUE as i32 + patch) * Side::VALUE as i32;
    let (staging, pitch) = (Staging::<B, T, Side, Width, Gap>::new(thread), (Width::VALUE + Gap::VALUE) as i32);
    let staged = |row: i32, column: i32| staging.part::<Side, Side>(0, (row * pitch + column) as u32);
    let patches = Tile::<B, u8, Square<Width, Threads, U1>>::zero(thread);
    let own = (0..<Square<Width, Threads, U1> as ThreadMap>::Length::VALUE).map(|index| patches.coordinate(index));

    for at in own.clone() {
        let origin = [first(tile_row, at.row), first(tile_column, at.column)];
        let patch = Tile::<B, T, Square<Side, U1, Side>>::load_as::<V, _, _>(x, origin).into_fragment();
        staged(at.column, at.row)
            .store(Tile::<B, T, Square<Side, U1, Side>>::from_fragment(thread, transpose_patch(thread, patch)));
    }
    thread.barrier();
    for at in own {
        let origin = [first(tile_column, at.row), first(tile_row, at.column)];
        staged(at.row, at.column).load::<Square<Side, U1, Side>>().store_as::<V, _, _>(y, origin);
    }
}

/// The number of tiles across the lines, and along them.
#[inline(always)]
pub fn tile_counts<Side: Extent, Width: Extent>((_, lines, length): (i32, i32, i32)) -> [u32; 2] {
    [lines, length].map(|extent| (extent as u32).div_ceil((Width::VALUE * Side::VALUE) as u32))
}
