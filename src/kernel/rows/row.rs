//! One thread's view of a row.

use core::marker::PhantomData;

use typenum::U1;

use super::config::{AccessStride, Config};
use super::statistics::Statistic;
use crate::backend::{Backend, Global, Pointer};
use crate::iterator::Alignment;
use crate::layout::{Layout, RowMajor, Stripmined};
use crate::shape::{Extent, MatrixCoord, Over, PitchLinearShape};
use crate::tensor::{Float, View};
use crate::tile::Tile;

/// The thread map of a tile that is one row high, and belongs wholly to one thread.
pub type Line<Length, Access> = Stripmined<PitchLinearShape<Length, U1>, U1, Access>;

type Held<T, C> = Line<Over<<C as Config<T>>::Width, <C as Config<T>>::Group>, <C as Config<T>>::Access>;

pub struct Row<T, C> {
    pub length: i32,
    /// The elements that the team holds at once.
    pub step: i32,
    /// The length of the matrix's rows. A team with no row loops as far, to keep in step with the others.
    pub end: i32,
    pub types: PhantomData<(T, C)>,
}

impl<T: Float, C: Config<T>> Row<T, C> {
    /// Adds the thread's elements to `statistic`, from the column `first` on. It returns the measures of the last tile,
    /// and that tile's distance from the first.
    #[inline(always)]
    pub fn take<B: Backend>(
        &self,
        x: Global<B, T>,
        first: i32,
        statistic: &mut impl Statistic,
    ) -> (Tile<B, f32, Held<T, C>>, i32) {
        // The first load is outside the loop, so that it need not wait for the sample.
        let (thread, mut passed) = (x.thread(), 0);
        let mut measures = statistic.take::<B, _, C::Access>(thread, self.load(x, first, 0), self.count(first));
        while C::LONG_ROWS && passed + self.step < self.end {
            passed += self.step;
            measures =
                statistic.take::<B, _, C::Access>(thread, self.load(x, first + passed, 0), self.count(first + passed));
        }
        (measures, passed)
    }

    /// The mean of the first few elements.
    #[inline(always)]
    pub fn sample<B: Backend>(&self, x: Global<B, T>) -> f32 {
        // The mask changes nothing, but spares the iterator its check of the alignment.
        let mask = if C::Alignment::ALIGNED { -(C::Access::VALUE as i32) } else { -1 };
        let row = View::<_, RowMajor>::packed(x, MatrixCoord::new(1, self.length & mask));
        let sample = Tile::<B, T, Line<C::Sample, C::Access>>::load_as::<C::Alignment, _, _>(row, [0, 0]).cast::<f32>();
        sample.into_fragment().reduce(|a, b| a + b)
            * x.thread().reciprocal(self.length.clamp(1, C::Sample::VALUE as i32) as f32)
    }

    /// Loads `N` of the thread's [own](Self::own) elements, after `skipped` others.
    #[inline(always)]
    pub fn load<B: Backend, N: Extent>(
        &self,
        x: Global<B, T>,
        column: i32,
        skipped: i32,
    ) -> Tile<B, f32, Line<N, C::Access>> {
        Tile::<B, T, _>::load_as::<C::Alignment, _, _>(self.own(x, column), [0, skipped]).cast()
    }

    /// The thread's elements of a tile, of which the first is at `column`. In this view each bounds check is against a
    /// constant, and takes no register.
    #[inline(always)]
    pub fn own<P: Pointer>(&self, row: P, column: i32) -> View<P, C::Own> {
        View::new(row.offset(column.into()), C::Own::new(0), MatrixCoord::new(1, self.count(column)))
    }

    /// How many elements the thread has from `column` on. Only a group of one can have part of an access.
    #[inline(always)]
    fn count(&self, column: i32) -> i32 {
        let (rest, access, stride) =
            (self.length - column, C::Access::VALUE as i32, AccessStride::<T, C>::VALUE as i32);
        if C::Group::VALUE == 1 { rest } else { ((rest + stride - 1) >> stride.ilog2()) * access }
    }
}
