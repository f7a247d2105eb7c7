//! Attention in `bf16` on AMX. The rows still lie along the lanes, so K and the transpose of V are the left operands.
//!
//! A word is two elements along a product's depth. As on a GPU, the weights are rounded to `bf16` before they meet V.

use typenum::{U4, U8, U16, U32};

use super::super::ScoreMod;
use super::super::results::{Partial, normaliser};
use super::tile::{Starts, elements, greater, steps, weights};
use super::{Block, KEYS, Memory, ROWS, line};
use crate::backend::{Global, GlobalMut, Pointer, PointerMut, Shared, Simd, TILE, TileRegisters, lanewise, repeat};
use crate::layout::{Layout, RowMajor};
use crate::shape::{MatrixCoord, Times};
use crate::tensor::{Float, Fragment, View};
use crate::unroll;

/// The words from one staged key to the next, and from one staged line of V's transpose to the next.
const KEY_PITCH: i32 = 128 + 16;
const VALUE_PITCH: i32 = KEYS / 2;

/// The first line of the weights, after those of the queries, which as words take half their room.
const WEIGHTS: i32 = 128;

type Square = Fragment<u32, Times<U16, U16>>;

/// The 16 words from the element `column` on. `T` has two bytes wherever this runs.
#[inline(always)]
fn words<B: Simd, T: Float>(head: Global<B, T>, column: i32, size: i32) -> Fragment<u32, U16> {
    if size - column >= 32 {
        return head.offset(column.into()).cast::<u16>().load::<U32>().recast();
    }
    let (mut halves, head) = (Fragment::<u16, U32>::zero(), head.cast::<half::bf16>());
    halves.set_part::<U16>(0, elements(head, column, size).recast());
    halves.set_part::<U16>(1, elements(head, column + 16, size).recast());
    halves.recast()
}

/// Calls `put` with each row of the transpose of the square whose rows `get` gives.
#[inline(always)]
fn transposing<B: Simd>(
    thread: B,
    get: impl Fn(i32) -> Fragment<u32, U16>,
    mut put: impl FnMut(i32, Fragment<u32, U16>),
) {
    let mut square = Square::zero();
    repeat!(thread, U16, |row| square.set_part(row, get(row as i32)));
    thread.transpose::<u32, U16>(&mut square);
    repeat!(thread, U16, |row| put(row as i32, square.part(row)));
}

impl<B: Simd, T: Float, S: ScoreMod> Block<'_, B, T, S> {
    #[inline(always)]
    pub(super) fn attend_on_amx(&self) {
        let (&Self { thread, problem, work, size, rows, .. }, memory) = (self, Memory::new(self.thread, 0));
        steps(rows, TILE).for_each(
            #[inline(always)]
            |row| self.start_words(row),
        );
        let keys = problem.share(problem.keys(&work, ROWS), KEYS as u32, work.part);
        for first in keys.clone().step_by(KEYS as usize) {
            let count = (keys.end - first).min(KEYS);
            self.stage_keys(&self.starts(self.operands.k, first..first + count), count);
            self.multiply(KEY_PITCH, memory.queries, memory.scores, [count, size / 2], false);
            for row in steps(rows, TILE) {
                self.modify_and_mask::<U16>(row, first, count);
                self.weigh_in_pairs(Memory::new(thread, row), count);
            }
            self.stage_values(&self.starts(self.operands.v, first..first + count), count);
            self.multiply(VALUE_PITCH, line(memory.queries, WEIGHTS), memory.output, [size, (count + 1) / 2], true);
        }
        steps(rows, TILE).for_each(
            #[inline(always)]
            |row| self.finish_vector(row),
        );
    }

    /// Loads a vector of rows' queries. A spare lane gets the last row's.
    #[inline(always)]
    fn start_words(&self, row: i32) {
        let (&Self { thread, size, .. }, memory, span) =
            (self, Memory::new(self.thread, row), self.work.sequence.queries);
        let heads: [_; TILE as usize] = core::array::from_fn(|lane| {
            let [head, query] = self.problem.place(&self.work, (row + lane as i32).min(self.rows - 1));
            memory.query.offset(lane as i64).write(query);
            self.operands.q.at([span.batch, head, span.first + query, 0])
        });
        for column in steps(size, 2 * TILE) {
            transposing(
                thread,
                #[inline(always)]
                |lane| words(heads[lane as usize], column, size),
                #[inline(always)]
                |word, lanes| line(memory.queries, column / 2 + word).cast::<u32>().store(lanes),
            );
        }
        (0..size).for_each(
            #[inline(always)]
            |column| line(memory.output, column).store(Fragment::<f32, U16>::zero()),
        );
        memory.max.store(Fragment::<f32, U16>::from_fn(|_| f32::MIN));
        memory.sum.store(Fragment::<f32, U16>::zero());
    }

    #[inline(always)]
    fn stage_keys(&self, starts: &Starts<B, T>, count: i32) {
        let staged = Memory::new(self.thread, 0).staged.cast::<u32>();
        for key in 0..count {
            for column in steps(self.size, 2 * TILE) {
                staged.offset((key * KEY_PITCH + column / 2).into()).store(words(starts.head(key), column, self.size));
            }
        }
    }

    #[inline(always)]
    fn stage_values(&self, starts: &Starts<B, T>, count: i32) {
        let (&Self { thread, size, .. }, staged) = (self, Memory::new(self.thread, 0).staged.cast::<u32>());
        for key in steps(count, 2 * TILE) {
            for column in steps(size, TILE) {
                transposing(
                    thread,
                    #[inline(always)]
                    |pair| {
                        thread.zip(
                            #[inline(always)]
                            |which| elements(starts.head(key + 2 * pair + which), column, size),
                        )
                    },
                    #[inline(always)]
                    |step, pairs| staged.offset(((column + step) * VALUE_PITCH + key / 2).into()).store(pairs),
                );
            }
        }
    }

    /// Multiplies `lines` staged lines, which are `pitch` apart, by `depth` lines of words, into as many lines of sums.
    #[inline(always)]
    fn multiply(&self, pitch: i32, right: Shared<B, f32>, sums: Shared<B, f32>, [lines, depth]: [i32; 2], adds: bool) {
        let tile = |start: Shared<B, f32>, pitch: i32, row: i32, column: i32| {
            let start = GlobalMut::<B, f32>::at(
                self.thread,
                B::as_global(start.offset((row * pitch + column).into()).address()),
            );
            View::new(start, RowMajor::new(pitch.into()), MatrixCoord::new(TILE, TILE))
        };
        let (left, [has_second, has_third]) =
            (Memory::new(self.thread, 0).staged, [self.rows > TILE, self.rows > 2 * TILE]);
        // SAFETY: the launch has found AMX, nothing below calls out, and the scratch memory has room for whole tiles.
        let tiles = unsafe { TileRegisters::new() };
        for first in steps(lines, TILE) {
            macro_rules! each_accumulator {
                ($method:ident) => {{
                    tiles.$method::<0>(tile(sums, ROWS, first, 0));
                    has_second.then(|| tiles.$method::<1>(tile(sums, ROWS, first, TILE)));
                    has_third.then(|| tiles.$method::<2>(tile(sums, ROWS, first, 2 * TILE)));
                }};
            }
            if adds {
                each_accumulator!(load);
            } else {
                _ = (tiles.zero::<0>(), tiles.zero::<1>(), tiles.zero::<2>());
            }
            for word in steps(depth, TILE) {
                tiles.load::<3>(tile(left, pitch, first, word));
                tiles.load::<4>(tile(right, ROWS, word, 0));
                tiles.multiply::<0, 3, 4>(false);
                if has_second {
                    tiles.load::<5>(tile(right, ROWS, word, TILE));
                    tiles.multiply::<1, 3, 5>(false);
                }
                if has_third {
                    tiles.load::<6>(tile(right, ROWS, word, 2 * TILE));
                    tiles.multiply::<2, 3, 6>(false);
                }
            }
            each_accumulator!(store);
        }
    }

    /// Turns one vector of rows' scores into words of weights, with zeros up to a whole tile, and decays their output.
    #[inline(always)]
    fn weigh_in_pairs(&self, memory: Memory<B>, count: i32) {
        let (thread, scale_log2, before) = (self.thread, self.problem.scale_log2, memory.max.load::<U16>());
        let (scores, whole) = (|key: i32| line(memory.scores, key), (count + 2 * TILE - 1) & -(2 * TILE));
        (count..whole).for_each(
            #[inline(always)]
            |key| scores(key).store(Fragment::<f32, U16>::from_fn(|_| f32::NEG_INFINITY)),
        );
        let mut peaks = [before; 4];
        for key in steps(whole, 4) {
            unroll!(B, U4, |which| peaks[which] = greater(thread, scores(key + which as i32).load(), peaks[which]));
        }
        let max = greater(thread, greater(thread, peaks[0], peaks[1]), greater(thread, peaks[2], peaks[3]));

        let mut sum = Fragment::<f32, U16>::zero();
        for key in steps(whole, 2) {
            let (low, high) = (
                weights(thread, scores(key).load(), max, scale_log2),
                weights(thread, scores(key + 1).load(), max, scale_log2),
            );
            let earlier = sum;
            sum = lanewise!(thread, U16, |lane| earlier[lane] + (low[lane] + high[lane]));
            // A tie rounds up, which is quicker than to even, and as good for weights.
            let rounded = |weight: f32| weight.to_bits().wrapping_add(0x8000);
            let pairs = lanewise!(thread, U16, |lane| rounded(low[lane]) >> 16 | rounded(high[lane]) & 0xffff_0000);
            line(memory.queries, WEIGHTS + key / 2).cast::<u32>().store(pairs);
        }
        let (decay, earlier) = (weights(thread, before, max, scale_log2), memory.sum.load::<U16>());
        memory.max.store(max);
        memory.sum.store(lanewise!(thread, U16, |lane| thread.fma(decay[lane], earlier[lane], sum[lane])));
        // After the first few tiles, the greatest scores seldom change.
        for column in 0..if before[..] == max[..] { 0 } else { self.size } {
            let output = line(memory.output, column).load::<U16>();
            line(memory.output, column).store(lanewise!(thread, U16, |lane| output[lane] * decay[lane]));
        }
    }

    #[inline(always)]
    fn finish_vector(&self, row: i32) {
        let (&Self { thread, problem, work, size, .. }, memory) = (self, Memory::new(self.thread, row));
        let (results, count, span) = (self.operands.results.get(), (self.rows - row).min(TILE), work.sequence.queries);
        if results.parts.is_some() || count < 4 {
            return (row..row + count).for_each(
                #[inline(always)]
                |row| self.finish(row),
            );
        }
        let heads: [_; TILE as usize] = core::array::from_fn(|lane| {
            let ([head, query], own) =
                (problem.place(&work, row + lane as i32), Memory::new(thread, row + lane as i32));
            ((lane as i32) < count).then(|| {
                // This stores the log-sum-exp. The zeros are overwritten below.
                let partial = Partial { max: own.max.read(), sum: own.sum.read(), values: Fragment::zero() };
                results.store(thread, (&work.sequence, work.part), [head, query, 0], problem.scale_log2, partial);
                results.o.at([span.batch, head, span.first + query, 0])
            })
        });
        let sums = memory.sum.load::<U16>();
        let factors = lanewise!(thread, U16, |lane| normaliser(thread, sums[lane]));
        for column in steps(size, TILE) {
            transposing(
                thread,
                #[inline(always)]
                |step| {
                    let output = line(memory.output, column + step).load::<U16>();
                    lanewise!(thread, U16, |lane| (output[lane] * factors[lane]).to_bits())
                },
                #[inline(always)]
                |lane, bits| {
                    let (Some(head), values) = (heads[lane as usize], thread.round_to::<T, U16>(bits.recast())) else {
                        return;
                    };
                    let to = head.offset(column.into());
                    if size - column >= TILE { to.store(values) } else { to.store(values.part::<U8>(0)) }
                },
            );
        }
    }
}
