//! Reduces or scans a line in levels, one for each digit of an element's position: in registers, lanes or warps.

use core::marker::PhantomData;

use typenum::{U1, U5};

use super::scratch::Through;
use crate::backend::{Address, Backend, Pointer, Shared, Site};
use crate::layout::{AsMatrix, Holder, Level, Levels, ThreadMap};
use crate::rule::rule;
use crate::shape::{Axis, Count, MatrixCoord};
use crate::tensor::{Element, Fragment};
use crate::tile::PerLine;
use crate::tile::vector::Slots;
use crate::unroll;

pub struct Walk<B: Backend, M, A, S> {
    thread: B,
    scratch: Shared<B, u8>,
    site: Site,
    lines: PhantomData<(M, A, S)>,
}

impl<B: Backend, M: ThreadMap, A: Axis<Coord = MatrixCoord>, S: Through<B>> Count for Walk<B, M, A, S> {
    const COUNT: usize = Self::IN_ORDER.count;
}

#[track_caller]
const fn check_scratch(levels: &Levels, is_there: bool, threads: u32) {
    rule!(
        is_there || levels.scratch(usize::MAX) == 0,
        "shuffles cannot reach all of a line in this map of {} threads: put `.through(scratch)` before the reduction, with a \
         `Scratch` in shared memory",
        threads,
    );
}

impl<B: Backend, M: ThreadMap, A: Axis<Coord = MatrixCoord>, S: Through<B>> Walk<B, M, A, S> {
    /// Each public method names this, so that the error points to its caller.
    pub const CHECKED: () = check_scratch(Self::IN_ORDER, S::IS_THERE, M::THREADS);
    const IN_ORDER: &'static Levels = &AsMatrix::<M>::PARTITION.levels(A::RANK);
    const NEAREST_FIRST: &'static Levels = &Self::IN_ORDER.nearest_first();

    #[inline(always)]
    pub fn new(thread: B, scratch: S, site: Site) -> Self {
        Self { thread, scratch: scratch.pointer(thread), site, lines: PhantomData }
    }

    /// Finishes a reduction across threads. `own` has each thread's result for its own elements.
    #[inline(always)]
    pub fn reduce<T: Element>(self, mut own: PerLine<B, T, M, A>, combine: &impl Fn(T, T) -> T) -> PerLine<B, T, M, A> {
        let lanes = const { Self::NEAREST_FIRST.lanes_done(Self::NEAREST_FIRST.count) };
        unroll!(B, Self, |place| {
            let level = Self::NEAREST_FIRST.list[place];
            match level.holder {
                Holder::Registers => {}
                Holder::Lanes => unroll!(B, Slots<M, A>, |slot| {
                    own.values[slot] = combine(own.values[slot], self.partner(own.values[slot], level));
                }),
                Holder::Threads => {
                    unroll!(B, Slots<M, A>, |slot| self.write_partial(lanes, slot, own.values[slot]));
                    self.barrier();
                    unroll!(B, Slots<M, A>, |slot| {
                        own.values[slot] = self.read_partials(lanes, slot, level, combine).1;
                    });
                    self.barrier();
                }
            }
        });
        own
    }

    /// Scans each line. After each level, `values` are scanned within runs of the levels so far. Each run's total is in
    /// its leader.
    #[inline(always)]
    pub fn scan<T: Element>(
        self,
        mut values: Fragment<T, M::Length>,
        combine: &impl Fn(T, T) -> T,
    ) -> Fragment<T, M::Length> {
        let mut totals = values;
        unroll!(B, Self, |place| {
            let (level, lanes) = (Self::IN_ORDER.list[place], Self::IN_ORDER.lanes_done(place));
            let leader = |index: usize| Self::IN_ORDER.leader(place, index as u32) as usize;
            let (weight, count) = (level.weight as usize, level.count as usize);
            let digit = |index: usize| match level.holder {
                Holder::Registers => index / weight % count,
                _ => self.digit(level) as usize,
            };

            // The total of the runs before each leader's own, and then of all.
            let (mut before, mut leaders) = (totals, 0);
            if let Holder::Threads = level.holder {
                unroll!(B, M::Length, |index| if leader(index) == index {
                    self.write_partial(lanes, leaders, totals[index]);
                    leaders += 1;
                });
                self.barrier();
                leaders = 0;
            }
            unroll!(B, M::Length, |index| match level.holder {
                _ if leader(index) != index => {}
                Holder::Registers if digit(index) == 0 => {}
                Holder::Registers => {
                    let first = index - digit(index) * weight;
                    (before[index], totals[first]) = (totals[first], combine(totals[first], totals[index]));
                }
                Holder::Lanes => {
                    let (own, other) = (totals[index], self.partner(totals[index], level));
                    let (first, second) = if digit(index) == 0 { (own, other) } else { (other, own) };
                    (before[index], totals[index]) = (other, combine(first, second));
                }
                Holder::Threads => {
                    (before[index], totals[index]) = self.read_partials(lanes, leaders, level, combine);
                    leaders += 1;
                }
            });
            if let Holder::Threads = level.holder {
                self.barrier();
            }
            unroll!(B, M::Length, |index| if digit(index) > 0 {
                values[index] = combine(before[leader(index)], values[index]);
            });
        });
        values
    }

    #[inline(always)]
    fn digit(&self, level: Level) -> u32 {
        self.thread.thread_index() % M::THREADS / level.weight % level.count
    }

    #[inline(always)]
    fn partner<T: Element>(&self, value: T, level: Level) -> T {
        self.thread.exchange(self.site, value, self.thread.thread_index() ^ level.weight)
    }

    #[inline(always)]
    fn barrier(&self) {
        self.thread.team_barrier(self.site, M::THREADS);
    }

    /// Writes this thread's partial result `number` to scratch. Lanes that differ only in the bits `lanes` share it.
    #[inline(always)]
    fn write_partial<T: Element>(&self, lanes: u32, number: usize, value: T) {
        let index = self.thread.thread_index() % M::THREADS;
        self.cell::<T>(lanes, number, index).address().store_if(self.site, &[value], index & lanes == 0);
    }

    /// Combines the partial results of the threads of `level`. Returns the exclusive prefix, and the total.
    #[inline(always)]
    fn read_partials<T: Element>(
        &self,
        lanes: u32,
        number: usize,
        level: Level,
        combine: &impl Fn(T, T) -> T,
    ) -> (T, T) {
        let first = self.thread.thread_index() % M::THREADS - self.digit(level) * level.weight;
        let partial = |digit: u32| {
            let mut value = Fragment::<T, U1>::zero();
            self.cell::<T>(lanes, number, first + digit * level.weight).address().load(self.site, &mut value);
            value[0]
        };
        let mut total = partial(0);
        let mut before = total;
        for digit in 1..level.count {
            before = if digit == self.digit(level) { total } else { before };
            total = combine(total, partial(digit));
        }
        (before, total)
    }

    #[inline(always)]
    fn cell<T: Element>(&self, lanes: u32, number: usize, mut index: u32) -> Shared<B, T> {
        unroll!(B, U5, |from_top| {
            let bit = 16 >> from_top;
            if lanes & bit != 0 {
                index = index / (2 * bit) * bit + index % bit;
            }
        });
        self.scratch.cast().offset((number as u32 * (M::THREADS >> lanes.count_ones()) + index).into())
    }
}
