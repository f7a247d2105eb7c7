//! The kernel that finds the greatest element of each row.

use typenum::U1;

use super::config::{AccessStride, Config};
use super::row::{Row, Teams};
use super::team::Scratch;
use crate::backend::{Backend, Global, GlobalMut, Hopper, Pointer, PointerMut};
use crate::kernel::cluster::{Cluster, Clustered, OneBlock};
use crate::kernel::matrices::Matrices;
use crate::shape::Extent;
use crate::tensor::{Float, Fragment};
use crate::tile::SharedStorage;
use crate::unroll;

/// A team takes each row. `indices` has an element for each, in order.
#[warploom::kernel(threads = C::THREADS, shared_bytes = Scratch::<B>::BYTES, blocks_per_sm = 4)]
pub fn find_greatest<B: Backend, T: Float, C: Config<T>>(
    thread: B,
    teams: Teams,
    x: Matrices<Global<B, T>>,
    indices: GlobalMut<B, i32>,
) {
    search::<B, T, C, OneBlock>(thread, teams, x, indices);
}

/// As [`find_greatest`], but a team may be a whole cluster.
#[warploom::kernel(
    threads = C::THREADS,
    shared_bytes = Scratch::<B>::BYTES,
    blocks_per_sm = 4,
    cluster_from_grid = true,
    starts_early = true,
)]
pub fn find_greatest_in_clusters<B: Hopper, T: Float, C: Config<T>>(
    thread: B,
    teams: Teams,
    x: Matrices<Global<B, T>>,
    indices: GlobalMut<B, i32>,
) {
    search::<B, T, C, Clustered>(thread, teams, x, indices);
}

#[inline(always)]
fn search<B: Backend, T: Float, C: Config<T>, Blocks: Cluster<B>>(
    thread: B,
    teams: Teams,
    x: Matrices<Global<B, T>>,
    indices: GlobalMut<B, i32>,
) {
    let ((team, start, length), rows) = (teams.place::<B, Blocks>(thread, C::THREADS, x.extents().2), x.extents().1);
    let (x, mut best) = (x.at(start), 0);
    let row = Row::<T, C>::new(x, length, team.member());
    Blocks::wait_for_previous_launch(thread);
    let mut column = row.first;
    while column < row.length {
        let (values, access) = (row.load_aligned(x, column).cast::<f32>().into_fragment(), C::Access::VALUE as i32);
        let place =
            |index: i32| row.head + column + index / access * AccessStride::<T, C>::VALUE as i32 + index % access;
        best = best.max(greatest::<B, _>(values, row.count(column), place));
        column += row.step;
    }
    if C::EDGES {
        best = best.max(greatest::<B, _>(row.load_edges(x).into_fragment(), row.edge_count(), |index| row.edge(index)));
    }
    let best = team.across_blocks(team.reduce(best, u64::max), u64::max);
    if team.member()[0] == 0 && length > 0 {
        indices.offset((start[0] * rows + start[1]).into()).store::<U1>([!(best as i32)].into());
    }
}

/// The first greatest of the first `count` values, as a number that orders candidates: its rank, and then its inverted
/// column.
#[inline(always)]
fn greatest<B: Backend, N: Extent>(values: Fragment<f32, N>, count: i32, column: impl Fn(i32) -> i32) -> u64 {
    let (mut best, mut place) = (0, 0);
    unroll!(B, N, |index| if (index as i32) < count && rank(values[index]) > best {
        (best, place) = (rank(values[index]), index as i32);
    });
    u64::from(best) << 32 | u64::from(!column(place) as u32)
}

/// A positive number in the order of the values. The two zeros are equal, and a NaN is the greatest.
#[inline(always)]
fn rank(value: f32) -> u32 {
    let bits = (value + 0.0).to_bits();
    if value.is_nan() { u32::MAX } else { bits ^ ((bits as i32 >> 31) as u32 | 1 << 31) }
}
