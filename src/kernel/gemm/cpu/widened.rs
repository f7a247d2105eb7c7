//! The GEMMs that a CPU has no loops of its own for: those of several types, with scales, in groups or with a gate.
//!
//! The sums come first, in `f32`, and then a pass applies the rest. FP8 and scaled operands are copied to `f32`.

use std::ops::Range;

use bytemuck::cast;
use half::{bf16, f16};

use super::dispatch::batch_of;
use super::matrices::{HostMatrix, matrix_at};
use super::product::Product;
use super::tiles::CACHE_LINE;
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
            let (line, block) = (line.min(scales.rows() - 1), (index / BLOCK).min(scales.columns() - 1));
            read(&scales, batch, line, block)
        };
        // The lines of A, or of B, in `f32` and scaled.
        let widened = |which: usize, lines: Range<usize>| {
            let mut wide = vec![0.0; lines.len() * k];
            for (line, to) in lines.zip(wide.chunks_exact_mut(k.max(1))) {
                let set = |to: &mut f32, value| *to = value;
                if which == 0 {
                    along(a, batch, line, to, set)
                } else {
                    along(&b.transposed(), batch, line, to, set)
                }
                for (first, block) in (0..).step_by(BLOCK).zip(to.chunks_mut(BLOCK)) {
                    let scale = scale(which, line, first);
                    block.iter_mut().for_each(|value| *value *= scale);
                }
            }
            wide
        };
        let mut sums = vec![0.0; rows.len() * n];
        let to = matrix_of(sums.as_mut_ptr(), rows.len(), n);
        let is_int4 = matches!(b.buffer, Memory::Int4 { .. });
        if let Memory::Int4 { buffer, group } = b.buffer {
            let (padded, records) = (k.next_multiple_of(128), Records { rows: b.rows(), columns: n, group });
            let mut ordered = Vec::<f32>::with_capacity(rows.len() * padded + CACHE_LINE);
            // A load that crosses a cache line takes twice as long.
            let skipped = ordered.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f32>();
            ordered.resize(skipped, 0.0);
            for row in widened(0, rows.clone()).chunks_exact(k.max(1)) {
                ordered.extend((0..padded).map(|place| row.get(int4::index_at(place)).copied().unwrap_or(0.0)));
            }
            let wide_a = matrix_of(ordered[skipped..].as_ptr(), rows.len(), padded);
            let is_f16 = A::ELEMENT_TYPE == ElementType::F16;
            // SAFETY: both matrices are the vectors above.
            unsafe { int4::multiply(cpu, wide_a, (bytemuck::cast_slice(buffer), records), is_f16, to) };
        } else if size_of::<A>() > 1 && scales.iter().all(Option::is_none) {
            let a = batch_of(a).matrix(batch as u32).rows_from(rows.start as i32, to.rows()).columns_from(0, k as i32);
            let b = batch_of(b).matrix(batch as u32).rows_from(0, k as i32);
            // SAFETY: A and B are of this one type, and the request has checked and borrowed them.
            unsafe { sum_in_place(cpu, A::ELEMENT_TYPE, [a.cast(), b.cast()], to) };
        } else {
            let (wide_a, wide_b) = (widened(0, rows.clone()), widened(1, 0..n));
            Gemm::<_, f32>::new(*cpu, Matrix::row_major(&wide_a, rows.len(), k), Matrix::column_major(&wide_b, k, n))
                .store(Matrix::row_major(&mut sums, rows.len(), n))?;
        }

        // Each step is a pass of its own, which the compiler can vectorise.
        for (row, sums) in rows.zip(sums.chunks_exact_mut(n)) {
            sums.iter_mut().for_each(|sum| *sum *= alpha);
            if is_int4 && k > 0 && scales[1].is_some() {
                (0..).zip(&mut *sums).for_each(|(column, sum)| *sum *= scale(1, column, 0));
            }
            let (first, step) = (place::<T::Destination>(&d, address, batch, row, 0), d.strides()[1]);
            let result = |column: usize| first.wrapping_offset(column as isize * step);
            match c {
                _ if beta == 0.0 => {}
                Some(c) => along(c, batch, row, sums, |sum, value| *sum += beta * value),
                // SAFETY: with no C, D has the product's shape, and the request has checked and borrowed it.
                None => (0..)
                    .zip(&mut *sums)
                    .for_each(|(column, sum)| *sum += beta * to_f32(unsafe { result(column).read() })),
            }
            sums.iter_mut().zip(bias.unwrap_or_default()).for_each(|(sum, &bias)| *sum += to_f32(bias));
            if !epilogue.changes_nothing(Token) {
                for (column, sum) in (0..).zip(&mut *sums) {
                    *sum = to_f32(
                        epilogue.apply(from_f32(*sum), Position { batch: batch as u32, row: row as i32, column }),
                    );
                }
            }
            for column in 0..if epilogue.is_gated(Token) { d.columns() } else { 0 } {
                sums[column] = sums[2 * column] / (1.0 + (-sums[2 * column]).exp()) * sums[2 * column + 1];
            }
            for (column, &value) in sums[..d.columns()].iter().enumerate() {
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

/// Calls `combine` with each of `values`, and the element of this row of a checked operand that is in its place. A matrix that
/// is not batched serves every batch.
fn along<T: Element>(
    matrix: &Input<'_, Cpu, T>,
    batch: usize,
    row: usize,
    values: &mut [f32],
    combine: impl Fn(&mut f32, f32),
) {
    assert!(
        row < matrix.rows() && values.len() <= matrix.columns() && !matches!(matrix.buffer, Memory::Prepacked { .. })
    );
    let address = { matrix.buffer }.address(|buffer| buffer.as_ptr().expose_provenance());
    let (first, step) = (place::<T>(matrix, address, batch, row, 0), matrix.strides()[1]);
    for (column, value) in (0..).zip(values) {
        // SAFETY: this is an element of a matrix that the request has checked and borrowed.
        combine(value, to_f32(unsafe { first.wrapping_offset(column * step).read() }));
    }
}

fn read(scales: &Input<'_, Cpu, f32>, batch: usize, row: usize, column: usize) -> f32 {
    let Memory::Buffer(buffer) = scales.buffer else { unreachable!("scales on a CPU are in a slice") };
    buffer[index(scales, batch, row, column)]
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
