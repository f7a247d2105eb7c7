//! The micro-kernel, which multiplies a panel of A by a strip of B in registers.

use super::matrices::{HostMatrix, pointer};
use super::tiles::{Core, Side};
use super::word::{Vector, Word};
use crate::backend::{GlobalMut, repeat};
use crate::iterator::{MmaTileIterator, TileIterator};
use crate::layout::{Layout, RowMajor, RowMajorInterleaved};
use crate::shape::{Extent, MatrixCoord, Times};
use crate::tensor::{Fragment, View};

/// An accumulator of `Rows` by `Vectors` registers.
pub type Registers<B, W, Rows, Vectors> = Fragment<W, Times<Times<Rows, Vectors>, <W as Word>::Lanes<B>>>;

type Factors<B, W> = GlobalMut<B, <W as Word>::Factor>;
type FeedA<B, W, Rows, K> = MmaTileIterator<Factors<B, W>, RowMajor, <Rows as Side>::FeedA<K>>;
type FeedB<B, W, Lanes, K> = MmaTileIterator<Factors<B, W>, RowMajorInterleaved<K>, <Lanes as Side>::FeedB<K>>;

/// An accumulator tile and its operands' iterators, part of the way along K.
pub struct Tile<B: Core, W: Word, Rows: Side, Vectors: Extent> {
    thread: B,
    a: FeedA<B, W, Rows, W::Depth>,
    b: FeedB<B, W, W::Lanes<B>, W::Depth>,
    pub sums: Registers<B, W, Rows, Vectors>,
}

impl<B: Core, W: Word, Rows: Side, Vectors: Extent> Tile<B, W, Rows, Vectors> {
    #[inline(always)]
    pub fn new(thread: B, panel: HostMatrix<W>, strip: HostMatrix<W>) -> Self {
        let a = MmaTileIterator::new(factors(thread, panel), 0, MatrixCoord::new(0, 0));
        let b = MmaTileIterator::new(factors(thread, strip), 0, MatrixCoord::new(0, 0));
        Self { thread, a, b, sums: Fragment::zero() }
    }

    /// Adds the product of a column of A's words and a row of B's.
    #[inline(always)]
    pub fn step(&mut self) {
        self.step_by(W::accumulate::<B>);
    }

    /// The same, with another instruction.
    #[inline(always)]
    pub fn step_by(&mut self, accumulate: impl Fn(B, [Vector<B, W>; 2], Vector<B, W>) -> Vector<B, W>) {
        let (thread, Self { a, b, sums, .. }) = (self.thread, self);
        let mut row = Fragment::<W, Times<Vectors, W::Lanes<B>>>::zero();
        repeat!(thread, Vectors, |vector| {
            let words = b.load_at(MatrixCoord::new(0, (vector * W::Lanes::<B>::VALUE) as i32));
            row.set_part::<W::Lanes<B>>(vector, words.recast());
        });
        b.advance();
        let column = a.load_and_advance().recast::<W, Rows>();
        repeat!(thread, Times<Rows, Vectors>, |index| {
            let words = [thread.splat(column[index / Vectors::VALUE]), row.part(index % Vectors::VALUE)];
            sums.set_part(index, accumulate(thread, words, sums.part(index)));
        });
    }

    #[inline(always)]
    pub fn steps(&mut self, count: i32) {
        for _ in 0..count {
            self.step();
        }
    }
}

/// The factors in a matrix of words, which `L` must keep together along K.
#[inline(always)]
fn factors<B: Core, W: Word, L: Layout<Coord = MatrixCoord>>(
    thread: B,
    words: HostMatrix<W>,
) -> View<Factors<B, W>, L> {
    let stride = words.strides()[0] * W::Depth::VALUE as i64;
    View::new(pointer(thread, words.address()), L::new(stride), MatrixCoord::new(0, 0))
}
