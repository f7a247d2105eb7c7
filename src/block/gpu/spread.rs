//! Which thread holds which element of a tile.
//!
//! The threads form a grid, and each axis of a tile is spread over one axis of that, by its extent alone. So tiles of
//! one extent agree, and broadcasting moves nothing. Where an extent is too short for its threads, they hold copies.

use typenum::{U1, U2, U8};

use crate::rule::rule;
use crate::shape::{Bit, Extent, Greatest, Least, Over, Times};
use crate::tensor::Fragment;

/// A block's grid of threads.
pub trait Plan: 'static {
    type RowThreads: Extent;
    type ColumnThreads: Extent;
    /// The adjacent columns that a thread holds.
    type Vector: Extent;
    /// With `mma`, every tile is spread as an accumulator is.
    type HasMma: Bit;
    /// Whether TMA and `cp.async` can load every operand.
    const IS_ALIGNED: bool;

    const THREADS: u32 = (Self::RowThreads::VALUE * Self::ColumnThreads::VALUE) as u32;
}

type Number<N> = <N as Extent>::Number;

/// How many of `R` rows a thread holds. Two rows of an accumulator, 8 apart, are one thread's.
pub type Height<P, R> = Number<
    Greatest<
        Greatest<Over<R, <P as Plan>::RowThreads>, U1>,
        <<P as Plan>::HasMma as Bit>::Pick<Number<Least<Over<R, U8>, U2>>, U1>,
    >,
>;

/// How many of `C` columns a thread holds.
pub type Width<P, C> = Number<Greatest<Over<C, <P as Plan>::ColumnThreads>, Least<C, <P as Plan>::Vector>>>;

pub type Length<P, R, C> = Times<Height<P, R>, Width<P, C>>;

/// A thread's elements of a tile, row by row.
pub type Values<P, T, R, C> = Fragment<T, Length<P, R, C>>;

/// How one axis of a tile is spread over threads. An index along it has these digits, fastest first: `inner` threads, a
/// `run` of one thread's, `outer` threads, and that thread's `runs`.
#[derive(Clone, Copy)]
pub struct Spread {
    pub inner: u32,
    pub run: u32,
    pub outer: u32,
    pub runs: u32,
    /// The grid's threads along this axis, and how far apart their indices are.
    pub threads: u32,
    pub weight: u32,
}

impl Spread {
    #[track_caller]
    pub const fn of_rows<P: Plan, R: Extent>() -> Self {
        let (held, weight) = (Height::<P, R>::VALUE, P::ColumnThreads::VALUE);
        let (inner, run) = if <P::HasMma as typenum::Bit>::BOOL { (8, 2) } else { (1, held) };
        Self::new(R::VALUE, held, [inner, run], [P::RowThreads::VALUE, weight])
    }

    #[track_caller]
    pub const fn of_columns<P: Plan, C: Extent>() -> Self {
        Self::new(C::VALUE, Width::<P, C>::VALUE, [1, P::Vector::VALUE], [P::ColumnThreads::VALUE, 1])
    }

    #[track_caller]
    const fn new(extent: usize, held: usize, [inner, run]: [usize; 2], [threads, weight]: [usize; 2]) -> Self {
        rule!(extent.is_power_of_two(), "on a GPU each extent of a tile is a power of two, which {} is not", extent);
        let (inner, run) = (if extent < inner { extent } else { inner }, if held < run { held } else { run });
        Self {
            inner: inner as u32,
            run: run as u32,
            outer: (extent / held / inner) as u32,
            runs: (held / run) as u32,
            threads: threads as u32,
            weight: weight as u32,
        }
    }

    #[inline(always)]
    pub const fn held(self) -> usize {
        (self.run * self.runs) as usize
    }

    /// The place of a thread's first element.
    #[inline(always)]
    pub const fn first(self, thread: u32) -> i32 {
        let digits = thread / self.weight % (self.inner * self.outer);
        (digits % self.inner + digits / self.inner * self.inner * self.run) as i32
    }

    /// The distance from a thread's first element to its element `index`.
    #[inline(always)]
    pub const fn distance(self, index: usize) -> i32 {
        let index = index as u32;
        (self.inner * (index % self.run + index / self.run * self.run * self.outer)) as i32
    }

    /// Whether no earlier thread holds the same places.
    #[inline(always)]
    pub const fn is_first_copy(self, thread: u32) -> bool {
        thread / self.weight % self.threads < self.inner * self.outer
    }

    /// The spread in which each index stands for `factor` adjacent ones. There must be no inner threads.
    pub const fn widened(self, factor: usize) -> Self {
        Self { run: self.run * factor as u32, ..self }
    }
}

/// The spreads of both axes of a tile.
pub trait Shape {
    type Length: Extent;
    const AXES: [Spread; 2];

    /// Which of the thread's rows and columns its element `index` is in.
    #[inline(always)]
    fn split(index: usize) -> [usize; 2] {
        [index / Self::AXES[1].held(), index % Self::AXES[1].held()]
    }

    /// The row and the column of a thread's element `index`.
    #[inline(always)]
    fn place(thread: u32, index: usize) -> [i32; 2] {
        let ([rows, columns], [row, column]) = (Self::AXES, Self::split(index));
        [rows.first(thread) + rows.distance(row), columns.first(thread) + columns.distance(column)]
    }

    #[inline(always)]
    fn is_first_copy(thread: u32) -> bool {
        Self::AXES[0].is_first_copy(thread) & Self::AXES[1].is_first_copy(thread)
    }
}

/// The spreads of a tile of `R` x `C`, each of whose columns is `N` elements.
pub struct Spreads<P, R, C, N = U1>(core::marker::PhantomData<(P, R, C, N)>);

impl<P: Plan, R: Extent, C: Extent, N: Extent> Shape for Spreads<P, R, C, N> {
    type Length = Times<Length<P, R, C>, N>;

    const AXES: [Spread; 2] = {
        rule!(
            Self::Length::VALUE <= 512,
            "a {} x {} tile gives each of {} threads {} elements, far more than its registers: take a smaller one",
            R::VALUE,
            C::VALUE * N::VALUE,
            P::THREADS,
            Self::Length::VALUE,
        );
        [Spread::of_rows::<P, R>(), Spread::of_columns::<P, C>().widened(N::VALUE)]
    };
}
