//! Which queries a block takes, and which keys they see.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::RUN;
use super::sequences::{Sequence, Sequences};
use crate::backend::Backend;
use crate::layout::ThreadMap;
use crate::shape::Divisor;
use crate::tile::Tile;

/// The parameters of an attention kernel, besides its tensors.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Problem {
    pub window: Window,
    pub items: Items,
    /// The factor that turns a score into a power of 2.
    pub scale_log2: f32,
}

/// The keys that a query sees, about its own position.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Window {
    pub before: i32,
    pub after: i32,
    /// 1 if the first query is at the first key, and 0 if the last is at the last.
    pub is_upper_left: u32,
}

impl Window {
    /// No extent is greater, so this hides nothing.
    pub const UNLIMITED: i32 = 1 << 30;
}

/// The items of a launch: a tile for each head, part of the keys and sequence.
///
/// Those three count `together` at a time, so that their keys stay in the cache. Among them the tiles with most keys come
/// first, which leaves short ones for the end of the launch.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Items {
    pub count: u32,
    pub together: Divisor,
    pub tiles: Divisor,
    pub heads: Divisor,
    pub parts: Divisor,
    /// The blocks that share a tile's keys, in all the parts.
    pub shares: Divisor,
    /// The heads of Q that share a tile. Row `r` is head `r % packing` of query `r / packing`.
    pub packing: Divisor,
    /// The heads of Q that share one head of K and V, as in GQA.
    pub group: Divisor,
    /// 1 if `tiles` counts those of all the packed sequences, with a spare for each, and 0 if it counts those of one.
    pub spans_sequences: u32,
    /// The least and the most queries of a sequence that this launch takes.
    pub queries: [i32; 2],
}

/// One tile of rows.
#[derive(Clone, Copy)]
pub struct Work {
    /// Whether it has nothing to do. The other fields then mean nothing.
    pub is_empty: bool,
    pub sequence: Sequence,
    pub first_head: i32,
    pub kv_head: i32,
    pub first_row: i32,
    pub part: u32,
    pub sight: Sight,
}

impl Problem {
    /// The item of this number, in tiles of `side` rows. It has no branch on what it reads.
    #[inline(always)]
    pub fn work<B: Backend>(&self, sequences: &Sequences<B>, number: u32, side: u32) -> Work {
        let items = &self.items;
        let (rest, among) = items.together.divide(number.min(items.count - 1));
        let (rest, from_last) = items.tiles.divide(rest);
        let (rest, head) = items.heads.divide(rest * items.together.value() + among);
        let (batch, part) = items.parts.divide(rest);
        let (tile, packing) = (items.tiles.value() - 1 - from_last, items.packing.value());
        // With a spare tile for each sequence, this needs no sum over those before.
        let first_tile = |sequence: u32, first_token: i32| first_token as u32 * packing / side + sequence;
        let spans = items.spans_sequences != 0;
        let sequence = sequences.find(
            batch,
            #[inline(always)]
            |middle, token| if spans { first_tile(middle, token) <= tile } else { middle <= batch },
        );
        let queries = sequence.queries;
        let tile = tile.wrapping_sub(if spans { first_tile(sequence.index as u32, queries.first) } else { 0 });
        let is_taken = (queries.length >= items.queries[0]) & (queries.length <= items.queries[1]);
        let (first_head, first_row) = (head * packing, tile.wrapping_mul(side) as i32);
        let (kv_head, sight) = (items.group.divide(first_head).0 as i32, Sight::new(self.window, &sequence));
        let is_empty = !is_taken | (number >= items.count) | (tile >= (queries.length as u32 * packing).div_ceil(side));
        Work { is_empty, sequence, first_head: first_head as i32, kv_head, first_row, part, sight }
    }

    /// The head of Q and the query of this row of the tile.
    #[inline(always)]
    pub fn place(&self, work: &Work, row: i32) -> [i32; 2] {
        let (query, head) = self.items.packing.divide((work.first_row + row) as u32);
        [work.first_head + head as i32, query as i32]
    }

    /// The keys that any of the tile's `side` rows sees, from the start of a run.
    #[inline(always)]
    pub fn keys(&self, work: &Work, side: i32) -> Range<i32> {
        let last = self.place(work, side - 1)[1].min(work.sequence.queries.length - 1);
        work.sight.keys(self.place(work, 0)[1]).start & -RUN..work.sight.keys(last).end
    }

    /// Share `index` of these keys, in whole tiles of `side`.
    #[inline(always)]
    pub fn share(&self, keys: Range<i32>, side: u32, index: u32) -> Range<i32> {
        let (each, spare) = self.items.shares.divide(((keys.end - keys.start).max(0) as u32).div_ceil(side));
        let start = |index: u32| keys.start + ((index * each + index.min(spare)) * side) as i32;
        start(index)..start(index + 1).min(keys.end)
    }
}

/// The keys that each query of one sequence sees.
#[derive(Clone, Copy)]
pub struct Sight {
    pub keys: i32,
    /// The first query's position among the keys.
    pub causal_offset: i32,
    /// The first query's first key, which may be negative.
    pub first: i32,
    /// The first query that sees the last key. Each one before it ends a key sooner.
    pub first_unmasked: i32,
}

impl Sight {
    #[inline(always)]
    fn new(Window { before, after, is_upper_left }: Window, sequence: &Sequence) -> Self {
        let keys = sequence.keys.length;
        let causal_offset = if is_upper_left == 0 { keys - sequence.queries.length } else { 0 };
        let first_unmasked = (keys - causal_offset - 1 - after).max(0);
        Self { keys, causal_offset, first: causal_offset - before, first_unmasked }
    }

    /// The keys that `query` sees. The range may be reversed.
    #[inline(always)]
    pub fn keys(&self, query: i32) -> Range<i32> {
        (self.first + query).max(0)..self.keys - (self.first_unmasked - query).max(0)
    }

    /// Hides what the queries do not see, in a tile of scores from `first_key` on. `query` gives each row's.
    ///
    /// Unless `HAS_START`, every query sees from the first key on.
    #[inline(always)]
    pub fn mask<B: Backend, M: ThreadMap, const HAS_START: bool>(
        &self,
        mut scores: Tile<B, f32, M>,
        first_key: i32,
        query: impl Fn(i32) -> i32,
    ) -> Tile<B, f32, M> {
        let extent = Tile::<B, f32, M>::EXTENT;
        // Counted from the thread's first key, each key's index is a constant, and takes no register.
        let own = scores.coordinate(0).column;
        if self.keys(query(0)).end - first_key < extent.column {
            scores = scores.mask(
                #[inline(always)]
                |row, key| key - own < self.keys(query(row)).end - first_key - own,
                f32::NEG_INFINITY,
            );
        }
        if HAS_START && self.keys(query(extent.row - 1)).start > first_key {
            scores = scores.mask(
                #[inline(always)]
                |row, key| key - own >= self.keys(query(row)).start - first_key - own,
                f32::NEG_INFINITY,
            );
        }
        scores
    }
}
