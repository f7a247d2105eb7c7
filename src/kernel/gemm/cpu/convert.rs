//! The routine that turns rows of elements into rows of words.

use super::matrices::{HostMatrix, Strips, starts};
use super::tiles::{Core, Predicated, Regular};
use super::word::{Conversion, SourceLength, Vector, Word};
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
        let (whole_rows, whole_strips) = (to.whole.rows().min(from.rows() / C::ROWS), from.columns() / (width * run));
        for row in 0..if whole_strips > 0 { whole_rows } else { 0 } {
            let mut input = Regular::<_, SourceLength<B, C>>::new(from.view(thread), row * C::ROWS, 0);
            for strip in 0..whole_strips {
                let mut output = Regular::<_, <C::Word as Word>::Lanes<B>>::new(to.strip(strip).view(thread), row, 0);
                unroll!(B, B::Octets, |_| {
                    output.put(C::words(
                        thread,
                        #[inline(always)]
                        |row| input.below(row),
                    ));
                    input.advance();
                });
            }
        }

        // Down a column of vectors the mask stays the same. Short rows would else spend most of their time on it.
        for column in starts(to.whole.columns(), lanes) {
            let output = Regular::<_, <C::Word as Word>::Lanes<B>>::new(
                to.strip(column / width).view(thread),
                0,
                column % width,
            );
            for row in 0..if column < whole_strips * width { 0 } else { whole_rows } {
                let lines = from.rows_from(row * C::ROWS, C::ROWS).with_extent(C::ROWS, from.columns());
                output.put_at(row, 0, masked_words::<B, C>(thread, lines, [0, column * run]));
            }
            for row in whole_rows..to.whole.rows() {
                output.put_at(row, 0, masked_words::<B, C>(thread, from, [row * C::ROWS, column * run]));
            }
        }
    }
}

/// The vector of words that starts at this element, with zeros where `from` ends.
#[inline(always)]
fn masked_words<B: Core, C: Conversion>(
    thread: B,
    from: HostMatrix<C::From>,
    [row, column]: [i32; 2],
) -> Vector<B, C::Word> {
    let input = Predicated::<_, SourceLength<B, C>>::new(from.view(thread), row, column);
    C::words(
        thread,
        #[inline(always)]
        |row| input.below(row),
    )
}
