//! The GEMMs that a CPU has no loops of its own for: those of several types, with scales, in groups or with a gate.
//!
//! The sums come first, in `f32`, and then a pass applies the rest. FP8 and scaled operands are copied to `f32`.

use std::ops::Range;

use bytemuck::cast;
use half::{bf16, f16};

use super::dispatch::batch_of;
use super::matrices::{HostMatrix, matrix_at};
use super::product::Product;
use super::word::Packable;
use super::{int4, loops};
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
        let lines = |lines: Range<usize>, length: usize, element: &dyn Fn(usize, usize) -> f32| {
            Vec::from_iter(lines.flat_map(|line| (0..length).map(move |index| element(line, index))))
        };
        let of_a = |row, index| read(a, batch, row, index) * scale(0, row, index);
        let mut sums = vec![0.0; rows.len() * n];
        let to = matrix_of(sums.as_mut_ptr(), rows.len(), n);
        let is_int4 = matches!(b.buffer, Memory::Int4 { .. });
        if let Memory::Int4 { buffer, group } = b.buffer {
            let (padded, records) = (k.next_multiple_of(128), Records { rows: b.rows(), columns: n, group });
            let at = |row, place| {
                Some(int4::index_at(place)).filter(|&index| index < k).map_or(0.0, |index| of_a(row, index))
            };
            let (wide_a, is_f16) = (lines(rows.clone(), padded, &at), A::ELEMENT_TYPE == ElementType::F16);
            let wide_a = matrix_of(wide_a.as_ptr(), rows.len(), padded);
            // SAFETY: both matrices are the vectors above.
            unsafe { int4::multiply(cpu, wide_a, (bytemuck::cast_slice(buffer), records), is_f16, to) };
        } else if size_of::<A>() > 1 && scales.iter().all(Option::is_none) {
            let a = batch_of(a).matrix(batch as u32).rows_from(rows.start as i32, to.rows()).columns_from(0, k as i32);
            let b = batch_of(b).matrix(batch as u32).rows_from(0, k as i32);
            // SAFETY: A and B are of this one type, and the request has checked and borrowed them.
            unsafe { sum_in_place(cpu, A::ELEMENT_TYPE, [a.cast(), b.cast()], to) };
        } else {
            let wide_a = lines(rows.clone(), k, &of_a);
            let wide_b = lines(0..n, k, &|column, index| read(b, batch, index, column) * scale(1, column, index));
            Gemm::<_, f32>::new(*cpu, Matrix::row_major(&wide_a, rows.len(), k), Matrix::column_major(&wide_b, k, n))
                .store(Matrix::row_major(&mut sums, rows.len(), n))?;
        }

        for (row, sums) in rows.zip(sums.chunks_exact(n)) {
            let result = |column: usize| place::<T::Destination>(&d, address, batch, row, column);
            let value = |column: usize| {
                let mut value = alpha * sums[column] * if is_int4 && k > 0 { scale(1, column, 0) } else { 1.0 };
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

fn matrix_of<T: Element>(start: *const T, rows: usize, columns: usize) -> HostMatrix<T> {
    matrix_at(start.expose_provenance() as u64, [columns as i64, 1], [rows as i32, columns as i32])
}

/// Stores the product of two operands that need no copy. It is not generic, so the loops are compiled only here.
///
/// # Safety
///
/// The operands are of `element`, a float of 16 or 32 bits. All three matrices lie in borrowed memory.
unsafe fn sum_in_place(cpu: &Cpu, element: ElementType, operands: [HostMatrix<u8>; 2], to: HostMatrix<f32>) {
    unsafe fn of<T: Packable<Scalar = f32>>(cpu: &Cpu, operands: [HostMatrix<u8>; 2], to: HostMatrix<f32>) {
        // SAFETY: the caller makes the same promise.
        unsafe { loops::multiply(cpu, &mut Product::<T>::wide(operands.map(HostMatrix::cast), to, false)) }
    }
    let multiply = match element {
        ElementType::F16 => of::<f16>,
        ElementType::Bf16 => of::<bf16>,
        _ => of::<f32>,
    };
    // SAFETY: the caller makes the same promise.
    unsafe { multiply(cpu, operands, to) }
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
