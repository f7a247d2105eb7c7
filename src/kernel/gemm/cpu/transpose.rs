//! The routine that transposes words.

use super::matrices::{HostMatrix, starts};
use super::tiles::{Core, Regular};
use super::word::Word;
use crate::backend::{Routine, repeat};
use crate::shape::{Extent, Times};
use crate::tensor::Fragment;

/// Transposes a square of registers at a time, so both extents of `from` must be whole vectors.
pub struct Transpose<W> {
    pub from: HostMatrix<W>,
    pub to: HostMatrix<W>,
}

impl<B: Core, W: Word> Routine<B> for Transpose<W> {
    #[inline(always)]
    fn run(self, thread: B) {
        let (from, to, lanes) = (self.from.view(thread), self.to.view(thread), W::Lanes::<B>::VALUE as i32);
        for row in starts(self.from.rows(), lanes) {
            for column in starts(self.from.columns(), lanes) {
                let input = Regular::<_, W::Lanes<B>>::new(from, row, column);
                let mut square = Fragment::<W, Times<W::Lanes<B>, W::Lanes<B>>>::zero();
                repeat!(thread, W::Lanes<B>, |line| square.set_part::<W::Lanes<B>>(line, input.below(line as i32)));
                thread.transpose(&mut square);
                repeat!(thread, W::Lanes<B>, |line| {
                    Regular::<_, W::Lanes<B>>::new(to, column + line as i32, row).put(square.part::<W::Lanes<B>>(line));
                });
            }
        }
    }
}
