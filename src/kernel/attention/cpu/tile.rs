//! Reads a tile of keys or values where it lies, whatever pages it is in.

use core::ops::Range;

use typenum::{U8, U16};

use super::super::{Heads, RUN, ScoreMod};
use super::{Block, KEYS};
use crate::backend::{Backend, Global, Pointer};
use crate::tensor::{Float, Fragment};

/// Where each key or value of a tile starts. Those past the end, or in a page that the cache lacks, count as zeros.
pub type Starts<B, T> = [Option<Global<B, T>>; KEYS as usize];

/// The 16 elements from `column` on of a head, with zeros past its end.
#[inline(always)]
pub fn elements<B: Backend, T: Float>(head: Option<Global<B, T>>, column: i32, size: i32) -> Fragment<T, U16> {
    let mut values = Fragment::zero();
    match head.map(|head| head.offset(column.into())) {
        Some(start) if size - column >= 16 => values = start.load(),
        Some(start) if size > column => values.set_part(0, start.load::<U8>()),
        _ => {}
    }
    values
}

#[inline(always)]
pub fn steps(length: i32, step: i32) -> impl Iterator<Item = i32> {
    (0..(length + step - 1) / step).map(move |index| index * step)
}

impl<B: Backend, T: Float, S: ScoreMod> Block<'_, B, T, S> {
    #[inline(always)]
    pub(super) fn starts(&self, cache: Heads<Global<B, T>>, keys: Range<i32>) -> Starts<B, T> {
        let (sequence, sequences, mut starts) = (&self.work.sequence, &self.operands.sequences, [None; KEYS as usize]);
        for first in keys.clone().step_by(RUN as usize) {
            let page = sequences.page(sequence, first);
            let run = cache.at([page, self.work.kv_head, sequences.token(sequence, first), 0]);
            for key in (first..keys.end.min(first + RUN)).filter(|_| (0..cache.extents().0).contains(&page)) {
                starts[(key - keys.start) as usize] =
                    Some(run.offset(i64::from(key - first).wrapping_mul(cache.layout().strides().2)));
            }
        }
        starts
    }
}
