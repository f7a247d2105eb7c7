//! The routine for a few rows of A, and a B whose rows run across K. B is read once, and never packed.

use typenum::{U1, U6};

use super::matrices::{HostMatrix, pointer, starts};
use super::sums::Sums;
use super::tiles::{CACHE_LINE, Core, Predicated, Regular};
use super::word::{Conversion, Packable, SourceLength, Word};
use crate::backend::{Pointer, Routine, repeat};
use crate::shape::{Extent, Times};
use crate::tensor::Fragment;

/// The words along K in a whole tile.
type Steps = U6;

/// The micro-kernel with its roles exchanged: a tile of B stays in registers, and the sums stream from the cache.
pub struct Stream<T: Packable> {
    pub a: HostMatrix<T::Scalar>,
    pub b: HostMatrix<T>,
    /// The accumulator, which must be in scratch memory.
    pub sums: Sums<T::Scalar>,
    /// How far ahead B is prefetched, in bytes.
    pub ahead: i32,
}

type Lanes<B, T> = <<T as Conversion>::Word as Word>::Lanes<B>;

impl<B: Core, T: Packable> Routine<B> for Stream<T> {
    #[inline(always)]
    fn run(self, thread: B) {
        let (lanes, steps, columns) = (Lanes::<B, T>::VALUE as i32, Steps::VALUE as i32, self.b.columns());
        let width = lanes * B::Octets::VALUE as i32;
        for row in 0..if self.sums.adds { 0 } else { self.a.rows() } {
            let mut sums = Regular::<_, Lanes<B, T>>::new(self.sums.to.view(thread), row, 0);
            starts(columns, lanes).for_each(|_| sums.put(Fragment::<_, Lanes<B, T>>::zero()));
        }

        let (deep, wide) = (self.b.rows() / (steps * T::DEPTH) * steps, columns / width * width);
        for k in starts(deep, steps) {
            for column in starts(wide, width) {
                self.prefetch(thread, k, column + self.ahead / size_of::<T>() as i32);
                self.add::<B, Steps, B::Octets>(thread, k, column);
            }
            for column in starts(columns - wide, lanes) {
                self.add::<B, Steps, U1>(thread, k, wide + column);
            }
        }
        for k in deep..self.a.columns() {
            for column in starts(columns, lanes) {
                self.add::<B, U1, U1>(thread, k, column);
            }
        }
    }
}

impl<T: Packable> Stream<T> {
    /// Multiplies the tile of B that starts at the word `k`. A tile that is one vector wide may cross the edge.
    #[inline(always)]
    fn add<B: Core, Depth: Extent, Vectors: Extent>(&self, thread: B, k: i32, column: i32) {
        let whole = Regular::<_, SourceLength<B, T::Across>>::new(self.b.view(thread), k * T::DEPTH, column);
        let bounded = Predicated::<_, SourceLength<B, T::Across>>::new(self.b.view(thread), k * T::DEPTH, column);
        let mut tile = Fragment::<T::Scalar, Times<Times<Depth, Vectors>, Lanes<B, T>>>::zero();
        repeat!(thread, Times<Depth, Vectors>, |index| {
            let (row, vector) = ((index / Vectors::VALUE) as i32 * T::DEPTH, index % Vectors::VALUE);
            let words = T::Across::words(
                thread,
                #[inline(always)]
                |below| if const { Vectors::VALUE == 1 } { bounded.below(row + below) } else { whole.at(row + below, vector) },
            );
            tile.set_part(index, words);
        });

        for row in 0..self.a.rows() {
            let factors = pointer::<B, T::Scalar>(thread, self.a.address_of(row, 0)).offset(k.into());
            let memory = Regular::<_, Lanes<B, T>>::new(self.sums.to.view(thread), row, column);
            let mut sums = Fragment::<T::Scalar, Times<Vectors, Lanes<B, T>>>::zero();
            repeat!(thread, Vectors, |vector| sums.set_part::<Lanes<B, T>>(vector, memory.at(0, vector)));
            repeat!(thread, Times<Depth, Vectors>, |index| {
                let (step, vector) = (index / Vectors::VALUE, index % Vectors::VALUE);
                let words = [thread.splat(factors.offset(step as i64).read()), tile.part(index)];
                sums.set_part(vector, T::Scalar::accumulate(thread, words, sums.part(vector)));
            });
            repeat!(thread, Vectors, |vector| memory.put_at::<Lanes<B, T>>(0, vector, sums.part(vector)));
        }
    }

    #[inline(always)]
    fn prefetch<B: Core>(&self, thread: B, k: i32, column: i32) {
        let bytes = B::Octets::VALUE * Lanes::<B, T>::VALUE * size_of::<T>();
        let mut start = pointer::<B, T>(thread, self.b.address_of(k * T::DEPTH, 0)).offset(column.into());
        for _ in 0..Steps::VALUE as i32 * T::DEPTH {
            for line in 0..bytes.div_ceil(CACHE_LINE) {
                start.offset(((bytes - 1 - line * CACHE_LINE) / size_of::<T>()) as i64).prefetch();
            }
            start = start.offset(self.b.strides()[0]);
        }
    }
}
