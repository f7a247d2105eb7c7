//! The kernel of softmax and layer norm: one source for GPUs, CPUs and the simulator.

use core::marker::PhantomData;

use typenum::{U1, U16};

use super::config::Config;
use super::row::{Line, Row};
use super::statistics::{Statistic, Team};
use crate::backend::{Backend, Global, GlobalMut};
use crate::kernel::matrices::{Matrices, divide};
use crate::layout::RowMajor;
use crate::shape::{Extent, Over};
use crate::tensor::Float;
use crate::tile::{SharedStorage, SharedTile};
use crate::unroll;

/// A word for each warp, through which a team's warps reduce.
type Scratch<B> = SharedTile<B, u64, U1, U16, RowMajor>;

/// A team of `2^team_bits` threads takes each row. The tiles that it reads last stay in its registers, so a row that
/// fits them is read only once. A longer row is read again backwards, since its end is still in the cache.
///
/// The weight and the bias are each as long as a row, or else empty, and then they are 1 and 0.
#[warploom::kernel(threads = C::THREADS, shared_bytes = Scratch::<B>::BYTES, blocks_per_sm = 2)]
#[expect(clippy::too_many_arguments, reason = "a kernel takes its buffers one by one")]
pub fn normalise<B: Backend, T: Float, S: Statistic, C: Config<T>>(
    thread: B,
    x: Matrices<Global<B, T>>,
    y: Matrices<GlobalMut<B, T>>,
    weight: Global<B, T>,
    bias: Global<B, T>,
    vector_lengths: [i32; 2],
    team_bits: u32,
    parameter: f32,
) {
    let scratch = Scratch::new(thread).view().0.pointer;
    let team = Team { thread, size: 1 << team_bits, block_size: C::THREADS, scratch };
    let index = thread.block_index().x * (C::THREADS >> team_bits) + (thread.thread_index() >> team_bits);
    let ((batches, _, columns), (batch, line)) = (x.extents(), divide(index, x.extents().1 as u32));
    // The mask changes nothing, but spares the registers for two sign extensions.
    let start = [batch, line, 0].map(|index| index as i32 & i32::MAX);
    let (x, y) = (x.at(start), y.at(start));
    // A team past the last row has nothing to do, but must still come to the barriers.
    let length = if batch < batches as u32 { columns } else { 0 };
    let (member, [group, width, access]) = (
        thread.thread_index() & (team.size - 1),
        [C::Group::VALUE, C::Width::VALUE, C::Access::VALUE].map(|count| count as u32),
    );
    let (first, step) = ((member / group * width + member % group * access) as i32, (team.size / group * width) as i32);
    let row = Row::<T, C> { length, step, end: columns, types: PhantomData };
    // The bounds that follow from a pinned column are worked out afresh. There are no registers to keep them in.
    let pinned = |column: i32| thread.pin(column as u32) as i32;

    let mut statistic = S::new(
        #[inline(always)]
        || row.sample(x),
        parameter,
    );
    let (mut values, mut passed) = row.take(x, first, &mut statistic);
    let mut merged = statistic.merge(team, length);
    let [factor, offset] = loop {
        match merged {
            Ok(rescale) => break rescale,
            Err(better) => statistic = better,
        }
        (values, passed) = row.take(x, pinned(first), &mut statistic);
        merged = statistic.merge(team, length);
    };

    let (first, missing_weight) = (pinned(first), f32::from(vector_lengths[0] == 0));
    loop {
        // This goes a batch at a time, since there are no registers for a whole tile of weights.
        unroll!(B, Over<Over<C::Width, C::Group>, C::Batch>, |batch| {
            let (column, skipped) = (first + passed, (batch * C::Batch::VALUE) as i32);
            let mut results = values.part::<Line<C::Batch, C::Access>>(0, batch);
            results = if S::AFFINE {
                let weights = Row { length: vector_lengths[0], ..row }.load::<B, C::Batch>(weight, column, skipped);
                let biases = Row { length: vector_lengths[1], ..row }.load::<B, C::Batch>(bias, column, skipped);
                results.mul_add(factor, offset).mul_add(weights + missing_weight, biases)
            } else {
                results * factor
            };
            results.cast::<T>().store_as::<C::Alignment, _, _>(row.own(y, column), [0, skipped]);
        });
        if !C::LONG_ROWS || passed == 0 {
            break;
        }
        passed -= step;
        values = statistic.measure(thread, row.load(x, first + passed, 0));
    }
}
