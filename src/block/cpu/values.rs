//! A tile's elements, and the memory that each thread keeps for them.

use std::cell::{RefCell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::{ptr, slice};

use typenum::{U0, U256, U257};

use crate::backend::{Simd, repeat};
use crate::block::matrix::GlobalMatrix;
use crate::rule::rule;
use crate::shape::{Bit, Extent, Least, Natural, Over, Times};
use crate::tensor::{Element, Fragment};
use crate::unroll;

#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "it is reached through pointers")] UnsafeCell<[u8; 64]>);

thread_local! {
    /// The thread's buffers, by the logarithm of their length. A buffer is free if nothing else refers to it.
    static POOL: RefCell<[Vec<Rc<[CacheLine]>>; 64]> = const { RefCell::new([const { Vec::new() }; 64]) };
}

/// The first free memory of this size, which is the likeliest to be in the cache.
fn take(bytes: usize) -> Rc<[CacheLine]> {
    let lines = bytes.div_ceil(size_of::<CacheLine>()).next_power_of_two();
    POOL.with_borrow_mut(|pool| {
        let class = &mut pool[lines.ilog2() as usize];
        class.iter().find(|memory| Rc::strong_count(memory) == 1).cloned().unwrap_or_else(|| {
            let memory = Rc::from_iter((0..lines).map(|_| CacheLine(UnsafeCell::new([0; 64]))));
            class.push(Rc::clone(&memory));
            memory
        })
    })
}

#[track_caller]
const fn bytes(rows: usize, columns: usize, size: usize) -> usize {
    let elements = rows.saturating_mul(columns);
    rule!(elements > 0 && elements <= 1 << 28, "a tile has 1 to 2^28 elements, but this is {} x {}", rows, columns);
    elements * size
}

const NO_MEMORY: ManuallyDrop<Option<Rc<[CacheLine]>>> = ManuallyDrop::new(None);

/// How many elements a tile keeps in an array of its own: all of them if it is small, and otherwise none.
pub type InlineLength<R, C> =
    <<Over<Times<R, C>, U257> as Natural>::IsPositive as Bit>::Pick<U0, <Times<R, C> as Extent>::Number>;

/// `R` contiguous rows of `C` elements: in an array, in the pool or in an input.
pub struct Values<T: Element, R: Extent, C: Extent> {
    own: Fragment<T, InlineLength<R, C>>,
    first: *mut T,
    pitch: i32,
    /// A large tile's buffer. It is dropped by hand, since a destructor would keep a small tile out of registers.
    memory: ManuallyDrop<Option<Rc<[CacheLine]>>>,
}

impl<T: Element, R: Extent, C: Extent> Drop for Values<T, R, C> {
    #[inline(always)]
    fn drop(&mut self) {
        if const { !Self::IS_SMALL } {
            *self.memory = None;
        }
    }
}

impl<T: Element, R: Extent, C: Extent> Clone for Values<T, R, C> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { memory: if const { Self::IS_SMALL } { NO_MEMORY } else { self.memory.clone() }, ..*self }
    }
}

impl<T: Element, R: Extent, C: Extent> Values<T, R, C> {
    pub(super) const IS_SMALL: bool = InlineLength::<R, C>::VALUE > 0;

    /// The tile that `fill` writes, row by row, over arbitrary elements.
    #[inline(always)]
    pub(super) fn new(fill: impl FnOnce(&mut [T])) -> Self {
        let mut values =
            Self { own: Fragment::zero(), first: ptr::null_mut(), pitch: C::VALUE as i32, memory: NO_MEMORY };
        fill(if const { Self::IS_SMALL } {
            &mut values.own
        } else {
            values.first = values
                .memory
                .insert(take(const { bytes(R::VALUE, C::VALUE, size_of::<T>()) }))
                .as_ptr()
                .cast_mut()
                .cast();
            // SAFETY: the memory is free, aligned and long enough, and any bits are elements.
            unsafe { slice::from_raw_parts_mut(values.first, R::VALUE * C::VALUE) }
        });
        values
    }

    /// The tile of which `fill` writes each row in turn.
    #[inline(always)]
    pub(super) fn by_rows(mut fill: impl FnMut(usize, &mut [T])) -> Self {
        Self::new(
            #[inline(always)]
            |to| {
                for row in 0..R::VALUE {
                    fill(row, &mut to[row * C::VALUE..][..C::VALUE]);
                }
            },
        )
    }

    /// The small tile, in registers, whose elements are `element(index)`.
    #[inline(always)]
    pub(super) fn small(thread: impl Simd, element: impl Fn(usize) -> T) -> Self {
        let mut own = Fragment::zero();
        repeat!(thread, InlineLength<R, C>, |index| own[index] = element(index));
        Self::of(thread, own)
    }

    /// The small tile that has these elements, in registers.
    #[inline(always)]
    pub(super) fn of(thread: impl Simd, own: Fragment<T, InlineLength<R, C>>) -> Self {
        Self { own: thread.in_registers(own), first: ptr::null_mut(), pitch: C::VALUE as i32, memory: NO_MEMORY }
    }

    /// The tile whose rows start `pitch` apart from `first` on. A large one stays where it is.
    ///
    /// # Safety
    ///
    /// The rows must be readable. Unless the tile is small, they must stay as they are during the launch.
    #[inline(always)]
    pub(super) unsafe fn at<B: Simd>(thread: B, first: *mut T, pitch: i32) -> Self {
        let mut own = Fragment::zero();
        if const { !Self::IS_SMALL } {
            return Self { own, first, pitch, memory: NO_MEMORY };
        }
        unroll!(B, Least<R, U256>, |row| {
            // SAFETY: the caller vouches for the row.
            let from = unsafe { slice::from_raw_parts(first.offset(row as isize * pitch as isize), C::VALUE) };
            own[row * C::VALUE..][..C::VALUE].copy_from_slice(from);
        });
        Self::of(thread, own)
    }

    /// The same elements, where `U` is another name for `T`.
    #[inline(always)]
    pub(super) fn recast<U: Element>(&self) -> Values<U, R, C> {
        let memory = if const { Self::IS_SMALL } { NO_MEMORY } else { self.memory.clone() };
        assert!(size_of::<T>() == size_of::<U>());
        // SAFETY: the arrays have the same size, and any bits are elements.
        let own = unsafe { core::mem::transmute_copy(&self.own) };
        Values { own, first: self.first.cast(), pitch: self.pitch, memory }
    }

    /// All the elements of a small tile.
    #[inline(always)]
    pub(super) fn own(&self) -> &Fragment<T, InlineLength<R, C>> {
        &self.own
    }

    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> &[T] {
        if const { Self::IS_SMALL } {
            return &self.own[row * C::VALUE..][..C::VALUE];
        }
        assert!(row < R::VALUE);
        // SAFETY: the row lies in an input, which outlasts the program, or in memory that changes only while it is
        // unshared.
        unsafe { slice::from_raw_parts(self.first.offset(row as isize * self.pitch as isize), C::VALUE) }
    }

    /// The tile as a matrix with no negative stride. It may be read until the tile is next used or moved, and with
    /// `is_written` written.
    pub(super) fn matrix(&mut self, is_written: bool) -> GlobalMatrix<T> {
        let is_shared = self.memory.as_ref().is_none_or(|memory| Rc::strong_count(memory) > 2);
        if !Self::IS_SMALL && (self.pitch < 0 || is_written && is_shared) {
            *self = Self::by_rows(|row, to| to.copy_from_slice(self.row(row)));
        }
        let first = if Self::IS_SMALL { self.own.as_mut_ptr() } else { self.first };
        GlobalMatrix::new(first.expose_provenance() as u64, 0, [self.pitch, 1], [R::VALUE as i32, C::VALUE as i32])
    }
}
