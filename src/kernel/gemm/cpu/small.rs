//! The plain product of small matrices, which would spend longer on a plan than on its arithmetic.

use std::mem::MaybeUninit;

use num_traits::{One, Zero};
use typenum::{U1, U2};

use super::matrices::{HostMatrix, Scratch, matrix_at, pointer, starts};
use super::tiles::{Core, Predicated, Regular};
use super::transpose::transpose_square;
use super::word::{Vector, Word};
use crate::backend::{Cpu, Pointer, Routine, repeat};
use crate::kernel::GemmElement;
use crate::kernel::gemm::operands::Operands;
use crate::kernel::gemm::storage::Memory;
use crate::shape::{Extent, Times};
use crate::tensor::{Element, Fragment, Matrix};

/// The longest side of a small matrix.
const SIDE: usize = 48;

/// Multiplies operands that are small, valid and plain, and says whether they were. Any others are left to the general
/// checks, which can name the fault.
#[inline(always)]
pub fn try_multiply<W: Word + GemmElement<Destination = W>>(
    operands: &Operands<'_, Cpu, W>,
    d: &mut Matrix<Memory<&mut [W]>>,
    multiply: unsafe fn(&Cpu, &Small<W>),
) -> bool {
    let Operands { device, a, b, c: None, bias: None, scales: [None, None], groups: None, alpha, beta } = operands
    else {
        return false;
    };
    let (Memory::Buffer(of_a), Memory::Buffer(of_b), Memory::Buffer(of_d)) = (&a.buffer, &b.buffer, &mut d.buffer)
    else {
        return false;
    };
    let (start_of_d, length_of_d) = (of_d.as_mut_ptr(), of_d.len());
    let (Some(a), Some(b), Some(d)) =
        (place(a, of_a.as_ptr(), of_a.len()), place(b, of_b.as_ptr(), of_b.len()), place(d, start_of_d, length_of_d))
    else {
        return false;
    };
    let agree = [a.rows(), b.columns(), a.columns()] == [d.rows(), d.columns(), b.rows()];
    let small = match (d.is_row_major(), d.is_column_major()) {
        _ if !agree || !alpha.is_one() || !beta.is_zero() => return false,
        (true, _) => Small { a, b, d },
        (_, true) => Small { a: b.transposed(), b: a.transposed(), d: d.transposed() },
        _ => return false,
    };
    // SAFETY: the matrices lie within their borrowed buffers and agree in size, and each has a leading dimension.
    unsafe { multiply(device, &small) };
    true
}

/// The addresses of one small matrix that lies within its buffer.
#[inline(always)]
fn place<W: Element, Buffer>(matrix: &Matrix<Buffer>, start: *const W, length: usize) -> Option<HostMatrix<W>> {
    let extent = [matrix.rows(), matrix.columns()];
    let is_small = extent.iter().all(|side| (1..=SIDE).contains(side)) && matrix.batches() == 1;
    (is_small && matrix.is_plainly_within(length)).then(|| {
        let strides = matrix.strides().map(|stride| stride as i64);
        matrix_at(start.expose_provenance() as u64, strides, extent.map(|side| side as i32))
            .after(matrix.start() as i64)
    })
}

/// D is row-major, and B has a stride of 1.
pub struct Small<W> {
    a: HostMatrix<W>,
    b: HostMatrix<W>,
    d: HostMatrix<W>,
}

impl<W: Word> Small<W> {
    /// # Safety
    ///
    /// The matrices lie in memory that the caller has borrowed.
    #[inline(always)]
    pub unsafe fn run(&self, cpu: &Cpu) {
        if self.b.is_row_major() {
            // SAFETY: the caller vouches for the matrices.
            return unsafe { cpu.run_here(self) };
        }
        let mut staged = Staged([MaybeUninit::<W>::uninit(); SIDE * SIDE]);
        let b = Scratch(staged.0.as_mut_ptr().expose_provenance() as u64)
            .matrix(SIDE as i32, [self.b.rows(), self.b.columns()]);
        // SAFETY: as above. `SIDE` is whole vectors at every level, and the first routine writes all that the second reads.
        unsafe {
            cpu.run_here(TransposeRagged { from: self.b.transposed(), to: b });
            cpu.run_here(&Self { b, ..*self });
        }
    }
}

#[repr(align(64))]
struct Staged<W>([MaybeUninit<W>; SIDE * SIDE]);

/// Transposes a matrix of any size into one that has room for whole squares of registers.
struct TransposeRagged<W> {
    from: HostMatrix<W>,
    to: HostMatrix<W>,
}

impl<B: Core, W: Word> Routine<B> for TransposeRagged<W> {
    #[inline(always)]
    fn run(self, thread: B) {
        let (Self { from, to }, lanes) = (self, W::Lanes::<B>::VALUE as i32);
        for row in starts(from.rows(), lanes) {
            for column in starts(from.columns(), lanes) {
                let input = Predicated::<_, W::Lanes<B>>::new(from.view(thread), row, column);
                transpose_square(
                    thread,
                    #[inline(always)]
                    |line| input.below(line),
                    to.view(thread),
                    [column, row],
                );
            }
        }
    }
}

impl<B: Core, W: Word> Routine<B> for &Small<W> {
    #[inline(always)]
    fn run(self, thread: B) {
        let (lanes, columns) = (W::Lanes::<B>::VALUE as i32, self.d.columns());
        for column in starts(columns, 2 * lanes) {
            match columns - column {
                rest if rest >= 2 * lanes => self.multiply::<B, U2, true>(thread, column),
                rest if rest > lanes => self.multiply::<B, U2, false>(thread, column),
                rest if rest == lanes => self.multiply::<B, U1, true>(thread, column),
                _ => self.multiply::<B, U1, false>(thread, column),
            }
        }
    }
}

/// The rows of an accumulator, which with two vectors takes half the registers.
type Rows<B> = Times<<B as crate::backend::Simd>::Octets, U2>;

impl<W: Word> Small<W> {
    #[inline(always)]
    fn multiply<B: Core, Vectors: Extent, const IS_WHOLE: bool>(&self, thread: B, column: i32) {
        let (&Self { a, b, d }, lanes) = (self, W::Lanes::<B>::VALUE as i32);
        for first in starts(a.rows(), Rows::<B>::VALUE as i32) {
            // Past the edge, the last row is done again.
            let row = |index: usize| (first + index as i32).min(a.rows() - 1);
            let rows: [_; 8] = std::array::from_fn(|index| pointer::<B, W>(thread, a.address_of(row(index), 0)));
            let mut sums: [[Vector<B, W>; 2]; 8] = [[Fragment::zero(); 2]; 8];
            for k in 0..a.columns() {
                let mut words = [Fragment::zero(); 2];
                repeat!(thread, Vectors, |vector| {
                    words[vector] = match IS_WHOLE || vector + 1 < Vectors::VALUE {
                        true => Regular::<_, W::Lanes<B>>::new(b.view(thread), k, column).at(0, vector),
                        false => Predicated::<_, W::Lanes<B>>::new(b.view(thread), 0, column + vector as i32 * lanes)
                            .below(k),
                    };
                });
                repeat!(thread, Times<Rows<B>, Vectors>, |index| {
                    let (row, vector) = (index / Vectors::VALUE, index % Vectors::VALUE);
                    let factor = thread.splat(rows[row].offset(i64::from(k) * a.strides()[1]).read());
                    sums[row][vector] = W::accumulate(thread, [factor, words[vector]], sums[row][vector]);
                });
            }
            repeat!(thread, Times<Rows<B>, Vectors>, |index| {
                let (own, vector) = (index / Vectors::VALUE, index % Vectors::VALUE);
                let column = column + vector as i32 * lanes;
                match IS_WHOLE || vector + 1 < Vectors::VALUE {
                    true => Regular::<_, W::Lanes<B>>::new(d.view(thread), row(own), column).put(sums[own][vector]),
                    false => Predicated::<_, W::Lanes<B>>::new(d.view(thread), row(own), column).put(sums[own][vector]),
                }
            });
        }
    }
}
