//! The memory that a panel's accumulator goes to after each block of K.

use super::matrices::{HostMatrix, pointer};
use super::micro_kernel::Registers;
use super::tiles::{CACHE_LINE, Core, Predicated, Regular};
use super::word::Word;
use crate::backend::{Pointer, repeat};
use crate::shape::{Extent, Times};

#[derive(Clone, Copy)]
pub struct Sums<W> {
    /// D itself, or scratch memory whose rows are padded to whole vectors.
    pub to: HostMatrix<W>,
    /// Whether `to` holds the sums over earlier blocks, which are then added.
    pub adds: bool,
}

impl<W: Word> Sums<W> {
    pub fn columns_from(self, first: i32) -> Self {
        Self { to: self.to.columns_from(first, i32::MAX), ..self }
    }

    /// Prefetches the tile of a whole strip.
    #[inline(always)]
    pub fn prefetch<B: Core, Rows: Extent>(self, thread: B, column: i32) {
        // A row may start within a cache line. The tile before this one has then fetched that line.
        let last = column + (B::Octets::VALUE * W::Lanes::<B>::VALUE) as i32 - 1;
        let mut end = pointer::<B, W>(thread, self.to.address()).offset(last.into());
        for _ in 0..Rows::VALUE {
            for line in 0..(B::Octets::VALUE * B::VECTOR_BYTES).div_ceil(CACHE_LINE) {
                end.offset(-((line * CACHE_LINE / size_of::<W>()) as i64)).prefetch();
            }
            end = end.offset(self.to.strides()[0]);
        }
    }

    /// Stores or adds an accumulator tile. With `IS_RAGGED`, its last vector may cross the edge.
    #[inline(always)]
    pub fn store<B: Core, Rows: Extent, Vectors: Extent, const IS_RAGGED: bool>(
        self,
        thread: B,
        column: i32,
        mut tile: Registers<B, W, Rows, Vectors>,
    ) {
        let (to, last) = (self.to.view(thread), column + ((Vectors::VALUE - 1) * W::Lanes::<B>::VALUE) as i32);
        let corner = Regular::<_, W::Lanes<B>>::new(to, 0, column);
        let edge = |row: i32| Predicated::<_, W::Lanes<B>>::new(to, row, last);
        let place = |index: usize| ((index / Vectors::VALUE) as i32, index % Vectors::VALUE);
        if self.adds {
            repeat!(thread, Times<Rows, Vectors>, |index| {
                let earlier = match place(index) {
                    (row, vector) if IS_RAGGED && vector + 1 == Vectors::VALUE => edge(row).below(0),
                    (row, vector) => corner.at(row, vector),
                };
                tile.set_part::<W::Lanes<B>>(index, thread.multiply_add(W::one(), earlier, tile.part(index)));
            });
        }
        repeat!(thread, Times<Rows, Vectors>, |index| match place(index) {
            (row, vector) if IS_RAGGED && vector + 1 == Vectors::VALUE => edge(row).put::<W::Lanes<B>>(tile.part(index)),
            (row, vector) => corner.put_at::<W::Lanes<B>>(row, vector, tile.part(index)),
        });
    }
}
