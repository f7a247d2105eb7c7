//! Layouts with no swizzle.

use super::error::ensure;
use super::value::{REST, elements, lines};
use super::{AsColumnMajor, AsRowMajor, LayoutError, LayoutValue, or_refuse, pitch_linear_layout};

pitch_linear_layout! {
    /// Lines of adjacent elements, `stride` apart: the offset is `contiguous + strided * stride`.
    PitchLinear = LayoutValue::open(&[elements(REST, 1)], &[lines(REST, 1)])
}

pitch_linear_layout! {
    /// Groups of `N` lines woven into one, element by element. The groups are `stride` apart.
    ///
    /// With `N` = 2, lines `a` and `b` are stored as `a0 b0 a1 b1 a2 b2`.
    Interleaved<N> = or_refuse(interleaved(N::VALUE as i64))
}

pub(super) const fn interleaved(count: i64) -> Result<LayoutValue, LayoutError> {
    ensure!(0 < count && count <= i32::MAX as i64, "a layout cannot interleave {} lines", count);
    Ok(LayoutValue::open(&[elements(REST, count)], &[elements(count, 1), lines(REST, 1)]))
}

/// Each row is a line: the offset is `row * stride + column`.
pub type RowMajor = AsRowMajor<PitchLinear>;

/// Each column is a line: the offset is `column * stride + row`.
pub type ColumnMajor = AsColumnMajor<PitchLinear>;

/// Groups of `N` rows, [`Interleaved`].
pub type RowMajorInterleaved<N> = AsRowMajor<Interleaved<N>>;

/// Groups of `N` columns, [`Interleaved`].
pub type ColumnMajorInterleaved<N> = AsColumnMajor<Interleaved<N>>;
