//! Layout types from the algebra.

use core::fmt;
use core::marker::PhantomData;

use super::{Layout, LayoutValue};
use crate::Sealed;
use crate::shape::PitchLinearCoord;

/// Gives a [`LayoutValue`] a name among types, for [`LayoutOf`] or [`ThreadMapOf`](super::ThreadMapOf).
pub trait ConstLayout: 'static {
    /// The value.
    const VALUE: LayoutValue;
}

/// The [`Layout`] whose value is that of `V`. Its mode 0 is the contiguous axis, and the others are the strided one.
///
/// ```
/// use warploom::layout::{AsRowMajor, ConstLayout, Layout, LayoutOf, LayoutValue};
/// use warploom::shape::MatrixCoord;
///
/// struct Lines;
///
/// impl ConstLayout for Lines {
///     const VALUE: LayoutValue = LayoutValue::of("Sw<3,3,3> o (64,8):(1,64)");
/// }
///
/// let layout = AsRowMajor::<LayoutOf<Lines>>::packed(MatrixCoord::new(8, 64));
/// assert_eq!(layout.offset(MatrixCoord::new(1, 0)), 72);
/// ```
///
/// The value holds every stride, so the run-time one has no effect, unless the value is open. Along each axis the last
/// mode goes on past its size, so that an iterator can step from one stage to the next. An iterator's vectors are as
/// wide as the strides, the origin and the swizzle keep whole and aligned.
///
/// It does not compile if an axis is too long for 32-bit coordinates, if more than 16 modes are left when each axis is
/// coalesced, or if the swizzle moves bits by more than 16 different distances. `inverse` and `capacity` search, so
/// in a kernel call those of the value, in a `const`.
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
