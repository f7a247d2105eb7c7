//! The kernel of softmax and the norms: one source for GPUs and the simulator.

use typenum::{U1, U2};

use super::config::Config;
use super::packed::Packed;
use super::row::{Edges, Held, Own, Row, Teams};
use super::statistics::{Parameters, Statistic};
use super::team::Scratch;
use crate::backend::{Backend, Global, GlobalMut, Hopper, KernelArgument, Pointer};
use crate::kernel::cluster::{Cluster, Clustered, OneBlock};
use crate::kernel::late::Late;
use crate::kernel::matrices::Matrices;
use crate::layout::ThreadMap;
use crate::shape::{Extent, Over};
use crate::tensor::{Float, Tensor};
use crate::tile::{SharedStorage, Tile};
use crate::unroll;

#[derive(KernelArgument)]
pub struct Operands<B: Backend, T: Float> {
    /// With none, `y` is the input too.
    pub x: Option<Matrices<Global<B, T>>>,
    pub y: Matrices<GlobalMut<B, T>>,
    /// The input is added to this, and the sum takes its place.
    pub residual: Option<Matrices<GlobalMut<B, T>>>,
    /// Each is as long as a row.
    pub weight: Late<Option<Global<B, T>>>,
    pub bias: Late<Option<Global<B, T>>>,
    pub parameters: Parameters,
}

/// Edges take more registers than two of the largest blocks leave, and most of all with weights.
pub const fn blocks_per_sm<T, S: Statistic, C: Config<T>>() -> u32 {
    if C::EDGES && !(C::IS_GENERAL && S::HAS_WEIGHT) { 3 } else { 2 }
}

/// Whether a row may have more tiles than a team has groups. With a bias there are registers for that only in small blocks.
pub const fn takes_long_rows<T, S: Statistic, C: Config<T>>() -> bool {
    C::IS_GENERAL && (C::THREADS < 512 || !S::HAS_BIAS)
}

/// A team takes each row. The tiles that it reads last stay in its registers, so a row that fits them is read only once.
/// A longer row is read again backwards, since its end is still in the cache.
#[warploom::kernel(threads = C::THREADS, shared_bytes = Scratch::<B>::BYTES, blocks_per_sm = blocks_per_sm::<T, S, C>())]
pub fn normalise<B: Backend, T: Float, S: Statistic, C: Config<T>>(thread: B, teams: Teams, operands: Operands<B, T>) {
    rescale::<B, T, S, C, OneBlock>(thread, teams, operands);
}

/// As [`normalise`], but a team may be a whole cluster.
#[warploom::kernel(
    threads = C::THREADS,
    shared_bytes = Scratch::<B>::BYTES,
    blocks_per_sm = blocks_per_sm::<T, S, C>(),
    cluster_from_grid = true,
    starts_early = true,
)]
pub fn normalise_in_clusters<B: Hopper, T: Float, S: Statistic, C: Config<T>>(
    thread: B,
    teams: Teams,
    operands: Operands<B, T>,
) {
    rescale::<B, T, S, C, Clustered>(thread, teams, operands);
}

#[inline(always)]
fn rescale<B: Backend, T: Float, S: Statistic, C: Config<T>, Blocks: Cluster<B>>(
    thread: B,
    teams: Teams,
    Operands { x, y, residual, weight, bias, parameters }: Operands<B, T>,
) {
    let (team, start, length) = teams.place::<B, Blocks>(thread, C::THREADS, y.extents().2);
    let input = x.unwrap_or(Tensor::new(y.at([0; 3]).read_only(), y.layout().starting_at(0)));
    let (share, ahead) = (team.member()[0] as i32 * Held::<T, C>::VALUE as i32, start[1] + teams.lead as i32);
    if share < length && teams.lead == 0 {
        weight.get().into_iter().chain(bias.get()).for_each(|vector| Blocks::prefetch(vector.offset(share.into())));
    } else if share < length && ahead < y.extents().1 {
        // The memory then stays busy while blocks reduce and start.
        let first = input.at([start[0], ahead, share]).cast::<u8>();
        unroll!(B, U2, |line| if 64 * line < Held::<T, C>::VALUE * size_of::<T>() {
            Blocks::prefetch(first.offset(64 * line as i64));
        });
    }
    // A team with no row loops as far as the others, to keep in step with them.
    let end = y.extents().2 & if C::EDGES { -(C::Access::VALUE as i32) } else { -1 };
    let (mut x, row) = (input.at(start), Row::<T, C>::new(y.at(start), length, team.member()));
    let mut residual = residual.filter(|_| S::HAS_RESIDUAL && C::IS_GENERAL).map(|residual| residual.at(start));
    // The bounds that follow from a pinned column are worked out afresh. There are no registers to keep them in.
    let pinned = |column: i32| thread.pin(column as u32) as i32;

    Blocks::wait_for_previous_launch(thread);
    let edges = if C::EDGES { sum_edges(&row, x, residual) } else { Tile::zero(thread) };
    let mut statistic = S::new(
        #[inline(always)]
        || row.sample(x),
        parameters,
    );
    let (mut values, mut passed) = (Packed::new(sum(&row, x, residual, row.first)), 0);
    let [factor, offset] = loop {
        if C::EDGES {
            statistic.take::<B, _, U1>(thread, edges, row.edge_count());
        }
        take::<B, T, C>(thread, &mut statistic, &values, row.count(pinned(row.first)));
        while const { takes_long_rows::<T, S, C>() } && passed + row.step < end {
            passed += row.step;
            values = Packed::new(sum(&row, x, residual, row.first + passed));
            take::<B, T, C>(thread, &mut statistic, &values, row.count(row.first + passed));
        }
        x = residual.take().map_or(x, GlobalMut::read_only);
        let merged = statistic.merge(team, length);
        // Threads read each other's elements for the sample, and for a vector that is not aligned.
        team.order_reads();
        values = values.afresh(teams.zero);
        match merged {
            Ok(rescale) => break rescale,
            Err(better) => statistic = better,
        }
        if passed > 0 {
            (values, passed) = (Packed::new(row.load_input(x, pinned(row.first))), 0);
        }
    };

    // The norms have no registers to keep the row's place in, so they work it out afresh.
    let again = Teams { bits: teams.bits + if S::HAS_WEIGHT && C::THREADS == 512 { teams.zero } else { 0 }, ..teams };
    let (team, start, length) = again.place::<B, Blocks>(thread, C::THREADS, y.extents().2);
    let (y, row) = (y.at(start), Row::<T, C>::new(y.at(start), length, team.member()));
    let first = pinned(row.first);
    // An operand that is missing has no elements, and so loads as zeros.
    let operand = |vector: &Late<Option<Global<B, T>>>| {
        let vector = vector.get();
        (row.of_operand(vector.is_some()), vector.unwrap_or(y.read_only()), f32::from(vector.is_none()))
    };
    if C::EDGES && row.edge_count() > 0 {
        let [(of_weight, weight, missing_weight), (of_bias, bias, _)] = [operand(&weight), operand(&bias)];
        let results: Edges<B, f32> = finish::<B, S, _>(
            statistic.measure(thread, edges).mul_add(factor, offset),
            #[inline(always)]
            || of_weight.load_edges(weight) + missing_weight,
            #[inline(always)]
            || of_bias.load_edges(bias),
        );
        row.store_edges(y, results.cast());
    }
    loop {
        let [(of_weight, weight, missing_weight), (of_bias, bias, _)] = [operand(&weight), operand(&bias)];
        // This goes a batch at a time, since there are no registers for a whole tile in `f32`.
        unroll!(B, Over<Held<T, C>, C::Batch>, |batch| {
            let (column, skipped) = (first + passed, (batch * C::Batch::VALUE) as i32);
            let own = values.part::<B, C::Batch>(thread, batch);
            let results = finish::<B, S, _>(
                statistic.measure(thread, own).mul_add(factor, offset),
                #[inline(always)]
                || of_weight.load::<B, C::Batch>(weight, column, skipped).cast() + missing_weight,
                #[inline(always)]
                || of_bias.load::<B, C::Batch>(bias, column, skipped).cast(),
            );
            results.cast::<T>().store_as::<C::Alignment, _, _>(row.own(y, column), [0, skipped]);
        });
        if const { !takes_long_rows::<T, S, C>() } || passed == 0 {
            break;
        }
        passed -= row.step;
        values = Packed::new(row.load_input(x, first + passed));
    }
}

/// Adds the first `count` of the thread's elements of a tile to `statistic`.
#[inline(always)]
fn take<B: Backend, T: Float, C: Config<T>>(
    thread: B,
    statistic: &mut impl Statistic,
    values: &Packed<T, C>,
    count: i32,
) {
    unroll!(B, Over<Held<T, C>, C::Chunk>, |chunk| {
        // Only a group of one can have part of a chunk.
        let (whole, left) = (C::Chunk::VALUE as i32, count - (chunk * C::Chunk::VALUE) as i32);
        if left > 0 {
            let own = values.part::<B, C::Chunk>(thread, chunk);
            statistic.take::<B, _, C::Lanes>(thread, own, if C::Group::VALUE == 1 { left } else { whole });
        }
    });
}

/// As [`sum`], for the edges.
#[inline(always)]
fn sum_edges<B: Backend, T: Float, C: Config<T>>(
    row: &Row<T, C>,
    x: Global<B, T>,
    residual: Option<GlobalMut<B, T>>,
) -> Edges<B, f32> {
    let edges = row.load_edges(x);
    let Some(residual) = residual else { return edges };
    let sums = (edges + row.load_edges(residual.read_only())).cast::<T>();
    row.store_edges(residual, sums);
    sums.cast()
}

/// Loads the thread's elements of a tile. Any residual is added to them, and gets the rounded sums.
#[inline(always)]
fn sum<B: Backend, T: Float, C: Config<T>>(
    row: &Row<T, C>,
    x: Global<B, T>,
    residual: Option<GlobalMut<B, T>>,
    column: i32,
) -> Own<B, T, C> {
    let values = row.load_input(x, column);
    let Some(residual) = residual else { return values };
    let own = row.own(residual, column);
    // A residual is aligned as the output is, or else rare enough to move in single elements.
    let earlier =
        if const { C::EDGES } { Tile::load(own, [0, 0]) } else { Tile::load_as::<C::Alignment, _, _>(own, [0, 0]) };
    let sums = (values.cast::<f32>() + Own::<B, T, C>::cast::<f32>(earlier)).cast::<T>();
    if const { C::EDGES } {
        sums.store(own, [0, 0])
    } else {
        sums.store_as::<C::Alignment, _, _>(own, [0, 0])
    }
    sums
}

#[inline(always)]
fn finish<B: Backend, S: Statistic, M: ThreadMap>(
    rescaled: Tile<B, f32, M>,
    weights: impl FnOnce() -> Tile<B, f32, M>,
    biases: impl FnOnce() -> Tile<B, f32, M>,
) -> Tile<B, f32, M> {
    match const { (S::HAS_WEIGHT, S::HAS_BIAS) } {
        (false, _) => rescaled,
        (true, false) => rescaled * weights(),
        (true, true) => rescaled.mul_add(weights(), biases()),
    }
}
