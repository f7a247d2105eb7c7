//! The routines that multiply a panel by dot-product instructions on vectors: of two `bf16`, or of four bytes.
//!
//! x86 takes the bytes of one factor as unsigned. So 128 is added to each of A's, and 128 times the sum of a column of B is
//! taken off that column's sums. All of that wraps, and so is exact.

use bytemuck::cast;
use typenum::{U1, U2, U3, U6};

use super::matrices::{HostMatrix, Strips, pieces, pointer, starts};
use super::micro_kernel::Tile;
use super::panel::{PANEL, apart_if};
use super::sums::Sums;
use super::tiles::Core;
use super::word::{Vector, Word};
use crate::backend::{Pointer, PointerMut, Routine, lanewise, repeat};
use crate::shape::{Extent, Times};
use crate::tensor::{ElementType, Fragment};

/// 128 in each byte.
const OFFSETS: u32 = 0x8080_8080;

pub const fn is_of_bytes<W: Word>() -> bool {
    matches!(W::ELEMENT_TYPE, ElementType::I32)
}

const fn is_offset<B: Core, W: Word>() -> bool {
    is_of_bytes::<W>() && B::DOT_BYTES_IS_UNSIGNED
}

/// Whether these instructions could exist, so that no other routine is compiled.
const fn may_exist<B: Core, W: Word>() -> bool {
    is_of_bytes::<W>() || size_of::<W>() == 4 && B::VECTOR_BYTES == 64
}

#[inline(always)]
fn accumulate<B: Core, W: Word>(thread: B, words: [Vector<B, W>; 2], sums: Vector<B, W>) -> Vector<B, W> {
    if const { is_of_bytes::<W>() } { thread.dot_bytes(words, sums) } else { thread.dot_bf16(words, sums) }
}

/// Writes what each column's sums start from, in the spare row below each strip.
pub struct Compensate<W>(pub Strips<W>);

impl<B: Core, W: Word> Routine<B> for Compensate<W> {
    #[inline(always)]
    fn run(self, thread: B) {
        if const { is_offset::<B, W>() } {
            let (Self(b), lanes) = (self, W::Lanes::<B>::VALUE as i32);
            let (width, offsets) = (lanes * B::Octets::VALUE as i32, thread.splat(cast(OFFSETS)));
            for (index, _) in (0..).zip(starts(b.whole.columns(), width)) {
                let (mut row, mut sums) = (pointer::<B, W>(thread, b.strip(index).address()), [Fragment::zero(); 4]);
                for _ in 0..b.whole.rows() {
                    repeat!(thread, B::Octets, |vector| {
                        sums[vector] = accumulate(
                            thread,
                            [offsets, row.offset(vector as i64 * i64::from(lanes)).load()],
                            sums[vector],
                        );
                    });
                    row = row.offset(width.into());
                }
                repeat!(thread, B::Octets, |vector| {
                    let negated =
                        lanewise!(thread, W::Lanes<B>, |lane| cast::<W, i32>(sums[vector][lane]).wrapping_neg());
                    row.offset(vector as i64 * i64::from(lanes)).cast::<i32>().store(negated);
                });
            }
        }
    }
}

/// Multiplies a packed group of rows, which it may change, by a block. The group and the sums have room for whole panels.
pub struct VectorProducts<W> {
    pub a: HostMatrix<W>,
    pub b: Strips<W>,
    pub sums: Sums<W>,
}

impl<B: Core, W: Word> Routine<B> for VectorProducts<W> {
    #[inline(always)]
    fn run(self, thread: B) {
        if const { may_exist::<B, W>() } {
            let (lanes, columns) = (W::Lanes::<B>::VALUE as i32, self.sums.to.columns());
            if const { is_offset::<B, W>() } {
                for row in 0..self.a.rows() {
                    for column in starts(self.a.columns(), lanes) {
                        let words = pointer::<B, u32>(thread, self.a.address_of(row, column));
                        let old = words.load::<B::Singles>();
                        words.store(lanewise!(thread, B::Singles, |lane| old[lane] ^ OFFSETS));
                    }
                }
            }
            let width = lanes * B::Octets::VALUE as i32;
            let strips = columns / width;
            for row in starts(self.a.rows(), PANEL) {
                for strip in 0..strips {
                    self.multiply::<B, B::Octets, false>(thread, [row, strip * width], self.b.strip(strip));
                }
                let (at, b) = ([row, strips * width], self.b.strip(strips));
                match pieces(columns - strips * width, lanes) {
                    0 => {}
                    1 => self.multiply::<B, U1, true>(thread, at, b),
                    3 if const { B::Octets::VALUE == 4 } => self.multiply::<B, U3, true>(thread, at, b),
                    4 if const { B::Octets::VALUE == 4 } => self.multiply::<B, B::Octets, true>(thread, at, b),
                    _ => self.multiply::<B, U2, true>(thread, at, b),
                }
            }
        }
    }
}

impl<W: Word> VectorProducts<W> {
    #[inline(always)]
    fn multiply<B: Core, Vectors: Extent, const IS_RAGGED: bool>(
        &self,
        thread: B,
        [row, column]: [i32; 2],
        b: HostMatrix<W>,
    ) {
        apart_if::<B, IS_RAGGED>(
            thread,
            #[inline(always)]
            || {
                let b = b.with_row_stride((W::Lanes::<B>::VALUE * B::Octets::VALUE) as i32);
                let mut tile = Tile::<B, W, U6, Vectors>::new(thread, self.a.rows_from(row, PANEL), b);
                if const { is_offset::<B, W>() } {
                    let first = pointer::<B, W>(thread, b.address_of(b.rows(), 0));
                    repeat!(thread, Times<U6, Vectors>, |index| {
                        tile.sums.set_part::<W::Lanes<B>>(index, first.offset((index % Vectors::VALUE * W::Lanes::<B>::VALUE) as i64).load());
                    });
                }
                for _ in 0..self.a.columns() {
                    tile.step_by(accumulate::<B, W>);
                }
                let to = self.sums.to.rows_from(row, PANEL);
                Sums { to: to.with_extent(PANEL, to.columns()), ..self.sums }
                    .store::<B, U6, Vectors, IS_RAGGED>(thread, column, tile.sums);
            },
        );
    }
}
