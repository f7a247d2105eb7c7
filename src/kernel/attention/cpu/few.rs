//! The two products for a few rows, as in decoding. Those would leave most lanes idle, so here a head lies along the lanes.

use typenum::{U1, U4, U16};

use super::super::{Heads, ScoreMod};
use super::tile::{Starts, elements, steps};
use super::{Block, KEYS, MOST_HEAD_SIZE, Memory, line};
use crate::backend::{Global, Pointer, PointerMut, Shared, Simd, lanewise, repeat};
use crate::shape::{Extent, Times};
use crate::tensor::{Float, Fragment};

/// The most rows that are few: those that fill half a vector of this size.
#[inline(always)]
pub const fn most_rows(vector_bytes: usize) -> i32 {
    (vector_bytes / size_of::<f32>() / 2) as i32
}

type Vector = Fragment<f32, U16>;

impl<B: Simd, T: Float, S: ScoreMod> Block<'_, B, T, S> {
    /// A row's query and its output. Nothing is staged, so they take that memory.
    #[inline(always)]
    fn heads_of(&self, row: i32) -> [Shared<B, f32>; 2] {
        let start = Memory::new(self.thread, 0).staged.offset((2 * row * MOST_HEAD_SIZE).into());
        [start, start.offset(MOST_HEAD_SIZE.into())]
    }

    #[inline(always)]
    pub(super) fn start_few(&self) {
        let (thread, span) = (self.thread, self.work.sequence.queries);
        for row in 0..(self.rows + 3) & -4 {
            let ([head, query], [to, output]) =
                (self.problem.place(&self.work, row.min(self.rows - 1)), self.heads_of(row));
            let q = Some(self.operands.q.at([span.batch, head, span.first + query, 0]));
            for column in steps(self.size, 16) {
                to.offset(column.into()).store(thread.to_f32(elements(q, column, self.size)));
                output.offset(column.into()).store(Vector::zero());
            }
        }
    }

    #[inline(always)]
    pub(super) fn score_few(&self, keys: &Starts<B, T>, count: i32) {
        // A spare lane must not keep what an earlier kernel left there, which may be slow to compute with.
        (0..count).for_each(
            #[inline(always)]
            |key| line(Memory::new(self.thread, 0).scores, key).store(Vector::zero()),
        );
        if self.rows == 1 {
            return self.score_rows::<U1>(0, keys, count);
        }
        for first in steps(self.rows, 4) {
            self.score_rows::<U4>(first, keys, count);
        }
    }

    #[inline(always)]
    fn score_rows<Rows: Extent>(&self, first: i32, keys: &Starts<B, T>, count: i32) {
        let (&Self { thread, size, .. }, scores) = (self, Memory::new(self.thread, first).scores);
        for (key, &head) in (0..count).zip(keys) {
            let mut sums = [Vector::zero(); 4];
            self.prefetch(self.operands.k, head);
            for column in steps(size, 16) {
                let key = thread.to_f32(elements(head, column, size));
                repeat!(thread, Rows, |row| {
                    let (query, earlier) =
                        (self.heads_of(first + row as i32)[0].offset(column.into()).load::<U16>(), sums[row]);
                    sums[row] = lanewise!(thread, U16, |lane| thread.fma(query[lane], key[lane], earlier[lane]));
                });
            }
            repeat!(thread, Rows, |row| line(scores, key)
                .offset(row as i64)
                .write(thread.across(sums[row], |a, b| a + b)));
        }
    }

    #[inline(always)]
    pub(super) fn accumulate_few(&self, values: &Starts<B, T>, count: i32) {
        if self.rows == 1 {
            return self.accumulate_rows::<U1, U4>(0, values, count);
        }
        for first in steps(self.rows, 4) {
            if const { B::VECTOR_BYTES == 64 } {
                self.accumulate_rows::<U4, U4>(first, values, count);
            } else {
                self.accumulate_rows::<U4, U1>(first, values, count);
            }
        }
    }

    #[inline(always)]
    fn accumulate_rows<Rows: Extent, Vectors: Extent>(&self, first: i32, values: &Starts<B, T>, count: i32) {
        let (&Self { thread, size, .. }, memory) = (self, Memory::new(self.thread, first));
        for column in steps(size, 16 * Vectors::VALUE as i32) {
            let mut sums = [Vector::zero(); 16];
            for (key, &head) in (0..count).zip(values) {
                if column == 0 {
                    self.prefetch(self.operands.v, head);
                }
                repeat!(thread, Vectors, |vector| {
                    let value = thread.to_f32(elements(head, column + 16 * vector as i32, size));
                    repeat!(thread, Rows, |row| {
                        let (weight, sum) = (
                            line(memory.scores, key).offset(row as i64).read(),
                            &mut sums[row * Vectors::VALUE + vector],
                        );
                        *sum = thread.multiply_add(weight, value, *sum);
                    });
                });
            }
            repeat!(thread, Times<Rows, Vectors>, |index| {
                let (row, column) = ((index / Vectors::VALUE) as i32, column + 16 * (index % Vectors::VALUE) as i32);
                let (output, decay) = (self.heads_of(first + row)[1].offset(column.into()), memory.decay.offset(row.into()).read());
                if column < size {
                    output.store(thread.multiply_add(decay, output.load::<U16>(), sums[index]));
                }
            });
        }
    }

    /// Prefetches the head that is a tile further on, if that is in the same page.
    #[inline(always)]
    fn prefetch(&self, cache: Heads<Global<B, T>>, head: Option<Global<B, T>>) {
        let Some(head) = head else { return };
        let ahead =
            B::host_pointer(head.offset(cache.layout().strides().2.wrapping_mul(KEYS.into())).address()).addr() as u64;
        for byte in steps(self.size * size_of::<T>() as i32, 64) {
            self.thread.prefetch_to_l2(ahead.wrapping_add(byte as u64));
        }
    }

    /// Moves the output to the lines that a row is finished from.
    #[inline(always)]
    pub(super) fn finish_few(&self) {
        for row in 0..self.rows {
            let (to, from) = (Memory::new(self.thread, row).output, self.heads_of(row)[1]);
            (0..self.size).for_each(
                #[inline(always)]
                |column| line(to, column).write(from.offset(column.into()).read()),
            );
        }
    }
}
