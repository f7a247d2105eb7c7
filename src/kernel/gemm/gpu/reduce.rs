//! Adds up the slices of a split K, in order, and finishes the product.

use num_traits::One;
use typenum::{U1, U4, U8, U32, U128};

use super::output::{Output, Place, Sums, Tiles, layer, layer_extent};
use super::schedule::Schedule;
use crate::backend::{Backend, Global, GlobalMut, Hopper, Pointer};
use crate::iterator::{Aligned, Predicates, TileIterator};
use crate::kernel::gemm::element::GemmElement;
use crate::kernel::gemm::epilogue::Epilogue;
use crate::kernel::gemm::problem::Problem;
use crate::layout::{RowMajor, SimtC, SimtPolicy, ThreadMap};
use crate::shape::{Extent, GemmCoord, GemmShape, MatrixShape};
use crate::unroll;

pub const TILE: GemmCoord = GemmShape::<U4, U128, U1>::EXTENT;

/// Each warp takes a row.
type Map = SimtC<MatrixShape<U4, U128>, SimtPolicy<MatrixShape<U4, U32>, RowMajor, GemmShape<U1, U4, U1>>>;

/// The slices whose loads are in flight together.
type Together = U8;

/// `schedule` has K unsplit. With no `partial` sums, they are all zero.
#[warploom::kernel(threads = Map::THREADS, blocks_per_sm = 8)]
#[expect(clippy::too_many_arguments, reason = "a kernel takes its buffers one by one")]
pub fn reduce<B: Backend, T: GemmElement, E: Epilogue<T::Scalar>>(
    _thread: B,
    partial: Option<Global<B, T::Scalar>>,
    slices: u32,
    c: Option<Global<B, T::Destination>>,
    bias: Option<Global<B, T::Destination>>,
    d: GlobalMut<B, T::Destination>,
    problem: Problem,
    schedule: Schedule,
    scalars: [T::Scalar; 2],
    epilogue: E,
) {
    add_up(partial, slices, &schedule, &Output::<B, T, E> { c, bias, d, problem, scalars, epilogue }, || ());
}

/// The same, for a Hopper card, where it is launched while the main kernel is still running.
#[warploom::kernel(threads = Map::THREADS, blocks_per_sm = 8)]
#[expect(clippy::too_many_arguments, reason = "a kernel takes its buffers one by one")]
pub fn early_reduce<B: Hopper, T: GemmElement, E: Epilogue<T::Scalar>>(
    thread: B,
    partial: Option<Global<B, T::Scalar>>,
    slices: u32,
    c: Option<Global<B, T::Destination>>,
    bias: Option<Global<B, T::Destination>>,
    d: GlobalMut<B, T::Destination>,
    problem: Problem,
    schedule: Schedule,
    scalars: [T::Scalar; 2],
    epilogue: E,
) {
    let output = Output::<B, T, E> { c, bias, d, problem, scalars, epilogue };
    add_up(partial, slices, &schedule, &output, || thread.wait_for_previous_launch());
}

/// Calls `wait` as late as it can, before it touches memory.
#[inline(always)]
fn add_up<B: Backend, T: GemmElement, E: Epilogue<T::Scalar>>(
    partial: Option<Global<B, T::Scalar>>,
    slices: u32,
    schedule: &Schedule,
    output: &Output<B, T, E>,
    wait: impl FnOnce(),
) {
    let (thread, problem) = (output.d.thread(), &output.problem);
    let work = schedule.work(thread.block_index().x, problem.size, TILE);
    let place = Place { batch: work.batch, origin: work.origin.mn(), lane: thread.thread_index() };
    let first = |partial| {
        Tiles::<_, _, Map, Aligned>::new(layer(partial, problem, work.batch * slices), place.lane, place.origin)
    };
    let (tiles, extent, mut sums) = (partial.map(first), layer_extent(problem), Sums::<T, Map>::zero());
    wait();
    if let Some(mut tiles) = tiles {
        for group in 0..slices.div_ceil(Together::VALUE as u32) {
            let mut terms = [Sums::<T, Map>::zero(); Together::VALUE];
            unroll!(B, Together, |index| {
                let is_slice = group * Together::VALUE as u32 + (index as u32) < slices;
                terms[index] = tiles.load_if(if is_slice { Predicates::ALL } else { Predicates::NONE });
                tiles.move_elements(i64::from(extent.row) * i64::from(extent.column));
            });
            unroll!(B, Together, |index| sums = thread.multiply_add(One::one(), terms[index], sums));
        }
    }
    output.finish::<Map, U4>(place, sums);
}
