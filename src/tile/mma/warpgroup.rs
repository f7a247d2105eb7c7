//! A warpgroup's MMAs, by `wgmma`.

use core::panic::Location;

use typenum::{U2, U64};

use super::{Accumulates, Mma, Operand, Pending, check_shapes};
use crate::backend::{Accumulator, Backend, Hopper, MultipliesWith, Shared, Site, TensorCoreElement, products};
use crate::layout::{MatrixLayout, WarpgroupC};
use crate::rule::rule;
use crate::shape::{Extent, MatrixShape, Over};
use crate::tensor::{Element, Fragment, View};
use crate::tile::{SharedTile, Tile};

#[diagnostic::do_not_recommend]
impl<B: Hopper, S: Element, N: Extent> Accumulates<B, S> for WarpgroupC<N> {
    type InFlight = Accumulator<S, Self::Length>;

    #[inline(always)]
    fn begin(thread: B, accumulator: Fragment<S, Self::Length>) -> Self::InFlight {
        Accumulator::begin(thread, accumulator)
    }

    #[inline(always)]
    fn wait<Later: Extent>(thread: B) {
        thread.wait_for_products::<Later>();
    }

    #[inline(always)]
    fn finish<Later: Extent>(thread: B, accumulator: Self::InFlight) -> Fragment<S, Self::Length> {
        accumulator.finish::<Later, S>(thread)
    }
}

/// A shared tile. Were the impls to name that type, a wrong left operand would also make the right one look wrong.
pub trait InShared<B: Backend> {
    type Element: Element;
    type Layout: MatrixLayout;

    fn describe(self) -> View<Shared<B, Self::Element>, Self::Layout>;
}

impl<B: Backend, T: Element, R: Extent, C: Extent, L: MatrixLayout> InShared<B> for SharedTile<B, T, R, C, L> {
    type Element = T;
    type Layout = L;

    #[inline(always)]
    fn describe(self) -> View<Shared<B, T>, L> {
        self.aligned_view()
    }
}

#[diagnostic::do_not_recommend]
impl<B: Hopper, S: Element, T: TensorCoreElement<Sum = S>, N: Extent, R: Extent, K: Extent, L: MatrixLayout, Right>
    Mma<B, S, SharedTile<B, T, R, K, L>, Right> for WarpgroupC<N>
where
    Right: InShared<B>,
    T: MultipliesWith<Right::Element>,
{
    #[inline(always)]
    fn multiply(site: Site, accumulator: &mut Self::InFlight, a: SharedTile<B, T, R, K, L>, b: Right) {
        products::multiply::<B, K, T, _, _, L, Right::Layout, true>(site, accumulator, a.describe(), b.describe());
    }

    /// The first instruction overwrites the registers, which saves setting them to zero.
    #[inline(always)]
    fn product(site: Site, _: B, a: SharedTile<B, T, R, K, L>, b: Right) -> Self::InFlight {
        let mut accumulator = Accumulator::new(Fragment::zero());
        products::multiply::<B, K, T, _, _, L, Right::Layout, false>(
            site,
            &mut accumulator,
            a.describe(),
            b.describe(),
        );
        accumulator
    }
}

/// The right operand of a `wgmma` whose left operand is registers of `T`. As the only bound, it makes a wrong `T` one
/// error.
pub trait AfterRegisters<B, T: Element> {
    fn multiply<N: Extent, M: Extent>(self, site: Site, accumulator: &mut Accumulator<f32, N>, a: Fragment<T, M>);
}

#[diagnostic::do_not_recommend]
impl<B: Hopper, T: TensorCoreElement<Sum = f32>, R: Extent, C: Extent, L: MatrixLayout> AfterRegisters<B, T>
    for SharedTile<B, T, R, C, L>
{
    #[inline(always)]
    fn multiply<N: Extent, M: Extent>(self, site: Site, accumulator: &mut Accumulator<f32, N>, a: Fragment<T, M>) {
        products::multiply_held(site, accumulator, a, self.aligned_view());
    }
}

#[diagnostic::do_not_recommend]
impl<B: Hopper, T: Element, N: Extent, K: Extent, Right: AfterRegisters<B, T>>
    Mma<B, f32, Tile<B, T, WarpgroupC<K>>, Right> for WarpgroupC<N>
{
    #[inline(always)]
    fn multiply(site: Site, accumulator: &mut Self::InFlight, a: Tile<B, T, WarpgroupC<K>>, b: Right) {
        b.multiply(site, accumulator, a.values);
    }
}

impl<B: Hopper, S: Element, N: Extent> Pending<B, S, WarpgroupC<N>> {
    /// Starts a `wgmma` into the accumulator's first `Columns` columns alone, which takes that share of the time.
    ///
    /// With a `match` on the width, one kernel serves tiles of many widths.
    ///
    /// ```
    /// # use warploom::backend::{Hopper, Simulator};
    /// # use warploom::{half::f16, layout::WarpgroupC, prelude::*, tensor::Tensor, typenum::consts::*};
    /// use warploom::tile::{SharedStorage, SharedTile, Tile};
    ///
    /// type Square<B> = SharedTile<B, f16, U64, U64>;
    ///
    /// #[warploom::kernel(threads = 128, shared_bytes = Square::<B>::BYTES)]
    /// fn narrow<B: Hopper>(thread: B, out: Tensor<GlobalMut<B, f32>, (i32, i32)>) {
    ///     let x = Square::new(thread);
    ///     x.store_matrices(Tile::<B, f16, WarpgroupC<U64>>::from_fn(thread, |_, _| f16::ONE));
    ///     thread.fence_stores();
    ///     thread.barrier();
    ///     let mut pending = Tile::<B, f32, WarpgroupC<U64>>::zero(thread).into_pending();
    ///     pending.mma_into_first::<U48, _, _>(x, x.first::<U48, U64>().transposed());
    ///     pending.wait().store(out, [0, 0]);
    /// }
    ///
    /// let mut out = [1.0; 50];
    /// assert!(Narrow::simulate(&Simulator::new(), 1, Tensor::row_major(&mut out, (1, 50))).is_clean());
    /// assert_eq!(out[46..], [64.0, 64.0, 0.0, 0.0]);
    /// ```
    ///
    /// # Compile-time rules
    ///
    /// `Columns` is a multiple of 16, at most `N`, and the width of `right`.
    #[inline(always)]
    #[track_caller]
    pub fn mma_into_first<Columns: Extent, Left: Operand<B>, Right: Operand<B>>(&mut self, left: Left, right: Right)
    where
        WarpgroupC<Columns>: Mma<B, S, Left, Right, InFlight = Accumulator<S, Over<Columns, U2>>>,
    {
        const {
            rule!(Columns::VALUE <= N::VALUE, "an accumulator of {} columns has no first {}", N::VALUE, Columns::VALUE);
            check_shapes(Left::EXTENT, Right::EXTENT, MatrixShape::<U64, Columns>::EXTENT);
        }
        let site = Location::caller();
        self.accumulator.with_first(
            #[inline(always)]
            |first| WarpgroupC::<Columns>::multiply(site, first, left, right),
        );
    }
}
