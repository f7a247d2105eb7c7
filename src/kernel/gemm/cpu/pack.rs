//! Turns a block of A or B, with any strides, into the words that the micro-kernel reads.

use super::convert::Convert;
use super::gather::gather;
use super::matrices::{HostMatrix, Scratch, Strips, round_up, starts};
use super::plan::Registers;
use super::transpose::Transpose;
use super::word::{Conversion, Packable};
use crate::backend::Worker;
use crate::shape::Extent;

/// Which way K runs in a block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DirectionOfK {
    /// K runs along the rows, as in A.
    AlongRows,
    /// K runs down the columns, as in B.
    DownColumns,
}

pub struct Packer<'a> {
    pub worker: &'a Worker,
    pub registers: Registers,
    /// A buffer for one strip of words.
    pub staging: Scratch,
    pub is_for_dot_products: bool,
}

impl Packer<'_> {
    /// Fills `to`, which has the extent of `from` in words, or more along K. It may write past that, up to whole vectors
    /// along either axis.
    pub fn pack<T: Packable>(&self, from: HostMatrix<T>, k: DirectionOfK, to: Strips<T::Scalar>) {
        if self.is_for_dot_products {
            self.pack_by::<T::DotAlong, T::DotAcross>(from, k, to);
        } else {
            self.pack_by::<T, T::Across>(from, k, to);
        }
    }

    fn pack_by<Along: Conversion, Across: Conversion<From = Along::From, Word = Along::Word>>(
        &self,
        from: HostMatrix<Along::From>,
        k: DirectionOfK,
        to: Strips<Along::Word>,
    ) {
        let convert = |from, k, to| match k {
            DirectionOfK::AlongRows => self.worker.run(Convert::<Along> { from, to }),
            DirectionOfK::DownColumns => self.worker.run(Convert::<Across> { from, to }),
        };
        if from.is_row_major() {
            return convert(from, k, to);
        }
        let Registers { lanes, width } = self.registers;
        let (run, turned) = match k {
            DirectionOfK::AlongRows => (width * Along::Run::VALUE as i32, DirectionOfK::DownColumns),
            DirectionOfK::DownColumns => (width, DirectionOfK::AlongRows),
        };
        for (index, column) in (0..).zip(starts(from.columns(), run)) {
            let (from, to) = (from.columns_from(column, run), to.strip(index));
            let to = to.with_extent(to.rows(), width.min(to.columns() - index * width));
            if from.is_column_major() {
                let is_copy = if turned == DirectionOfK::AlongRows { Along::IS_COPY } else { Across::IS_COPY };
                let (lines, in_word) =
                    (from.transposed(), (size_of::<Along::Word>() / size_of::<Along::From>()) as i32);
                // Whole squares of words are transposed from where they lie, and only the rest is staged.
                let words = lines.columns_from(0, lines.columns() & -(lanes * in_word)).as_words();
                let done = words.filter(|words| is_copy && words.rows() % lanes == 0).map_or(0, |words| {
                    self.worker.run(Transpose { from: words, to });
                    words.columns()
                });
                if done < to.rows() {
                    let (rest, to) = (lines.columns_from(done * in_word, i32::MAX), to.rows_from(done, i32::MAX));
                    let extent = [round_up(to.columns(), lanes), round_up(to.rows(), lanes)];
                    let staged = self.staging.matrix(extent[1], extent);
                    convert(rest, turned, Strips::side_by_side(staged, width));
                    self.worker.run(Transpose { from: staged, to });
                }
            } else {
                let staged = self.staging.matrix(run, [from.rows(), from.columns()]);
                gather(self.worker, from, staged);
                convert(staged, k, Strips::side_by_side(to, width));
            }
        }
    }
}
