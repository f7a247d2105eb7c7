//! The routines that multiply a panel by a block of strips, one tile of registers at a time.

use std::marker::PhantomData;

use typenum::{U1, U2, U3, U4, U6};

use super::matrices::{HostMatrix, Strips, pieces, pointer, starts};
use super::micro_kernel::Tile;
use super::sums::Sums;
use super::tiles::{CACHE_LINE, Core, Side};
use super::word::{Packable, Word};
use crate::backend::{Pointer, Routine, Worker};
use crate::shape::{Count, Extent};
use crate::unroll;

/// The rows of a whole panel (MR). Their accumulator takes six of every eight registers, and a row of B takes another.
pub const PANEL: i32 = 6;

/// The usual depth of a block (KC), in words. At this depth, loading and storing the accumulator costs little.
pub const DEPTH: i32 = 512;

/// The distance between the rows of a packed panel, which puts them in different cache sets.
pub const PANEL_STRIDE: i32 = DEPTH + 16;

/// The words along K in one iteration of the unrolled loop.
type Unroll = U4;

/// Memory to prefetch, a little in each iteration, so that the requests never queue up. Distances are in bytes.
#[derive(Clone, Copy)]
pub struct Lookahead {
    address: u64,
    per_iteration: i64,
    /// How far the start moves on from one strip to the next.
    per_strip: i64,
    /// The number of times that the start moves.
    moves: i32,
}

/// The operands of a panel's GEMM, as words. `a` has 1, 2 or 4 rows, or is whole panels. The rows of `b` are padded to
/// whole vectors.
pub struct Panel<W> {
    pub a: HostMatrix<W>,
    pub b: Strips<W>,
    pub sums: Sums<W>,
    pub lookahead: Lookahead,
}

impl Lookahead {
    /// What the panel at `row` of `group` prefetches: its part of the next rows of A.
    pub fn after<T: Packable>(group: HostMatrix<T>, row: i32) -> Self {
        let [down, along] = group.strides().map(|stride| stride.wrapping_mul(size_of::<T>() as i64));
        let elements = Unroll::VALUE as i32 * T::DEPTH;
        let per_iteration = along.wrapping_mul(elements.into());
        if group.is_row_major() {
            // Prefetch a little faster than the loop goes, since a row may reach into one more cache line.
            Self {
                address: group.address_of(PANEL, 0),
                per_iteration: per_iteration + 1,
                per_strip: down,
                moves: PANEL - 1,
            }
        } else {
            // Each panel prefetches one column in every iteration, and each strip one cache line of that column.
            let moves = group.rows() / (CACHE_LINE / size_of::<T>()) as i32;
            Self {
                address: group.address_of(group.rows(), row / PANEL % elements),
                per_iteration,
                per_strip: CACHE_LINE as i64,
                moves,
            }
        }
    }
}

impl<W: Word> Panel<W> {
    /// Multiplies the panel by every strip. A strip is `width` words wide.
    pub fn multiply(mut self, worker: &Worker, width: i32) {
        let strides = [self.a.strides()[0], self.b.whole.strides()[0]];
        if self.a.rows() == PANEL && strides == [PANEL_STRIDE.into(), width.into()] {
            worker.run(Unrolled(&self));
            let done = self.sums.to.columns() & -width;
            if done == self.sums.to.columns() {
                return;
            }
            self.b.whole = self.b.strip(done / width);
            self.sums = self.sums.columns_from(done);
        }
        match self.a.rows() {
            PANEL.. => worker.run(AnyStrides::<W, U6>(&self, PhantomData)),
            4 => worker.run(AnyStrides::<W, U4>(&self, PhantomData)),
            2 => worker.run(AnyStrides::<W, U2>(&self, PhantomData)),
            _ => worker.run(AnyStrides::<W, U1>(&self, PhantomData)),
        }
    }
}

/// Multiplies a whole panel by the whole strips. Both are packed, so every offset is a constant. Large GEMMs spend
/// nearly all their time here.
struct Unrolled<'a, W>(&'a Panel<W>);

impl<B: Core, W: Word> Routine<B> for Unrolled<'_, W> {
    #[inline(always)]
    fn run(self, thread: B) {
        let Panel { mut a, mut b, sums, lookahead } = *self.0;
        let (width, steps) = ((W::Lanes::<B>::VALUE * B::Octets::VALUE) as i32, Steps::<B, W>::COUNT);
        (a, b.whole) = (a.with_row_stride(PANEL_STRIDE), b.whole.with_row_stride(width));
        for strip in 0..sums.to.columns() / width {
            sums.prefetch::<B, U6>(thread, strip * width);
            let start = lookahead.per_strip.wrapping_mul(strip.min(lookahead.moves).into());
            let mut ahead = pointer::<B, u8>(thread, lookahead.address).offset(start);
            let mut tile = Tile::<B, W, U6, B::Octets>::new(thread, a, b.strip(strip));
            for _ in 0..a.columns() as usize / steps {
                ahead.prefetch();
                ahead = ahead.offset(lookahead.per_iteration / (Unroll::VALUE / steps) as i64);
                unroll!(B, Steps<B, W>, |_| tile.step());
            }
            tile.steps(a.columns() % steps as i32);
            sums.store::<B, U6, B::Octets, false>(thread, strip * width, tile.sums);
        }
    }
}

/// The number of steps that are unrolled. It is `Unroll`, unless products of `i16` pairs need the last of 16 registers.
/// The compiler would then regroup the additions, and spill the accumulator.
struct Steps<B, W>(PhantomData<(B, W)>);

impl<B: Core, W: Word> Count for Steps<B, W> {
    const COUNT: usize = if W::Depth::VALUE > 1 && B::Octets::VALUE == 2 { 1 } else { Unroll::VALUE };
}

/// Multiplies operands with any row strides: the whole strips first, and then the ragged one.
struct AnyStrides<'a, W, Rows>(&'a Panel<W>, PhantomData<Rows>);

impl<B: Core, W: Word, Rows: Side> Routine<B> for AnyStrides<'_, W, Rows> {
    #[inline(always)]
    fn run(self, thread: B) {
        let Panel { a, b, sums, .. } = *self.0;
        let (lanes, columns) = (W::Lanes::<B>::VALUE as i32, sums.to.columns());
        let width = lanes * B::Octets::VALUE as i32;
        let strips = columns / width;
        for row in starts(a.rows(), Rows::VALUE as i32) {
            let (a, sums) = (a.rows_from(row, PANEL), Sums { to: sums.to.rows_from(row, PANEL), ..sums });
            for strip in 0..strips {
                multiply::<B, W, Rows, B::Octets, false>(thread, [a, b.strip(strip)], sums, strip * width);
            }
            let (b, column) = (b.strip(strips), strips * width);
            // A tile of one vector waits for its own sums, so the wider ones are worth their code.
            match pieces(columns - column, lanes) {
                4 if const { Rows::VALUE >= 4 && B::Octets::VALUE == 4 } => {
                    multiply::<B, W, Rows, B::Octets, true>(thread, [a, b], sums, column);
                }
                3 if const { Rows::VALUE >= 4 && B::Octets::VALUE == 4 } => {
                    multiply::<B, W, Rows, U3, true>(thread, [a, b], sums, column);
                }
                2 if const { Rows::VALUE >= 4 } => multiply::<B, W, Rows, U2, true>(thread, [a, b], sums, column),
                _ => {
                    for done in starts(columns - column, lanes) {
                        multiply::<B, W, Rows, U1, true>(thread, [a, b.after(done.into())], sums, column + done);
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn multiply<B: Core, W: Word, Rows: Side, Vectors: Extent, const IS_RAGGED: bool>(
    thread: B,
    [a, b]: [HostMatrix<W>; 2],
    sums: Sums<W>,
    column: i32,
) {
    apart_if::<B, IS_RAGGED>(
        thread,
        #[inline(always)]
        || {
            let mut tile = Tile::<B, W, Rows, Vectors>::new(thread, a, b);
            tile.steps(a.columns());
            sums.store::<B, Rows, Vectors, IS_RAGGED>(thread, column, tile.sums);
        },
    );
}

/// The compiler takes a ragged tile's branch for a cold one, and inlines little there. So that gets a function of its own.
#[inline(always)]
pub fn apart_if<B: Core, const IS_RAGGED: bool>(thread: B, body: impl FnOnce()) {
    if IS_RAGGED { thread.apart(body) } else { body() }
}
