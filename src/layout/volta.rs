//! Shared-memory layouts for the 16-bit operands of Volta's tensor cores.
//!
//! An operand is *congruous* when its lines run along M or N, and *crosswise* when they run along K. Each layout
//! lets a warp both store lines and load `mma` operands with no bank conflict.

use typenum::U32;

use super::error::ensure;
use super::value::{REST, elements, lines};
use super::{AsColumnMajor, AsRowMajor, CONTIGUOUS, LayoutError, LayoutValue, STRIDED, or_refuse, pitch_linear_layout};

pitch_linear_layout! {
    /// Volta's layout for an A operand whose lines run along M. Its atom is 64 x 4.
    ///
    /// It is `s ^= (c >> 4) & 3`, then `((8,2,4,C/64),(4,S/4)):((1,32,stride,64),(8,4*stride))`.
    #[doc(alias = "VoltaTensorOpMultiplicandCongruous")]
    VoltaCongruous = LayoutValue::open(
        &[elements(8, 1), elements(2, 32), lines(4, 1), elements(REST, 64)],
        &[elements(4, 8), lines(REST, 4)],
    )
    .xor((CONTIGUOUS, 4), (STRIDED, 0), 2)
    .for_element_bytes(2)
}

pitch_linear_layout! {
    /// Volta's layout for a B operand whose lines run along N. Its atom is 32 x 4.
    ///
    /// It is `s ^= (c >> 3) & 3`, then `((8,4,C/32),(4,S/4)):((1,stride,32),(8,4*stride))`.
    #[doc(alias = "VoltaTensorOpMultiplicandBCongruous")]
    VoltaBCongruous = LayoutValue::open(
        &[elements(8, 1), lines(4, 1), elements(REST, 32)],
        &[elements(4, 8), lines(REST, 4)],
    )
    .xor((CONTIGUOUS, 3), (STRIDED, 0), 2)
    .for_element_bytes(2)
}

pitch_linear_layout! {
    /// Volta's layout for either operand when its lines run along K. Its atom is 4 x 16.
    ///
    /// It is `s ^= ((s >> 4) & 1) << 3 ^ ((c >> 3) & 3) << 2`, then `((4,C/4),(4,4,S/16)):((1,4*stride),(16,4,64))`.
    /// So its packed stride is the *strided* extent. `KBlock`, the K extent of one stage, changes no offset.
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

/// [`VoltaCongruous`] with columns as lines.
#[doc(alias = "ColumnMajorVoltaTensorOpMultiplicandCongruous")]
pub type ColumnMajorVoltaCongruous = AsColumnMajor<VoltaCongruous>;

/// [`VoltaCongruous`] with rows as lines.
#[doc(alias = "RowMajorVoltaTensorOpMultiplicandCongruous")]
pub type RowMajorVoltaCongruous = AsRowMajor<VoltaCongruous>;

/// [`VoltaBCongruous`] with columns as lines.
#[doc(alias = "ColumnMajorVoltaTensorOpMultiplicandBCongruous")]
pub type ColumnMajorVoltaBCongruous = AsColumnMajor<VoltaBCongruous>;

/// [`VoltaBCongruous`] with rows as lines.
#[doc(alias = "RowMajorVoltaTensorOpMultiplicandBCongruous")]
pub type RowMajorVoltaBCongruous = AsRowMajor<VoltaBCongruous>;

/// [`VoltaCrosswise`] with columns as lines.
#[doc(alias = "ColumnMajorVoltaTensorOpMultiplicandCrosswise")]
pub type ColumnMajorVoltaCrosswise<KBlock = U32> = AsColumnMajor<VoltaCrosswise<KBlock>>;

/// [`VoltaCrosswise`] with rows as lines.
#[doc(alias = "RowMajorVoltaTensorOpMultiplicandCrosswise")]
pub type RowMajorVoltaCrosswise<KBlock = U32> = AsRowMajor<VoltaCrosswise<KBlock>>;
