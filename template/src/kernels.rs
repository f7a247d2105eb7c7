//! This module is also compiled for the GPU, where it has only `core` and `warploom`.

use warploom::half::f16;
use warploom::prelude::*;
use warploom::typenum::{U1, U8, U128, U1024};

/// 128 threads share 1024 elements of a row, 8 at a time.
type Map = Stripmined<PitchLinearShape<U1024, U1>, U128, U8>;
type Tiles<P> = PredicatedTileIterator<P, RowMajor, Map, Columns, Aligned>;

/// Each block divides one row by its root mean square. A row must be a multiple of 8 elements long.
#[warploom::kernel(threads = Map::THREADS, shared_bytes = 4 * size_of::<f32>())]
pub fn rms_norm<B: Backend>(thread: B, x: Global<B, f16>, y: GlobalMut<B, f16>, extent: MatrixCoord) {
    let (index, row) = (thread.thread_index(), MatrixCoord::new(thread.block_index().x as i32, 0));
    let mut x = Tiles::new(View::packed(x, extent), index, row);
    let mut y = Tiles::new(View::packed(y, extent), index, row);

    let (mut first_pass, mut squares) = (x, 0.0);
    for _ in 0..x.tile_count() {
        squares += thread.to_f32(first_pass.load_and_advance()).map(|value| value * value).reduce(|a, b| a + b);
    }
    let squares = thread.reduce(Map::THREADS, squares, thread.shared(), |a, b| a + b);
    let factor = thread.rsqrt(squares / extent.column as f32 + 1e-6);

    for _ in 0..x.tile_count() {
        let values = thread.to_f32(x.load_and_advance());
        y.store_and_advance(thread.round_to(values.map(|value| value * factor)));
    }
}
