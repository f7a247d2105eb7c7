//! The split-K reduction, which adds up the slices in order and then applies the epilogue.

use num_traits::One;
use typenum::{U1, U4, U8, U32, U128};

use super::batched::matrix;
use super::finish::Vectors;
use super::output::{Output, Sums, Tiles};
use super::schedule::Tiling;
use super::untyped::Untyped;
use crate::backend::{Backend, GlobalMut, Hopper};
use crate::iterator::{Aligned, Predicates, TileIterator};
use crate::kernel::{Epilogue, GemmElement};
use crate::layout::{RowMajor, SimtC, SimtPolicy, ThreadMap};
use crate::shape::{Extent, GemmCoord, GemmShape, MatrixShape};
use crate::unroll;

pub const TILE: GemmCoord = GemmShape::<U4, U128, U1>::EXTENT;

/// Each warp takes a row.
type Map = SimtC<MatrixShape<U4, U128>, SimtPolicy<MatrixShape<U4, U32>, RowMajor, GemmShape<U1, U4, U1>>>;

/// The number of slices whose loads are in flight together.
type Together = U8;

/// Reduces one tile in each block. `tiling` has K unsplit. If `output` has no partial sums, the accumulator is zero.
#[warploom::kernel(threads = Map::THREADS, blocks_per_sm = 8)]
pub fn reduce<B: Backend, T: GemmElement, E: Epilogue<T::Scalar>>(
    thread: B,
    d: Untyped<GlobalMut<B, T::Destination>>,
    slices: u64,
    tiling: Tiling,
    output: Output<B, T, E>,
) {
    add_up(thread, d, slices as u32, &tiling, &output, || ());
}

/// The reduction as a programmatic dependent launch: on a Hopper card it starts while the main kernel is still running.
#[warploom::kernel(threads = Map::THREADS, blocks_per_sm = 8, starts_early = true)]
pub fn early_reduce<B: Hopper, T: GemmElement, E: Epilogue<T::Scalar>>(
    thread: B,
    d: Untyped<GlobalMut<B, T::Destination>>,
    slices: u64,
    tiling: Tiling,
    output: Output<B, T, E>,
) {
    add_up(thread, d, slices as u32, &tiling, &output, || thread.wait_for_previous_launch());
}

/// The body of both kernels. It calls `wait` as late as it can, just before it touches memory.
#[inline(always)]
fn add_up<B: Backend, T: GemmElement, E: Epilogue<T::Scalar>>(
    thread: B,
    d: Untyped<GlobalMut<B, T::Destination>>,
    slices: u32,
    tiling: &Tiling,
    output: &Output<B, T, E>,
    wait: impl FnOnce(),
) {
    let place = tiling.work(thread.block_index().x, TILE).place(0, 0, Map::tile(), thread.thread_index());
    let first = |Untyped(partial)| {
        let tiles =
            Tiles::<_, RowMajor, Map, Aligned>::new(matrix(partial, place.batch * slices), place.lane, place.origin);
        (tiles, partial.layout().strides().0)
    };
    let (tiles, mut sums) = (output.partial.map(first), Sums::<T, Map>::zero());
    wait();
    if let Some((mut tiles, to_next_slice)) = tiles {
        for group in 0..slices.div_ceil(Together::VALUE as u32) {
            let mut terms = [Sums::<T, Map>::zero(); Together::VALUE];
            unroll!(B, Together, |index| {
                let is_slice = group * Together::VALUE as u32 + (index as u32) < slices;
                terms[index] = tiles.load_if(if is_slice { Predicates::ALL } else { Predicates::NONE });
                tiles.move_elements(to_next_slice);
            });
            unroll!(B, Together, |index| sums = thread.multiply_add(One::one(), terms[index], sums));
        }
    }
    let first = place.origin + Map::initial_offset(place.lane);
    output.finish(d, Vectors { batch: place.batch, layer: 0, first, step: 0, limit: tiling.size.mn() }, sums);
}
