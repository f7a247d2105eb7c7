//! A matrix B that is packed once, for many GEMMs.

use std::fmt;
use std::marker::PhantomData;

use super::dispatch::{KERNEL, batch_of};
use super::gather::gather;
use super::loops::for_elements;
use super::matrices::{HostMatrix, Strips, matrix_at, pieces, round_up, starts};
use super::plan::{Registers, usual_depth};
use crate::backend::{Cpu, CpuError, SimdLevel, Worker};
use crate::kernel::gemm::operands::check_matrix;
use crate::kernel::gemm::storage::{GemmInput, Memory};
use crate::kernel::{GemmElement, GemmError, Operand};
use crate::tensor::{Element, Matrix};

/// A prepacked B operand for CPU GEMMs: a copy of a matrix, such as a layer's weights, in the order that a [`Cpu`]
/// reads fastest.
///
/// It keeps B's own type, and so takes about as much memory as B. Any number of GEMMs, on any threads, can use it
/// through [`Gemm::prepacked`](crate::kernel::Gemm::prepacked), at the [SIMD level](SimdLevel) that it was made for.
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::kernel::{Gemm, Prepacked};
/// use warploom::tensor::Matrix;
///
/// let cpu = Cpu::new();
/// let weights = Prepacked::new(&cpu, Matrix::row_major(&[1.0f32, 2.0, 3.0, 4.0], 2, 2))?;
/// for (input, expected) in [([1.0, 0.0], [1.0, 2.0]), ([1.0, 1.0], [4.0, 6.0])] {
///     let mut output = [0.0; 2];
///     Gemm::prepacked(&cpu, Matrix::row_major(&input, 1, 2), &weights).store(Matrix::row_major(&mut output, 1, 2))?;
///     assert_eq!(output, expected);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[doc(alias = "cblas_sgemm_pack")]
pub struct Prepacked<T> {
    /// The blocks of K, one after another, each stored strip by strip.
    lines: Vec<CacheLine>,
    rows: usize,
    columns: usize,
    level: SimdLevel,
    element: PhantomData<T>,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

impl<T: GemmElement> Prepacked<T> {
    /// Packs `b`, which may have any strides, for the SIMD level of `cpu`.
    ///
    /// # Errors
    ///
    /// - [`GemmError::Matrix`] if `b` does not fit its buffer.
    /// - [`GemmError::TooLarge`] if it has an extent over 2³¹ - 2¹⁶.
    /// - [`GemmError::Unsuitable`] if it is a batch and not one matrix, or the copy cannot be allocated.
    pub fn new<'a>(cpu: &Cpu, b: impl GemmInput<'a, Cpu, T>) -> Result<Self, GemmError<CpuError>> {
        let refusal = |reason: String| GemmError::Unsuitable { kernel: KERNEL, reason };
        let b = b.into_matrix();
        check_matrix::<_, T>(cpu, Operand::B, &b)?;
        if b.batches() != 1 {
            return Err(refusal(format!("it prepacks one matrix, and B is a batch of {}", b.batches())));
        }
        let (source, width) = (batch_of(&b).first, Registers::of::<T::Scalar>(&for_elements::<T>(cpu)).width);
        let elements = source.rows() as u64 * round_up(source.columns(), width) as u64;
        let length = usize::try_from(elements.div_ceil(64 / size_of::<T>() as u64)).unwrap_or(usize::MAX);
        let mut lines = Vec::new();
        if lines.try_reserve_exact(length).is_err() {
            return Err(refusal(format!("a packed B of {} x {} does not fit in memory", b.rows(), b.columns())));
        }
        lines.resize(length, CacheLine([0; 64]));

        let packed =
            matrix_at(lines.as_mut_ptr().expose_provenance() as u64, [0; 2], [source.rows(), source.columns()]);
        let depth = usual_depth::<T>(source.rows());
        let copy = |worker: &mut Worker, number: u64| {
            let k = number as i32 * depth;
            let rows = source.rows_from(k, depth);
            let strips = block(packed, width, [k, 0], [rows.rows(), rows.columns()]);
            for (index, column) in (0..).zip(starts(rows.columns(), width)) {
                gather(worker, rows.columns_from(column, width), strips.strip(index));
            }
        };
        let cpu = if length < 1 << 14 { cpu.with_threads(1) } else { *cpu };
        // SAFETY: B has passed its check, and each block has its own part of `lines`.
        unsafe { cpu.share_out(pieces(source.rows(), depth) as u64, 0, &copy) };
        Ok(Self { lines, rows: b.rows(), columns: b.columns(), level: cpu.level(), element: PhantomData })
    }

    /// The number of rows of B, which is K.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns of B, which is N.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The SIMD level that B was packed for.
    pub fn level(&self) -> SimdLevel {
        self.level
    }

    pub(crate) fn matrix(&self) -> Matrix<Memory<&[T]>> {
        let address = self.lines.as_ptr().expose_provenance() as u64;
        Matrix::row_major(Memory::Prepacked { address, level: self.level }, self.rows, self.columns)
    }
}

impl<T> fmt::Debug for Prepacked<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Prepacked");
        fields.field("rows", &self.rows).field("columns", &self.columns).field("level", &self.level).finish()
    }
}

/// The strips, `width` wide, that hold `extent` of a prepacked matrix from `[k, column]` on. The rows of `extent` must
/// be a whole block of K.
pub(super) fn block<T: Element>(
    matrix: HostMatrix<T>,
    width: i32,
    [k, column]: [i32; 2],
    extent: [i32; 2],
) -> Strips<T> {
    let before = i64::from(k) * i64::from(round_up(matrix.columns(), width)) + i64::from(column) * i64::from(extent[0]);
    let whole = matrix_at(matrix.after(before).address(), [width.into(), 1], extent);
    Strips { whole, stride: (extent[0] * width).into() }
}
