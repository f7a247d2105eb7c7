//! Layouts with no swizzle.

use super::error::ensure;
use super::value::{REST, elements, lines};
use super::{AsColumnMajor, AsRowMajor, LayoutError, LayoutValue, or_refuse, pitch_linear_layout};

pitch_linear_layout! {
    /// The plain pitch-linear layout: lines of adjacent elements, `stride` apart.
    ///
    /// ```text
    /// offset(c, s) = c + s * stride
    /// ```
    ///
    /// The picture is of 4 lines of 8 elements, with a stride of 10. Each cell gives its element's offset.
    ///
    #[cfg_attr(doc, doc = warploom_macros::picture!("pitch-linear"))]
    ///
    /// ```
    /// # use warploom::layout::{Layout, PitchLinear};
    /// # use warploom::shape::PitchLinearCoord;
    /// let layout = PitchLinear::new(10);
    /// assert_eq!(layout.offset(PitchLinearCoord::new(5, 3)), 5 + 3 * 10);
    /// assert_eq!(PitchLinear::packed(PitchLinearCoord::new(8, 4)).stride(), 8);
    /// ```
    PitchLinear = LayoutValue::open(&[elements(REST, 1)], &[lines(REST, 1)])
}

pitch_linear_layout! {
    /// A layout that interleaves each group of `N` lines, element by element. The groups are `stride` apart.
    ///
    /// With `N` = 2, lines `a` and `b` are stored as `a0 b0 a1 b1 a2 b2`.
    ///
    /// ```text
    /// offset(c, s) = c * N + s % N + s / N * stride
    /// ```
    ///
    /// The picture is of `Interleaved<U2>`, packed over 4 lines of 8 elements. Each cell gives its element's offset.
    ///
    #[cfg_attr(doc, doc = warploom_macros::picture!("interleaved"))]
    ///
    /// ```
    /// # use warploom::layout::{Interleaved, Layout};
    /// # use warploom::shape::PitchLinearCoord;
    /// # use warploom::typenum::U2;
    /// let layout = Interleaved::<U2>::packed(PitchLinearCoord::new(8, 4));
    /// for (c, s) in (0..32).map(|i| (i % 8, i / 8)) {
    ///     assert_eq!(layout.offset(PitchLinearCoord::new(c, s)), i64::from(c * 2 + s % 2 + s / 2 * 16));
    /// }
    /// ```
    ///
    /// # Compile-time rules
    ///
    /// `N` is at least 1, and fits an `i32`.
    Interleaved<N> = or_refuse(interleaved(N::VALUE as i64))
}

pub(super) const fn interleaved(count: i64) -> Result<LayoutValue, LayoutError> {
    ensure!(0 < count && count <= i32::MAX as i64, "a layout cannot interleave {} lines", count);
    Ok(LayoutValue::open(&[elements(REST, count)], &[elements(count, 1), lines(REST, 1)]))
}

/// The row-major layout, in which each row is a line: the offset is `row * stride + column`.
///
/// The picture is of a packed 4 x 8 matrix. Each cell gives its element's offset.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("row-major"))]
///
/// ```
/// # use warploom::layout::{Layout, RowMajor};
/// # use warploom::shape::MatrixCoord;
/// let layout = RowMajor::packed(MatrixCoord::new(4, 8));
/// assert_eq!(layout.offset(MatrixCoord::new(2, 3)), 2 * 8 + 3);
/// ```
#[doc(alias = "LayoutRight", alias = "GenRowMajor")]
pub type RowMajor = AsRowMajor<PitchLinear>;

/// The column-major layout, in which each column is a line: the offset is `column * stride + row`.
///
/// The picture is of a packed 4 x 8 matrix. Each cell gives its element's offset.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("column-major"))]
///
/// ```
/// # use warploom::layout::{ColumnMajor, Layout};
/// # use warploom::shape::MatrixCoord;
/// let layout = ColumnMajor::packed(MatrixCoord::new(4, 8));
/// assert_eq!(layout.offset(MatrixCoord::new(2, 3)), 3 * 4 + 2);
/// ```
#[doc(alias = "LayoutLeft", alias = "GenColMajor")]
pub type ColumnMajor = AsColumnMajor<PitchLinear>;

/// The row-major layout in which each group of `N` rows is [`Interleaved`].
///
/// ```text
/// offset(row, column) = column * N + row % N + row / N * stride
/// ```
///
/// The picture is of a packed 4 x 8 matrix, with `N` = 2. Each cell gives its element's offset.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("interleaved"))]
///
/// ```
/// # use warploom::layout::{Layout, RowMajorInterleaved};
/// # use warploom::{shape::MatrixCoord, typenum::U2};
/// let layout = RowMajorInterleaved::<U2>::packed(MatrixCoord::new(4, 8));
/// assert_eq!(layout.offset(MatrixCoord::new(3, 5)), 5 * 2 + 3 % 2 + 3 / 2 * layout.stride());
/// ```
pub type RowMajorInterleaved<N> = AsRowMajor<Interleaved<N>>;

/// The column-major layout in which each group of `N` columns is [`Interleaved`].
///
/// ```text
/// offset(row, column) = row * N + column % N + column / N * stride
/// ```
///
/// The picture is of a packed 8 x 4 matrix, with `N` = 2. Each cell gives its element's offset.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("column-major-interleaved"))]
///
/// ```
/// # use warploom::layout::{ColumnMajorInterleaved, Layout};
/// # use warploom::{shape::MatrixCoord, typenum::U2};
/// let layout = ColumnMajorInterleaved::<U2>::packed(MatrixCoord::new(8, 4));
/// assert_eq!(layout.offset(MatrixCoord::new(5, 3)), 5 * 2 + 3 % 2 + 3 / 2 * layout.stride());
/// ```
pub type ColumnMajorInterleaved<N> = AsColumnMajor<Interleaved<N>>;
