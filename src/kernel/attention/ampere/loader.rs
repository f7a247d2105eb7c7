//! Copies tiles of keys and of values to the ring.

use core::ops::Range;

use typenum::{U4, U8, U16, U32, U64};

use super::KEYS;
use crate::backend::{Ampere, Wire};
use crate::iterator::{Aligned, PredicatedTileIterator, TileIterator};
use crate::kernel::attention::work::Work;
use crate::kernel::attention::{Half, Operands, RUN, ScoreMod};
use crate::layout::{Layout, RowMajor, WARP_SIZE, WarpRaked};
use crate::shape::{Extent, MatrixCoord, PitchLinearShape, Rows};
use crate::tensor::View;
use crate::tile::{ByCpAsync, Ring, SharedTile};

/// Each warp copies one run of a tile's keys, and so looks up one page.
pub struct Loader<'a, B: Ampere, T: Half, S: ScoreMod> {
    thread: B,
    operands: &'a Operands<B, T, S>,
    work: &'a Work,
    /// From this warp's next key to the end of the block's.
    keys: Range<i32>,
    /// The pages of this run and of the next, whose lookup then holds up no copy.
    pages: [i32; 2],
}

impl<'a, B: Ampere, T: Half, S: ScoreMod> Loader<'a, B, T, S> {
    #[inline(always)]
    pub fn new(thread: B, operands: &'a Operands<B, T, S>, work: &'a Work, keys: Range<i32>) -> Self {
        let first = keys.start + RUN * (thread.thread_index() / WARP_SIZE) as i32;
        let page = |key| operands.sequences.page(&work.sequence, key);
        Self { thread, operands, work, keys: first..keys.end, pages: [page(first), page(first + KEYS as i32)] }
    }

    /// Fills the next stage: with keys if `turn` is even, and else with their values.
    ///
    /// Slots past the end, which may hold NaNs, and pages that do not exist load as zeros.
    #[inline(always)]
    pub fn fill<H: Extent>(&mut self, ring: &mut Ring<SharedTile<B, T, U64, H>, impl Extent, ByCpAsync>, turn: usize) {
        let Self { thread, operands: Operands { k, v, sequences, .. }, work, .. } = *self;
        let (from, (pages, _, _, size)) = (if turn.is_multiple_of(2) { k } else { v }, k.extents());
        let rows = if (self.pages[0] as u32) < pages as u32 { (self.keys.end - self.keys.start).max(0) } else { 0 };
        let first = from.at([self.pages[0], work.kv_head, sequences.token(&work.sequence, self.keys.start), 0]);
        // The pin keeps each access's offset out of the main loop's registers.
        let run =
            View::new(first, RowMajor::new(from.layout().strides().2.pinned(thread)), MatrixCoord::new(rows, size));
        type Copies<H> = WarpRaked<PitchLinearShape<H, U16>, U32, PitchLinearShape<U8, U4>, U8>;
        let (warp, lane) = (thread.thread_index() / WARP_SIZE, thread.thread_index() % WARP_SIZE);
        let tiles = PredicatedTileIterator::<_, _, Copies<H>, Rows, Aligned>::new(run, lane, MatrixCoord::default());
        ring.acquire().part::<U16, H>(warp, 0).copy_async(&tiles);
        ring.commit();
        if !turn.is_multiple_of(2) {
            self.keys.start += KEYS as i32;
            self.pages = [self.pages[1], sequences.page(&work.sequence, self.keys.start + KEYS as i32)];
        }
    }
}
