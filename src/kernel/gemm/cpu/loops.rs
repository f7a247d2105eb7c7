//! The loops around the micro-kernel, which keep its operands in the caches.

use super::amx::TileProducts;
use super::buffers::PackBuffers;
use super::dots::Dots;
use super::finish::finish;
use super::matrices::{HostMatrix, Strips, pieces, starts};
use super::pack::{DirectionOfK, Packer};
use super::panel::{Lookahead, Panel};
use super::plan::{Method, Plan};
use super::prepacked;
use super::product::Product;
use super::shares::Shares;
use super::stream::Stream;
use super::sums::Sums;
use super::vnni::{Compensate, VectorProducts};
use super::word::Packable;
use crate::backend::{Cpu, DotProduct, Worker};
use crate::kernel::{GemmElement, Position};

/// Runs a GEMM, on as many of the CPU's threads as are worth using.
///
/// # Safety
///
/// The matrices must lie in memory that the caller has borrowed. D must not be empty, nor overlap itself.
pub unsafe fn multiply<T: Packable>(cpu: &Cpu, product: &mut Product<'_, T>) {
    let mut cpu = for_elements::<T>(cpu);
    let plan = Plan::new(&cpu, product);
    let shares = Shares::new(&mut cpu, &plan, product);
    let plan = plan.for_shares(product, shares.extent);
    let (buffers, bytes) = PackBuffers::new::<T>(&plan, shares.extent);
    let compute = |worker: &mut Worker, number: u64| {
        let buffers = buffers.starting_at(worker.scratch());
        Share { worker, product, plan, buffers, corner: shares.corner(number) }.compute(shares.extent);
    };
    // SAFETY: each routine gets parts of the matrices, or of the buffers that were sized for it, and no two shares of D
    // overlap. `for_elements` has chosen a level that has `dot2`, if `T` needs it, and the plan has asked for any other dot product.
    unsafe { cpu.share_out(shares.count(), bytes, &compute) }
}

/// `cpu`, at the SIMD level that multiplies elements of `T`.
pub fn for_elements<T: GemmElement>(cpu: &Cpu) -> Cpu {
    if size_of::<T>() == 1 { cpu.with_dot2() } else { *cpu }
}

/// The share of D that one thread is computing.
struct Share<'a, T: Packable> {
    worker: &'a Worker,
    product: &'a Product<'a, T>,
    plan: Plan,
    buffers: PackBuffers,
    corner: Position,
}

/// A block of B, ready for the panels of A.
#[derive(Clone, Copy)]
enum Block<T: Packable> {
    Strips(Strips<T::Scalar>),
    Columns(HostMatrix<T>),
    Rows(HostMatrix<T>),
    StripsOfRows(Strips<T>),
}

impl<T: Packable> Share<'_, T> {
    fn compute(mut self, [rows, columns]: [i32; 2]) {
        let Position { batch, row, column } = self.corner;
        let a = self.product.a.matrix(batch).rows_from(row, rows);
        let b = self.product.b.matrix(batch).columns_from(column, columns);
        // Only whole vectors can be read in place.
        let whole =
            if self.plan.method == Method::InPlace { b.columns() & -self.plan.registers.lanes } else { b.columns() };
        if whole > 0 {
            self.multiply(a, b.columns_from(0, whole));
        }
        if whole < b.columns() {
            (self.plan.method, self.corner.column) = (Method::Packed, column + whole);
            self.multiply(a, b.columns_from(whole, b.columns()));
        }
    }

    fn multiply(&self, a: HostMatrix<T>, b: HostMatrix<T>) {
        let Plan { depth, group, .. } = self.plan;
        // An empty K still takes one pass, to add C and the bias.
        for k in starts(a.columns().max(1), depth) {
            let (is_last, block) = (k + depth >= a.columns(), self.block(b.rows_from(k, depth), k));
            for first in starts(a.rows(), group) {
                let source = a.rows_from(first, group).columns_from(k, depth);
                let (panels, mut done) = (self.panels(source), 0);
                while done < panels.rows() {
                    let a = panels.rows_from(done, self.plan.rows_at_once(panels.rows() - done));
                    let extent = [a.rows(), b.columns()];
                    let is_direct = self.plan.stores_directly(extent);
                    let sums =
                        Sums { to: self.sums(first + done, extent), adds: k > 0 || self.product.adds && is_direct };
                    self.add(a, block, sums, source, done);
                    if is_last && !is_direct {
                        let at = Position { row: self.corner.row + first + done, ..self.corner };
                        finish(
                            self.worker,
                            self.product,
                            at,
                            sums.to,
                            self.buffers.stagings,
                            self.plan.dot_product.is_some(),
                        );
                    }
                    done += a.rows();
                }
            }
        }
    }

    /// `a` is the panel at `row` of the group that came from `source`.
    fn add(&self, a: HostMatrix<T::Scalar>, block: Block<T>, sums: Sums<T::Scalar>, source: HostMatrix<T>, row: i32) {
        let width = self.plan.registers.width;
        match block {
            Block::Strips(b) => match self.plan.dot_product.filter(|_| !T::IS_WORD) {
                None => Panel { a, b, sums, lookahead: Lookahead::after(source, row) }.multiply(self.worker, width),
                Some(DotProduct::Vectors) => self.worker.run(VectorProducts { a, b, sums }),
                Some(DotProduct::Tiles) => {
                    let next = source.after(source.strides()[0].wrapping_mul(source.rows().into()));
                    self.worker.run_plain(TileProducts { a, b, sums, next: next.lines_of_bytes() });
                }
            },
            Block::Columns(columns) => self.worker.run(Dots { a, columns, sums }),
            Block::Rows(b) => self.worker.run(Stream { a, b, sums, ahead: 384 }),
            Block::StripsOfRows(strips) => {
                for index in 0..pieces(strips.whole.columns(), width) {
                    let (b, sums) = (strips.strip(index).columns_from(0, width), sums.columns_from(index * width));
                    self.worker.run(Stream { a, b, sums, ahead: 4096 });
                }
            }
        }
    }

    /// The block of B that starts at `k`.
    fn block(&self, b: HostMatrix<T>, k: i32) -> Block<T> {
        let (width, packed) = (self.plan.registers.width, self.buffers.b([self.plan.words(b.rows()), b.columns()]));
        let stored = || prepacked::block(self.product.b.first, width, [k, self.corner.column], [b.rows(), b.columns()]);
        match self.plan.method {
            Method::Dots => return Block::Columns(b.transposed()),
            Method::Streamed if self.product.prepacked => return Block::StripsOfRows(stored()),
            Method::Streamed => return Block::Rows(b),
            Method::InPlace => return Block::Strips(Strips::side_by_side(b.cast(), width)),
            Method::Prepacked if T::IS_WORD => return Block::Strips(stored().cast()),
            Method::Prepacked => {
                for index in 0..pieces(b.columns(), width) {
                    let to = Strips::side_by_side(packed.strip(index).columns_from(0, width), width);
                    self.packer().pack(stored().strip(index).columns_from(0, width), DirectionOfK::DownColumns, to);
                }
            }
            Method::Packed => self.packer().pack(b, DirectionOfK::DownColumns, packed),
        }
        if self.plan.dot_product == Some(DotProduct::Vectors) {
            self.worker.run(Compensate(packed));
        }
        Block::Strips(packed)
    }

    /// A group of rows of A as words, packed if the plan says so.
    fn panels(&self, a: HostMatrix<T>) -> HostMatrix<T::Scalar> {
        if !self.plan.packs_a {
            return a.cast();
        }
        let packed = self.buffers.a([a.rows(), self.plan.words(a.columns())]);
        self.packer().pack(a, DirectionOfK::AlongRows, Strips::side_by_side(packed, self.plan.registers.width));
        packed
    }

    /// Where the sums of the panel at `row` of the share go.
    fn sums(&self, row: i32, [rows, columns]: [i32; 2]) -> HostMatrix<T::Scalar> {
        if self.plan.stores_directly([rows, columns]) {
            let d = self.product.d.matrix(self.corner.batch).rows_from(self.corner.row + row, rows);
            return d.columns_from(self.corner.column, columns).cast();
        }
        self.buffers.sums(if self.plan.keeps_sums { row } else { 0 }, [rows, columns])
    }

    fn packer(&self) -> Packer<'_> {
        Packer {
            worker: self.worker,
            registers: self.plan.registers,
            staging: self.buffers.stagings[0],
            is_for_dot_products: self.plan.dot_product.is_some(),
        }
    }
}
