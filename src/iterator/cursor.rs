//! The address arithmetic that all iterators share.

use core::marker::PhantomData;

use super::traits::Walk;
use crate::backend::{Backend, Pointer};
use crate::layout::{Layout, Partition, ThreadMap, floor_rem};
use crate::shape::{Coordinate, Count, Extent, PitchLinearCoord};

/// One thread's position in a view, in (contiguous, strided) coordinates.
///
/// A move by a whole period of the layout adds the same amount to every offset, so it goes into the pointer, or for a
/// constant into the instruction. Only what is left of a move passes through the swizzle. That has few distinct
/// values, and so the compiler keeps as few pointers as the layout needs: one for a plain layout, whose period is 1.
///
/// The arithmetic is `#[inline]`, not `#[inline(always)]`, so that LLVM folds a layout's loops once, before it copies
/// them to each of a fragment's accesses. The other order makes a GEMM take minutes to compile.
pub(super) struct Cursor<P, L, M> {
    /// The address of `start`, plus all moves by whole periods.
    pointer: P,
    layout: L,
    /// The thread's first element in the tile where it began.
    start: PitchLinearCoord,
    /// The distance from that first tile to the current one.
    travelled: PitchLinearCoord,
    /// What is left of `travelled` after whole periods.
    remainder: PitchLinearCoord,
    map: PhantomData<M>,
}

impl<P: Copy, L: Copy, M> Copy for Cursor<P, L, M> {}

impl<P: Copy, L: Copy, M> Clone for Cursor<P, L, M> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: Pointer, L: Layout, M: ThreadMap> Cursor<P, L, M> {
    pub const PARTITION: Partition = M::PARTITION.in_memory_order(L::STRIDED_FIRST);
    pub const TILE: PitchLinearCoord = PitchLinearCoord::new(Self::PARTITION.tile[0], Self::PARTITION.tile[1]);

    /// The `Walk` of an iterator that visits its tiles in order along `rank`.
    pub const fn walk(rank: usize) -> Walk {
        let by_rank = if L::STRIDED_FIRST { Self::PARTITION.transposed() } else { Self::PARTITION };
        Walk {
            tile: by_rank.tile,
            rank,
            residue_first: false,
            skip: (1, 0),
            access: by_rank.access(),
            access_length: M::ELEMENTS_PER_ACCESS,
            accesses: M::Length::VALUE / M::ELEMENTS_PER_ACCESS,
        }
    }

    #[inline(always)]
    pub fn new(pointer: P, layout: L, thread: u32, origin: L::Coord) -> Self {
        const { L::VALUE.check_element_bytes(size_of::<P::Element>()) }
        let start = L::to_pitch_linear(origin) + PitchLinearCoord::from_ranks(Self::PARTITION.threads.offset(thread));
        let pointer = pointer.offset(layout.locate(start));
        let zero = PitchLinearCoord::default();
        Self { pointer, layout, start, travelled: zero, remainder: zero, map: PhantomData }
    }

    #[inline(always)]
    pub fn thread(&self) -> P::Backend {
        self.pointer.thread()
    }

    /// The offset of element `index` of the fragment from the thread's first element.
    #[inline]
    pub fn element(index: usize) -> PitchLinearCoord {
        PitchLinearCoord::from_ranks(Self::PARTITION.elements.offset(index as u32))
    }

    /// The coordinate in the view of the thread's first element.
    #[inline(always)]
    pub fn position(&self) -> PitchLinearCoord {
        self.start + self.travelled
    }

    /// The address of the element at `offset` from the thread's first.
    #[inline]
    pub fn pointer(&self, offset: PitchLinearCoord) -> P {
        let (periods, remainder) = Self::split(self.remainder + offset);
        let swizzled = self.offset_of(self.start + remainder) - self.offset_of(self.start);
        self.pointer.offset(swizzled).offset(self.distance(periods))
    }

    /// Moves the tile by `offset` elements along each axis.
    #[inline]
    pub fn move_by(&mut self, offset: PitchLinearCoord) {
        let periods;
        (periods, self.remainder) = Self::split(self.remainder + offset);
        self.pointer = self.pointer.offset(self.distance(periods));
        self.travelled = self.travelled + offset;
    }

    #[inline(always)]
    pub fn move_tiles(&mut self, tiles: PitchLinearCoord) {
        self.move_by(PitchLinearCoord::new(
            tiles.contiguous * Self::TILE.contiguous,
            tiles.strided * Self::TILE.strided,
        ));
    }

    #[inline(always)]
    pub fn move_elements(&mut self, elements: i64) {
        self.pointer = self.pointer.offset(elements);
    }

    #[inline]
    fn offset_of(&self, coord: PitchLinearCoord) -> i64 {
        self.layout.locate(coord)
    }

    #[inline]
    fn distance(&self, periods: PitchLinearCoord) -> i64 {
        self.layout.distance(periods)
    }

    /// Splits `offset` into whole periods of the layout and a remainder.
    #[inline]
    fn split(offset: PitchLinearCoord) -> (PitchLinearCoord, PitchLinearCoord) {
        let rest = |offset: i32, period: Option<i32>| period.map_or(offset, |period| floor_rem(offset, period));
        let remainder =
            PitchLinearCoord::new(rest(offset.contiguous, L::PERIOD[0]), rest(offset.strided, L::PERIOD[1]));
        (offset - remainder, remainder)
    }
}

/// Counts the instructions that move a fragment: its accesses, each split until it is adjacent in memory and fits a
/// vector. With `ONE_LINE`, a vector also stays within one line, so that only its tail can be out of bounds.
pub(super) struct Vectors<P, L, M, const ONE_LINE: bool>(PhantomData<(P, L, M)>);

impl<P: Pointer, L: Layout, M: ThreadMap, const ONE_LINE: bool> Vectors<P, L, M, ONE_LINE> {
    pub const LENGTH: usize = {
        let adjacent = Cursor::<P, L, M>::PARTITION.adjacent_elements(&L::FORMULA, ONE_LINE);
        let widest = P::Backend::VECTOR_BYTES / size_of::<P::Element>();
        if adjacent < widest { adjacent } else { widest }
    };
}

impl<P: Pointer, L: Layout, M: ThreadMap, const ONE_LINE: bool> Count for Vectors<P, L, M, ONE_LINE> {
    const COUNT: usize = M::Length::VALUE / Self::LENGTH;
}

/// The coordinate that is `count` along `rank`, and 0 along the other axis.
#[inline(always)]
pub(super) fn along<C: Coordinate>(rank: usize, count: i32) -> C {
    C::from_ranks(if rank == 0 { [count, 0] } else { [0, count] })
}
