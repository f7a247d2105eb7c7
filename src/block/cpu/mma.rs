//! Matrix products of tiles, by the GEMM's micro-kernel. An operand has no stages here: its tiles are read where they
//! lie.

use half::bf16;

use super::CpuBlock;
use super::memory::store_row;
use super::values::Values;
use crate::backend::{Cpu, Simd};
use crate::block::handle::{Block, Call, Stream};
use crate::block::matrix::{GlobalMatrix, moved};
use crate::block::mma::InSharedMemory;
use crate::layout::Layout;
use crate::shape::Extent;
use crate::tensor::{Float, FloatKind};

/// The CPU's GEMM. The ready kernel implements this trait, so that `block` need not import `kernel`.
pub trait MicroKernel<T> {
    /// Adds the product of the operands to `sums`, or unless `adds` stores it there.
    ///
    /// # Safety
    ///
    /// The matrices' extents agree, and none is 0. Each has a stride of 1, and no negative one. `sums` has rows that
    /// do not overlap, and may be written.
    unsafe fn multiply(&self, operands: [GlobalMatrix<T>; 2], sums: GlobalMatrix<f32>, adds: bool);
}

#[derive(Clone, Copy)]
pub struct Stage<T> {
    matrix: GlobalMatrix<T>,
    origin: [i32; 2],
}

pub struct Pipeline<T> {
    next: Stage<T>,
    step: [i32; 2],
    untaken: u32,
}

impl<T: Float> Stage<T> {
    /// The tile of this size where it lies, as elements of `U`, if the GEMM can read it there. `U` must be `T`.
    #[inline(always)]
    fn in_place<U: Float>(self, size: [usize; 2]) -> Option<GlobalMatrix<U>> {
        let Self { matrix, origin } = self;
        let has_lines = matrix.strides.contains(&1) && matrix.strides.iter().all(|&stride| stride >= 0);
        (has_lines && origin.iter().all(|&place| place >= 0)).then(|| {
            let size = size.map(|extent| extent.try_into().unwrap_or(i32::MAX));
            let GlobalMatrix { address, start, strides, extents, .. } = matrix.starting_at(origin, 1).until(size);
            GlobalMatrix::new(address, start, strides, extents)
        })
    }
}

impl<T> Pipeline<T> {
    pub(super) fn new(matrix: GlobalMatrix<T>) -> Self {
        Self { next: Stage { matrix, origin: [0; 2] }, step: [0; 2], untaken: 0 }
    }
}

impl<T: Copy> Stream for Pipeline<T> {
    type Stage = Stage<T>;

    fn start(&mut self, _: Call, origin: [i32; 2], step: [i32; 2], count: u32) {
        (self.next.origin, self.step, self.untaken) = (origin, step, count);
    }

    fn is_left(&self, _: Call) -> bool {
        self.untaken > 0
    }

    fn any_stage(&self, _: Call) -> Stage<T> {
        self.next
    }

    fn take(&mut self, _: Call) -> Stage<T> {
        let stage = self.next;
        (self.next.origin, self.untaken) = (moved(stage.origin, self.step), self.untaken - 1);
        stage
    }
}

impl<B: Simd> CpuBlock<'_, B> {
    /// A tile of `bf16` where it lies, which a dot-product instruction takes as it is.
    #[inline(always)]
    pub(super) fn as_bf16<T: Float, X: InSharedMemory<Self, T>>(
        self,
        call: Call,
        tile: &X,
    ) -> Option<GlobalMatrix<bf16>> {
        let (stage, [rows, columns]) = (tile.stage(call), [X::Rows::VALUE, X::Columns::VALUE]);
        match (T::KIND, X::Order::STRIDED_FIRST) {
            (FloatKind::Bf16, true) => stage.in_place([rows, columns]),
            (FloatKind::Bf16, false) => stage.in_place([columns, rows]).map(GlobalMatrix::transposed),
            _ => None,
        }
    }

    /// Calls `work` with `tile` as `f32`, less any rows and columns at its end that lie outside the operand.
    #[inline(always)]
    pub(super) fn with_matrix<T: Float, X: InSharedMemory<Self, T>>(
        self,
        call: Call,
        tile: X,
        work: impl FnOnce(GlobalMatrix<f32>),
    ) {
        let Stage { matrix, origin } = tile.stage(call);
        if const { X::Order::STRIDED_FIRST } {
            self.widened::<T, X::Rows, X::Columns>(call, matrix, origin, work);
        } else {
            self.widened::<T, X::Columns, X::Rows>(
                call,
                matrix,
                origin,
                #[inline(always)]
                |matrix| work(matrix.transposed()),
            );
        }
    }

    #[inline(always)]
    fn widened<T: Float, R: Extent, C: Extent>(
        self,
        call: Call,
        matrix: GlobalMatrix<T>,
        origin: [i32; 2],
        work: impl FnOnce(GlobalMatrix<f32>),
    ) {
        let in_place = if const { matches!(T::KIND, FloatKind::F32) } {
            Stage { matrix, origin }.in_place([R::VALUE, C::VALUE])
        } else {
            None
        };
        let mut wide;
        work(if let Some(matrix) = in_place {
            matrix
        } else {
            wide = self.cast::<T, f32, R, C>(call, &self.load::<T, R, C, true>(call, matrix, origin, None, T::zero()));
            wide.matrix(false).until([0, 1].map(|axis| matrix.extents[axis].saturating_sub(origin[axis])))
        });
    }

    /// Multiplies into the accumulator. Where `left` or `right` is smaller than its tile, the rest counts as 0.
    pub(super) fn multiply<T: Float, M: Extent, N: Extent>(
        self,
        accumulator: &mut Values<f32, M, N>,
        [left, right]: [GlobalMatrix<T>; 2],
        adds: bool,
    ) where
        Cpu: MicroKernel<T>,
    {
        let (all, depth) = (accumulator.matrix(true), left.extents[1].min(right.extents[0]));
        let sums = all.until([left.extents[0], right.extents[1]]);
        let [rows, columns] = sums.extents;
        if !adds && (depth == 0 || sums.extents != all.extents) {
            let zeros = Values::<f32, typenum::U1, N>::new(|zeros| zeros.fill(0.0));
            (0..all.extents[0]).for_each(|row| store_row(self.thread, all, [row, 0], zeros.row(0)));
        }
        if rows > 0 && columns > 0 && depth > 0 {
            // SAFETY: each is cut to what the others have. The accumulator is unshared, and the operands lie in lines.
            unsafe { self.cpu.multiply([left.until([rows, depth]), right.until([depth, columns])], sums, adds) }
        }
    }
}
