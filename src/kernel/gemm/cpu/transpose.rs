//! The routine that transposes words.

use super::matrices::{HostMatrix, starts};
use super::tiles::{Core, Regular};
use super::word::{Vector, Word};
use crate::backend::{GlobalMut, Routine, repeat};
use crate::layout::RowMajor;
use crate::shape::{Extent, Times};
use crate::tensor::{Fragment, View};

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
                transpose_square(
                    thread,
                    #[inline(always)]
                    |line| input.below(line),
                    to,
                    [column, row],
                );
            }
        }
    }
}

/// Stores the transpose of the square whose rows `line` gives, at this place in `to`.
#[inline(always)]
pub fn transpose_square<B: Core, W: Word>(
    thread: B,
    line: impl Fn(i32) -> Vector<B, W>,
    to: View<GlobalMut<B, W>, RowMajor>,
    [row, column]: [i32; 2],
) {
    let mut square = Fragment::<W, Times<W::Lanes<B>, W::Lanes<B>>>::zero();
    repeat!(thread, W::Lanes<B>, |index| square.set_part::<W::Lanes<B>>(index, line(index as i32)));
    thread.transpose(&mut square);
    repeat!(thread, W::Lanes<B>, |index| {
        Regular::<_, W::Lanes<B>>::new(to, row + index as i32, column).put(square.part::<W::Lanes<B>>(index));
    });
}
