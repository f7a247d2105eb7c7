//! Parts of a layout, one axis at a time.

use core::ops::Range;

use super::{Checked, TensorError, TensorLayout};
use crate::shape::{Dim, Dims, Extent, HasAxis, Select, plus, times};

/// An axis `A` is a typenum integer, from `U0`. [`Tensor`](crate::tensor::Tensor) has examples.
impl<E: Dims, S: Dims> TensorLayout<E, S> {
    /// The modes that `Axes` names, in its order and its brackets. Any other is fixed at 0.
    #[inline(always)]
    pub fn select<Axes>(self) -> TensorLayout<<E as Select<Axes>>::Output, <S as Select<Axes>>::Output>
    where
        E: Select<Axes>,
        S: Select<Axes>,
    {
        TensorLayout::new(self.extents.select(), self.strides.select()).starting_at(self.origin)
    }

    /// The layout of the other modes, at `index` along the axis `A`. The index must lie within the axis.
    #[inline(always)]
    pub fn index<A>(self, index: i32) -> Checked<TensorLayout<E::Rest, S::Rest>>
    where
        E: HasAxis<A>,
        S: HasAxis<A>,
    {
        let ((extent, extents), (stride, strides)) = (self.extents.split(), self.strides.split());
        let distance = match <E::Mode as Dims>::Leaves::VALUE {
            1 => times(index.into(), stride.leaf(0)),
            _ => TensorLayout::new((extent,), (stride,)).offset([index]),
        };
        let (index, size) = (i64::from(index), extent.size());
        let error = TensorError::new("an index lies within its axis", "it is {} and the extent is {}", [index, size]);
        let rest = TensorLayout::new(extents, strides).starting_at(plus(self.origin, distance));
        Checked::new(rest, (0..size).contains(&index), error)
    }

    /// The part that lies in `range` along the axis `A`. The range must lie within the axis, and not run backwards.
    #[inline(always)]
    pub fn slice<A>(self, range: Range<i32>) -> Checked<TensorLayout<E::With<i32>, S>>
    where
        E: HasAxis<A, Mode: Dim>,
        S: HasAxis<A, Mode: Dim>,
    {
        self.part::<A, _>(range.start.into(), range.end.into(), range.end.wrapping_sub(range.start))
    }

    /// Tile number `index` along the axis `A`, with the type `N` as its extent. The whole tile must lie within the
    /// axis.
    #[doc(alias = "local_tile")]
    #[inline(always)]
    pub fn tile<A, N: Extent>(self, index: i32) -> Checked<TensorLayout<E::With<N>, S>>
    where
        E: HasAxis<A, Mode: Dim>,
        S: HasAxis<A, Mode: Dim>,
    {
        let start = i64::from(index) * N::VALUE as i64;
        self.part::<A, _>(start, start + N::VALUE as i64, N::default())
    }

    /// Splits the axis `A` into two modes: the place in a tile of `N`, and the tile. `N` must divide the axis.
    #[doc(alias = "logical_divide")]
    #[inline(always)]
    #[expect(clippy::type_complexity, reason = "it says which numbers stay types")]
    pub fn divide<A, N: Extent>(
        self,
    ) -> Checked<TensorLayout<E::With<(N, <E::Mode as Dim>::Over<N>)>, S::With<(S::Mode, <S::Mode as Dim>::Times<N>)>>>
    where
        E: HasAxis<A, Mode: Dim>,
        S: HasAxis<A, Mode: Dim>,
    {
        let (extent, stride, side) = (self.extents.split().0.value(), self.strides.split().0, N::VALUE as i64);
        let tiles = extent.checked_div(side).unwrap_or(0);
        let extents = self.extents.with((N::default(), Dims::from_leaves(0, &|_| tiles)));
        let strides = self.strides.with((stride, Dims::from_leaves(0, &|_| times(stride.value(), side))));
        let error = TensorError::new("a tile divides its axis", "it is {} and the extent is {}", [side, extent]);
        Checked::new(TensorLayout::new(extents, strides).starting_at(self.origin), tiles * side == extent, error)
    }

    #[inline(always)]
    fn part<A, N: Dim>(self, start: i64, end: i64, length: N) -> Checked<TensorLayout<E::With<N>, S>>
    where
        E: HasAxis<A, Mode: Dim>,
        S: HasAxis<A, Mode: Dim>,
    {
        let (extent, stride) = (self.extents.split().0.value(), self.strides.split().0.value());
        let part = TensorLayout::new(self.extents.with(length), self.strides);
        let error = TensorError::new("a slice lies within its axis", "it is {}..{} of {}", [start, end, extent]);
        let holds = 0 <= start && start <= end && end <= extent;
        Checked::new(part.starting_at(plus(self.origin, times(start, stride))), holds, error)
    }
}
