//! What an instruction set supplies. Everything here works on one register.

use std::ops::Range;
use std::ptr;

use bytemuck::Pod;

use crate::backend::Window;
use crate::shape::Extent;
use crate::tensor::{Element, Float, Scalar};

/// One instruction set. A value proves that this CPU has it.
pub trait Vectors: Copy {
    type Register: Pod;

    /// Half of a register, which widens to a whole one.
    type Half: Pod;

    /// The lanes of 4 bytes in a register.
    type Singles: Extent;

    /// The lanes of 8 bytes in a register.
    type Doubles: Extent;

    /// An eighth of the number of registers.
    type Octets: Extent;

    /// Whether a multiply-add is rounded once.
    const FUSES: bool = true;

    /// Runs `body`, which must be inlined, as a function of its own that has these instructions.
    fn enable(self, body: impl FnOnce());

    /// Calls `body`, which must be inlined, from a function that has these instructions and is itself `#[inline]`.
    #[inline]
    fn call(self, body: &mut impl FnMut(usize), index: usize) {
        body(index);
    }

    /// Returns `register`, which the compiler can then no longer split into lanes.
    #[inline(always)]
    fn whole(self, register: Self::Register) -> Self::Register {
        register
    }

    fn splat<T: Scalar>(self, value: T) -> Self::Register;

    /// `a * b + c` in each lane.
    fn multiply_add<T: Scalar>(self, a: Self::Register, b: Self::Register, c: Self::Register) -> Self::Register;

    /// Adds to each `i32` of `sums` the dot product of the pairs of `i16` in that lane of `a` and `b`, wrapping.
    fn dot2(self, a: Self::Register, b: Self::Register, sums: Self::Register) -> Self::Register;

    /// Whether [`dot_bytes`](Self::dot_bytes) takes the bytes of `a` as unsigned.
    const DOT_BYTES_IS_UNSIGNED: bool = false;

    /// As [`dot2`](Self::dot2), for four bytes in each lane. Only some CPUs of a level have it.
    fn dot_bytes(self, _a: Self::Register, _b: Self::Register, _sums: Self::Register) -> Self::Register {
        unreachable!("this level has no dot product of bytes")
    }

    /// The same, for sums of `f32` and pairs of `bf16`.
    fn dot_bf16(self, _a: Self::Register, _b: Self::Register, _sums: Self::Register) -> Self::Register {
        unreachable!("this level has no dot product of bf16")
    }

    fn round_to_bf16(self, _high: Self::Register, _low: Self::Register) -> Self::Register {
        unreachable!("this level has no instruction that rounds to bf16")
    }

    /// The lane of 4 bytes of `table` that the low bits of each lane of `indices` name.
    #[inline(always)]
    fn permute(self, table: Self::Register, mut indices: Self::Register) -> Self::Register {
        let (table, _) = bytemuck::bytes_of(&table).as_chunks::<4>();
        for lane in bytemuck::bytes_of_mut(&mut indices).as_chunks_mut::<4>().0 {
            *lane = table[u32::from_ne_bytes(*lane) as usize % table.len()];
        }
        indices
    }

    /// Widens `f16` or `bf16` to `f32`.
    fn to_f32<T: Float>(self, values: Self::Half) -> Self::Register;

    /// Rounds `f32` to `f16` or `bf16`.
    fn round_to<T: Float>(self, values: Self::Register) -> Self::Half;

    /// Sign-extends `i8` to `i16`.
    fn to_i16(self, values: Self::Half) -> Self::Register;

    /// Interleaves the bytes of the low halves of `a` and `b`.
    fn weave(self, a: Self::Half, b: Self::Half) -> Self::Half;

    /// Swaps the odd blocks of `a` with the even blocks of `b`. A block has `bytes`: 4, 8 and so on to half a register.
    fn exchange(self, bytes: usize, a: Self::Register, b: Self::Register) -> [Self::Register; 2];

    /// Reads the elements that `window` contains, and zeros the rest.
    ///
    /// # Safety
    ///
    /// Those elements must be readable.
    #[inline(always)]
    unsafe fn load_window<T: Element>(self, from: *const T, into: &mut [T], window: Window) {
        // SAFETY: the caller makes the same promise.
        unsafe { load_staged(from, into, window) }
    }

    /// Writes the elements that `window` contains.
    ///
    /// # Safety
    ///
    /// Those elements must be writable.
    #[inline(always)]
    unsafe fn store_window<T: Element>(self, to: *mut T, from: &[T], window: Window) {
        // SAFETY: the caller makes the same promise.
        unsafe { store_staged(to, from, window) }
    }

    #[inline(always)]
    fn prefetch(self, _: *const u8) {}

    #[inline(always)]
    fn prefetch_to_l2(self, address: *const u8) {
        self.prefetch(address);
    }
}

/// Which bytes of a vector of `length` elements lie in `window`.
#[inline(always)]
pub(super) fn bytes_within<T>(window: Window, length: usize) -> Range<usize> {
    let byte = |place: i64| (place - i64::from(window.first)).max(0).min(length as i64) as usize * size_of::<T>();
    byte(0)..byte(window.line_length.into())
}

/// A copy of variable length would pin the caller's whole fragment in memory, so it goes through this buffer.
type Staging = [u64; 8];

/// [`Vectors::load_window`] with no masked instruction.
///
/// # Safety
///
/// The elements that `window` contains must be readable.
#[inline(always)]
pub(super) unsafe fn load_staged<T: Element>(from: *const T, into: &mut [T], window: Window) {
    let (mut staging, bytes) = (Staging::default(), bytes_within::<T>(window, into.len()));
    if !bytes.is_empty() {
        let staged = staging.as_mut_ptr().cast::<u8>().wrapping_add(bytes.start);
        // SAFETY: the caller vouches for these bytes, and no vector is larger than the staging.
        unsafe { ptr::copy_nonoverlapping(from.cast::<u8>().wrapping_add(bytes.start), staged, bytes.len()) }
    }
    into.copy_from_slice(&bytemuck::cast_slice(&staging)[..into.len()]);
}

/// [`Vectors::store_window`] with no masked instruction.
///
/// # Safety
///
/// The elements that `window` contains must be writable.
#[inline(always)]
pub(super) unsafe fn store_staged<T: Element>(to: *mut T, from: &[T], window: Window) {
    let (mut staging, bytes) = (Staging::default(), bytes_within::<T>(window, from.len()));
    if !bytes.is_empty() {
        bytemuck::cast_slice_mut(&mut staging)[..from.len()].copy_from_slice(from);
        let staged = staging.as_ptr().cast::<u8>().wrapping_add(bytes.start);
        // SAFETY: the caller vouches for these bytes, which lie within the staging.
        unsafe { ptr::copy_nonoverlapping(staged, to.cast::<u8>().wrapping_add(bytes.start), bytes.len()) }
    }
}
