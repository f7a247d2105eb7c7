//! Attention for a few rows, as in decoding. Those would leave most lanes idle, so here a head's elements lie along the lanes
//! for the products, and the keys for the softmax.

use core::ops::Range;

use typenum::{U1, U4, U16};

use super::super::{Heads, ScoreMod};
use super::tile::{Starts, Vector, elements, greater, steps, weights};
use super::{Block, KEYS, MOST_HEAD_SIZE, Memory, ROWS, line};
use crate::backend::{Global, Pointer, PointerMut, Shared, Simd, lanewise, repeat};
use crate::shape::{Extent, Times};
use crate::tensor::Float;
use crate::unroll;

/// The most rows that are few: those that fill half a vector of this size.
#[inline(always)]
pub const fn most_rows(vector_bytes: usize) -> i32 {
    (vector_bytes / size_of::<f32>() / 2) as i32
}

/// A row's own scratch memory.
struct Row<B: Simd> {
    query: Shared<B, f32>,
    output: Shared<B, f32>,
    scores: Shared<B, f32>,
}

impl<B: Simd, T: Float, S: ScoreMod> Block<'_, B, T, S> {
    #[inline(always)]
    pub(super) fn attend_few(&self) {
        let &Self { thread, problem, work, size, rows, .. } = self;
        // The products take four rows at once, or else one.
        for row in 0..if rows == 1 { 1 } else { (rows + 3) & -4 } {
            self.start_row(row);
        }
        let keys = problem.share(problem.keys(&work, ROWS), KEYS as u32, work.part);
        for first in keys.clone().step_by(KEYS as usize) {
            let tile = first..keys.end.min(first + KEYS);
            let (count, starts) = (tile.end - first, self.starts(self.operands.k, tile.clone()));
            if rows == 1 {
                self.score::<U1, U4>(0, &starts, count);
            } else {
                steps(rows, 4).for_each(
                    #[inline(always)]
                    |row| self.score::<U4, U1>(row, &starts, count),
                );
            }
            (0..rows).for_each(
                #[inline(always)]
                |row| self.weigh(row, tile.clone()),
            );
            let starts = self.starts(self.operands.v, tile);
            for row in steps(rows, 4) {
                let done = match rows {
                    1 => self.accumulate::<U1, U4>(0, &starts, count, 0..size & -64),
                    _ if const { B::VECTOR_BYTES == 64 } => {
                        self.accumulate::<U4, U4>(row, &starts, count, 0..size & -64)
                    }
                    _ => 0,
                };
                if rows == 1 {
                    self.accumulate::<U1, U1>(0, &starts, count, done..size);
                } else {
                    self.accumulate::<U4, U1>(row, &starts, count, done..size);
                }
            }
        }
        for row in 0..rows {
            let (to, from) = (Memory::new(thread, row).output, self.row(row).output);
            (0..size).for_each(
                #[inline(always)]
                |column| line(to, column).write(from.offset(column.into()).read()),
            );
            self.finish(row);
        }
    }

    /// Nothing is staged, so the rows take that memory.
    #[inline(always)]
    fn row(&self, row: i32) -> Row<B> {
        let query = Memory::new(self.thread, 0).staged.offset((row * (2 * MOST_HEAD_SIZE + KEYS)).into());
        Row { query, output: query.offset(MOST_HEAD_SIZE.into()), scores: query.offset((2 * MOST_HEAD_SIZE).into()) }
    }

    /// A spare row gets the last row's query, and its results are dropped.
    #[inline(always)]
    fn start_row(&self, row: i32) {
        let (own, memory, span) = (self.row(row), Memory::new(self.thread, row), self.work.sequence.queries);
        let [head, query] = self.problem.place(&self.work, row.min(self.rows - 1));
        let q = self.operands.q.at([span.batch, head, span.first + query, 0]);
        for column in steps(self.size, 16) {
            own.query.offset(column.into()).store(self.thread.to_f32(elements(q, column, self.size)));
            own.output.offset(column.into()).store(Vector::zero());
        }
        memory.max.write(f32::MIN);
        memory.sum.write(0.0);
        memory.decay.write(0.0);
    }

    /// Makes four scores at once: of `Rows` rows from `first` on, with `Keys` keys.
    #[inline(always)]
    fn score<Rows: Extent, Keys: Extent>(&self, first: i32, keys: &Starts<B, T>, count: i32) {
        let &Self { thread, size, .. } = self;
        for key in steps(count, Keys::VALUE as i32) {
            let place = |index: usize| (first + (index % Rows::VALUE) as i32, key + (index / Rows::VALUE) as i32);
            let heads = [keys.head(place(0).1), keys.head(place(1).1), keys.head(place(2).1), keys.head(place(3).1)];
            let mut sums = [Vector::zero(); 4];
            unroll!(B, Keys, |index| self.prefetch(self.operands.k, heads[index]));
            macro_rules! step {
                ($column:expr, $left:expr) => {
                    repeat!(thread, U4, |index| {
                        let key = thread.to_f32(elements(heads[index].offset($column.into()), 0, $left));
                        let query = self.row(place(index).0).query.offset($column.into()).load::<U16>();
                        let earlier = thread.in_registers(sums[index]);
                        sums[index] = lanewise!(thread, U16, |lane| thread.fma(query[lane], key[lane], earlier[lane]));
                    })
                };
            }
            for column in steps(size & -16, 16) {
                step!(column, 16);
            }
            if size % 16 != 0 {
                step!(size & -16, 8);
            }
            let totals = totals(thread, sums);
            unroll!(B, U4, |index| {
                let (row, key) = place(index);
                self.row(row).scores.offset(key.into()).write(totals[4 * index]);
            });
        }
    }

    /// Turns a row's products with these keys into weights.
    #[inline(always)]
    fn weigh(&self, row: i32, tile: Range<i32>) {
        let (&Self { thread, problem, work, .. }, memory) = (self, Memory::new(self.thread, row));
        let (place, scores, count) = (problem.place(&work, row), self.row(row).scores, tile.end - tile.start);
        let (seen, before) = (work.sight.keys(place[1]), memory.max.read());
        let (end, mut peaks) = (seen.end.min(tile.end), Vector::from_fn(|_| before));
        for first in steps(count, 16) {
            let (at, key) = (scores.offset(first.into()), |lane: usize| tile.start + first + lane as i32);
            let mut own = at.load::<U16>();
            if let Some(modifiers) = self.operands.modifiers.get() {
                own = modifiers.apply(thread, own, |lane| work.position(place, key(lane)));
            }
            let is_seen = |lane: usize| (key(lane) >= seen.start) & (key(lane) < end);
            let masked = lanewise!(thread, U16, |lane| std::hint::select_unpredictable(
                is_seen(lane),
                own[lane],
                f32::NEG_INFINITY
            ));
            at.store(masked);
            peaks = greater(thread, masked, thread.in_registers(peaks));
        }
        let max = thread.across(thread.in_registers(peaks), f32::max);
        let (peaks, mut sums) = (Vector::from_fn(|_| max), Vector::zero());
        for first in steps(count, 16) {
            let own = weights(thread, scores.offset(first.into()).load(), peaks, problem.scale_log2);
            scores.offset(first.into()).store(own);
            sums = thread.multiply_add(1.0, own, sums);
        }
        let decay = thread.exp2((before - max) * problem.scale_log2);
        memory.max.write(max);
        memory.decay.write(decay);
        memory.sum.write(thread.fma(decay, memory.sum.read(), thread.across(thread.in_registers(sums), |a, b| a + b)));
    }

    /// Adds the weighted values to these columns of the rows' decayed output, and returns the columns' end. They are whole
    /// runs of `Vectors` vectors, unless that is one.
    #[inline(always)]
    fn accumulate<Rows: Extent, Vectors: Extent>(
        &self,
        first: i32,
        values: &Starts<B, T>,
        count: i32,
        columns: Range<i32>,
    ) -> i32 {
        let thread = self.thread;
        for column in columns.clone().step_by(16 * Vectors::VALUE) {
            let (mut sums, left) = ([Vector::zero(); 16], if Vectors::VALUE == 1 { columns.end - column } else { 16 });
            for key in 0..count {
                let head = values.head(key);
                if column == 0 {
                    self.prefetch(self.operands.v, head);
                }
                repeat!(thread, Vectors, |vector| {
                    let value = thread.to_f32(elements(head.offset(i64::from(column) + 16 * vector as i64), 0, left));
                    repeat!(thread, Rows, |row| {
                        let weight = self.row(first + row as i32).scores.offset(key.into()).read();
                        let sum = &mut sums[row * Vectors::VALUE + vector];
                        *sum = thread.multiply_add(weight, value, *sum);
                    });
                });
            }
            repeat!(thread, Times<Rows, Vectors>, |index| {
                let (row, vector) = (first + (index / Vectors::VALUE) as i32, (index % Vectors::VALUE) as i32);
                let (output, decay) = (self.row(row).output.offset((column + 16 * vector).into()), Memory::new(thread, row).decay);
                output.store(thread.multiply_add(decay.read(), output.load::<U16>(), sums[index]));
            });
        }
        columns.end
    }

    /// Prefetches the head that is a third of a tile further on, if that is in the same page.
    #[inline(always)]
    fn prefetch(&self, cache: Heads<Global<B, T>>, head: Global<B, T>) {
        let ahead = head.offset(cache.layout().strides().2.wrapping_mul((KEYS / 3).into())).cast::<u8>();
        let bytes = self.size * size_of::<T>() as i32;
        unroll!(B, U4, |line| if 64 * (line as i32) < bytes {
            ahead.offset(64 * line as i64).prefetch();
        });
    }
}

/// Sums each vector, into the first lane of its quarter of the result.
#[inline(always)]
fn totals<B: Simd>(thread: B, [a, b, c, d]: [Vector; 4]) -> Vector {
    let sums = fold(thread, [fold(thread, [a, b], 8), fold(thread, [c, d], 8)], 4);
    let partners = lanewise!(thread, U16, |lane| sums[lane ^ 2]);
    let sums = thread.multiply_add(1.0, sums, partners);
    thread.multiply_add(1.0, sums, lanewise!(thread, U16, |lane| sums[lane ^ 1]))
}

/// Adds each even run of `run` lanes to the next. The sums of the first vector come first.
#[inline(always)]
fn fold<B: Simd>(thread: B, [a, b]: [Vector; 2], run: usize) -> Vector {
    let (a, b) = (thread.in_registers(a), thread.in_registers(b));
    let even = |lane: usize| lane % 8 / run * 2 * run + lane % run;
    let low = lanewise!(thread, U16, |lane| if lane < 8 { a[even(lane)] } else { b[even(lane)] });
    let high = lanewise!(thread, U16, |lane| if lane < 8 { a[even(lane) + run] } else { b[even(lane) + run] });
    thread.multiply_add(1.0, low, high)
}
