//! Tiles between registers and global memory.

use core::hint::cold_path;
use core::marker::PhantomData;

use bytemuck::{bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};
use typenum::{U2, U4, U8};

use super::GpuBlock;
use super::spread::{Plan, Shape};
use crate::backend::{Address, GlobalMut, Hopper, Pointer, Site};
use crate::block::matrix::{GlobalMatrix, moved};
use crate::shape::{Count, Over, Times};
use crate::tensor::{Element, Fragment};
use crate::unroll;

/// A thread's accesses to a tile of the shape `S`, where they are aligned.
struct Accesses<T, S>(PhantomData<(T, S)>);

impl<T, S: Shape> Accesses<T, S> {
    const LENGTH: usize = {
        let (run, widest) = (S::AXES[1].run as usize, 16 / size_of::<T>());
        if run < widest { run } else { widest }
    };
}

impl<T, S: Shape> Count for Accesses<T, S> {
    const COUNT: usize = S::Length::COUNT / Self::LENGTH;
}

/// A thread's elements, packed in 32-bit words. The paths that load a tile join in this form, or else the compiler
/// would give each 16-bit element a register.
type Words<T, S> = Fragment<u32, Over<crate::shape::Plus<Times<<S as Shape>::Length, Bytes<T>>, U4>, U4>>;
type Bytes<T> = Over<typenum::U16, <T as Element>::PerVector>;

/// Steps through a thread's elements of a tile. Each address comes from the one before, so that a loop over tiles does
/// not keep a register for every offset.
struct Cursor<'a, B: Hopper, T, S> {
    matrix: GlobalMatrix<T>,
    first: [i32; 2],
    /// For a gather, the matrix's row for each of the thread's rows. These replace the rows from `first` on.
    rows: Option<&'a [i32]>,
    line: GlobalMut<B, T>,
    pointer: GlobalMut<B, T>,
    shape: PhantomData<S>,
}

impl<'a, B: Hopper, T: Element, S: Shape> Cursor<'a, B, T, S> {
    #[inline]
    fn new(thread: B, matrix: GlobalMatrix<T>, origin: [i32; 2], rows: Option<&'a [i32]>) -> Self {
        let first = moved(origin, S::place(thread.thread_index(), 0));
        let pointer = matrix.pointer(thread, first);
        Self { matrix, first, rows, line: pointer, pointer, shape: PhantomData }
    }

    /// The address of the element `index`, which is `step` after the last one, and whether it lies in the matrix.
    #[inline]
    fn advance(&mut self, index: usize, step: usize) -> (B::GlobalAddress, bool) {
        let ([down, along], [row, column], matrix) = (const { S::AXES }, S::split(index), self.matrix);
        let mut place = moved(self.first, [down.distance(row), along.distance(column)]);
        if let Some(rows) = self.rows {
            place[0] = rows[row];
            self.line = matrix.pointer(self.line.thread(), [place[0], self.first[1]]);
        } else if column == 0 && row > 0 {
            self.line = self.line.offset(matrix.distance(0, down.distance(row) - down.distance(row - 1)));
        }
        self.pointer = match column {
            0 => self.line,
            _ => self.pointer.offset(matrix.distance(1, along.distance(column) - along.distance(column - step))),
        };
        (self.pointer.address(), matrix.contains(place))
    }
}

impl<B: Hopper, P: Plan> GpuBlock<B, P> {
    #[inline]
    pub(super) fn load_element<T: Element, const READ_ONLY: bool>(
        self,
        site: Site,
        from: GlobalMatrix<T>,
        place: [i32; 2],
        fill: T,
    ) -> T {
        let mut value = [fill];
        from.pointer(self.thread, place).address().load_over::<T, READ_ONLY>(site, &mut value, from.contains(place));
        value[0]
    }

    #[inline]
    pub(super) fn load_tile<T: Element, S: Shape, const READ_ONLY: bool>(
        self,
        site: Site,
        from: GlobalMatrix<T>,
        origin: [i32; 2],
        rows: Option<&[i32]>,
        fill: T,
    ) -> Fragment<T, S::Length> {
        let (length, mut values) = (Accesses::<T, S>::LENGTH, Fragment::<T, S::Length>::zero());
        unroll!(B, S::Length, |index| values[index] = fill);
        let words = if const { Accesses::<T, S>::LENGTH > 1 } && from.has_vectors(self.thread, origin[1], length) {
            let mut cursor = Cursor::<B, T, S>::new(self.thread, from.contiguous(), origin, rows);
            unroll!(B, Accesses<T, S>, |access| {
                let (address, is_inside) = cursor.advance(access * length, length);
                address.load_over::<T, READ_ONLY>(site, &mut values[access * length..][..length], is_inside);
            });
            self.packed::<T, S>(values)
        } else if const { Accesses::<T, S>::LENGTH >= 4 } {
            cold_path();
            // The loop stays rolled, which keeps this path from setting the program's registers and size.
            let mut words = Words::<T, S>::zero();
            for element in 0..self.thread.pin(length as u32) as i32 {
                self.thread.keep_rolled();
                let mut cursor = Cursor::<B, T, S>::new(self.thread, from, moved(origin, [0, element]), rows);
                unroll!(B, Accesses<T, S>, |access| {
                    let ((address, is_inside), mut value) = (cursor.advance(access * length, length), [fill]);
                    address.load_over::<T, READ_ONLY>(site, &mut value, is_inside);
                    Self::shift::<T, S>(&mut words, access, value[0]);
                });
            }
            words
        } else {
            let mut cursor = Cursor::<B, T, S>::new(self.thread, from, origin, rows);
            unroll!(B, S::Length, |index| {
                let (address, is_inside) = cursor.advance(index, 1);
                address.load_over::<T, READ_ONLY>(site, &mut values[index..=index], is_inside);
            });
            if const { Accesses::<T, S>::LENGTH == 1 } {
                return values;
            }
            self.packed::<T, S>(values)
        };
        cast_slice_mut::<T, u8>(&mut values).copy_from_slice(&cast_slice(&words)[..S::Length::COUNT * size_of::<T>()]);
        values
    }

    #[inline]
    fn packed<T: Element, S: Shape>(self, values: Fragment<T, S::Length>) -> Words<T, S> {
        let mut words = Words::<T, S>::zero();
        cast_slice_mut::<u32, u8>(&mut words)[..S::Length::COUNT * size_of::<T>()].copy_from_slice(cast_slice(&values));
        words
    }

    #[inline]
    pub(super) fn store_tile<T: Element, S: Shape>(
        self,
        site: Site,
        to: GlobalMatrix<T>,
        origin: [i32; 2],
        values: Fragment<T, S::Length>,
    ) {
        let (thread, length) = (self.thread.thread_index(), Accesses::<T, S>::LENGTH);
        let is_first_copy = S::is_first_copy(thread);
        if const { Self::stores_by_quad::<T, S>() } && to.has_vectors(self.thread, origin[1], 8) {
            let (words, origin) = (self.packed::<T, S>(values), moved(origin, [0, 6 * (thread as i32 % 4)]));
            let mut cursor = Cursor::<B, T, S>::new(self.thread, to.contiguous(), origin, None);
            unroll!(B, Over<S::Length, U8>, |vector| {
                let (address, is_inside) = cursor.advance(8 * vector, 8);
                let words = self.transposed_in_quad(site, words.part(vector));
                address.store_if::<T>(site, cast_slice(&words), is_first_copy & is_inside);
            });
        } else if const { Accesses::<T, S>::LENGTH > 1 && !Self::stores_by_quad::<T, S>() }
            && to.has_vectors(self.thread, origin[1], length)
        {
            let mut cursor = Cursor::<B, T, S>::new(self.thread, to.contiguous(), origin, None);
            unroll!(B, Accesses<T, S>, |access| {
                let (address, is_inside) = cursor.advance(access * length, length);
                address.store_if(site, &values[access * length..][..length], is_first_copy & is_inside);
            });
        } else if const { Accesses::<T, S>::LENGTH >= 4 } {
            cold_path();
            let mut words = self.packed::<T, S>(values);
            for element in 0..self.thread.pin(length as u32) as i32 {
                self.thread.keep_rolled();
                let mut cursor = Cursor::<B, T, S>::new(self.thread, to, moved(origin, [0, element]), None);
                unroll!(B, Accesses<T, S>, |access| {
                    let (address, is_inside) = cursor.advance(access * length, length);
                    let value = Self::shift::<T, S>(&mut words, access, T::zero());
                    address.store_if(site, &[value], is_first_copy & is_inside);
                });
            }
        } else {
            let mut cursor = Cursor::<B, T, S>::new(self.thread, to, origin, None);
            unroll!(B, S::Length, |index| {
                let (address, is_inside) = cursor.advance(index, 1);
                address.store_if(site, &[values[index]], is_first_copy & is_inside);
            });
        }
    }

    /// Takes the first element out of the vector of this `access`, and puts `last` in after the others.
    #[inline]
    fn shift<T: Element, S: Shape>(words: &mut [u32], access: usize, last: T) -> T {
        let (count, size) = (Accesses::<T, S>::LENGTH * size_of::<T>() / 4, size_of::<T>());
        let (words, mut first, mut incoming) = (&mut words[access * count..][..count], T::zero(), 0_u32);
        bytes_of_mut(&mut first).copy_from_slice(&bytes_of(&words[0])[..size]);
        bytes_of_mut(&mut incoming)[..size].copy_from_slice(bytes_of(&last));
        unroll!(B, U4, |index| if index < count {
            let next = if index + 1 < count { words[index + 1] } else { incoming };
            words[index] = if size == 4 { next } else { words[index] >> (8 * size) | next << (32 - 8 * size) };
        });
        first
    }

    /// Whether four lanes exchange results before a store. An accumulator's pairs of 16-bit results would fill only
    /// half of each sector.
    const fn stores_by_quad<T, S: Shape>() -> bool {
        <P::HasMma as typenum::Bit>::BOOL && size_of::<T>() == 2 && S::AXES[1].held() >= 8
    }

    /// Word `j` of lane `i` in each quad of four lanes becomes word `i` of lane `j`.
    #[inline]
    fn transposed_in_quad(self, site: Site, mut words: Fragment<u32, U4>) -> Fragment<u32, U4> {
        let lane = self.thread.thread_index();
        unroll!(B, U2, |step| unroll!(B, U2, |pair| {
            let (bit, low) = (1 << step, pair << (1 - step));
            let (is_high, [first, second]) = (lane & bit as u32 != 0, [words[low], words[low + bit]]);
            let received = self.thread.exchange(site, if is_high { first } else { second }, lane ^ bit as u32);
            [words[low], words[low + bit]] = if is_high { [received, second] } else { [first, received] };
        }));
        words
    }
}
