//! The kernel of `docs/tutorials/iterator.md`.

use warploom::half::f16;
use warploom::iterator::ResidueFirst;
use warploom::prelude::*;
use warploom::typenum::{U8, U128, U256};

type Map = Stripmined<PitchLinearShape<U256, U8>, U128, U8>;
type Tiles<P> = PredicatedTileIterator<P, RowMajor, Map, Columns, Aligned, ResidueFirst>;

#[warploom::kernel(threads = Map::THREADS)]
pub fn repack<B: Backend>(
    thread: B,
    from: Global<B, f16>,
    to: GlobalMut<B, f16>,
    strides: [i64; 2],
    extent: MatrixCoord,
) {
    let (index, origin) = (thread.thread_index(), MatrixCoord::new(8 * thread.block_index().x as i32, 0));
    let mut source = Tiles::new(View::new(from, RowMajor::new(strides[0]), extent), index, origin);
    let mut target = Tiles::new(View::new(to, RowMajor::new(strides[1]), extent), index, origin);
    for _ in 0..source.tile_count() {
        target.store_and_advance(source.load_and_advance());
    }
}
