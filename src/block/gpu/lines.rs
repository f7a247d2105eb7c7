//! Reductions and scans, which the `tile` module does for a few of each thread's lines at a time.

use core::marker::PhantomData;

use typenum::{U1, U8};

use super::GpuBlock;
use super::spread::{Height, Plan, Shape, Spread, Spreads, Values, Width};
use crate::Sealed;
use crate::backend::{Hopper, Site};
use crate::layout::{Modes, Partition, ThreadMap};
use crate::rule::rule;
use crate::shape::{Count, Extent, Least, MatrixCoord, Rows, Times};
use crate::tensor::{Element, Fragment};
use crate::tile::internal::Place;
use crate::tile::{Lines, Scratch, SharedStorage, Tile};
use crate::unroll;

/// The bytes at the start of shared memory for lines that cross warps. With `mma` only columns do, and the stages need
/// the room.
pub const fn scratch_bytes<P: Plan>() -> usize {
    P::THREADS as usize * if <P::HasMma as typenum::Bit>::BOOL { 2 } else { 16 }
}

/// The map whose rows are `Together` lines of each thread, where a line runs along the axis `ALONG` of `S`.
struct Bundle<S, Held, Together, const ALONG: usize>(PhantomData<(S, Held, Together)>);

impl<S, Held, Together, const ALONG: usize> Sealed for Bundle<S, Held, Together, ALONG> {}

impl<S: Shape + 'static, Held: Extent, Together: Extent, const ALONG: usize> ThreadMap
    for Bundle<S, Held, Together, ALONG>
{
    type Coord = MatrixCoord;
    type Length = Times<Together, Held>;

    const PARTITION: Partition = {
        let Spread { inner, run, outer, runs, threads, weight } = S::AXES[ALONG];
        let [inner, run, outer, runs, weight] = [inner as i32, run as i32, outer as i32, runs as i32, weight as i32];
        let (others, together) = (S::AXES[1 - ALONG].threads as i32, Together::VALUE as i32);
        let along = Modes::NONE.then(0, weight, 1).then(1, inner, 1).then(1, outer, inner * run);
        Partition {
            tile: [others * together, inner * run * outer * runs],
            threads: along.then_shared_by(threads as i32 / (inner * outer)).then(0, others / weight, weight),
            elements: Modes::NONE.then(1, run, inner).then(1, runs, inner * run * outer).then(0, together, others),
            access_modes: 0,
            by_matrix: true,
        }
    };
}

/// How many bundles a thread's lines make.
struct Bundles<S, Together, const ALONG: usize>(PhantomData<(S, Together)>);

impl<S: Shape, Together: Extent, const ALONG: usize> Count for Bundles<S, Together, ALONG> {
    const COUNT: usize = S::AXES[1 - ALONG].held().div_ceil(Together::VALUE);
}

/// Where in a thread's fragment the element `index` of its line number `line` is.
#[inline]
fn index_of<S: Shape, const ALONG: usize>(line: usize, index: usize) -> usize {
    let [row, column] = if ALONG == 1 { [line, index] } else { [index, line] };
    row * S::AXES[1].held() + column
}

type InScratch<B, T, M> = Lines<B, T, M, Rows, Scratch<B, T, M, Rows>>;

impl<B: Hopper, P: Plan> GpuBlock<B, P> {
    #[inline]
    pub(super) fn reduce_lines<T: Element, R: Extent, C: Extent, N: Extent, const ALONG: usize>(
        self,
        site: Site,
        values: &Values<P, T, R, C>,
        combine: impl Fn(T, T) -> T + Copy,
    ) -> Fragment<T, N> {
        let mut results = Fragment::zero();
        if const { ALONG == 1 } {
            // Rows share their barriers, and their shuffles overlap.
            self.reduce_bundles::<T, Spreads<P, R, C>, Width<P, C>, Least<Height<P, R>, U8>, 1>(
                site,
                values,
                &mut results,
                combine,
            );
        } else {
            self.reduce_bundles::<T, Spreads<P, R, C>, Height<P, R>, U1, 0>(site, values, &mut results, combine);
        }
        results
    }

    #[inline]
    fn reduce_bundles<T: Element, S: Shape + 'static, Held: Extent, Together: Extent, const ALONG: usize>(
        self,
        site: Site,
        values: &[T],
        results: &mut [T],
        combine: impl Fn(T, T) -> T + Copy,
    ) {
        unroll!(B, Bundles<S, Together, ALONG>, |bundle| {
            let reduced = self.bundle::<T, S, Held, Together, ALONG>(values, bundle).reduce_at(site, combine);
            unroll!(B, Together, |line| results[bundle * Together::VALUE + line] = reduced.slot(line));
        });
    }

    #[inline]
    pub(super) fn scan_lines<T: Element, R: Extent, C: Extent, const ALONG: usize>(
        self,
        site: Site,
        values: &Values<P, T, R, C>,
        combine: impl Fn(T, T) -> T + Copy,
    ) -> Values<P, T, R, C> {
        let mut values = *values;
        if const { ALONG == 1 } {
            self.scan_each::<T, Spreads<P, R, C>, Width<P, C>, 1>(site, &mut values, combine);
        } else {
            self.scan_each::<T, Spreads<P, R, C>, Height<P, R>, 0>(site, &mut values, combine);
        }
        values
    }

    #[inline]
    fn scan_each<T: Element, S: Shape + 'static, Held: Extent, const ALONG: usize>(
        self,
        site: Site,
        values: &mut [T],
        combine: impl Fn(T, T) -> T + Copy,
    ) {
        const {
            let needed = Scratch::<B, T, Bundle<S, Held, U1, ALONG>, Rows>::BYTES;
            rule!(
                needed <= scratch_bytes::<P>(),
                "a scan of {} elements in each thread is too long: give it more warps",
                Held::VALUE
            );
        }
        unroll!(B, Bundles<S, U1, ALONG>, |line| {
            let scanned = self.bundle::<T, S, Held, U1, ALONG>(values, line).scan_at(site, combine).into_fragment();
            unroll!(B, Held, |index| values[index_of::<S, ALONG>(line, index)] = scanned[index]);
        });
    }

    #[inline]
    fn bundle<T: Element, S: Shape + 'static, Held: Extent, Together: Extent, const ALONG: usize>(
        self,
        values: &[T],
        bundle: usize,
    ) -> InScratch<B, T, Bundle<S, Held, Together, ALONG>> {
        let mut fragment = Fragment::zero();
        unroll!(B, Times<Together, Held>, |index| {
            let line = bundle * Together::VALUE + index / Held::VALUE;
            fragment[index] = values[index_of::<S, ALONG>(line, index % Held::VALUE)];
        });
        Tile::from_fragment(self.thread, fragment).rows().through(Scratch::at(Place::of(self.thread, 0, 0)))
    }
}
