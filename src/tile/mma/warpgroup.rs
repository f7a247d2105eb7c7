//! A warpgroup's MMAs, by `wgmma`.

use super::{Accumulates, Mma};
use crate::backend::{Accumulator, Backend, Hopper, Shared, Site, TensorCoreElement, products};
use crate::layout::{MatrixLayout, WarpgroupC};
use crate::shape::Extent;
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
    Right: InShared<B, Element = T>,
{
    #[inline(always)]
    fn multiply(site: Site, accumulator: &mut Self::InFlight, a: SharedTile<B, T, R, K, L>, b: Right) {
        products::multiply::<B, K, T, _, L, Right::Layout, true>(site, accumulator, a.describe(), b.describe());
    }

    /// The first instruction overwrites the registers, which saves setting them to zero.
    #[inline(always)]
    fn product(site: Site, _: B, a: SharedTile<B, T, R, K, L>, b: Right) -> Self::InFlight {
        let mut accumulator = Accumulator::new(Fragment::zero());
        products::multiply::<B, K, T, _, L, Right::Layout, false>(site, &mut accumulator, a.describe(), b.describe());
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
