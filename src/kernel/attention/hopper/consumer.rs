//! A consumer's main loop.

use core::panic::Location;

use typenum::{U1, U8, U16, U32, U64};

use super::config::{Config, Consumers, Memory, QUERIES};
use crate::backend::{Address, Hopper, Pointer, WARPGROUP_SIZE, Wire};
use crate::iterator::Aligned;
use crate::kernel::attention::Half;
use crate::kernel::attention::results::{Results, normaliser};
use crate::kernel::attention::scores::{Modifiers, ScoreMod, modify};
use crate::kernel::attention::sequences::Sequences;
use crate::kernel::attention::softmax::OnlineSoftmax;
use crate::kernel::attention::work::{Problem, Sight, Work};
use crate::kernel::late::Late;
use crate::layout::{Layout, RowMajor, Stripmined, TensorLayout, WARP_SIZE, WarpgroupC};
use crate::shape::{Extent, Over, PitchLinearShape};
use crate::tensor::{Fragment, Tensor, View};
use crate::tile::{SharedTile, Tile, mma};
use crate::unroll;

pub struct Consumer<'a, B: Hopper, T: Half, C: Config, S: ScoreMod> {
    pub thread: B,
    pub number: u32,
    pub memory: Memory<B, T, C>,
    pub problem: &'a Problem,
    pub sequences: &'a Late<Sequences<B>>,
    pub results: &'a Late<Results<B, T>>,
    pub modifiers: &'a Late<Option<Modifiers<B, T, S>>>,
    /// The phase of `memory.cleared`.
    pub clearings: u32,
}

type Scores<C> = WarpgroupC<<C as Config>::Keys>;

impl<B: Hopper, T: Half, C: Config, S: ScoreMod> Consumer<'_, B, T, C, S> {
    /// Computes and stores this consumer's queries of an item. Returns whether any of the thread's rows needs
    /// `ANY_SIZE`, which a sliding window needs too.
    #[inline(always)]
    pub fn consume<const ANY_SIZE: bool>(&mut self, item: u32) -> bool {
        let (thread, modifiers, problem) = (self.thread, self.modifiers, self.problem.pinned(self.thread));
        // A shuffle shows ptxas that the whole warp agrees, so it keeps the loop's state in uniform registers.
        let uniform = |value: i32| thread.shuffle(value, 0);
        let mut work = problem.work(&self.sequences.get(), item, QUERIES);
        if uniform(work.is_empty.into()) != 0 {
            return false;
        }
        let (keys, side) = (problem.keys(&work, QUERIES as i32), C::Keys::VALUE as i32);
        let (mut key, end) = (uniform(keys.start), uniform(keys.end));
        work.first_row = uniform(work.first_row) + 64 * self.number as i32;
        let Sight { keys, first, first_unmasked, .. } = &mut work.sight;
        (*keys, *first, *first_unmasked) = (uniform(*keys), uniform(*first), uniform(*first_unmasked));

        let mut softmax = OnlineSoftmax::<B, Scores<C>, ANY_SIZE>::new(thread, self.problem.scale_log2);
        let memory = &mut self.memory;
        let (queries, number) = (memory.queries.wait(), self.number);
        // A key is never negative, but ptxas cannot know. So it keeps no descriptor of a large head in a uniform register.
        let q = |key: i32| {
            let zero = if C::H::VALUE > 128 || C::IS_MODIFIED { key as u32 >> 31 } else { 0 };
            queries.part::<U64, C::Stored>(number + zero, 0).first::<U64, C::H>()
        };
        let scores = mma(q(key), memory.keys.wait().first::<C::Keys, C::H>().transposed()).wait();
        memory.keys.release_relaxed();
        let mut latest = softmax.weigh(seen::<B, T, C, S, ANY_SIZE>(thread, scores, &work, key, modifiers)).cast::<T>();
        let mut output = Tile::<B, f32, WarpgroupC<C::H>>::zero(thread);
        // The maximum only rises, so if its magnitude is ever huge, it is huge now or at the end.
        let began_huge = softmax.is_huge();
        let mut next_keys = (key + side < end).then(|| memory.keys.wait());
        while let Some(k) = next_keys {
            let scores = mma::<B, f32, Scores<C>, _, _>(q(key), k.first::<C::Keys, C::H>().transposed());
            let sums = (output * softmax.decay).mma(latest, memory.values.wait().first::<C::Keys, C::H>());
            let scores = scores.wait_before::<U1>();
            memory.keys.release_relaxed();
            key += side;
            let weights = softmax.weigh(seen::<B, T, C, S, ANY_SIZE>(thread, scores, &work, key, modifiers));
            // With no branch here, ptxas would wait for the output's `wgmma` before it starts on the softmax.
            next_keys = (key + side < end).then(|| memory.keys.wait());
            output = sums.wait();
            memory.values.release_relaxed();
            latest = weights.cast();
        }
        memory.queries.release_relaxed();

        let (values, used) = (memory.values.wait(), work.sight.keys - key);
        let Sequences { key_lengths, key_starts, .. } = self.sequences.get();
        let has_unused = used < side && (key_lengths.is_some() || key_starts.is_some());
        if has_unused {
            self.clear(values, used);
        }
        let output = (output * softmax.decay).mma(latest, values.first::<C::Keys, C::H>());
        // The loop has no registers to keep the item's place in.
        let work = self.problem.pinned(thread).work(&self.sequences.get(), thread.pin(item), QUERIES);
        let output = output.wait();
        if has_unused {
            self.memory.values.release()
        } else {
            self.memory.values.release_relaxed()
        }
        self.store(&work, output, &softmax);
        began_huge | softmax.is_huge()
    }

    /// Clears the values from row `used` on. They have no weight, but may be NaNs. All the consumers call this.
    #[inline(always)]
    fn clear(&mut self, values: SharedTile<B, T, C::Keys, C::Stored>, used: i32) {
        let (thread, view, width) = (self.thread, values.view().0, C::Stored::VALUE as u32);
        let (mut first, end) = (used as u32 * width, C::Keys::VALUE as u32 * width);
        // Every thread takes as many steps, or ptxas would take the whole consumer for divergent.
        while first < end {
            thread.keep_rolled();
            let element = first + 8 * (thread.pin(thread.thread_index()) - WARPGROUP_SIZE);
            let at = view
                .pointer
                .offset(view.layout.offset([element / width, element % width].map(u32::cast_signed).into()));
            at.address().store_if(Location::caller(), &Fragment::<T, U8>::zero(), element < end);
            first += 8 * WARPGROUP_SIZE * Consumers::VALUE as u32;
        }
        thread.fence_stores();
        self.memory.cleared.arrive();
        self.memory.cleared.wait(self.clearings);
        self.clearings ^= 1;
    }

    #[inline(always)]
    fn store<const ANY_SIZE: bool>(
        &self,
        work: &Work,
        output: Tile<B, f32, WarpgroupC<C::H>>,
        softmax: &OnlineSoftmax<B, Scores<C>, ANY_SIZE>,
    ) {
        let (thread, Results { o, log_sum_exp, .. }) = (self.thread, self.results.get());
        let (span, head, sum) = (work.sequence.queries, work.first_head, softmax.sum());
        let (number, warp) = (thread.pin(self.number), thread.pin(thread.thread_index()) % WARPGROUP_SIZE / WARP_SIZE);
        let (first_row, layout) = (work.first_row + 64 * number as i32, RowMajor::new(o.layout().strides().2));
        let rows = View::new(o.at([span.batch, head, span.first, 0]), layout, [span.length, o.extents().3].into());
        let (output, staging) =
            (output * sum.map(|sum| normaliser(thread, sum)), self.memory.results.part::<U64, U32>(number, 0));
        unroll!(B, Over<C::H, U32>, |part| {
            thread.warp_barrier();
            staging.store_matrices(output.part::<WarpgroupC<U32>>(0, part).cast());
            thread.warp_barrier();
            let vectors = staging.part::<U16, U32>(warp, 0).load::<Stripmined<PitchLinearShape<U32, U16>, U32, U8>>();
            vectors.store_as::<Aligned, _, _>(rows, [first_row + 16 * warp as i32, 32 * part as i32]);
        });
        if let Some(tensor) = log_sum_exp {
            let layout = TensorLayout::new((span.length,), (tensor.layout().strides().2,));
            let rows = Tensor::new(tensor.at([span.batch, head, span.first]), layout);
            softmax.log_sum_exp(thread, sum).store(rows, first_row);
        }
    }
}

/// The scores of the keys from `first_key` on, modified and masked.
#[inline(always)]
fn seen<B: Hopper, T: Half, C: Config, S: ScoreMod, const HAS_START: bool>(
    thread: B,
    mut scores: Tile<B, f32, Scores<C>>,
    work: &Work,
    first_key: i32,
    modifiers: &Late<Option<Modifiers<B, T, S>>>,
) -> Tile<B, f32, Scores<C>> {
    let place = |row| [work.first_head, work.first_row + row];
    if const { C::IS_MODIFIED } {
        scores = modify(thread, modifiers, scores, (work, first_key), place);
    }
    work.sight.mask::<B, _, HAS_START>(scores, first_key, |row| place(row)[1])
}
