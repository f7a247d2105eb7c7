//! The routine for a very few rows of A, and a B whose columns run along K. B is read once, and never packed.

use std::array;

use typenum::U4;

use super::matrices::{HostMatrix, pointer, starts};
use super::sums::Sums;
use super::tiles::{Core, Predicated, Regular};
use super::word::{Packable, SourceLength, Vector, Word};
use crate::backend::{Pointer, PointerMut, Routine, repeat};
use crate::shape::Extent;
use crate::tensor::Fragment;

/// The columns of B that are read side by side.
type Streams = U4;

/// About how many bytes of short columns are on their way from memory.
const AHEAD: usize = 8 << 10;

/// Computes each sum as a dot product, with a part of K in each lane.
pub struct Dots<T: Packable> {
    pub a: HostMatrix<T::Scalar>,
    /// The transpose of B.
    pub columns: HostMatrix<T>,
    pub sums: Sums<T::Scalar>,
}

impl<B: Core, T: Packable> Routine<B> for Dots<T> {
    #[inline(always)]
    fn run(self, thread: B) {
        let Sums { to, adds } = self.sums;
        for first in starts(self.columns.rows(), Streams::VALUE as i32) {
            // Past the edge, the last column is done again.
            let columns = array::from_fn(|stream| (first + stream as i32).min(self.columns.rows() - 1));
            for row in 0..self.a.rows() {
                let parts = self.multiply(thread, row, columns);
                for (column, parts) in (first..self.columns.rows()).zip(parts) {
                    let sum = parts.reduce(
                        #[inline(always)]
                        |a, b| add(thread, a, b),
                    );
                    let place = pointer::<B, T::Scalar>(thread, to.address_of(row, column));
                    place.write(if adds { add(thread, sum, place.read()) } else { sum });
                }
            }
        }
    }
}

/// Adds two sums. Unlike `+`, it wraps on integer overflow.
#[inline(always)]
fn add<B: Core, W: Word>(thread: B, a: W, b: W) -> W {
    thread.fma(W::one(), a, b)
}

impl<T: Packable> Dots<T> {
    #[inline(always)]
    fn multiply<B: Core>(
        &self,
        thread: B,
        row: i32,
        columns: [i32; Streams::VALUE],
    ) -> [Vector<B, T::Scalar>; Streams::VALUE] {
        let (a, b, length) = (self.a.view(thread), self.columns.view(thread), SourceLength::<B, T>::VALUE as i32);
        let (mut sums, whole) = ([Fragment::zero(); Streams::VALUE], self.columns.columns() / length * length);
        macro_rules! step {
            ($iterator:ident, $k:expr) => {
                let factors = $iterator::<_, <T::Scalar as Word>::Lanes<B>>::new(a, row, $k / T::DEPTH).take();
                repeat!(thread, Streams, |stream| {
                    let column = $iterator::<_, SourceLength<B, T>>::new(b, columns[stream], $k);
                    let words = T::words(
                        thread,
                        #[inline(always)]
                        |row| column.below(row),
                    );
                    sums[stream] = Word::accumulate(thread, [factors, words], sums[stream]);
                });
            };
        }
        // The hardware is slow to find several short streams, so short columns are fetched a few groups ahead.
        let (bytes, stride) = (self.columns.columns() as usize * size_of::<T>(), self.columns.strides()[0]);
        let groups = (AHEAD / (Streams::VALUE * bytes.max(1))).max(1) as i64;
        let ahead = if bytes <= AHEAD / 2 {
            stride.wrapping_mul(groups * Streams::VALUE as i64)
        } else {
            1024 / size_of::<T>() as i64
        };
        let fetched = columns.map(|column| pointer::<B, T>(thread, self.columns.after(ahead).address_of(column, 0)));
        for vector in 0..whole / length {
            repeat!(thread, Streams, |stream| fetched[stream].offset((vector * length).into()).prefetch());
            step!(Regular, vector * length);
        }
        if whole < self.columns.columns() {
            step!(Predicated, whole);
        }
        sums
    }
}
