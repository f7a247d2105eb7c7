//! The handle and the addresses that a kernel gets on a CPU.

use std::ptr;
use std::sync::atomic::{self, AtomicU32};

use super::portable;
use super::register::{Registers, get, set};
use super::vectors::Vectors;
use crate::backend::atomic::{AtomicOperation, Ordering};
use crate::backend::{Address, Backend, Dim3, Site, Window};
use crate::shape::Extent;
use crate::tensor::{Element, Float, FloatKind, Fragment, Scalar};
use crate::{Sealed, unroll};

/// A block's index, its grid and its shared memory.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub index: Dim3,
    pub grid: Dim3,
    pub shared: *mut u8,
}

/// The only thread of a block.
#[derive(Clone, Copy)]
pub struct SimdThread<V> {
    pub(super) vectors: V,
    pub(super) block: Block,
}

#[derive(Clone, Copy)]
pub struct HostAddress<V> {
    vectors: V,
    pub(super) pointer: *mut u8,
}

impl<V> Sealed for SimdThread<V> {}

impl<V: Vectors> Backend for SimdThread<V> {
    const VECTOR_BYTES: usize = size_of::<V::Register>();
    type GlobalAddress = HostAddress<V>;
    type SharedAddress = HostAddress<V>;

    #[inline(always)]
    fn global_address(self, raw: u64) -> HostAddress<V> {
        HostAddress { vectors: self.vectors, pointer: ptr::with_exposed_provenance_mut(raw as usize) }
    }

    #[inline(always)]
    fn shared_address(self) -> HostAddress<V> {
        HostAddress { vectors: self.vectors, pointer: self.block.shared }
    }

    /// A debug build keeps the loop, since its checks, unrolled, take minutes to compile.
    #[cfg(debug_assertions)]
    #[inline(always)]
    fn unroll<N: crate::shape::Count>(mut body: impl FnMut(usize)) {
        for index in 0..N::COUNT {
            body(index);
        }
    }

    #[inline(always)]
    fn thread_index(self) -> u32 {
        0
    }

    #[inline(always)]
    fn block_index(self) -> Dim3 {
        self.block.index
    }

    #[inline(always)]
    fn grid(self) -> Dim3 {
        self.block.grid
    }

    #[inline(always)]
    fn barrier(self) {}

    #[inline(always)]
    fn require(self, holds: bool, requirement: &'static str) {
        assert!(holds, "the kernel requires that {requirement}");
    }

    #[inline(always)]
    fn multiply_add<T: Scalar, N: Extent>(
        self,
        factor: T,
        values: Fragment<T, N>,
        mut sums: Fragment<T, N>,
    ) -> Fragment<T, N> {
        if const { (N::VALUE * size_of::<T>()).is_multiple_of(Self::VECTOR_BYTES) } {
            let factor = self.vectors.splat(factor);
            unroll!(Self, Registers<V::Register, T, N>, |index| {
                let sum = self.vectors.multiply_add::<T>(factor, get(&values, index), get(&sums, index));
                set(&mut sums, index, sum);
            });
        } else {
            unroll!(Self, N, |index| sums[index] = self.fma(factor, values[index], sums[index]));
        }
        sums
    }

    #[inline(always)]
    fn fma<T: Scalar>(self, a: T, b: T, c: T) -> T {
        portable::multiply_add::<V, T>(a, b, c)
    }

    #[inline(always)]
    fn to_f32<T: Float, N: Extent>(self, values: Fragment<T, N>) -> Fragment<f32, N> {
        let mut wide = Fragment::zero();
        unroll!(Self, Registers<V::Register, f32, N>, |index| match T::KIND {
            FloatKind::F32 => set::<V::Register, _, _>(&mut wide, index, get(&values, index)),
            _ => set(&mut wide, index, self.vectors.to_f32::<T>(get(&values, index))),
        });
        wide
    }

    #[inline(always)]
    fn round_to<T: Float, N: Extent>(self, values: Fragment<f32, N>) -> Fragment<T, N> {
        let mut narrow = Fragment::zero();
        unroll!(Self, Registers<V::Register, f32, N>, |index| match T::KIND {
            FloatKind::F32 => set::<V::Register, _, _>(&mut narrow, index, get(&values, index)),
            _ => set(&mut narrow, index, self.vectors.round_to::<T>(get(&values, index))),
        });
        narrow
    }

    #[inline(always)]
    fn rsqrt(self, value: f32) -> f32 {
        value.sqrt().recip()
    }

    #[inline(always)]
    fn exact_fma(self, a: f32, b: f32, c: f32) -> f32 {
        if V::FUSES { self.fma(a, b, c) } else { (f64::from(a) * f64::from(b) + f64::from(c)) as f32 }
    }

    #[inline(always)]
    fn square_root(self, x: f32) -> f32 {
        x.sqrt()
    }
}

impl<V: Vectors> Address for HostAddress<V> {
    #[inline(always)]
    fn offset(self, bytes: i64) -> Self {
        Self { pointer: self.pointer.wrapping_offset(bytes as isize), ..self }
    }

    #[inline(always)]
    fn misalignment(self) -> u32 {
        (self.pointer.addr() % 16) as u32
    }

    #[inline(always)]
    fn load_if<T: Element>(self, _: Site, into: &mut [T], enabled: bool) {
        // SAFETY: the launch vouches for the address. `into` is the kernel's own, and zero bits are valid elements.
        unsafe {
            if enabled {
                ptr::copy_nonoverlapping(self.pointer, into.as_mut_ptr().cast::<u8>(), size_of_val(into));
            } else {
                ptr::copy_nonoverlapping([0u8; 64].as_ptr(), into.as_mut_ptr().cast(), size_of_val(into));
            }
        }
    }

    #[inline(always)]
    fn load_window<T: Element>(self, site: Site, into: &mut [T], window: Window) {
        if into.len() == 1 {
            self.load_if(site, into, window.contains(0));
        } else if is_whole(window, into.len()) {
            self.load(site, into);
        } else {
            // SAFETY: the launch vouches for the elements in the window.
            unsafe { self.vectors.load_window(self.pointer.cast(), into, window) }
        }
    }

    #[inline(always)]
    fn store_if<T: Element>(self, _: Site, from: &[T], enabled: bool) {
        if enabled {
            // SAFETY: the launch vouches for the address, and `from` is the kernel's own.
            unsafe { ptr::copy_nonoverlapping(from.as_ptr().cast(), self.pointer, size_of_val(from)) }
        }
    }

    #[inline(always)]
    fn store_window<T: Element>(self, site: Site, from: &[T], window: Window) {
        if from.len() == 1 {
            self.store_if(site, from, window.contains(0));
        } else if is_whole(window, from.len()) {
            self.store(site, from);
        } else {
            // SAFETY: the launch vouches for the elements in the window.
            unsafe { self.vectors.store_window(self.pointer.cast(), from, window) }
        }
    }

    #[inline(always)]
    fn atomic(self, _: Site, operation: AtomicOperation, _: Ordering) -> u32 {
        // SAFETY: the launch vouches that the word is in bounds, aligned, and free of races with plain accesses.
        let word = unsafe { AtomicU32::from_ptr(self.pointer.cast()) };
        let strongest = atomic::Ordering::SeqCst;
        word.fetch_update(strongest, strongest, |old| operation.apply(old)).unwrap_or_else(|old| old)
    }

    #[inline(always)]
    fn prefetch(self) {
        self.vectors.prefetch(self.pointer);
    }
}

#[inline(always)]
fn is_whole(window: Window, length: usize) -> bool {
    u64::from(window.first.cast_unsigned()) + length as u64 <= u64::from(window.line_length)
}
