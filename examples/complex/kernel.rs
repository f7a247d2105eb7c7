//! `D = A B` for complex matrices, each stored as a real plane and then an imaginary one. A is column-major, and B and
//! D are row-major.
//!
//! Every iterator is a [`Zip`] over both planes, so the main loop is the same as in a real GEMM, and only the
//! arithmetic differs.

use warploom::backend::{Backend, Global, GlobalMut, Pointer};
use warploom::iterator::{
    AnyAlignment, InOrder, Masked, MmaTileIterator, PredicatedTileIterator, RegularTileIterator, TileIterator,
    TileIteratorMut, Zip,
};
use warploom::layout::{
    ColumnMajor, Layout, RowMajor, SimtA, SimtB, SimtC, SimtPolicy, Stripmined, ThreadMap, WARP_SIZE,
};
use warploom::shape::{Columns, Extent, GemmCoord, GemmShape, MatrixCoord, MatrixShape, PitchLinearShape, Rows};
use warploom::tensor::{Fragment, View};
use warploom::typenum::{U1, U4, U8, U32, U64, U128};
use warploom::unroll;

type Depth = U8;

/// A block's tile of the GEMM. Each of its four warps takes a quarter.
pub const TILE: GemmCoord = GemmShape::<U64, U64, Depth>::EXTENT;

/// The elements in both planes of a tile of A, or of B.
const STAGED: i64 = 2 * (TILE.m * TILE.k) as i64;

type Block = Stripmined<PitchLinearShape<U64, Depth>, U128>;
type Lanes = SimtPolicy<MatrixShape<U4, U8>, RowMajor, GemmShape<U4, U4, U1>>;
type Sums = SimtC<MatrixShape<U32, U32>, Lanes>;

type Complex<Plane> = Zip<Plane, Plane>;
type Bounded<P, L, M, K> = Complex<PredicatedTileIterator<P, L, M, K, AnyAlignment, InOrder>>;
type Stash<P, L, K> = Complex<RegularTileIterator<P, L, Block, K>>;
type FeedA<P> = Complex<MmaTileIterator<P, ColumnMajor, SimtA<MatrixShape<U32, U1>, Lanes>>>;
type FeedB<P> = Complex<MmaTileIterator<P, RowMajor, SimtB<MatrixShape<U1, U32>, Lanes>>>;

#[warploom::kernel(threads = Block::THREADS, shared_bytes = 4 * 2 * STAGED as usize)]
pub fn planar<B: Backend>(thread: B, a: Global<B, f32>, b: Global<B, f32>, d: GlobalMut<B, f32>, size: GemmCoord) {
    let (index, block) = (thread.thread_index(), thread.block_index());
    let (warp, lane) = ((index / WARP_SIZE) as i32, index % WARP_SIZE);
    let origin = GemmCoord::new(TILE.m * block.y as i32, TILE.n * block.x as i32, 0);
    let quarter = GemmCoord::new(warp / 2 * TILE.m / 2, warp % 2 * TILE.n / 2, 0);

    let mut a = Bounded::<_, ColumnMajor, Block, Columns>::new(planes(a, size.mk()), index, origin.mk());
    let mut b = Bounded::<_, RowMajor, Block, Rows>::new(planes(b, size.kn()), index, origin.kn());
    let (staged_a, staged_b) = (planes(thread.shared(), TILE.mk()), planes(thread.shared().offset(STAGED), TILE.kn()));

    let (mut real, mut imaginary) = (Fragment::zero(), Fragment::zero());
    for _ in 0..a.tile_count() {
        Stash::<_, _, Columns>::new(staged_a, index, MatrixCoord::default()).store(a.load_and_advance());
        Stash::<_, _, Rows>::new(staged_b, index, MatrixCoord::default()).store(b.load_and_advance());
        thread.barrier();
        let mut feed_a = FeedA::new(staged_a, lane, quarter.mk());
        let mut feed_b = FeedB::new(staged_b, lane, quarter.kn());
        unroll!(B, Depth, |_| {
            let (a, b) = (feed_a.load_and_advance(), feed_b.load_and_advance());
            add_product(thread, &mut real, 1.0, a.0, b.0);
            add_product(thread, &mut real, -1.0, a.1, b.1);
            add_product(thread, &mut imaginary, 1.0, a.0, b.1);
            add_product(thread, &mut imaginary, 1.0, a.1, b.0);
        });
        thread.barrier();
    }
    Bounded::<_, RowMajor, Sums, Rows>::new(planes(d, size.mn()), lane, origin.mn() + quarter.mn())
        .store((real, imaginary));
}

#[inline(always)]
fn planes<P: Pointer, L: Layout<Coord = MatrixCoord>>(pointer: P, extent: MatrixCoord) -> (View<P, L>, View<P, L>) {
    let real = View::<P, L>::packed(pointer, extent);
    (real, View::packed(pointer.offset(real.layout.capacity(extent)), extent))
}

/// Adds `sign` times the outer product of `column` and `row`.
#[inline(always)]
fn add_product<B: Backend, M: Extent, N: Extent>(
    thread: B,
    sums: &mut Fragment<f32, <Sums as ThreadMap>::Length>,
    sign: f32,
    column: Fragment<f32, M>,
    row: Fragment<f32, N>,
) {
    unroll!(B, M, |m| sums.set_part(m, thread.multiply_add(sign * column[m], row, sums.part(m))));
}
