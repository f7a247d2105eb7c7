//! Layout types from the algebra.

use core::fmt;
use core::marker::PhantomData;

use super::{Layout, LayoutValue};
use crate::Sealed;
use crate::shape::PitchLinearCoord;

/// A type that names a constant [`LayoutValue`], for [`LayoutOf`] or [`ThreadMapOf`](super::ThreadMapOf).
///
/// A value cannot be a generic parameter, so implement this on an empty struct and pass that.
///
/// ```
/// use warploom::layout::{ConstLayout, Layout, LayoutOf, LayoutValue};
/// use warploom::shape::PitchLinearCoord;
///
/// /// 32 lines of 32 elements, each with one element of padding.
/// struct Padded;
///
/// impl ConstLayout for Padded {
///     const VALUE: LayoutValue = LayoutValue::of("(32,32):(1,33)");
/// }
///
/// assert_eq!(LayoutOf::<Padded>::new(0).offset(PitchLinearCoord::new(5, 2)), 71);
/// ```
pub trait ConstLayout: 'static {
    /// The layout that the type stands for.
    const VALUE: LayoutValue;
}

/// A [`Layout`] type of your own, made from the [`LayoutValue`] that `V` names.
///
/// The value's mode 0 is the contiguous axis, and the others are the strided one. If mode 0 has the size `C`:
///
/// ```text
/// offset(c, s) = V::VALUE.at(c + s * C)
/// ```
///
/// The picture is of `Sw<3,0,3> o (8,8):(1,8)`, with lines across the page. Each cell gives its element's offset.
///
#[cfg_attr(doc, doc = warploom_macros::picture!("swizzle"))]
///
/// ```
/// use warploom::layout::{AsRowMajor, ConstLayout, Layout, LayoutOf, LayoutValue};
/// use warploom::shape::MatrixCoord;
///
/// struct Lines;
///
/// impl ConstLayout for Lines {
///     const VALUE: LayoutValue = LayoutValue::of("Sw<3,0,3> o (8,8):(1,8)");
/// }
///
/// let layout = AsRowMajor::<LayoutOf<Lines>>::packed(MatrixCoord::new(8, 8));
/// for (c, s) in (0..64).map(|i| (i % 8, i / 8)) {
///     assert_eq!(Some(layout.offset(MatrixCoord::new(s, c))), Lines::VALUE.at((c + s * 8).into()));
/// }
/// ```
///
/// The value holds every stride, so the run-time one has no effect, unless the value is
/// [open](LayoutValue#open-layouts). Along each axis the last mode goes on past its size, so that an iterator can step
/// from one stage to the next. An iterator's vectors are as wide as the strides, the origin and the swizzle keep whole
/// and aligned.
///
/// `inverse` and `capacity` search, so in a kernel call the value's own methods, in a `const`.
///
/// # Compile-time rules
///
/// Each axis, and the period of the swizzle along it, must fit 32-bit coordinates. At most 16 modes may be left when
/// each axis is coalesced, and the swizzle may move bits by at most 16 different distances.
pub struct LayoutOf<V> {
    stride: i64,
    value: PhantomData<fn() -> V>,
}

impl<V> Sealed for LayoutOf<V> {}

impl<V> Copy for LayoutOf<V> {}

impl<V> Clone for LayoutOf<V> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<V: ConstLayout> fmt::Debug for LayoutOf<V> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("LayoutOf").field("value", &V::VALUE).field("stride", &self.stride).finish()
    }
}

impl<V: ConstLayout> Layout for LayoutOf<V> {
    type Coord = PitchLinearCoord;
    const VALUE: LayoutValue = V::VALUE;

    #[inline(always)]
    fn new(stride: i64) -> Self {
        Self { stride, value: PhantomData }
    }

    #[inline(always)]
    fn stride(self) -> i64 {
        self.stride
    }

    fn inverse(self, offset: i64) -> Option<PitchLinearCoord> {
        V::VALUE.inverse(offset, self.stride)
    }

    fn capacity(self, extent: PitchLinearCoord) -> i64 {
        V::VALUE.capacity(extent, self.stride)
    }
}
