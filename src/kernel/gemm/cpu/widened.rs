//! The GEMMs that a CPU has no loops of its own for: those of several types, with scales, in groups or with a gate.
//!
//! The operands are copied to `f32`, and multiplied by the GEMM for that.

use std::ops::Range;

use bytemuck::cast;
use half::{bf16, f16};

use crate::Token;
use crate::backend::{Cpu, CpuError};
use crate::kernel::gemm::gpu::scales::BLOCK;
use crate::kernel::gemm::int4::Records;
use crate::kernel::gemm::operands::{Input, Operands, Request};
use crate::kernel::gemm::storage::{Factor, Memory};
use crate::kernel::{Epilogue, Gemm, GemmElement, GemmError, Position};
use crate::tensor::{Element, ElementType, F8E4M3, F8E5M2, Matrix};

/// The accumulator must be of `f32`, and B must not be prepacked.
pub fn multiply<T: GemmElement, E: Epilogue<T::Scalar>, A: Element, B: Factor>(
    Request { operands, mut d, epilogue }: Request<'_, Cpu, T, E, A, B>,
) -> Result<(), GemmError<CpuError>> {
    let Operands { device: cpu, a, b, c, bias, scales, groups, beta, .. } = operands;
    let ((k, alpha), m, n) = (operands.depth_and_alpha(), a.rows(), b.columns());
    let (k, [alpha, beta]) = (k as usize, [alpha, *beta].map(to_f32));
    let address = d.buffer.address(|buffer| buffer.as_mut_ptr().expose_provenance());
    for (batch, rows) in
        rows_of_each(m, d.batches(), *groups).into_iter().enumerate().filter(|(_, rows)| !rows.is_empty())
    {
        let scale = |which: usize, line: usize, index: usize| {
            let Some(scales) = scales[which].map(|scales| if which == 0 { scales } else { scales.transposed() }) else {
                return 1.0;
            };
            let line = if scales.rows() == [m, n][which] { line } else { line / BLOCK };
            read(&scales, batch, line.min(scales.rows() - 1), (index / BLOCK).min(scales.columns() - 1))
        };
        let weight = |index: usize, column: usize| match b.buffer {
            Memory::Int4 { buffer, group } => {
                let records = Records { rows: b.rows(), columns: n, group };
                to_f32(records.weight::<A>(bytemuck::cast_slice(buffer), index, column))
            }
            _ => read(b, batch, index, column),
        };
        let lines = |lines: Range<usize>, element: &dyn Fn(usize, usize) -> f32| {
            Vec::from_iter(lines.flat_map(|line| (0..k).map(move |index| element(line, index))))
        };
        let wide_a = lines(rows.clone(), &|row, index| read(a, batch, row, index) * scale(0, row, index));
        let wide_b = lines(0..n, &|column, index| weight(index, column) * scale(1, column, index));
        let mut sums = vec![0.0; rows.len() * n];
        let product =
            Gemm::<_, f32>::new(*cpu, Matrix::row_major(&wide_a, rows.len(), k), Matrix::column_major(&wide_b, k, n));
        product.alpha(alpha).store(Matrix::row_major(&mut sums, rows.len(), n))?;

        for (row, sums) in rows.zip(sums.chunks_exact(n)) {
            let result = |column: usize| place::<T::Destination>(&d, address, batch, row, column);
            let value = |column: usize| {
                let mut value = sums[column];
                if beta != 0.0 {
                    // SAFETY: with no C, D has the product's shape, and the request has checked and borrowed it.
                    let old = || to_f32(unsafe { result(column).read() });
                    value += beta * c.as_ref().map_or_else(old, |c| read(c, batch, row, column));
                }
                let value = bias.map_or(value, |bias| value + to_f32(bias[column]));
                let at = Position { batch: batch as u32, row: row as i32, column: column as i32 };
                to_f32(epilogue.apply(from_f32(value), at))
            };
            for column in 0..d.columns() {
                let gated = || value(2 * column) / (1.0 + (-value(2 * column)).exp()) * value(2 * column + 1);
                let value = if epilogue.is_gated(Token) { gated() } else { value(column) };
                // SAFETY: this is an element of D, which the request has checked and borrowed.
                unsafe { result(column).write(from_f32(value)) };
            }
        }
    }
    Ok(())
}

/// The rows of each matrix of the batch, or of each group.
fn rows_of_each(m: usize, batches: usize, groups: Option<&[i32]>) -> Vec<Range<usize>> {
    let next = |end: &mut usize, &size: &i32| {
        let start = std::mem::replace(end, m.min(*end + size.max(0) as usize));
        Some(start..*end)
    };
    groups.map_or_else(|| vec![0..m; batches], |sizes| sizes.iter().scan(0, next).collect())
}

fn index<Buffer>(matrix: &Matrix<Buffer>, batch: usize, row: usize, column: usize) -> usize {
    let ([down, along], batch) = (matrix.strides(), batch.min(matrix.batches() - 1));
    (matrix.start() + batch * matrix.batch_stride()).wrapping_add_signed(row as isize * down + column as isize * along)
}

fn place<T>(matrix: &Matrix<impl Sized>, address: u64, batch: usize, row: usize, column: usize) -> *mut T {
    std::ptr::with_exposed_provenance_mut::<T>(address as usize).wrapping_add(index(matrix, batch, row, column))
}

/// An element of a checked operand. A matrix that is not batched serves every batch.
fn read<T: Element>(matrix: &Input<'_, Cpu, T>, batch: usize, row: usize, column: usize) -> f32 {
    assert!(row < matrix.rows() && column < matrix.columns() && !matches!(matrix.buffer, Memory::Prepacked { .. }));
    let address = { matrix.buffer }.address(|buffer| buffer.as_ptr().expose_provenance());
    // SAFETY: this is an element of a matrix that the request has checked and borrowed.
    to_f32(unsafe { place::<T>(matrix, address, batch, row, column).read() })
}

pub fn element_at<T: Copy>(matrix: &Matrix<&[T]>, batch: usize, row: usize, column: usize) -> T {
    matrix.buffer[index(matrix, batch, row, column)]
}

/// `T` must be a float of at most 32 bits.
pub fn to_f32<T: Element>(value: T) -> f32 {
    match T::ELEMENT_TYPE {
        ElementType::E4M3 => cast::<T, F8E4M3>(value).to_f32(),
        ElementType::E5M2 => cast::<T, F8E5M2>(value).to_f32(),
        ElementType::F16 => cast::<T, f16>(value).to_f32(),
        ElementType::Bf16 => cast::<T, bf16>(value).to_f32(),
        _ => cast(value),
    }
}

/// `T` must be `f16`, `bf16` or `f32`.
pub fn from_f32<T: Element>(value: f32) -> T {
    match T::ELEMENT_TYPE {
        ElementType::F16 => cast(f16::from_f32(value)),
        ElementType::Bf16 => cast(bf16::from_f32(value)),
        _ => cast(value),
    }
}
