//! Shared-memory layouts for the tensor cores of Ampere and Hopper.
//!
//! Both move the 16-byte vectors of a line about by the line's number, so that the same vector of any eight
//! neighbouring lines falls in eight different groups of banks.

use typenum::{U32, U64, U128};

use super::error::{attempt, ensure};
use super::value::{REST, elements, lines};
use super::{
    BANK_ROW_BYTES, CONTIGUOUS, LayoutError, LayoutValue, STRIDED, VECTOR_BYTES, or_refuse, pitch_linear_layout,
};

pitch_linear_layout! {
    /// Ampere's layout for an operand of `T`, swizzled `Width` elements at a time: 32, 64 or 128 bytes.
    ///
    /// At 128 bytes and 16 bits it is `c ^= (s & 7) << 3`, then `(C,S):(1,stride)`. Narrower, it lays 2 or 4 lines side
    /// by side to fill the banks. It is CUTLASS's crosswise form, and but for 32-bit elements its congruous one too.
    #[doc(alias = "TensorOpMultiplicandCongruous", alias = "TensorOpMultiplicandCrosswise")]
    TensorOpMultiplicand<T, Width> = or_refuse(multiplicand(size_of::<T>(), Width::VALUE * size_of::<T>()))
}

pitch_linear_layout! {
    /// Hopper's layout for a tile of `T`, which bulk copies write and warpgroups multiply from.
    ///
    /// Lines are cut into *panels* that are `Bytes` wide: 32, 64 or 128. A panel holds its part of every line, and the
    /// next panel follows, so the packed stride is the *strided* extent. Its atom is one panel of eight lines.
    ///
    /// The swizzle is that of the hardware, on byte addresses, and so the tile must start at a multiple of `8 * Bytes`.
    #[doc(alias = "Swizzle")]
    Swizzled<T, Bytes> = or_refuse(panels(size_of::<T>(), Bytes::VALUE))
}

/// Hopper's 32-byte swizzle.
pub type Swizzled32<T> = Swizzled<T, U32>;

/// Hopper's 64-byte swizzle.
pub type Swizzled64<T> = Swizzled<T, U64>;

/// Hopper's 128-byte swizzle.
pub type Swizzled128<T> = Swizzled<T, U128>;

pub(super) const fn multiplicand(element_bytes: usize, width_bytes: usize) -> Result<LayoutValue, LayoutError> {
    let (width, side_by_side) = attempt!(arrange(element_bytes, width_bytes));
    let plain = LayoutValue::open(
        &[elements(width, 1), elements(REST, width * side_by_side)],
        &[elements(side_by_side, width), lines(REST, side_by_side as i32)],
    );
    let swizzled = swizzle(plain, element_bytes, side_by_side);
    // Four lines side by side have only two vectors each, so a second bit exchanges the lines themselves.
    Ok(if side_by_side == 4 { swizzled.xor((STRIDED, 3), (STRIDED, 0), 1) } else { swizzled })
}

const fn panels(element_bytes: usize, width_bytes: usize) -> Result<LayoutValue, LayoutError> {
    let (width, side_by_side) = attempt!(arrange(element_bytes, width_bytes));
    let plain = LayoutValue::open(
        &[elements(width, 1), lines(REST, width as i32)],
        &[elements(8, width), elements(REST, 8 * width)],
    );
    Ok(swizzle(plain, element_bytes, side_by_side).in_panels(width_bytes))
}

/// The elements in the swizzle's width, and the lines in a row of the banks.
const fn arrange(element_bytes: usize, width_bytes: usize) -> Result<(i64, i64), LayoutError> {
    ensure!(matches!(element_bytes, 1 | 2 | 4 | 8), "a swizzle cannot hold elements of {} bytes", element_bytes);
    ensure!(matches!(width_bytes, 32 | 64 | 128), "a swizzle is 32, 64 or 128 bytes wide, not {}", width_bytes);
    Ok(((width_bytes / element_bytes) as i64, (BANK_ROW_BYTES / width_bytes) as i64))
}

const fn swizzle(plain: LayoutValue, element_bytes: usize, side_by_side: i64) -> LayoutValue {
    let (line, vector) = (side_by_side.ilog2(), (VECTOR_BYTES / element_bytes).ilog2());
    plain.for_element_bytes(element_bytes).xor((STRIDED, line), (CONTIGUOUS, vector), 3 - line)
}
