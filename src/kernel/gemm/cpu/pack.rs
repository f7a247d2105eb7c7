//! Turns a block of A or B, with any strides, into the words that the micro-kernel reads.

use super::convert::Convert;
use super::gather::gather;
use super::matrices::{HostMatrix, Scratch, Strips, pieces, round_up, starts};
use super::plan::Registers;
use super::transpose::Transpose;
use super::word::Packable;
use crate::backend::Worker;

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
}

impl Packer<'_> {
    /// Fills `to`, which has the extent of `from` in words. It may write past that, up to whole vectors along either
    /// axis.
    pub fn pack<T: Packable>(&self, from: HostMatrix<T>, k: DirectionOfK, to: Strips<T::Scalar>) {
        if from.is_row_major() {
            return self.convert(from, k, to);
        }
        let width = self.registers.width;
        let run = if k == DirectionOfK::AlongRows { width * T::DEPTH } else { width };
        for (index, column) in (0..).zip(starts(from.columns(), run)) {
            let from = from.columns_from(column, run);
            let mut to = to.strip(index);
            to = to.with_extent(to.rows(), width.min(to.columns() - index * width));
            if from.is_column_major() {
                self.transpose(from.transposed(), k, to);
            } else {
                let staged = self.staging.matrix(run, [from.rows(), from.columns()]);
                gather(self.worker, from, staged);
                self.convert(staged, k, Strips::side_by_side(to, width));
            }
        }
    }

    /// Packs the transpose of `lines` into `to`. `k` is the way that K runs in `to`.
    fn transpose<T: Packable>(&self, lines: HostMatrix<T>, k: DirectionOfK, to: HostMatrix<T::Scalar>) {
        let Registers { lanes, width } = self.registers;
        let extent = [round_up(to.columns(), lanes), round_up(to.rows(), lanes)];
        let mut from = lines.cast();
        if !T::IS_WORD || extent != [lines.rows(), lines.columns()] {
            from = self.staging.matrix(extent[1], extent);
            let turned = if k == DirectionOfK::AlongRows { DirectionOfK::DownColumns } else { DirectionOfK::AlongRows };
            self.convert(lines, turned, Strips::side_by_side(from, width));
        }
        self.worker.run(Transpose { from, to });
    }

    fn convert<T: Packable>(&self, from: HostMatrix<T>, k: DirectionOfK, to: Strips<T::Scalar>) {
        match k {
            DirectionOfK::AlongRows => self.worker.run(Convert::<T> { from, to }),
            DirectionOfK::DownColumns => self.worker.run(Convert::<T::Across> { from, to }),
        }
    }
}

/// The words that `depth` elements along K make.
pub fn words<T: Packable>(depth: i32) -> i32 {
    pieces(depth, T::DEPTH)
}
