//! Copies between a tile's rows and a matrix. The copies for an edge are compiled once for all shapes.

use core::mem::MaybeUninit;
use core::ops::Range;
use core::slice;

use typenum::{U32, U256};

use super::values::{InlineLength, Values};
use crate::backend::Simd;
use crate::block::matrix::GlobalMatrix;
use crate::shape::{Extent, Least};
use crate::tensor::{Element, Fragment};
use crate::unroll;

/// Which of `length` elements from `place` on lie in `matrix`, and the pointer to the first that does.
#[inline(always)]
fn inside<T: Element>(matrix: GlobalMatrix<T>, [row, column]: [i32; 2], length: usize) -> (Range<usize>, *mut T) {
    let before = |end: i32| ((i64::from(end) - i64::from(column)).max(0) as usize).min(length);
    let range = if matrix.has(0, row) { before(0)..before(matrix.extents[1]) } else { 0..0 };
    (range.clone(), matrix.on_cpu([row, column.wrapping_add(range.start as i32)]))
}

/// Whether a tile of `R` x `C` at `origin` lies wholly in `matrix`.
#[inline(always)]
fn fits<T: Element, R: Extent, C: Extent>(matrix: GlobalMatrix<T>, origin: [i32; 2]) -> bool {
    let fits = |axis: usize, extent: usize| {
        u64::from(origin[axis].cast_unsigned()) + extent as u64 <= matrix.extents[axis] as u64
    };
    fits(0, R::VALUE) & fits(1, C::VALUE)
}

/// Whether the tile lies wholly in `matrix`, and its rows are contiguous there.
#[inline(always)]
fn has_rows<T: Element, R: Extent, C: Extent>(matrix: GlobalMatrix<T>, origin: [i32; 2]) -> bool {
    (matrix.strides[1] == 1) & fits::<T, R, C>(matrix, origin)
}

/// Loads a tile. With `READ_ONLY`, nothing may write to the matrix during the launch.
#[inline(always)]
pub fn load<T: Element, R: Extent, C: Extent, const READ_ONLY: bool>(
    thread: impl Simd,
    from: GlobalMatrix<T>,
    origin: [i32; 2],
    fill: T,
) -> Values<T, R, C> {
    let is_whole = has_rows::<T, R, C>(from, origin);
    if const { Values::<T, R, C>::IS_SMALL } {
        // Both paths end in the same loads, so the tile itself never has an address.
        let mut edge = MaybeUninit::<Fragment<T, InlineLength<R, C>>>::uninit();
        let (first, pitch) = if is_whole {
            (from.on_cpu(origin), from.strides[0])
        } else {
            let is_one_value = R::VALUE == 1 && from.strides[1] == 0 && fits::<T, R, C>(from, origin);
            let edge = edge.write(Fragment::zero());
            if is_one_value {
                edge.fill(load_element(from, origin, fill));
            } else {
                load_rows(thread, from, origin, fill, edge, C::VALUE);
            }
            (edge.as_mut_ptr(), C::VALUE as i32)
        };
        // SAFETY: the rows lie in the matrix or in `edge`, and are copied.
        unsafe { Values::at(thread, first, pitch) }
    } else if READ_ONLY && is_whole {
        // SAFETY: the rows lie in the matrix, which is only read.
        unsafe { Values::at(thread, from.on_cpu(origin), from.strides[0]) }
    } else {
        Values::new(|to| load_rows(thread, from, origin, fill, to, C::VALUE))
    }
}

/// Stores a tile. The matrix must be the block's own part of an output.
#[inline(always)]
pub fn store<B: Simd, T: Element, R: Extent, C: Extent>(
    thread: B,
    to: GlobalMatrix<T>,
    origin: [i32; 2],
    values: &Values<T, R, C>,
) {
    if const { Values::<T, R, C>::IS_SMALL } && has_rows::<T, R, C>(to, origin) {
        unroll!(B, Least<R, U256>, |row| {
            let first = to.on_cpu([origin[0] + row as i32, origin[1]]);
            // SAFETY: the row lies within the matrix, which no other block touches.
            unsafe { first.copy_from_nonoverlapping(values.row(row).as_ptr(), C::VALUE) }
        });
    } else {
        // A small tile is copied here, so that the tile itself never has an address.
        let values = values.clone();
        for row in 0..R::VALUE {
            store_row(thread, to, [origin[0].wrapping_add(row as i32), origin[1]], values.row(row));
        }
    }
}

/// Copies by vectors. The C library would use a string instruction, which on some CPUs is slow beyond the cache.
#[inline(always)]
fn copy<T: Element>(thread: impl Simd, from: &[T], to: &mut [T]) {
    let ((from, from_rest), (to, to_rest)) = (from.as_chunks::<32>(), to.as_chunks_mut::<32>());
    for index in 0..to.len() {
        let mut values = Fragment::<T, U32>::zero();
        values.copy_from_slice(&from[index]);
        to[index].copy_from_slice(&thread.in_registers(values));
    }
    to_rest.copy_from_slice(from_rest);
}

#[inline(always)]
pub fn load_rows<T: Element>(
    thread: impl Simd,
    from: GlobalMatrix<T>,
    origin: [i32; 2],
    fill: T,
    to: &mut [T],
    columns: usize,
) {
    thread.apart(
        #[inline(always)]
        move || {
            for row in 0..to.len() / columns {
                let (range, first) = inside(from, [origin[0].wrapping_add(row as i32), origin[1]], columns);
                let to = &mut to[row * columns..][..columns];
                to[..range.start].fill(fill);
                to[range.end..].fill(fill);
                // SAFETY: these elements lie within the matrix, and no other block writes to them.
                unsafe {
                    match (from.strides[1] as isize, &mut to[range]) {
                        (_, []) => {}
                        (0, to) => to.fill(first.read()),
                        (1, to) => copy(thread, slice::from_raw_parts(first, to.len()), to),
                        (stride, to) => (0..).zip(to).for_each(|(index, to)| *to = first.offset(index * stride).read()),
                    }
                }
            }
        },
    );
}

#[inline(always)]
pub fn store_row<T: Element>(thread: impl Simd, to: GlobalMatrix<T>, place: [i32; 2], from: &[T]) {
    thread.apart(
        #[inline(always)]
        move || {
            let (range, first) = inside(to, place, from.len());
            // SAFETY: these elements lie within the matrix, which no other block touches, and no tile lies in an
            // output.
            unsafe {
                match (to.strides[1] as isize, &from[range]) {
                    (_, []) => {}
                    (1, from) => copy(thread, from, slice::from_raw_parts_mut(first, from.len())),
                    (stride, from) => {
                        (0..).zip(from).for_each(|(index, &value)| first.offset(index * stride).write(value))
                    }
                }
            }
        },
    );
}

#[inline(always)]
pub fn load_element<T: Element>(from: GlobalMatrix<T>, place: [i32; 2], fill: T) -> T {
    // SAFETY: the element lies within the matrix, and no other block writes to it.
    if from.contains(place) { unsafe { from.on_cpu(place).read() } } else { fill }
}
