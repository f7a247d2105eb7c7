//! `D = A B` for a small D and a long K. A is column-major, and B and D are row-major.
//!
//! A small D has too few tiles to keep a GPU busy, so all the warps of a block work on the same tile (sliced-K). Each
//! takes its own slices of K, and they add up their accumulators at the end.

use warploom::backend::{Backend, Global, GlobalMut, Pointer, Shared};
use warploom::iterator::{
    AnyAlignment, InOrder, Masked, MmaTileIterator, PredicatedTileIterator, RegularTileIterator, TileIterator,
    TileIteratorMut,
};
use warploom::layout::{ColumnMajor, RowMajor, SimtA, SimtB, SimtC, SimtPolicy, Stripmined, ThreadMap, WARP_SIZE};
use warploom::shape::{Columns, Extent, GemmCoord, GemmShape, MatrixCoord, MatrixShape, PitchLinearShape, Rows};
use warploom::tensor::{Fragment, View};
use warploom::typenum::{U1, U4, U8, U32, U128};
use warploom::unroll;

/// Every tile, of A, B or D, is this long on each side.
pub const SIDE: i32 = 32;
const AREA: i64 = (SIDE * SIDE) as i64;

type Warps = U4;
/// The elements of K that a warp takes before it skips the other warps' slices.
type Slice = U4;
/// A warp's share of a tile's depth.
type Steps = U8;

type Block = Stripmined<PitchLinearShape<U32, U32>, U128>;
type Lanes = SimtPolicy<MatrixShape<U4, U8>, RowMajor, GemmShape<U4, U4, U1>>;
type Sums = SimtC<MatrixShape<U32, U32>, Lanes>;
type FeedA<B> = MmaTileIterator<Shared<B, f32>, ColumnMajor, SimtA<MatrixShape<U32, U1>, Lanes>, Warps, Slice>;
type FeedB<B> = MmaTileIterator<Shared<B, f32>, RowMajor, SimtB<MatrixShape<U1, U32>, Lanes>, Warps, Slice>;

#[warploom::kernel(threads = Block::THREADS, shared_bytes = 4 * Warps::VALUE * AREA as usize)]
pub fn sliced_k<B: Backend>(thread: B, a: Global<B, f32>, b: Global<B, f32>, d: GlobalMut<B, f32>, size: GemmCoord) {
    let (index, block) = (thread.thread_index(), thread.block_index());
    let (warp, lane) = ((index / WARP_SIZE) as i32, index % WARP_SIZE);
    let origin = GemmCoord::new(SIDE * block.y as i32, SIDE * block.x as i32, 0);
    let (corner, tile) = (MatrixCoord::default(), MatrixCoord::new(SIDE, SIDE));

    let mut a =
        PredicatedTileIterator::<_, ColumnMajor, Block, Columns>::new(View::packed(a, size.mk()), index, origin.mk());
    let mut b = PredicatedTileIterator::<_, RowMajor, Block, Rows>::new(View::packed(b, size.kn()), index, origin.kn());
    let (staged_a, staged_b) = (View::packed(thread.shared(), tile), View::packed(thread.shared().offset(AREA), tile));
    let first_slice = GemmCoord::new(0, 0, warp * Slice::VALUE as i32);

    let mut sums = Fragment::zero();
    for _ in 0..a.tile_count() {
        RegularTileIterator::<_, _, Block, Columns>::new(staged_a, index, corner).store(a.load_and_advance());
        RegularTileIterator::<_, _, Block, Rows>::new(staged_b, index, corner).store(b.load_and_advance());
        thread.barrier();
        let mut feed_a = FeedA::<B>::new(staged_a, lane, first_slice.mk());
        let mut feed_b = FeedB::<B>::new(staged_b, lane, first_slice.kn());
        unroll!(B, Steps, |_| {
            let (column, row) = (feed_a.load_and_advance(), feed_b.load_and_advance());
            unroll!(B, U8, |m| sums.set_part(m, thread.multiply_add(column[m], row, sums.part(m))));
        });
        thread.barrier();
    }

    // The warps' tiles go one below another, and the whole block then steps through them.
    let partial = View::<_, RowMajor>::packed(thread.shared(), MatrixCoord::new(Warps::VALUE as i32 * SIDE, SIDE));
    MmaTileIterator::<_, _, Sums>::new(partial, lane, MatrixCoord::new(warp * SIDE, 0)).store(sums);
    thread.barrier();
    let mut partial = RegularTileIterator::<_, _, Block, Rows>::new(partial, index, corner);
    let mut total = Fragment::zero();
    unroll!(B, Warps, |_| total = thread.multiply_add(1.0, partial.load_and_advance(), total));
    let d = View::<_, RowMajor>::packed(d, size.mn());
    PredicatedTileIterator::<_, _, Block, Rows, AnyAlignment, InOrder>::new(d, index, origin.mn()).store(total);
}
