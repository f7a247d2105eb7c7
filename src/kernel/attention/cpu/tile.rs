//! What the loops share: a tile of keys or values where it lies, and its weights.

use core::marker::PhantomData;
use core::ops::Range;

use typenum::{U8, U16};

use super::super::{Heads, RUN, ScoreMod};
use super::{Block, KEYS, MOST_HEAD_SIZE};
use crate::backend::{Global, Pointer, Simd, lanewise};
use crate::tensor::{Float, Fragment};

pub type Vector = Fragment<f32, U16>;

/// The address of each key or value of a tile.
pub struct Starts<B, T> {
    thread: B,
    addresses: [u64; KEYS as usize],
    element: PhantomData<T>,
}

/// What stands for a head that is past the end, or in a page that the cache lacks.
static ZEROS: [f32; MOST_HEAD_SIZE as usize] = [0.0; MOST_HEAD_SIZE as usize];

impl<B: Simd, T: Float> Starts<B, T> {
    #[inline(always)]
    pub fn head(&self, key: i32) -> Global<B, T> {
        Global::at(self.thread, self.thread.global_address(self.addresses[key as usize]))
    }
}

/// The 16 elements from `column` on of a head, with zeros past its end.
#[inline(always)]
pub fn elements<B: Simd, T: Float>(head: Global<B, T>, column: i32, size: i32) -> Fragment<T, U16> {
    let (start, mut values) = (head.offset(column.into()), Fragment::zero());
    match size - column {
        16.. => values = start.load(),
        1.. => values.set_part(0, start.load::<U8>()),
        _ => {}
    }
    values
}

#[inline(always)]
pub fn steps(length: i32, step: i32) -> impl Iterator<Item = i32> {
    (0..(length + step - 1) / step).map(move |index| index * step)
}

impl<B: Simd, T: Float, S: ScoreMod> Block<'_, B, T, S> {
    #[inline(always)]
    pub(super) fn starts(&self, cache: Heads<Global<B, T>>, keys: Range<i32>) -> Starts<B, T> {
        let (sequence, sequences) = (&self.work.sequence, &self.operands.sequences);
        let mut starts = [ZEROS.as_ptr().expose_provenance() as u64; KEYS as usize];
        let stride = cache.layout().strides().2.wrapping_mul(size_of::<T>() as i64);
        for (first, starts) in keys.clone().step_by(RUN as usize).zip(starts.chunks_mut(RUN as usize)) {
            let page = sequences.page(sequence, first);
            if (0..cache.extents().0).contains(&page) {
                let run = cache.at([page, self.work.kv_head, sequences.token(sequence, first), 0]);
                let run = B::host_pointer(run.address()).expose_provenance() as u64;
                for (key, start) in (0..i64::from(keys.end - first)).zip(starts) {
                    *start = run.wrapping_add_signed(key.wrapping_mul(stride));
                }
            }
        }
        Starts { thread: self.thread, addresses: starts, element: PhantomData }
    }
}

/// The weights of scores, beside their greatest.
#[inline(always)]
pub fn weights<B: Simd>(thread: B, scores: Vector, max: Vector, scale_log2: f32) -> Vector {
    let powers = lanewise!(thread, U16, |lane| (scores[lane] - max[lane]) * scale_log2);
    lanewise!(thread, U16, |lane| thread.exp2(powers[lane]))
}

/// A NaN in `a` is passed over.
#[inline(always)]
pub fn greater<B: Simd>(thread: B, a: Vector, b: Vector) -> Vector {
    lanewise!(thread, U16, |lane| if a[lane] > b[lane] { a[lane] } else { b[lane] })
}
