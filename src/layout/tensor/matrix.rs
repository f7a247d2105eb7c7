//! A layout of rank 2, as the iterators take it.

use super::TensorLayout;
use crate::Sealed;
use crate::layout::value::{REST, Tree, elements, lines};
use crate::layout::{Layout, LayoutValue, each, or_refuse};
use crate::rule::rule;
use crate::shape::{Dims, MatrixCoord, PitchLinearCoord};

impl<E, S> Sealed for TensorLayout<E, S> {}

/// The matrix's rows are its lines, unless only the rows have a stride of `U1`. An iterator makes vectors only where
/// the types
/// show that elements are adjacent.
///
/// `VALUE` has `ld` for every run-time stride. `new` and `packed` compile only if there is at most one of those, and if
/// each run-time extent is the last of its mode.
impl<R: Dims, C: Dims, SR: Dims, SC: Dims> Layout for TensorLayout<(R, C), (SR, SC)> {
    type Coord = MatrixCoord;

    const STRIDED_FIRST: bool = is_adjacent::<SC>() || !is_adjacent::<SR>();

    const VALUE: LayoutValue = {
        let (rows, columns) = (axis::<R, SR>(), axis::<C, SC>());
        let (contiguous, strided) = if Self::STRIDED_FIRST { (&columns, &rows) } else { (&rows, &columns) };
        LayoutValue::open(contiguous.leaves.split_at(contiguous.length).0, strided.leaves.split_at(strided.length).0)
    };

    const PERIOD: [Option<i32>; 2] = {
        let (period, [rows, columns]) = (Self::FORMULA.period, [repeats::<R>(), repeats::<C>()]);
        let [contiguous, strided] = if Self::STRIDED_FIRST { [columns, rows] } else { [rows, columns] };
        [if contiguous { Some(period[0]) } else { None }, if strided { Some(period[1]) } else { None }]
    };

    #[inline(always)]
    fn new(stride: i64) -> Self {
        const {
            let count = run_time_count::<(SR, SC)>();
            rule!(count <= 1 && repeats::<R>() && repeats::<C>(), "one stride does not give all of this layout");
        }
        TensorLayout::new(Dims::from_leaves(0, &|_| i32::MAX.into()), Dims::from_leaves(0, &|_| stride))
    }

    /// The first of the run-time strides, or 0.
    #[inline(always)]
    fn stride(self) -> i64 {
        let first = const {
            let (outline, mut leaf) = (<(SR, SC)>::OUTLINE, 0);
            while leaf < outline.count && outline.leaves[leaf].fixed.is_some() {
                leaf += 1;
            }
            leaf
        };
        self.strides.leaf(first)
    }

    #[inline(always)]
    fn stride_bits(self) -> i64 {
        let mut bits = 0;
        super::for_each_leaf::<(SR, SC)>(
            #[inline(always)]
            |leaf| bits |= if <(SR, SC)>::OUTLINE.leaves[leaf].fixed.is_none() { self.strides.leaf(leaf) } else { 0 },
        );
        bits | self.origin
    }

    #[inline(always)]
    fn locate(self, coord: PitchLinearCoord) -> i64 {
        TensorLayout::offset(self, Self::from_pitch_linear(coord))
    }

    #[inline(always)]
    fn distance(self, periods: PitchLinearCoord) -> i64 {
        TensorLayout::distance(self, &<[i32; 2]>::from(Self::from_pitch_linear(periods)))
    }

    /// The coordinate within the extents whose element is at `offset`. It searches, so it is not for a kernel.
    fn inverse(self, offset: i64) -> Option<MatrixCoord> {
        let coord = self.to_value().ok()?.inverse(offset, 0)?;
        Some(MatrixCoord::new(coord.contiguous, coord.strided))
    }

    /// The distance from the least offset to the greatest, plus 1, over whole inner modes.
    fn capacity(self, extent: MatrixCoord) -> i64 {
        if extent.row <= 0 || extent.column <= 0 {
            return 0;
        }
        let (outline, mut left) = (<(R, C)>::OUTLINE, [extent.row, extent.column].map(|extent| extent as u64));
        let reach = self.leaves().enumerate().map(|(leaf, (size, stride))| {
            let left = &mut left[outline.leaves[leaf].mode];
            let places = if outline.ends_mode(leaf) { *left } else { size.max(1) as u64 };
            *left = left.div_ceil(places);
            (places - 1) as i64 * stride.abs()
        });
        1 + reach.sum::<i64>()
    }
}

const fn is_adjacent<S: Dims>() -> bool {
    matches!(S::OUTLINE.leaves[0].fixed, Some(1))
}

const fn run_time_count<D: Dims>() -> usize {
    let mut count = 0;
    each!(leaf, 0..D::OUTLINE.count, { count += D::OUTLINE.leaves[leaf].fixed.is_none() as usize });
    count
}

/// Whether the mode has a period that is known at compile time: its extents but the last are all types.
const fn repeats<E: Dims>() -> bool {
    run_time_count::<E>() == E::OUTLINE.leaves[E::OUTLINE.count - 1].fixed.is_none() as usize
}

/// The leaves of one mode, up to the first whose extent is a run-time value.
const fn axis<E: Dims, S: Dims>() -> Tree {
    let mut tree = Tree::EMPTY;
    each!(index, 0..E::OUTLINE.count, {
        let is_last = index + 1 == E::OUTLINE.count;
        let leaf = match (E::OUTLINE.leaves[index].fixed, S::OUTLINE.leaves[index].fixed) {
            // Where such a leaf ends is not known, so nothing from here on is taken to be adjacent.
            (None, _) if !is_last => lines(REST, 1),
            (Some(size), Some(stride)) if !is_last => elements(size, stride),
            (Some(size), None) if !is_last => lines(size, 1),
            (_, Some(stride)) => elements(REST, stride),
            (_, None) => lines(REST, 1),
        };
        or_refuse(tree.push(leaf));
        if leaf.size == REST {
            break;
        }
    });
    tree
}
