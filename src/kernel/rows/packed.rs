//! A thread's elements of a tile, held between the statistic and the results.

use typenum::U4;

use super::config::Config;
use super::row::{Held, Line, Own};
use crate::backend::Backend;
use crate::shape::{Extent, Over, Times};
use crate::tensor::{Element, Float, Fragment};
use crate::tile::Tile;

type Words<T, N> = Over<Times<N, U4>, <T as Element>::PerVector>;

/// The elements as they were loaded. Held singly, or as `f32`, those of 16 bits would take twice the registers.
pub struct Packed<T: Float, C: Config<T>>(Fragment<u32, Words<T, Held<T, C>>>);

impl<T: Float, C: Config<T>> Packed<T, C> {
    #[inline(always)]
    pub fn new<B: Backend>(values: Own<B, T, C>) -> Self {
        Self(values.into_fragment().recast())
    }

    /// The same elements, if `zero` is 0. ptxas cannot tell that, and so keeps nothing that it has worked out from them.
    #[inline(always)]
    pub fn afresh(&self, zero: u32) -> Self {
        Self(self.0.map(|word| word ^ zero))
    }

    #[inline(always)]
    pub fn part<B: Backend, N: Extent>(&self, thread: B, index: usize) -> Tile<B, f32, Line<N, C::Access>> {
        // The pin keeps the words whole until here.
        let words = self.0.part::<Words<T, N>>(index).map(
            #[inline(always)]
            |word| thread.pin(word),
        );
        Tile::<B, T, _>::from_fragment(thread, words.recast()).cast()
    }
}
