//! Fragments, and the host's description of a matrix.

use proptest::prelude::*;
use warploom::shape::{Extent, Times};
use warploom::tensor::{Fragment, Matrix, MatrixError, Order};
use warploom::typenum::{U0, U1, U2, U3, U4, U6, U7, U1023};

use crate::seeded;

#[test]
fn a_fragment_is_its_elements_and_nothing_else() {
    fn check<N: Extent>(length: usize) {
        assert_eq!([size_of::<Fragment<u8, N>>(), size_of::<Fragment<f64, N>>()], [length, 8 * length]);
        assert_eq!(*Fragment::<f64, N>::default(), vec![0.0; length]);
    }
    check::<U0>(0);
    check::<U1>(1);
    check::<U7>(7);
    check::<U1023>(1023);
    check::<Times<U3, Times<U7, U2>>>(42);
    check::<Times<U3, U0>>(0);
}

#[test]
fn a_reduction_takes_each_element_once() {
    fn check<N: Extent>() {
        let bits = Fragment::<u32, N>::from_fn(|index| 1 << index);
        assert_eq!(bits.zip_map(bits.map(|bit| 2 * bit), |a, b| b - a).reduce(|a, b| a + b), (1 << N::VALUE) - 1);
    }
    check::<U1>();
    check::<U4>();
    check::<U7>();
    check::<Times<U3, U6>>();
}

#[test]
fn recasting_keeps_the_bytes() {
    let bytes = Fragment::<u8, U4>::from([1, 2, 3, 4]);
    assert_eq!(*bytes.recast::<u32, U1>(), [u32::from_ne_bytes([1, 2, 3, 4])]);
    assert_eq!(bytes.recast::<u16, U2>().recast(), bytes);
}

#[test]
fn parts_are_counted_in_their_own_length() {
    let mut fragment = Fragment::<i32, U7>::from([1, 2, 3, 4, 5, 6, 7]);
    fragment.set_part(2, fragment.part::<U2>(0));
    assert_eq!(format!("{fragment:?}"), "[1, 2, 3, 4, 1, 2, 7]");
    assert_eq!(*fragment.part::<U3>(1), [4, 1, 2]);
}

#[test]
#[should_panic(expected = "out of range")]
fn a_part_past_the_end_panics() {
    Fragment::<i32, U7>::zero().part::<U2>(3);
}

#[test]
fn fragments_compare_as_numbers() {
    assert_eq!(Fragment::<f32, U1>::from([-0.0]), Fragment::zero());
    assert_ne!(Fragment::<f32, U1>::from([f32::NAN]), [f32::NAN].into());
}

#[test]
fn fragments_convert_to_and_from_generic_arrays() {
    let array = generic_array::GenericArray::from(Fragment::<i32, U6>::from([1, 2, 3, 4, 5, 6]));
    assert_eq!(*Fragment::<i32, U6>::from(array), [1, 2, 3, 4, 5, 6]);
}

fn index<Buffer>(matrix: &Matrix<Buffer>, row: usize, column: usize) -> usize {
    let (line, within) = if matrix.order() == Order::RowMajor { (row, column) } else { (column, row) };
    matrix.start() + line * matrix.leading_dimension() + within
}

#[test]
fn a_block_of_a_transpose_names_the_right_elements_and_needs_just_them() {
    let range = || (0..9usize, 1..9usize).prop_map(|(start, length)| start..start + length);
    seeded(
        200,
        (any::<bool>(), 16..30usize, 0..9usize, range(), range()),
        |(by_rows, stride, start, rows, columns)| {
            let order = if by_rows { Order::RowMajor } else { Order::ColumnMajor };
            let whole = Matrix::new((), 16, 16, order).with_leading_dimension(stride).starting_at(start);
            let block = whole.transposed().block(rows.clone(), columns.clone());
            let last = index(&whole, columns.end - 1, rows.end - 1);
            prop_assert_eq!(index(&block, 0, 0), index(&whole, columns.start, rows.start));
            prop_assert_eq!(index(&block, block.rows() - 1, block.columns() - 1), last);
            prop_assert_eq!(block.check(last + 1), Ok(()));
            prop_assert_eq!(
                block.check(last),
                Err(MatrixError::BufferTooShort { length: last, needed: last as u128 + 1 })
            );
            Ok(())
        },
    );
}

#[test]
fn an_empty_matrix_needs_no_buffer() {
    assert_eq!(Matrix::row_major((), 0, 5).starting_at(9).check(0), Ok(()));
    assert_eq!(Matrix::row_major((), 5, 0).with_leading_dimension(3).check(0), Ok(()));
    assert_eq!(Matrix::row_major((), 4, 4).block(4..4, 0..4).check(0), Ok(()));
}

#[test]
fn each_mistake_in_a_matrix_is_named() {
    let message = |matrix: Matrix<()>| matrix.check(12).unwrap_err().to_string();
    let (matrix, backwards) = (Matrix::row_major((), 3, 4), std::ops::Range { start: 2, end: 1 });
    assert_eq!(message(matrix.with_leading_dimension(3)), "its leading dimension is 3, but must be at least 4");
    assert_eq!(message(matrix.starting_at(1)), "it needs a buffer of 13 elements, but has one of 12");
    assert_eq!(message(matrix.block(0..2, 1..5)), "the block 1..5 is not within 0..4");
    assert_eq!(message(matrix.block(backwards, 0..4)), "the block 2..1 is not within 0..3");
}

#[test]
fn a_mistake_outlives_later_changes() {
    let matrix = Matrix::row_major((), 3, 4);
    let outside = matrix.block(0..9, 0..1).block(0..1, 0..1).transposed().map(|()| 0);
    assert_eq!(outside.check(99), Err(MatrixError::BlockOutside { range: (0, 9), extent: 3 }));
    let overlapping = matrix.with_leading_dimension(2).block(0..2, 0..1);
    assert_eq!(overlapping.check(99), Err(MatrixError::LeadingDimension { given: 2, needed: 4 }));
}

#[test]
fn sizes_that_overflow_are_too_long_for_any_buffer() {
    const MAX: usize = usize::MAX;
    for matrix in [
        Matrix::row_major((), MAX, MAX).starting_at(MAX),
        Matrix::row_major((), 3, 1).with_leading_dimension(MAX / 2 + 1),
        Matrix::row_major((), 3, 1).with_leading_dimension(MAX / 2 + 1).block(2..3, 0..1),
    ] {
        assert!(matches!(matrix.check(MAX), Err(MatrixError::BufferTooShort { .. })), "{matrix:?}");
    }
}
