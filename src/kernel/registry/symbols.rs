//! The symbol that a launch asks for. Generic code cannot look its variant up, so the symbol is built from the types.

use typenum::U128;

use super::words::Symbol;
use crate::backend::Entry;
use crate::iterator::Alignment;
use crate::kernel::attention::{
    self, AmpereAttention, Append, EarlyMerge, FusedScores, Half, HopperAttention, HopperDecoding, Merge, Tiling,
};
use crate::kernel::gemm::gpu::{
    AmpereGemm, ClassicGemm, Config, EarlyReduce, Factors, Family, HopperGemm, Order, Reduce, Repack, Route,
    TensorCoreGemm, TinyGemm, orders,
};
use crate::kernel::rows::{
    self, FindGreatest, FindGreatestInClusters, NarrowOddRows, Normalise, NormaliseInClusters, Statistic,
};
use crate::kernel::transpose::TransposeTile;
use crate::kernel::{Fused, GemmElement};
use crate::shape::Extent;
use crate::tensor::{Element, Float};

/// Defines the name of an [`Entry`](crate::backend::Entry).
macro_rules! symbol {
    ($($word:expr),*) => {
        const SYMBOL: &'static str = const { &Symbol::of(&[$($word),*]) }.as_str();
    };
}

/// Whether a launch of `K` asks for `symbol`.
pub const fn is_named<K: Entry>(symbol: &str) -> bool {
    // `==` is not `const`, and every word of the list is in lower case.
    K::SYMBOL.eq_ignore_ascii_case(symbol)
}

impl<F: Family, Left: Route, Right: Route, V: Alignment, E: Fused<F::Element>> Entry
    for ClassicGemm<F, Left, Right, V, E>
{
    symbol!(
        E::PREFIX,
        F::NAME,
        F::Element::NAME,
        orders::<Left::Order, Right::Order>(),
        if V::ALIGNED { "" } else { "any" }
    );
}

impl<T: TensorCoreGemm, Left: Order, Right: Order, E: Fused<T>> Entry for AmpereGemm<T, Left, Right, E> {
    symbol!(E::PREFIX, "ampere", T::NAME, orders::<Left, Right>());
}

impl<F: Factors, C: Config, E: Fused<F::Element>> Entry for HopperGemm<F, C, E> {
    symbol!(E::PREFIX, "hopper", F::NAME[0], F::NAME[1], F::NAME[2], C::NAME);
}

impl<T: TensorCoreGemm, Left: Order, Right: Order, E: Fused<T>> Entry for TinyGemm<T, Left, Right, E> {
    symbol!(E::PREFIX, "hopper", T::NAME, orders::<Left, Right>(), "tiny");
}

impl<T: GemmElement, E: Fused<T>> Entry for Reduce<T, E> {
    symbol!(E::PREFIX, "pass", T::NAME, "reduce");
}

impl<T: GemmElement, E: Fused<T>> Entry for EarlyReduce<T, E> {
    symbol!(E::PREFIX, "hopper", T::NAME, "reduce");
}

impl<T: Element> Entry for Repack<T> {
    symbol!("warploom_repack", T::NAME);
}

/// A transpose only moves bits, so elements of one size share a kernel.
impl<T: Element, Side: Extent, Width: Extent, Gap: Extent, Threads: Extent, V: Alignment> Entry
    for TransposeTile<T, Side, Width, Gap, Threads, V>
{
    symbol!(
        "warploom_transpose",
        ["1", "2", "4", "8"][size_of::<T>().ilog2() as usize],
        if V::ALIGNED { "aligned" } else { "any" }
    );
}

impl<T: Float, S: Statistic, C: rows::Config<T>> Entry for Normalise<T, S, C> {
    symbol!("warploom_rows", T::NAME, S::NAME, C::NAME);
}

impl<T: Float, S: Statistic, C: rows::Config<T>> Entry for NormaliseInClusters<T, S, C> {
    symbol!("warploom_cluster_rows", T::NAME, S::NAME, C::NAME);
}

impl<T: Float> Entry for FindGreatest<T, NarrowOddRows> {
    symbol!("warploom_rows", T::NAME, "argmax");
}

impl<T: Float> Entry for FindGreatestInClusters<T, NarrowOddRows> {
    symbol!("warploom_cluster_rows", T::NAME, "argmax");
}

impl<T: Half, C: attention::Config, S: FusedScores<T>> Entry for HopperAttention<T, C, S> {
    symbol!(S::PREFIX, "attention_hopper", T::NAME, C::NAME);
}

impl<T: Half, C: Tiling, S: FusedScores<T>> Entry for HopperDecoding<T, C, S> {
    symbol!(S::PREFIX, "attention_hopper", T::NAME, C::NAME);
}

impl<T: Half, C: Tiling, S: FusedScores<T>> Entry for AmpereAttention<T, C, S> {
    symbol!(S::PREFIX, "attention_ampere", T::NAME, C::NAME);
}

impl<From: Float, T: Float> Entry for Merge<From, T, U128> {
    symbol!("warploom_attention_merge", From::NAME, T::NAME);
}

impl<T: Float> Entry for EarlyMerge<T> {
    symbol!("warploom_attention_hopper_merge", T::NAME);
}

impl<T: Float> Entry for Append<T, U128> {
    symbol!("warploom_attention_append", T::NAME);
}
