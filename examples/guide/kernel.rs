//! The kernels of the guide: three ways to transpose a matrix.

use warploom::layout::{AsRowMajor, ConstLayout, LayoutOf, LayoutValue, Transposed};
use warploom::prelude::*;
use warploom::typenum::{U32, U128};

pub const SIDE: i32 = 32;
pub type Map = Stripmined<PitchLinearShape<U32, U32>, U128>;

type Tiles<P, L, M> = PredicatedTileIterator<P, L, M, Rows>;

#[inline(always)]
fn corner<B: Backend>(thread: B) -> MatrixCoord {
    MatrixCoord::new(SIDE * thread.block_index().x as i32, SIDE * thread.block_index().y as i32)
}

#[warploom::kernel(threads = Map::THREADS)]
pub fn direct<B: Backend>(thread: B, x: Global<B, f32>, y: GlobalMut<B, f32>, extent: MatrixCoord) {
    let (index, corner) = (thread.thread_index(), corner(thread));
    let values = Tiles::<_, RowMajor, Map>::new(View::packed(x, extent), index, corner).load();
    Tiles::<_, ColumnMajor, Transposed<Map>>::new(View::packed(y, extent), index, corner).store(values);
}

#[warploom::kernel(threads = Map::THREADS, shared_bytes = (SIDE * SIDE) as usize * size_of::<f32>())]
pub fn staged<B: Backend, L: Layout<Coord = MatrixCoord>>(
    thread: B,
    x: Global<B, f32>,
    y: GlobalMut<B, f32>,
    extent: MatrixCoord,
) {
    let (index, corner, zero) = (thread.thread_index(), corner(thread), MatrixCoord::default());
    let tile = View::<_, L>::packed(thread.shared(), MatrixCoord::new(SIDE, SIDE));

    let rows = Tiles::<_, RowMajor, Map>::new(View::packed(x, extent), index, corner).load();
    RegularTileIterator::<_, L, Map, Rows>::new(tile, index, zero).store(rows);
    thread.barrier();
    let columns = RegularTileIterator::<_, L, Transposed<Map>, Rows>::new(tile, index, zero).load();
    Tiles::<_, ColumnMajor, Map>::new(View::packed(y, extent), index, corner).store(columns);
}

pub struct Solved;

impl ConstLayout for Solved {
    const VALUE: LayoutValue = LayoutValue::of("Sw<5,0,5> o (32,32):(1,32)");
}

pub type Swizzled = AsRowMajor<LayoutOf<Solved>>;

warploom::instantiate!(staged_plainly = Staged<RowMajor>, staged_swizzled = Staged<Swizzled>);
