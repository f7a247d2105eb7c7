//! The symbol that a launch asks for. Generic code cannot look its variant up, so the symbol is built from the types.

use crate::backend::Entry;
use crate::iterator::Alignment;
use crate::kernel::attention::{AmpereAttention, Half, HopperAttention};
use crate::kernel::gemm::gpu::{
    AmpereGemm, ClassicGemm, Config, EarlyReduce, Factors, Family, HopperGemm, Order, Reduce, Repack, Route,
    TensorCoreGemm, TinyGemm, orders,
};
use crate::kernel::rows::{self, Normalise, Statistic};
use crate::kernel::transpose::TransposeTile;
use crate::kernel::{Fused, GemmElement};
use crate::shape::Extent;
use crate::tensor::{Element, Float};

/// Words joined with underscores, at compile time.
struct Symbol {
    bytes: [u8; 256],
    length: usize,
}

impl Symbol {
    const fn of(words: &[&str]) -> Self {
        let (mut symbol, mut index) = (Self { bytes: [b'_'; 256], length: 0 }, 0);
        while index < words.len() {
            let (word, start) = (words[index].as_bytes(), symbol.length + (index > 0) as usize);
            if !word.is_empty() {
                symbol.bytes.split_at_mut(start).1.split_at_mut(word.len()).0.copy_from_slice(word);
                symbol.length = start + word.len();
            }
            index += 1;
        }
        symbol
    }

    const fn as_str(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.length).0) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}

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

impl<T: Half, H: Extent> Entry for HopperAttention<T, H> {
    symbol!("warploom_attention_hopper", T::NAME, if H::VALUE == 64 { "64" } else { "128" });
}

impl<T: Half, H: Extent> Entry for AmpereAttention<T, H> {
    symbol!("warploom_attention_ampere", T::NAME, if H::VALUE == 64 { "64" } else { "128" });
}
