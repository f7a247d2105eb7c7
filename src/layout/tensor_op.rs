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
    /// Ampere's swizzled shared-memory layout for an MMA operand of `T`, which `ldmatrix` reads with no bank conflict.
    ///
    /// It swizzles `Width` elements at a time: 32, 64 or 128 bytes. Under 128, it lays 2 or 4 lines side by side to
    /// fill the banks. It is CUTLASS's crosswise form, and but for 32-bit elements its congruous one too.
    ///
    /// ```text
    /// V = the elements in 16 bytes        P = the lines side by side: 128 / the bytes in Width
    /// x = c ^ (s / P % (8 / P) * V)       y = s, or s ^ (s / 8 % 2) if P is 4
    ///
    /// offset(c, s) = x % Width + y % P * Width + x / Width * Width * P + y / P * P * stride
    /// ```
    ///
    /// At 128 bytes and 16 bits, that is `(c ^ (s % 8 * 8)) + s * stride`.
    ///
    /// The picture is of `TensorOpMultiplicand<f64, U8>`, packed over 8 lines of 16 elements. Each cell gives its
    /// element's offset, and each colour is a group of four banks.
    ///
    #[cfg_attr(doc, doc = warploom_macros::picture!("tensor-op-multiplicand"))]
    ///
    /// ```
    /// # use warploom::layout::{Layout, TensorOpMultiplicand};
    /// # use warploom::{shape::PitchLinearCoord, typenum::U8};
    /// let layout = TensorOpMultiplicand::<f64, U8>::packed(PitchLinearCoord::new(16, 8));
    /// for (c, s) in (0..128).map(|i| (i % 16, i / 16)) {
    ///     let x = c ^ (s / 2 % 4 * 2); // V and P are both 2.
    ///     let offset = x % 8 + s % 2 * 8 + x / 8 * 16 + s / 2 * 2 * 16;
    ///     assert_eq!(layout.offset(PitchLinearCoord::new(c, s)), offset.into());
    /// }
    /// ```
    ///
    /// # Compile-time rules
    ///
    /// `T` has 1, 2, 4 or 8 bytes, and `Width` of them make 32, 64 or 128.
    #[doc(alias = "TensorOpMultiplicandCongruous", alias = "TensorOpMultiplicandCrosswise")]
    TensorOpMultiplicand<T, Width> = or_refuse(multiplicand(size_of::<T>(), Width::VALUE * size_of::<T>()))
}

pitch_linear_layout! {
    /// Hopper's swizzled shared-memory layout for a tile of `T`, which TMA writes and `wgmma` reads.
    ///
    /// Lines are cut into *panels* that are `Bytes` wide: 32, 64 or 128. A panel holds its part of every line, and the
    /// next panel follows, so the packed stride is the *strided* extent. Its atom is one panel of eight lines.
    ///
    /// ```text
    /// V = the elements in 16 bytes        W = the elements in Bytes        P = 128 / Bytes
    ///
    /// offset(c, s) = ((c % W) ^ (s / P % (8 / P) * V)) + s * W + c / W * W * stride
    /// ```
    ///
    /// The picture is of `Swizzled<f64, U64>`, packed over 8 lines of 16 elements: two panels. Each cell gives its
    /// element's offset, and each colour is a group of four banks.
    ///
    #[cfg_attr(doc, doc = warploom_macros::picture!("swizzled-64"))]
    ///
    /// ```
    /// # use warploom::layout::{Layout, Swizzled};
    /// # use warploom::{shape::PitchLinearCoord, typenum::U64};
    /// let layout = Swizzled::<f64, U64>::packed(PitchLinearCoord::new(16, 8));
    /// assert_eq!(layout.stride(), 8);
    /// for (c, s) in (0..128).map(|i| (i % 16, i / 16)) {
    ///     let offset = ((c % 8) ^ (s / 2 % 4 * 2)) + s * 8 + c / 8 * 8 * 8;
    ///     assert_eq!(layout.offset(PitchLinearCoord::new(c, s)), offset.into());
    /// }
    /// ```
    ///
    /// The swizzle is the hardware's, on byte addresses, and so the tile must start at a multiple of `8 * Bytes`. TMA
    /// and `wgmma` need sm_90a, but the layout itself works on every back end.
    ///
    /// # Compile-time rules
    ///
    /// `T` has 1, 2, 4 or 8 bytes, and `Bytes` is 32, 64 or 128.
    #[doc(alias = "CUtensorMapSwizzle", alias = "NVMMASharedLayout")]
    #[doc(alias = "Swizzle")]
    Swizzled<T, Bytes> = or_refuse(panels(size_of::<T>(), Bytes::VALUE))
}

/// Hopper's 32-byte swizzle for TMA and `wgmma`: a [`Swizzled`] layout with panels of 32 bytes.
///
/// With `V` elements in 16 bytes, and `W` in 32:
///
/// ```text
/// offset(c, s) = ((c % W) ^ (s / 4 % 2 * V)) + s * W + c / W * W * stride
/// ```
///
/// The picture is of `Swizzled32<f64>`, packed over 8 lines of 8 elements. Each cell gives its element's offset.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("swizzled-32"))]
///
/// ```
/// # use warploom::layout::{Layout, Swizzled32};
/// # use warploom::shape::PitchLinearCoord;
/// let layout = Swizzled32::<f64>::packed(PitchLinearCoord::new(8, 8));
/// for (c, s) in (0..64).map(|i| (i % 8, i / 8)) {
///     let offset = ((c % 4) ^ (s / 4 % 2 * 2)) + s * 4 + c / 4 * 4 * 8;
///     assert_eq!(layout.offset(PitchLinearCoord::new(c, s)), offset.into());
/// }
/// ```
#[doc(alias = "Layout_K_SW32_Atom", alias = "Layout_MN_SW32_Atom", alias = "CU_TENSOR_MAP_SWIZZLE_32B")]
pub type Swizzled32<T> = Swizzled<T, U32>;

/// Hopper's 64-byte swizzle for TMA and `wgmma`: a [`Swizzled`] layout with panels of 64 bytes.
///
/// With `V` elements in 16 bytes, and `W` in 64:
///
/// ```text
/// offset(c, s) = ((c % W) ^ (s / 2 % 4 * V)) + s * W + c / W * W * stride
/// ```
///
/// The picture is of `Swizzled64<f64>`, packed over 8 lines of 16 elements. Each cell gives its element's offset.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("swizzled-64"))]
///
/// ```
/// # use warploom::layout::{Layout, Swizzled64};
/// # use warploom::shape::PitchLinearCoord;
/// let layout = Swizzled64::<f64>::packed(PitchLinearCoord::new(16, 8));
/// for (c, s) in (0..128).map(|i| (i % 16, i / 16)) {
///     let offset = ((c % 8) ^ (s / 2 % 4 * 2)) + s * 8 + c / 8 * 8 * 8;
///     assert_eq!(layout.offset(PitchLinearCoord::new(c, s)), offset.into());
/// }
/// ```
#[doc(alias = "Layout_K_SW64_Atom", alias = "Layout_MN_SW64_Atom", alias = "CU_TENSOR_MAP_SWIZZLE_64B")]
pub type Swizzled64<T> = Swizzled<T, U64>;

/// Hopper's 128-byte swizzle for TMA and `wgmma`: a [`Swizzled`] layout with panels of 128 bytes.
///
/// With `V` elements in 16 bytes, and `W` in 128:
///
/// ```text
/// offset(c, s) = ((c % W) ^ (s % 8 * V)) + s * W + c / W * W * stride
/// ```
///
/// The picture is of `Swizzled128<f64>` over 8 lines of 16 elements: one panel. Each cell gives its element's offset.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("swizzled-128"))]
///
/// ```
/// # use warploom::layout::{Layout, Swizzled128};
/// # use warploom::shape::PitchLinearCoord;
/// let layout = Swizzled128::<f64>::packed(PitchLinearCoord::new(16, 8));
/// for (c, s) in (0..128).map(|i| (i % 16, i / 16)) {
///     assert_eq!(layout.offset(PitchLinearCoord::new(c, s)), i64::from((c ^ (s % 8 * 2)) + s * 16));
/// }
/// ```
#[doc(alias = "Layout_K_SW128_Atom", alias = "Layout_MN_SW128_Atom", alias = "CU_TENSOR_MAP_SWIZZLE_128B")]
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
