//! The loops over a tile's elements.

#![expect(clippy::needless_range_loop, reason = "a constant bound lets the compiler drop every check")]

use typenum::{U1, U6, U16};

use super::values::Values;
use crate::backend::{Backend, Math, Simd};
use crate::block::elementwise::{Operation, Source};
use crate::shape::Extent;
use crate::tensor::{Element, Fragment};
use crate::unroll;

/// An operand of `R` x `C`, either of which may be 1.
pub struct Broadcasting<'a, T: Element, R: Extent, C: Extent>(pub Source<'a, T, Values<T, R, C>>);

/// A `Broadcasting` operand, with its shape hidden.
pub trait Operand<T: Element> {
    /// The elements that go with a row of the result, by their columns.
    fn row(&self, row: usize) -> impl Fn(usize) -> T;

    /// The element that goes with this row and column of the result.
    fn at(&self, row: usize, column: usize) -> T;
}

impl<T: Element, Rows: Extent, Columns: Extent> Broadcasting<'_, T, Rows, Columns> {
    #[inline(always)]
    fn line(&self, row: usize) -> &[T] {
        match self.0 {
            Source::Scalar(value) => core::slice::from_ref(value),
            Source::Tile(values) => values.row(if Rows::VALUE > 1 { row } else { 0 }),
        }
    }
}

impl<T: Element, Rows: Extent, Columns: Extent> Operand<T> for Broadcasting<'_, T, Rows, Columns> {
    #[inline(always)]
    fn row(&self, row: usize) -> impl Fn(usize) -> T {
        let (line, first) = (&self.line(row)[..Columns::VALUE], self.line(row)[0]);
        inlined(
            #[inline(always)]
            move |column| if Columns::VALUE > 1 { line[column] } else { first },
        )
    }

    #[inline(always)]
    fn at(&self, row: usize, column: usize) -> T {
        self.line(row)[if Columns::VALUE > 1 { column } else { 0 }]
    }
}

/// Stable Rust allows an attribute on a closure only where that is an argument.
#[inline(always)]
fn inlined<T, F: Fn(usize) -> T>(closure: F) -> F {
    closure
}

#[inline(always)]
pub fn combine<R: Extent, C: Extent, X: Element, Y: Element, Z: Element, O: Operation<X, Y, Z>>(
    thread: impl Simd,
    (x, y, z): (impl Operand<X>, impl Operand<Y>, impl Operand<Z>),
    operation: O,
) -> Values<O::Output, R, C> {
    if const { Values::<X, R, C>::IS_SMALL && (!O::IS_LONG || R::VALUE * C::VALUE == 1) } {
        return Values::small(
            thread,
            #[inline(always)]
            |index| {
                let (row, column) = (index / C::VALUE, index % C::VALUE);
                operation.apply(
                    thread,
                    (x.at(row, column), y.at(row, column), z.at(row, column)),
                    [row as i32, column as i32],
                )
            },
        );
    }
    Values::by_rows(
        #[inline(always)]
        |row, to| {
            let (x, y, z) = (x.row(row), y.row(row), z.row(row));
            for column in 0..C::VALUE {
                to[column] = operation.apply(thread, (x(column), y(column), z(column)), [row as i32, column as i32]);
            }
        },
    )
}

#[inline(always)]
pub fn cast<T: Element, U: Element>(thread: impl Backend, from: &[T], to: &mut [U]) {
    let ((from, from_rest), (to, to_rest)) = (from.as_chunks::<16>(), to.as_chunks_mut::<16>());
    for index in 0..to.len() {
        let mut values = Fragment::<T, U16>::zero();
        values.copy_from_slice(&from[index]);
        to[index].copy_from_slice(&thread.cast_all::<T, U, U16>(values));
    }
    for index in 0..to_rest.len() {
        to_rest[index] = thread.cast(from_rest[index]);
    }
}

/// The elements at even indices, and then those at odd indices.
#[inline(always)]
pub fn unzip<T: Element, N: Extent>(thread: impl Simd, values: &Values<T, U1, N>) -> Values<T, U1, N> {
    let (from, half) = (values.row(0), N::VALUE / 2);
    if const { Values::<T, U1, N>::IS_SMALL } {
        return Values::small(
            thread,
            #[inline(always)]
            |index| from[2 * (index % half) + index / half],
        );
    }
    Values::new(
        #[inline(always)]
        |to| {
            for index in 0..half {
                (to[index], to[half + index]) = (from[2 * index], from[2 * index + 1]);
            }
        },
    )
}

/// Enough partial results to keep a core's vector units busy.
const LANES: usize = 64;

#[inline(always)]
pub fn reduce<B: Backend, T: Element>(line: &[T], combine: impl Fn(T, T) -> T + Copy) -> T {
    let (mut lanes, count) = ([T::zero(); LANES], LANES.min(1 << line.len().ilog2()));
    lanes[..count].copy_from_slice(&line[..count]);
    for chunk in 1..line.len() / count {
        fold_into(&mut lanes[..count], &line[chunk * count..], combine);
    }
    fold_into(&mut lanes[..line.len() % count], &line[line.len() / count * count..], combine);
    unroll!(B, U6, |step| {
        let (low, high) = lanes.split_at_mut(count >> step >> 1);
        fold_into(low, high, combine);
    });
    lanes[0]
}

#[inline(always)]
pub fn fold_into<T: Copy>(results: &mut [T], values: &[T], combine: impl Fn(T, T) -> T) {
    for index in 0..results.len() {
        results[index] = combine(results[index], values[index]);
    }
}
