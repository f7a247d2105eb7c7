//! Views of a tensor. Each applies an operation to the layout, and keeps the memory.

use core::ops::Range;

use super::{Storage, Tensor};
use crate::rule::rule;
use crate::shape::{Dim, Dims, Extent, HasAxis, Select};

/// Views, which copy nothing. An axis `A` is a typenum integer, from `U0`.
///
/// The errors below are a `Result` on the host. In a kernel they [end the launch](Storage).
///
/// ```
/// use warploom::tensor::Tensor;
/// use warploom::typenum::{U0, U1, U2};
///
/// let x = Tensor::row_major(&[0.0f32; 24], (2, 3, 4));
/// assert_eq!(x.index::<U1>(2)?.layout().offset([1, 3]), 23);
/// assert_eq!(x.slice::<U2>(1..3)?.extents(), (2, 3, 2));
/// assert_eq!(x.tile::<U2, U2>(1)?.layout().origin(), 2);
/// assert_eq!(x.divide::<U2, U2>()?.layout().to_string(), "(2,3,(_2,2)):(12,4,(1,2))");
/// assert_eq!(x.slice::<U0>(0..1)?.broadcast((7, 5, 3, 4))?.layout().strides(), (0i64, 0i64, 4i64, 1i64));
/// assert_eq!(x.reshape((6, 4))?.layout().strides(), (4i64, 1i64));
/// assert!(x.permute::<(U1, U0, U2)>().reshape((6, 4)).is_err());
/// # Ok::<(), warploom::layout::TensorError>(())
/// ```
impl<P: Storage, E: Dims, S: Dims> Tensor<P, E, S> {
    /// Reorders the axes as the tuple `Axes` lists them. An inner tuple makes one axis of several, first fastest.
    ///
    /// # Compile-time rules
    ///
    /// `Axes` names each axis exactly once.
    #[doc(alias = "transpose", alias = "group_modes")]
    #[inline(always)]
    pub fn permute<Axes: Dims>(self) -> Tensor<P, <E as Select<Axes>>::Output, <S as Select<Axes>>::Output>
    where
        E: Select<Axes>,
        S: Select<Axes>,
    {
        const { check_permutation::<Axes>(E::RANK) }
        Tensor::new(self.storage, self.layout.select::<Axes>())
    }

    /// Fixes the axis `A` at `index`, which gives a tensor of one rank less.
    ///
    /// # Errors
    ///
    /// If `index` is negative, or not below the axis's extent.
    #[doc(alias = "select")]
    #[inline(always)]
    #[track_caller]
    pub fn index<A>(self, index: i32) -> P::Checked<Tensor<P, E::Rest, S::Rest>>
    where
        E: HasAxis<A>,
        S: HasAxis<A>,
    {
        self.storage.under(self.layout.index::<A>(index))
    }

    /// Narrows the axis `A` to `range`.
    ///
    /// # Errors
    ///
    /// If `range` is reversed, or does not lie within the axis.
    #[doc(alias = "narrow")]
    #[inline(always)]
    #[track_caller]
    pub fn slice<A>(self, range: Range<i32>) -> P::Checked<Tensor<P, E::With<i32>, S>>
    where
        E: HasAxis<A, Mode: Dim>,
        S: HasAxis<A, Mode: Dim>,
    {
        self.storage.under(self.layout.slice::<A>(range))
    }

    /// Narrows the axis `A` to its tile number `index`, of the static extent `N`.
    ///
    /// # Errors
    ///
    /// If the tile does not lie wholly within the axis.
    #[doc(alias = "local_tile")]
    #[inline(always)]
    #[track_caller]
    pub fn tile<A, N: Extent>(self, index: i32) -> P::Checked<Tensor<P, E::With<N>, S>>
    where
        E: HasAxis<A, Mode: Dim>,
        S: HasAxis<A, Mode: Dim>,
    {
        self.storage.under(self.layout.tile::<A, N>(index))
    }

    /// Splits the axis `A` into two modes: the position within a tile of `N`, and the number of the tile.
    ///
    /// # Errors
    ///
    /// If `N` does not divide the axis's extent.
    #[doc(alias = "logical_divide")]
    #[inline(always)]
    #[track_caller]
    #[expect(clippy::type_complexity, reason = "it says which numbers stay types")]
    pub fn divide<A, N: Extent>(
        self,
    ) -> P::Checked<Tensor<P, E::With<(N, <E::Mode as Dim>::Over<N>)>, S::With<(S::Mode, <S::Mode as Dim>::Times<N>)>>>
    where
        E: HasAxis<A, Mode: Dim>,
        S: HasAxis<A, Mode: Dim>,
    {
        self.storage.under(self.layout.divide::<A, N>())
    }

    /// Broadcasts the tensor to `extents`, as NumPy does: the last axes are matched, and an axis of 1 is repeated.
    ///
    /// # Errors
    ///
    /// If an axis's extent is neither 1 nor the extent that it is matched with.
    ///
    /// # Compile-time rules
    ///
    /// `extents` has at least the tensor's rank, and neither has a nested mode.
    #[doc(alias = "broadcast_to")]
    #[doc(alias = "expand")]
    #[inline(always)]
    #[track_caller]
    pub fn broadcast<F: Dims>(self, extents: F) -> P::Checked<Tensor<P, F>> {
        self.storage.under(self.layout.broadcast(extents))
    }

    /// Gives the tensor new `extents`, and keeps its elements in row-major order.
    ///
    /// # Errors
    ///
    /// If the number of elements would change, or the strides are such that it would need a copy.
    ///
    /// # Compile-time rules
    ///
    /// Neither the tensor nor `extents` has a nested mode.
    #[inline(always)]
    #[track_caller]
    pub fn reshape<F: Dims>(self, extents: F) -> P::Checked<Tensor<P, F>> {
        self.storage.under(self.layout.reshape(extents))
    }
}

#[track_caller]
const fn check_permutation<Axes: Dims>(rank: usize) {
    let (mut named, mut leaf) = (0u32, 0);
    while leaf < Axes::OUTLINE.count {
        named |= 1 << Axes::OUTLINE.leaves[leaf].fixed.expect("an axis is a type");
        leaf += 1;
    }
    rule!(
        leaf == rank && named.count_ones() as usize == rank,
        "a permutation names each of the {} axes once, but this names {} in {} places",
        rank,
        named.count_ones(),
        leaf,
    );
}
