//! The attention kernel for a CPU.
//!
//! The rows lie along the lanes of its vectors. So the softmax needs no reduction across lanes, and both products only
//! broadcast elements of K and V, which need no packing. [A few rows](few) and [AMX](amx) have loops of their own.

mod amx;
mod few;
mod tile;

use core::ops::Range;

use typenum::{U1, U3, U4, U8, U16};

use super::heads::MOST_HEAD_SIZE;
use super::job::{Division, Job, Outputs, results};
use super::merge::call as merge;
use super::results::{COLUMNS, Partial};
use super::work::{Problem, Work};
use super::{Heads, Operands, ScoreMod};
use crate::backend::{Backend, Cpu, DotProduct, Global, Pointer, PointerMut, Shared, Simd};
use crate::kernel::KernelError;
use crate::kernel::arguments::share_of;
use crate::kernel::device::Launched;
use crate::shape::{Extent, Times};
use crate::tensor::{Float, FloatKind, Fragment, Tensor};
use crate::unroll;

/// The rows of a tile: three of the widest vectors.
const ROWS: i32 = 48;

/// The keys of a tile.
const KEYS: i32 = 96;

/// The distance between two staged keys. With a cache line to spare, they fall in different sets of the cache.
const PITCH: i32 = MOST_HEAD_SIZE + 16;

const SCRATCH: i32 = (2 * MOST_HEAD_SIZE + KEYS + 4) * ROWS + KEYS * PITCH;

pub fn run<T: Float, S: ScoreMod>(
    cpu: &Cpu,
    job: &Job<'_, Cpu, T, S>,
    Outputs { mut o, mut log_sum_exp, .. }: Outputs<'_, Cpu, T>,
) -> Launched<Cpu> {
    let whole =
        Division { side: ROWS as u32, packing: job.group(), queries: [1, job.bounds.queries], parts: 1, blocks: 1 };
    let (tiles, keys) = (job.problem(whole)?.items.count, job.visible_keys());
    // A key takes about as long for each vector of rows as a row kernel takes for as many elements as a head has.
    let rows = (i64::from(job.bounds.queries) * i64::from(job.group())).min(ROWS.into());
    let cost = i64::from(o.extents().3) * (rows + 15) / 16;
    let cpu = share_of(cpu, (i64::from(tiles) * i64::from(keys)).saturating_mul(cost));
    // The split depends on the shapes alone, so that the number of threads changes no bit.
    let parts = job.splits.map_or((32 / tiles).min(keys / 2048).max(1), u32::from);
    let parts = if job.bounds.queries <= 16 { parts } else { 1 };
    // A few rows get the same bits apart as together, so idle threads can take heads that share their keys.
    let is_few = job.bounds.queries == 1 && rows <= few::most_rows(cpu.registers().0).into();
    let has_idle_threads = 2 * u64::from(tiles) * u64::from(parts) <= cpu.threads() as u64;
    let division = Division { parts, packing: if is_few && has_idle_threads { 1 } else { job.group() }, ..whole };
    let (problem, (extents, length)) = (job.problem(division)?, job.parts(division));
    let mut memory = (division.parts > 1).then(|| vec![0.0; length]);
    let parts = memory.as_deref_mut().map(|memory| Tensor::row_major(memory, extents));
    let operands = job.operands(results::<Cpu, T>(&mut o, &mut log_sum_exp, parts));
    let has_amx = cpu.dot_product::<T>() == Some(DotProduct::Tiles);
    // SAFETY: the job's tensors lie within their buffers, and the kernel confines the starts, the lengths and the pages to
    // them. Each result belongs to one block, and AMX is used only where it was found.
    unsafe { CpuAttention::<T, S>::launch(&cpu, problem.items.count, problem, has_amx.into(), operands) }
        .map_err(KernelError::Device)?;
    let Some(memory) = memory else { return Ok(()) };
    let merged =
        job.merge(Tensor::row_major(&memory[..], extents), results::<Cpu, T>(&mut o, &mut log_sum_exp, None))?;
    merge::launch::<Cpu, f32, T, U1>(&cpu.with_threads(1), merged)
}

#[warploom::kernel(threads = 1, shared_bytes = SCRATCH as usize * size_of::<f32>())]
fn cpu_attention<B: Simd, T: Float, S: ScoreMod>(
    thread: B,
    problem: Problem,
    has_amx: u32,
    operands: Operands<B, T, S>,
) {
    let work = problem.work(&operands.sequences, thread.block_index().x, ROWS as u32);
    if work.is_empty {
        return;
    }
    let rows = (work.sequence.queries.length * problem.items.packing.value() as i32 - work.first_row).min(ROWS);
    let block = Block { thread, problem: &problem, operands: &operands, work, rows, size: operands.q.extents().3 };
    if rows <= few::most_rows(B::VECTOR_BYTES) {
        thread.apart(
            #[inline(always)]
            || block.attend_few(),
        );
    } else if const { B::VECTOR_BYTES == 64 && matches!(T::KIND, FloatKind::Bf16) } && has_amx != 0 {
        thread.apart(
            #[inline(always)]
            || block.attend_on_amx(),
        );
    } else if const { B::VECTOR_BYTES == 64 } {
        // There are as many accumulators as leave registers for three vectors of an operand.
        block.attend::<U16, U8>();
    } else if const { B::VECTOR_BYTES == 32 } {
        block.attend::<U8, U4>();
    } else {
        block.attend::<U4, U4>();
    }
}

struct Block<'a, B: Backend, T: Float, S: ScoreMod> {
    thread: B,
    problem: &'a Problem,
    operands: &'a Operands<B, T, S>,
    work: Work,
    rows: i32,
    size: i32,
}

/// A block's scratch memory. But for `staged`, each is lines of `ROWS` elements.
#[derive(Clone, Copy)]
struct Memory<B: Backend> {
    /// A line for each element of a head.
    queries: Shared<B, f32>,
    output: Shared<B, f32>,
    /// A line for each key.
    scores: Shared<B, f32>,
    /// The online softmax.
    max: Shared<B, f32>,
    sum: Shared<B, f32>,
    decay: Shared<B, f32>,
    /// Each row's query.
    query: Shared<B, i32>,
    /// The tile of keys or of values, as `f32`.
    staged: Shared<B, f32>,
}

impl<B: Backend> Memory<B> {
    /// The memory from this row on.
    #[inline(always)]
    fn new(thread: B, row: i32) -> Self {
        let mut lines = 0;
        let mut take = |count: i32| {
            lines += count;
            thread.shared::<f32>().offset(((lines - count) * ROWS + row).into())
        };
        let [queries, output, scores] = [take(MOST_HEAD_SIZE), take(MOST_HEAD_SIZE), take(KEYS)];
        let [max, sum, decay, query] = [take(1), take(1), take(1), take(1)];
        Self { queries, output, scores, max, sum, decay, query: query.cast(), staged: take(0).offset((-row).into()) }
    }
}

#[inline(always)]
fn line<P: Pointer>(first: P, index: i32) -> P {
    first.offset(i64::from(index) * i64::from(ROWS))
}

impl<B: Simd, T: Float, S: ScoreMod> Block<'_, B, T, S> {
    /// `L` is the lanes of a vector, and `Lines` the lines of a product that are summed together.
    #[inline(always)]
    fn attend<L: Extent, Lines: Extent>(&self) {
        let (&Self { thread, problem, work, size, .. }, lanes) = (self, L::VALUE as i32);
        let padded = (self.rows + lanes - 1) / lanes * lanes;
        (0..padded).for_each(
            #[inline(always)]
            |row| self.start(row),
        );
        let keys = problem.share(problem.keys(&work, ROWS), KEYS as u32, work.part);
        for first in keys.clone().step_by(KEYS as usize) {
            let (count, wide) = ((keys.end - first).min(KEYS), padded / (3 * lanes) * 3 * lanes);
            self.stage::<L>(self.operands.k, first..first + count);
            for row in (0..wide).step_by(3 * L::VALUE) {
                score::<B, L, U3, Lines>(Memory::new(thread, row), count, size);
            }
            for row in (wide..padded).step_by(L::VALUE) {
                score::<B, L, U1, U8>(Memory::new(thread, row), count, size);
            }
            for row in (0..padded).step_by(L::VALUE) {
                self.modify_and_mask::<L>(row, first, count);
                weigh::<B, L>(Memory::new(thread, row), count, problem.scale_log2);
            }
            self.stage::<L>(self.operands.v, first..first + count);
            for row in (0..wide).step_by(3 * L::VALUE) {
                accumulate::<B, L, U3, Lines>(Memory::new(thread, row), count, size);
            }
            for row in (wide..padded).step_by(L::VALUE) {
                accumulate::<B, L, U1, U8>(Memory::new(thread, row), count, size);
            }
        }
        (0..self.rows).for_each(
            #[inline(always)]
            |row| self.finish(row),
        );
    }

    /// Loads a row's query, or the last row's for a spare lane.
    #[inline(always)]
    fn start(&self, row: i32) {
        let ([head, query], span) =
            (self.problem.place(&self.work, row.min(self.rows - 1)), self.work.sequence.queries);
        let (memory, q) =
            (Memory::new(self.thread, row), self.operands.q.at([span.batch, head, span.first + query, 0]));
        for column in (0..self.size).step_by(8) {
            let elements = self.thread.to_f32(q.offset(column.into()).load::<U8>());
            unroll!(B, U8, |step| {
                line(memory.queries, column + step as i32).write(elements[step]);
                line(memory.output, column + step as i32).write(0.0);
            });
        }
        memory.max.write(f32::MIN);
        memory.sum.write(0.0);
        memory.query.write(query);
    }

    /// Widens these keys, or their values, into lines that lie close together whatever the cache's layout.
    #[inline(always)]
    fn stage<L: Extent>(&self, cache: Heads<Global<B, T>>, keys: Range<i32>) {
        let (&Self { thread, size, .. }, count) = (self, keys.end - keys.start);
        let (whole, starts) = (size & -(L::VALUE as i32), self.starts(cache, keys));
        for key in 0..count {
            let (from, to) = (starts.head(key), Memory::new(thread, 0).staged.offset((key * PITCH).into()));
            for column in (0..whole.into()).step_by(L::VALUE) {
                to.offset(column).store(thread.to_f32(from.offset(column).load::<L>()));
            }
            if whole < size {
                to.offset(whole.into()).store(thread.to_f32(from.offset(whole.into()).load::<U8>()));
            }
        }
    }

    /// Makes scores of the products of one vector of rows.
    #[inline(always)]
    fn modify_and_mask<L: Extent>(&self, row: i32, first_key: i32, count: i32) {
        let (&Self { thread, problem, work, .. }, memory) = (self, Memory::new(self.thread, row));
        if let Some(modifiers) = self.operands.modifiers.get() {
            for key in 0..count {
                let at = |lane: usize| work.position(problem.place(&work, row + lane as i32), first_key + key);
                line(memory.scores, key).store(modifiers.apply(thread, line(memory.scores, key).load::<L>(), at));
            }
        }
        let queries = memory.query.load::<L>();
        let (starts, ends) =
            (queries.map(|query| work.sight.keys(query).start), queries.map(|query| work.sight.keys(query).end));
        if starts[L::VALUE - 1] > first_key || ends[0] < first_key + count {
            for key in first_key..first_key + count {
                let (at, mut scores) =
                    (line(memory.scores, key - first_key), line(memory.scores, key - first_key).load::<L>());
                unroll!(B, L, |lane| {
                    scores[lane] =
                        if (key >= starts[lane]) & (key < ends[lane]) { scores[lane] } else { f32::NEG_INFINITY };
                });
                at.store(scores);
            }
        }
    }

    #[inline(always)]
    fn finish(&self, row: i32) {
        let (&Self { thread, problem, work, .. }, memory) = (self, Memory::new(self.thread, row));
        let ([head, query], results) = (problem.place(&work, row), self.operands.results.get());
        let (max, sum) = (memory.max.read(), memory.sum.read());
        for column in (0..self.size).step_by(COLUMNS as usize) {
            let values = Fragment::from_fn(
                #[inline(always)]
                |step| line(memory.output, column + step as i32).read(),
            );
            let place = [head, query, column];
            results.store(thread, (&work.sequence, work.part), place, problem.scale_log2, Partial { max, sum, values });
        }
    }
}

/// Stores `finish` of a product to `Lines` lines of `V` vectors. Each of its `depth` steps multiplies a line of `right`
/// by an element of `left` for each line of the sums. `strides` are from line to line and from step to step of `left`.
#[inline(always)]
fn multiply<B: Backend, L: Extent, V: Extent, Lines: Extent>(
    to: Shared<B, f32>,
    finish: impl Fn(Shared<B, f32>, i64, Fragment<f32, L>) -> Fragment<f32, L>,
    [mut left, mut right]: [Shared<B, f32>; 2],
    strides: [i32; 2],
    depth: i32,
) {
    let place = |index: usize| (line(to, (index / V::VALUE) as i32), (index % V::VALUE * L::VALUE) as i64);
    let mut sums = [Fragment::<f32, L>::zero(); 24];
    for _ in 0..depth {
        let mut vectors = [Fragment::zero(); 3];
        unroll!(B, V, |vector| vectors[vector] = right.offset((vector * L::VALUE) as i64).load::<L>());
        unroll!(B, Lines, |line| {
            let factor = left.offset(line as i64 * i64::from(strides[0])).read();
            unroll!(B, V, |vector| {
                let sum = &mut sums[line * V::VALUE + vector];
                *sum = to.thread().multiply_add(factor, vectors[vector], *sum);
            });
        });
        (left, right) = (left.offset(strides[1].into()), line(right, 1));
    }
    unroll!(B, Times<Lines, V>, |index| {
     let (line, row) = place(index);
     line.offset(row).store(finish(line, row, sums[index]));
    });
}

/// Multiplies the staged keys by `V` vectors of queries. Lines past `count` get scores that nothing reads.
#[inline(always)]
fn score<B: Backend, L: Extent, V: Extent, Lines: Extent>(memory: Memory<B>, count: i32, size: i32) {
    for key in (0..count).step_by(Lines::VALUE) {
        let operands = [memory.staged.offset((key * PITCH).into()), memory.queries];
        multiply::<B, L, V, Lines>(line(memory.scores, key), |_, _, scores| scores, operands, [PITCH, 1], size);
    }
}

/// Turns one vector of rows' scores into weights.
#[inline(always)]
fn weigh<B: Backend, L: Extent>(memory: Memory<B>, count: i32, scale_log2: f32) {
    let (thread, before) = (memory.max.thread(), memory.max.load::<L>());
    for key in 0..count {
        let (scores, max) = (line(memory.scores, key).load::<L>(), memory.max.load::<L>());
        memory.max.store(max.zip_map(
            scores,
            #[inline(always)]
            |max, score| if score > max { score } else { max },
        ));
    }
    let (max, mut sum) = (memory.max.load::<L>(), Fragment::<f32, L>::zero());
    for key in 0..count {
        let scores = line(memory.scores, key).load::<L>();
        let weights = scores.zip_map(
            max,
            #[inline(always)]
            |score, max| thread.exp2((score - max) * scale_log2),
        );
        line(memory.scores, key).store(weights);
        sum = thread.multiply_add(1.0, weights, sum);
    }
    let decay = before.zip_map(
        max,
        #[inline(always)]
        |before, max| thread.exp2((before - max) * scale_log2),
    );
    memory.decay.store(decay);
    memory.sum.store(thread.multiply_add(1.0, decay.zip_map(memory.sum.load::<L>(), |decay, sum| decay * sum), sum));
}

/// Adds the staged values, times the weights of `V` vectors of rows, to the decayed output.
#[inline(always)]
fn accumulate<B: Backend, L: Extent, V: Extent, Lines: Extent>(memory: Memory<B>, count: i32, size: i32) {
    for column in (0..size).step_by(Lines::VALUE) {
        multiply::<B, L, V, Lines>(
            line(memory.output, column),
            #[inline(always)]
            |line, row, mut sums| {
                let (earlier, decay) = (line.offset(row).load::<L>(), memory.decay.offset(row).load::<L>());
                unroll!(B, L, |lane| sums[lane] = line.thread().fma(earlier[lane], decay[lane], sums[lane]));
                sums
            },
            [memory.staged.offset(column.into()), memory.scores],
            [1, PITCH],
            count,
        );
    }
}
