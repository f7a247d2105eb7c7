//! Shared-memory layouts for the 16-bit operands of Volta's tensor cores.
//!
//! An operand is *congruous* when its lines run along M or N, and *crosswise* when they run along K. Each layout
//! lets a warp both store lines and load `mma` operands with no bank conflict.

use typenum::U32;

use super::error::ensure;
use super::value::{REST, elements, lines};
use super::{AsColumnMajor, AsRowMajor, CONTIGUOUS, LayoutError, LayoutValue, STRIDED, or_refuse, pitch_linear_layout};

pitch_linear_layout! {
    /// Volta's swizzled shared-memory layout for an A operand whose lines run along M.
    ///
    /// It holds 16-bit elements, and lets a warp both store lines and load the operands of `mma.m8n8k4` with no bank
    /// conflict. Its atom is 64 x 4.
    ///
    /// ```text
    /// y = s ^ (c / 16 % 4)
    /// offset(c, s) = c % 8 + c / 8 % 2 * 32 + c / 16 % 4 * stride + c / 64 * 64 + y % 4 * 8 + y / 4 * 4 * stride
    /// ```
    ///
    /// In CuTe's notation, that is `((8,2,4,C/64),(4,S/4)):((1,32,stride,64),(8,4*stride))` at `(c, y)`.
    ///
    /// The picture is of 8 packed lines of 64 elements. Each cell is a vector of 8 elements, and gives its offset in
    /// such vectors.
    ///
    #[cfg_attr(doc, doc = warploom_macros::picture!("volta-congruous"))]
    ///
    /// ```
    /// # use warploom::layout::{Layout, VoltaCongruous};
    /// # use warploom::shape::PitchLinearCoord;
    /// let layout = VoltaCongruous::packed(PitchLinearCoord::new(64, 8));
    /// for (c, s) in (0..512).map(|i| (i % 64, i / 64)) {
    ///     let y = s ^ (c / 16 % 4);
    ///     let offset = c % 8 + c / 8 % 2 * 32 + c / 16 % 4 * 64 + c / 64 * 64 + y % 4 * 8 + y / 4 * 4 * 64;
    ///     assert_eq!(layout.offset(PitchLinearCoord::new(c, s)), offset.into());
    /// }
    /// ```
    #[doc(alias = "VoltaTensorOpMultiplicandCongruous")]
    VoltaCongruous = LayoutValue::open(
        &[elements(8, 1), elements(2, 32), lines(4, 1), elements(REST, 64)],
        &[elements(4, 8), lines(REST, 4)],
    )
    .xor((CONTIGUOUS, 4), (STRIDED, 0), 2)
    .for_element_bytes(2)
}

pitch_linear_layout! {
    /// Volta's swizzled shared-memory layout for a B operand whose lines run along N.
    ///
    /// It holds 16-bit elements, and lets a warp both store lines and load the operands of `mma.m8n8k4` with no bank
    /// conflict. Its atom is 32 x 4.
    ///
    /// ```text
    /// y = s ^ (c / 8 % 4)
    /// offset(c, s) = c % 8 + c / 8 % 4 * stride + c / 32 * 32 + y % 4 * 8 + y / 4 * 4 * stride
    /// ```
    ///
    /// In CuTe's notation, that is `((8,4,C/32),(4,S/4)):((1,stride,32),(8,4*stride))` at `(c, y)`.
    ///
    /// The picture is of 8 packed lines of 64 elements. Each cell is a vector of 8 elements, and gives its offset in
    /// such vectors.
    ///
    #[cfg_attr(doc, doc = warploom_macros::picture!("volta-b-congruous"))]
    ///
    /// ```
    /// # use warploom::layout::{Layout, VoltaBCongruous};
    /// # use warploom::shape::PitchLinearCoord;
    /// let layout = VoltaBCongruous::packed(PitchLinearCoord::new(64, 8));
    /// for (c, s) in (0..512).map(|i| (i % 64, i / 64)) {
    ///     let y = s ^ (c / 8 % 4);
    ///     let offset = c % 8 + c / 8 % 4 * 64 + c / 32 * 32 + y % 4 * 8 + y / 4 * 4 * 64;
    ///     assert_eq!(layout.offset(PitchLinearCoord::new(c, s)), offset.into());
    /// }
    /// ```
    #[doc(alias = "VoltaTensorOpMultiplicandBCongruous")]
    VoltaBCongruous = LayoutValue::open(
        &[elements(8, 1), lines(4, 1), elements(REST, 32)],
        &[elements(4, 8), lines(REST, 4)],
    )
    .xor((CONTIGUOUS, 3), (STRIDED, 0), 2)
    .for_element_bytes(2)
}

pitch_linear_layout! {
    /// Volta's swizzled shared-memory layout for either operand when its lines run along K.
    ///
    /// It holds 16-bit elements, and lets a warp both store lines and load the operands of `mma.m8n8k4` with no bank
    /// conflict. Its atom is 4 x 16. Its packed stride is the *strided* extent. `KBlock`, the K extent of one stage,
    /// changes no offset.
    ///
    /// ```text
    /// y = s ^ (s / 16 % 2 * 8) ^ (c / 8 % 4 * 4)
    /// offset(c, s) = c % 4 + c / 4 * 4 * stride + y % 4 * 16 + y / 4 % 4 * 4 + y / 16 * 64
    /// ```
    ///
    /// In CuTe's notation, that is `((4,C/4),(4,4,S/16)):((1,4*stride),(16,4,64))` at `(c, y)`.
    ///
    /// The picture is of 32 packed lines of 32 elements. Each cell is a vector of 4 elements, and gives its offset in
    /// such vectors.
    ///
    #[cfg_attr(doc, doc = warploom_macros::picture!("volta-crosswise"))]
    ///
    /// ```
    /// # use warploom::layout::{Layout, VoltaCrosswise};
    /// # use warploom::{shape::PitchLinearCoord, typenum::U32};
    /// let layout = VoltaCrosswise::<U32>::packed(PitchLinearCoord::new(32, 32));
    /// for (c, s) in (0..1024).map(|i| (i % 32, i / 32)) {
    ///     let y = s ^ (s / 16 % 2 * 8) ^ (c / 8 % 4 * 4);
    ///     let offset = c % 4 + c / 4 * 4 * 32 + y % 4 * 16 + y / 4 % 4 * 4 + y / 16 * 64;
    ///     assert_eq!(layout.offset(PitchLinearCoord::new(c, s)), offset.into());
    /// }
    /// ```
    ///
    /// # Compile-time rules
    ///
    /// `KBlock` is a positive multiple of 4.
    #[doc(alias = "VoltaTensorOpMultiplicandCrosswise")]
    VoltaCrosswise<KBlock> = or_refuse(volta_crosswise(KBlock::VALUE as i64))
}

pub(super) const fn volta_crosswise(k_block: i64) -> Result<LayoutValue, LayoutError> {
    ensure!(k_block > 0 && k_block % 4 == 0, "a K block of {} is not a multiple of 4", k_block);
    Ok(LayoutValue::open(&[elements(4, 1), lines(REST, 4)], &[elements(4, 16), elements(4, 4), elements(REST, 64)])
        .xor((STRIDED, 4), (STRIDED, 3), 1)
        .xor((CONTIGUOUS, 3), (STRIDED, 2), 2)
        .for_element_bytes(2))
}

/// The column-major form of the layout [`VoltaCongruous`], for Volta's A operand.
///
/// ```text
/// offset(row, column) = VoltaCongruous::offset(c = row, s = column)
/// ```
///
/// The picture is of a packed 64 x 8 matrix. Each cell is a vector of 8 elements down a column, and gives its offset in
/// such vectors.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("column-major-volta-congruous"))]
///
/// ```
/// # use warploom::layout::{ColumnMajorVoltaCongruous, Layout, VoltaCongruous};
/// # use warploom::shape::{MatrixCoord, PitchLinearCoord};
/// let matrix = ColumnMajorVoltaCongruous::packed(MatrixCoord::new(64, 8));
/// let lines = VoltaCongruous::new(matrix.stride());
/// assert_eq!(matrix.offset(MatrixCoord::new(24, 5)), 352);
/// assert_eq!(lines.offset(PitchLinearCoord::new(24, 5)), 352);
/// ```
#[doc(alias = "ColumnMajorVoltaTensorOpMultiplicandCongruous")]
pub type ColumnMajorVoltaCongruous = AsColumnMajor<VoltaCongruous>;

/// The row-major form of the layout [`VoltaCongruous`].
///
/// ```text
/// offset(row, column) = VoltaCongruous::offset(c = column, s = row)
/// ```
///
/// The picture is of a packed 8 x 64 matrix. Each cell is a vector of 8 elements along a row, and gives its offset in
/// such vectors.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("volta-congruous"))]
///
/// ```
/// # use warploom::layout::{Layout, RowMajorVoltaCongruous, VoltaCongruous};
/// # use warploom::shape::{MatrixCoord, PitchLinearCoord};
/// let matrix = RowMajorVoltaCongruous::packed(MatrixCoord::new(8, 64));
/// let lines = VoltaCongruous::new(matrix.stride());
/// assert_eq!(matrix.offset(MatrixCoord::new(5, 24)), 352);
/// assert_eq!(lines.offset(PitchLinearCoord::new(24, 5)), 352);
/// ```
#[doc(alias = "RowMajorVoltaTensorOpMultiplicandCongruous")]
pub type RowMajorVoltaCongruous = AsRowMajor<VoltaCongruous>;

/// The column-major form of the layout [`VoltaBCongruous`].
///
/// ```text
/// offset(row, column) = VoltaBCongruous::offset(c = row, s = column)
/// ```
///
/// The picture is of a packed 64 x 8 matrix. Each cell is a vector of 8 elements down a column, and gives its offset in
/// such vectors.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("column-major-volta-b-congruous"))]
///
/// ```
/// # use warploom::layout::{ColumnMajorVoltaBCongruous, Layout, VoltaBCongruous};
/// # use warploom::shape::{MatrixCoord, PitchLinearCoord};
/// let matrix = ColumnMajorVoltaBCongruous::packed(MatrixCoord::new(64, 8));
/// let lines = VoltaBCongruous::new(matrix.stride());
/// assert_eq!(matrix.offset(MatrixCoord::new(24, 5)), 464);
/// assert_eq!(lines.offset(PitchLinearCoord::new(24, 5)), 464);
/// ```
#[doc(alias = "ColumnMajorVoltaTensorOpMultiplicandBCongruous")]
pub type ColumnMajorVoltaBCongruous = AsColumnMajor<VoltaBCongruous>;

/// The row-major form of the layout [`VoltaBCongruous`], for Volta's B operand.
///
/// ```text
/// offset(row, column) = VoltaBCongruous::offset(c = column, s = row)
/// ```
///
/// The picture is of a packed 8 x 64 matrix. Each cell is a vector of 8 elements along a row, and gives its offset in
/// such vectors.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("volta-b-congruous"))]
///
/// ```
/// # use warploom::layout::{Layout, RowMajorVoltaBCongruous, VoltaBCongruous};
/// # use warploom::shape::{MatrixCoord, PitchLinearCoord};
/// let matrix = RowMajorVoltaBCongruous::packed(MatrixCoord::new(8, 64));
/// let lines = VoltaBCongruous::new(matrix.stride());
/// assert_eq!(matrix.offset(MatrixCoord::new(5, 24)), 464);
/// assert_eq!(lines.offset(PitchLinearCoord::new(24, 5)), 464);
/// ```
#[doc(alias = "RowMajorVoltaTensorOpMultiplicandBCongruous")]
pub type RowMajorVoltaBCongruous = AsRowMajor<VoltaBCongruous>;

/// The column-major form of the layout [`VoltaCrosswise`], for Volta's B operand.
///
/// ```text
/// offset(row, column) = VoltaCrosswise::offset(c = row, s = column)
/// ```
///
/// The picture is of a packed 32 x 32 matrix. Each cell is a vector of 4 elements down a column, and gives its offset
/// in such vectors.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("column-major-volta-crosswise"))]
///
/// ```
/// # use warploom::layout::{ColumnMajorVoltaCrosswise, Layout, VoltaCrosswise};
/// # use warploom::shape::{MatrixCoord, PitchLinearCoord};
/// # use warploom::typenum::U32;
/// let matrix = ColumnMajorVoltaCrosswise::<U32>::packed(MatrixCoord::new(32, 32));
/// let lines = VoltaCrosswise::<U32>::new(matrix.stride());
/// assert_eq!(matrix.offset(MatrixCoord::new(24, 5)), 792);
/// assert_eq!(lines.offset(PitchLinearCoord::new(24, 5)), 792);
/// ```
#[doc(alias = "ColumnMajorVoltaTensorOpMultiplicandCrosswise")]
pub type ColumnMajorVoltaCrosswise<KBlock = U32> = AsColumnMajor<VoltaCrosswise<KBlock>>;

/// The row-major form of the layout [`VoltaCrosswise`], for Volta's A operand.
///
/// ```text
/// offset(row, column) = VoltaCrosswise::offset(c = column, s = row)
/// ```
///
/// The picture is of a packed 32 x 32 matrix. Each cell is a vector of 4 elements along a row, and gives its offset in
/// such vectors.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("volta-crosswise"))]
///
/// ```
/// # use warploom::layout::{Layout, RowMajorVoltaCrosswise, VoltaCrosswise};
/// # use warploom::shape::{MatrixCoord, PitchLinearCoord};
/// # use warploom::typenum::U32;
/// let matrix = RowMajorVoltaCrosswise::<U32>::packed(MatrixCoord::new(32, 32));
/// let lines = VoltaCrosswise::<U32>::new(matrix.stride());
/// assert_eq!(matrix.offset(MatrixCoord::new(5, 24)), 792);
/// assert_eq!(lines.offset(PitchLinearCoord::new(24, 5)), 792);
/// ```
#[doc(alias = "RowMajorVoltaTensorOpMultiplicandCrosswise")]
pub type RowMajorVoltaCrosswise<KBlock = U32> = AsRowMajor<VoltaCrosswise<KBlock>>;
