//! How a thread divides its scratch memory.

use super::matrices::{HostMatrix, Scratch, Strips, round_up};
use super::panel::PANEL_STRIDE;
use super::plan::{Method, Plan, Registers};
use super::tiles::CACHE_LINE;
use super::word::{Packable, Word};

/// The padding of a buffer's rows, which keeps them out of each other's cache sets. It is a cache line or more, and
/// whole vectors.
const SKEW: i32 = 16;

#[derive(Clone, Copy)]
pub struct PackBuffers {
    a: Scratch,
    b: Scratch,
    sums: Scratch,
    /// Two staging buffers. Packing uses the first, and finishing a panel uses both.
    pub stagings: [Scratch; 2],
    registers: Registers,
}

impl PackBuffers {
    /// The buffers for shares of `rows` and `columns`, from the address 0 on, and their size in bytes.
    pub fn new<T: Packable>(plan: &Plan, [rows, columns]: [i32; 2]) -> (Self, usize) {
        let (depth, registers) = (round_up(plan.words(plan.depth), SKEW), plan.registers);
        let columns = round_up(columns, registers.width);
        let group = if plan.packs_a { plan.group } else { 0 };
        let panel = if plan.method == Method::Streamed { rows } else { plan.panel };
        let mut end = 0;
        let mut take = |rows: i32, columns: i32| {
            let start = end;
            end += (rows as usize * columns as usize * size_of::<T::Scalar>()).next_multiple_of(CACHE_LINE);
            Scratch(start as u64)
        };
        let buffers = Self {
            a: take(group, panel_stride(depth)),
            b: take(depth + 1, if matches!(plan.method, Method::Dots | Method::Streamed) { 0 } else { columns }),
            stagings: [take(1, (depth.max(group) * registers.width).max(panel * columns)), take(panel, columns)],
            sums: take(if plan.keeps_sums { rows + plan.panel } else { panel }, columns + SKEW),
            registers,
        };
        (buffers, end)
    }

    #[inline]
    pub fn starting_at(self, address: u64) -> Self {
        let moved = |buffer: Scratch| Scratch(buffer.0 + address);
        Self { a: moved(self.a), b: moved(self.b), stagings: self.stagings.map(moved), sums: moved(self.sums), ..self }
    }

    /// The buffer for a packed group of rows of A.
    pub fn a<W: Word>(&self, [rows, depth]: [i32; 2]) -> HostMatrix<W> {
        self.a.matrix(panel_stride(depth), [rows, depth])
    }

    /// The buffer for a packed block of B.
    pub fn b<W: Word>(&self, [depth, columns]: [i32; 2]) -> Strips<W> {
        let Registers { lanes, width } = self.registers;
        Strips { whole: self.b.matrix(width, [depth, columns]), stride: ((round_up(depth, lanes) + 1) * width).into() }
    }

    /// The buffer for a panel's accumulator, which starts `row` rows into the space for sums.
    pub fn sums<W: Word>(&self, row: i32, [rows, columns]: [i32; 2]) -> HostMatrix<W> {
        let stride = round_up(columns, self.registers.width) + SKEW;
        self.sums.matrix(stride, [rows, columns]).after(i64::from(row) * i64::from(stride))
    }
}

#[inline]
fn panel_stride(depth: i32) -> i32 {
    PANEL_STRIDE.max(round_up(depth, SKEW) + SKEW)
}
