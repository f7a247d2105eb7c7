//! The routine that turns rows of elements into rows of words.

use super::matrices::{HostMatrix, Strips, starts};
use super::tiles::{Core, Predicated, Regular};
use super::word::{Conversion, SourceLength, Word};
use crate::backend::Routine;
use crate::shape::Extent;
use crate::unroll;

/// Fills `to`, in whole vectors, with zeros where `from` ends.
pub struct Convert<C: Conversion> {
    pub from: HostMatrix<C::From>,
    pub to: Strips<C::Word>,
}

impl<B: Core, C: Conversion> Routine<B> for Convert<C> {
    #[inline(always)]
    fn run(self, thread: B) {
        let Self { from, to } = self;
        let (lanes, run) = (<C::Word as Word>::Lanes::<B>::VALUE as i32, C::Run::VALUE as i32);
        let width = lanes * B::Octets::VALUE as i32;
        for row in 0..to.whole.rows() {
            let output = |strip: i32, column: i32| {
                Regular::<_, <C::Word as Word>::Lanes<B>>::new(to.strip(strip).view(thread), row, column)
            };
            let whole_strips = if (row + 1) * C::ROWS <= from.rows() { from.columns() / (width * run) } else { 0 };
            let mut input = Regular::<_, SourceLength<B, C>>::new(from.view(thread), row * C::ROWS, 0);
            for strip in 0..whole_strips {
                let mut output = output(strip, 0);
                unroll!(B, B::Octets, |_| {
                    output.put(C::words(
                        thread,
                        #[inline(always)]
                        |row| input.below(row),
                    ));
                    input.advance();
                });
            }

            let done = whole_strips * width;
            let mut input = Predicated::<_, SourceLength<B, C>>::new(from.view(thread), row * C::ROWS, done * run);
            for column in starts(to.whole.columns() - done, lanes) {
                output(whole_strips + column / width, column % width).put(C::words(
                    thread,
                    #[inline(always)]
                    |row| input.below(row),
                ));
                input.advance();
            }
        }
    }
}
