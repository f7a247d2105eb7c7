//! The transpose on a CPU, a square of vector registers at a time.
//!
//! Narrow elements of neighbouring rows are first zipped into words of four bytes, which then move whole.

use std::marker::PhantomData;

use crate::backend::{Cpu, GlobalMut, Pointer, PointerMut, Routine, Simd, Worker, repeat};
use crate::kernel::arguments::{Placed, share_of};
use crate::layout::TensorLayout;
use crate::shape::{Dims, Extent, Times};
use crate::tensor::{Element, Fragment};
use crate::unroll;

/// The side of the square of elements that a thread takes at a time, which the L2 cache holds twice over.
const SIDE: i32 = 128;

/// The address of a buffer, and the layout of a batch in it.
type Batch = (u64, TensorLayout<(i32, i32, i32)>);

/// The matrices must lie within their buffers, have each other's shapes, and not overlap.
pub fn run<T: Element>(cpu: &Cpu, x: Placed<&[T]>, y: Placed<&mut [T]>) {
    let ((x, from), (y, to)) = (x.into_parts(), y.into_parts());
    by_size(
        cpu,
        size_of::<T>(),
        (x.as_ptr().expose_provenance() as u64, from),
        (y.as_mut_ptr().expose_provenance() as u64, to),
    );
}

/// It is not generic, so the routines are compiled only here.
fn by_size(cpu: &Cpu, bytes: usize, x: Batch, y: Batch) {
    let extents @ (batches, rows, columns) = x.1.extents();
    let [down, across] = [rows, columns].map(|extent| (extent as u64).div_ceil(SIDE as u64));
    let work = |worker: &mut Worker, number: u64| {
        let [batch, row, column] =
            [number / down / across, number % down, number / down % across].map(|index| index as i32);
        let (row, column) = (row * SIDE, column * SIDE);
        let start = |(address, layout): Batch, at: [i32; 3]| {
            (address.wrapping_add_signed(layout.offset(at) * bytes as i64), layout.strides().1)
        };
        let (x, y) = (start(x, [batch, row, column]), start(y, [batch, column, row]));
        let extent = [SIDE.min(rows - row), SIDE.min(columns - column)];
        match bytes {
            1 => worker.run(Square::<u8> { x, y, extent, element: PhantomData }),
            2 => worker.run(Square::<u16> { x, y, extent, element: PhantomData }),
            4 => worker.run(Square::<u32> { x, y, extent, element: PhantomData }),
            _ => worker.run(Square::<u64> { x, y, extent, element: PhantomData }),
        }
    };
    // SAFETY: each access lies within its square, and no two squares overlap.
    unsafe { share_of(cpu, extents.size()).share_out(batches as u64 * down * across, 0, &work) }
}

struct Square<T> {
    /// The address of the first element, and the elements between lines.
    x: (u64, i64),
    y: (u64, i64),
    extent: [i32; 2],
    element: PhantomData<T>,
}

/// An element, with the word in which it moves.
trait Moved: Element {
    type Word: Element;
    type Lanes<B: Simd>: Extent;

    /// The words of as many rows as fill one.
    fn words<B: Simd>(
        thread: B,
        row: impl Fn(i32) -> Fragment<Self, Self::Lanes<B>>,
    ) -> Fragment<Self::Word, Self::Lanes<B>>;
}

macro_rules! moved {
    ($($element:ty: $word:ty, $lanes:ident, |$thread:pat_param, $row:ident| $words:expr;)*) => {$(
        impl Moved for $element {
            type Word = $word;
            type Lanes<B: Simd> = B::$lanes;

            #[inline(always)]
            fn words<B: Simd>($thread: B, $row: impl Fn(i32) -> Fragment<Self, B::$lanes>) -> Fragment<$word, B::$lanes> {
                $words
            }
        }
    )*};
}

moved! {
    u8: u32, Singles, |thread, row| thread.zip(row);
    u16: u32, Singles, |thread, row| thread.zip(row);
    u32: u32, Singles, |_, row| row(0);
    u64: u64, Doubles, |_, row| row(0);
}

impl<B: Simd, T: Moved> Routine<B> for Square<T> {
    #[inline(always)]
    fn run(self, thread: B) {
        let (Self { x: (x, x_stride), y: (y, y_stride), extent: [rows, columns], .. }, lanes) =
            (self, T::Lanes::<B>::VALUE as i32);
        let [x, y] = [x, y].map(|address| GlobalMut::<B, T>::at(thread, thread.global_address(address)));
        let from = |row: i32, column: i32| x.offset(i64::from(row) * x_stride + i64::from(column));
        let to = |row: i32, column: i32| y.offset(i64::from(column) * y_stride + i64::from(row));
        let in_word = (size_of::<T::Word>() / size_of::<T>()) as i32;
        let height = lanes * in_word;
        if rows < 4 || columns < lanes {
            return (0..columns)
                .for_each(|column| (0..rows).for_each(|row| to(row, column).write(from(row, column).read())));
        }
        // The last square along each axis overlaps the one before it, and so needs no mask. With too few rows for one, the
        // last is read again.
        for column in (0..columns).step_by(lanes as usize).map(|column| column.min(columns - lanes)) {
            for row in (0..rows).step_by(height as usize).map(|row| row.min(rows - height).max(0)) {
                let mut square = Fragment::<T::Word, Times<T::Lanes<B>, T::Lanes<B>>>::zero();
                unroll!(B, T::Lanes<B>, |line| {
                    let words = T::words(
                        thread,
                        #[inline(always)]
                        |below| from((row + line as i32 * in_word + below).min(rows - 1), column).load(),
                    );
                    square.set_part::<T::Lanes<B>>(line, words);
                });
                thread.transpose(&mut square);
                if rows < height {
                    // A copy, since indexing at run time would keep the square itself out of registers.
                    let staged = square;
                    for (line, elements) in
                        (0..).zip(bytemuck::cast_slice::<_, T>(&staged[..]).chunks_exact(height as usize))
                    {
                        (0..rows).zip(elements).for_each(|(row, &element)| to(row, column + line).write(element));
                    }
                    continue;
                }
                // Stores that miss the cache wait for each other, so the next square's lines are fetched now.
                unroll!(B, T::Lanes<B>, |line| {
                    thread.prefetch_to_l2(to(row + SIDE, column + line as i32).address());
                });
                repeat!(thread, T::Lanes<B>, |line| to(row, column + line as i32)
                    .cast::<T::Word>()
                    .store(square.part::<T::Lanes<B>>(line)));
            }
        }
    }
}
