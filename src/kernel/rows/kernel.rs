//! The kernel: one source for GPUs, CPUs and the simulator.

use core::marker::PhantomData;

use typenum::U1;

use super::config::Config;
use super::statistics::{Part, Statistic, Team};
use crate::backend::{Backend, Global, GlobalMut, Pointer};
use crate::iterator::{PredicatedTileIterator, TileIterator};
use crate::kernel::lines::{Lines, divide};
use crate::layout::{RowMajor, ThreadMap, WARP_SIZE};
use crate::shape::{Columns, Count, Extent, MatrixCoord};
use crate::tensor::{Float, Fragment, View};
use crate::unroll;

/// A team of `team_size` threads takes each row. The tiles that it reads last stay in its registers, so a row that
/// fits them is read only once. It goes back through a longer one, whose latest part is still in the cache.
///
/// The weight and the bias are each as long as a row, or else empty, and then they are 1 and 0.
#[warploom::kernel(threads = C::THREADS, shared_bytes = 4 * C::THREADS.div_ceil(WARP_SIZE) as usize, blocks_per_sm = 2)]
#[expect(clippy::too_many_arguments, reason = "a kernel takes its buffers one by one")]
pub fn normalise<B: Backend, T: Float, S: Statistic, C: Config<T>>(
    thread: B,
    x: Global<B, T>,
    y: GlobalMut<B, T>,
    weight: Global<B, T>,
    bias: Global<B, T>,
    vector_lengths: [i32; 2],
    source: Lines,
    destination: Lines,
    team_size: u32,
    parameter: f32,
) {
    let (team, member) = divide(thread.thread_index(), team_size);
    let index = thread.block_index().x * divide(C::THREADS, team_size).0 + team;
    let (batch, line) = divide(index, source.extent.row as u32);
    let (x, y) = (source.line(x, batch, line), destination.line(y, batch, line));
    // A team past the last row has nothing to do, but must still come to the barriers.
    let length = if batch < source.batches { source.extent.column } else { 0 };
    let row = Row::<T, C> { length, types: PhantomData };
    let width = C::Tile::tile().contiguous;
    let first = (member / C::Tile::THREADS) as i32 * width + C::Tile::initial_offset(member).contiguous;
    let step = (team_size / C::Tile::THREADS) as i32 * width;

    let mut statistic = S::new(if length > 0 { thread.to_f32::<T, U1>(x.load())[0] } else { 0.0 }, parameter);
    let mut passed = 0;
    let mut values = loop {
        let values = statistic.take::<B, _, C::Access>(thread, row.load(x, first + passed));
        if !C::LONG_ROWS || passed + step >= source.extent.column {
            break values;
        }
        passed += step;
    };

    let rescale = statistic.merge(Team { thread, size: team_size, scratch: thread.shared() }, length);
    let missing_weight = f32::from(vector_lengths[0] == 0);
    loop {
        let vector = |start, length| Row { length, ..row }.tile(start, first + passed);
        let (weights, biases) = (vector(weight, vector_lengths[0]), vector(bias, vector_lengths[1]));
        let y = row.tile(y, first + passed);
        // A batch at a time, since there are no registers for a whole tile of weights.
        unroll!(B, Batches<T, C>, |batch| {
            let mut results = values.part::<C::Batch>(batch).map(&rescale);
            if S::AFFINE {
                let weights = thread.to_f32::<T, C::Batch>(weights.load_part(batch));
                let biases = thread.to_f32::<T, C::Batch>(biases.load_part(batch));
                results = Fragment::from_fn(
                    #[inline(always)]
                    |index| thread.fma(results[index], weights[index] + missing_weight, biases[index]),
                );
            }
            y.store_part(batch, thread.round_to(results));
        });
        if passed == 0 {
            break;
        }
        passed -= step;
        values = statistic.measure(thread, row.load(x, first + passed).values);
    }
}

type Tiles<P, T, C> = PredicatedTileIterator<P, RowMajor, <C as Config<T>>::Tile, Columns, <C as Config<T>>::Alignment>;

/// One thread's view of a row.
struct Row<T, C> {
    length: i32,
    types: PhantomData<(T, C)>,
}

impl<T: Float, C: Config<T>> Row<T, C> {
    /// The thread's part of a tile, whose first element is at `column`. The view starts there, so that each bounds check
    /// is against a constant, and takes no register.
    #[inline(always)]
    fn tile<P: Pointer>(&self, start: P, column: i32) -> Tiles<P, T, C> {
        let rest = View::packed(start.offset(column.into()), MatrixCoord::new(1, self.length - column));
        Tiles::<P, T, C>::new(rest, 0, MatrixCoord::default())
    }

    #[inline(always)]
    fn load<B: Backend>(&self, x: Global<B, T>, column: i32) -> Part<<C::Tile as ThreadMap>::Length> {
        let (tile, access) = (self.tile(x, column), C::Access::VALUE as u32);
        let ahead = (self.length - column).clamp(0, C::Tile::tile().contiguous) as u32;
        let (whole_accesses, rest) = divide(ahead, C::Tile::THREADS * access);
        Part { values: x.thread().to_f32(tile.load()), count: whole_accesses * access + rest.min(access) }
    }
}

struct Batches<T, C>(PhantomData<(T, C)>);

impl<T, C: Config<T>> Count for Batches<T, C> {
    const COUNT: usize = <C::Tile as ThreadMap>::Length::VALUE / C::Batch::VALUE;
}
