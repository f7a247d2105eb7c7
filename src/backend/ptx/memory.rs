//! Loads, stores and atomics, in global and shared memory.

use core::arch::asm;
use core::ptr;

use typenum::U16;

use crate::backend::atomic::{AtomicOperation, Ordering};
use crate::backend::{Address, Site, Window};
use crate::shape::unroll;
use crate::tensor::Element;

#[derive(Clone, Copy)]
pub struct GlobalAddress(pub(super) u64);

#[derive(Clone, Copy)]
pub struct SharedAddress(pub(super) u32);

/// Calls `$emit!` with the suffix and the registers of an access as wide as `$elements`.
macro_rules! by_size {
    ($elements:expr, $emit:ident!($($argument:tt)*)) => {
        match size_of_val($elements) {
            1 => $emit!($($argument)*, ".u8", reg16, u8, u16, "{0}", a),
            2 => $emit!($($argument)*, ".b16", reg16, u16, u16, "{0}", a),
            4 => $emit!($($argument)*, ".b32", reg32, u32, u32, "{0}", a),
            8 => $emit!($($argument)*, ".v2.b32", reg32, u32, u32, "{{{0}, {1}}}", a, b),
            16 => $emit!($($argument)*, ".v4.b32", reg32, u32, u32, "{{{0}, {1}, {2}, {3}}}", a, b, c, d),
            _ => unreachable!(),
        }
    };
}

/// An instruction that runs only if `enabled` is not 0, or always if there is no such operand.
macro_rules! guarded {
    ([] $($text:expr),*) => { concat!($($text),*) };
    ([$enabled:expr] $($text:expr),*) => { concat!("{{ .reg .pred p; setp.ne.u32 p, {enabled}, 0; @p ", $($text,)* " }}") };
}

/// A load that may not run takes its registers `inout`, so that they stay zero.
macro_rules! emit_load {
    ($space:literal, $class:ident, $address:expr, $into:expr, $direction:ident, [$($enabled:expr)?],
     $suffix:literal, $word_class:ident, $word:ty, $register:ty, $operands:literal, $($name:ident),*) => {{
        $(#[allow(unused_assignments)] let mut $name: $register = 0;)*
        asm!(
            guarded!([$($enabled)?] "ld.", $space, $suffix, " ", $operands, ", [{address}];"),
            $($direction($word_class) $name,)*
            address = in($class) $address,
            $(enabled = in(reg32) u32::from($enabled),)?
            options(nostack, readonly),
        );
        ptr::write_unaligned($into.as_mut_ptr().cast(), [$($name as $word),*]);
    }};
}

/// A predicated load that leaves the registers as they are unless it runs.
macro_rules! emit_load_over {
    ($space:literal, $class:ident, $address:expr, $into:expr, $enabled:expr, [$($pure:ident)?],
     $suffix:literal, $word_class:ident, $word:ty, $register:ty, $operands:literal, $($name:ident),*) => {{
        let [$($name),*]: [$word; _] = ptr::read_unaligned($into.as_ptr().cast());
        $(let mut $name = <$register>::from($name);)*
        asm!(
            guarded!([$enabled] "ld.", $space, $suffix, " ", $operands, ", [{address}];"),
            $(inout($word_class) $name,)*
            address = in($class) $address,
            enabled = in(reg32) u32::from($enabled),
            options(nostack, readonly $(, $pure)?),
        );
        ptr::write_unaligned($into.as_mut_ptr().cast(), [$($name as $word),*]);
    }};
}

macro_rules! emit_store {
    ($space:literal, $class:ident, $address:expr, $from:expr, [$($enabled:expr)?],
     $suffix:literal, $word_class:ident, $word:ty, $register:ty, $operands:literal, $($name:ident),*) => {{
        let [$($name),*]: [$word; _] = ptr::read_unaligned($from.as_ptr().cast());
        asm!(
            guarded!([$($enabled)?] "st.", $space, $suffix, " [{address}], ", $operands, ";"),
            $(in($word_class) <$register>::from($name),)*
            address = in($class) $address,
            $(enabled = in(reg32) u32::from($enabled),)?
            options(nostack),
        );
    }};
}

/// Loads and stores are only `#[inline]`, so that LLVM copies just the arm for their size into a kernel.
macro_rules! address {
    ($name:ident, $space:literal, $read_only_space:literal, $class:ident) => {
        impl Address for $name {
            #[inline(always)]
            fn offset(self, bytes: i64) -> Self {
                Self(self.0.wrapping_add(bytes as _))
            }

            #[inline(always)]
            fn misalignment(self) -> u32 {
                self.0 as u32 % 16
            }

            #[inline]
            fn load<T: Element>(self, _: Site, into: &mut [T]) {
                // SAFETY: the launch vouches for the address, and the registers are just the size of `into`.
                unsafe { by_size!(into, emit_load!($space, $class, self.0, into, out, [])) }
            }

            #[inline]
            fn load_if<T: Element>(self, _: Site, into: &mut [T], enabled: bool) {
                // SAFETY: as in `load`.
                unsafe { by_size!(into, emit_load!($space, $class, self.0, into, inout, [enabled])) }
            }

            #[inline]
            fn load_over<T: Element, const READ_ONLY: bool>(self, _: Site, into: &mut [T], enabled: bool) {
                // SAFETY: as in `load`. Memory that is never written gives the same value each time.
                unsafe {
                    if READ_ONLY {
                        by_size!(into, emit_load_over!($read_only_space, $class, self.0, into, enabled, [pure]))
                    } else {
                        by_size!(into, emit_load_over!($space, $class, self.0, into, enabled, []))
                    }
                }
            }

            #[inline]
            fn load_window<T: Element>(self, site: Site, into: &mut [T], window: Window) {
                for_each_element(
                    into.len(),
                    #[inline(always)]
                    |index| {
                        let address = self.offset((index * size_of::<T>()) as i64);
                        address.load_if(site, &mut into[index..][..1], window.contains(index));
                    },
                );
            }

            #[inline]
            fn store<T: Element>(self, _: Site, from: &[T]) {
                // SAFETY: the launch vouches for the address, and the registers are just the size of `from`.
                unsafe { by_size!(from, emit_store!($space, $class, self.0, from, [])) }
            }

            #[inline]
            fn store_if<T: Element>(self, _: Site, from: &[T], enabled: bool) {
                // SAFETY: as in `store`.
                unsafe { by_size!(from, emit_store!($space, $class, self.0, from, [enabled])) }
            }

            #[inline]
            fn store_window<T: Element>(self, site: Site, from: &[T], window: Window) {
                for_each_element(
                    from.len(),
                    #[inline(always)]
                    |index| {
                        let address = self.offset((index * size_of::<T>()) as i64);
                        address.store_if(site, &from[index..][..1], window.contains(index));
                    },
                );
            }

            #[inline(always)]
            fn atomic(self, _: Site, operation: AtomicOperation, ordering: Ordering) -> u32 {
                let old;
                fence_if(ordering.releases());
                // SAFETY: the launch vouches for the address.
                unsafe {
                    match operation {
                        AtomicOperation::Load => asm!(
                            concat!("ld.relaxed.gpu.", $space, ".b32 {}, [{}];"),
                            out(reg32) old, in($class) self.0, options(nostack),
                        ),
                        AtomicOperation::AddInteger(value) => asm!(
                            concat!("atom.relaxed.gpu.", $space, ".add.u32 {}, [{}], {};"),
                            out(reg32) old, in($class) self.0, in(reg32) value, options(nostack),
                        ),
                        AtomicOperation::AddFloat(value) => asm!(
                            concat!("atom.relaxed.gpu.", $space, ".add.f32 {}, [{}], {};"),
                            out(reg32) old, in($class) self.0, in(reg32) value, options(nostack),
                        ),
                        AtomicOperation::Swap(new) => asm!(
                            concat!("atom.relaxed.gpu.", $space, ".exch.b32 {}, [{}], {};"),
                            out(reg32) old, in($class) self.0, in(reg32) new, options(nostack),
                        ),
                        AtomicOperation::CompareSwap { expected, new } => asm!(
                            concat!("atom.relaxed.gpu.", $space, ".cas.b32 {}, [{}], {}, {};"),
                            out(reg32) old, in($class) self.0, in(reg32) expected, in(reg32) new, options(nostack),
                        ),
                    }
                }
                fence_if(ordering.acquires());
                old
            }
        }
    };
}

address!(GlobalAddress, "global", "global.nc", reg64);
address!(SharedAddress, "shared", "shared", reg32);

/// Unrolls over the elements of one access, of which there are at most 16.
#[inline(always)]
fn for_each_element(length: usize, mut body: impl FnMut(usize)) {
    unroll::<U16>(
        #[inline(always)]
        |index| {
            if index < length {
                body(index);
            }
        },
    );
}

#[inline(always)]
fn fence_if(needed: bool) {
    if needed {
        // SAFETY: a fence only orders other accesses.
        unsafe { asm!("fence.acq_rel.gpu;", options(nostack)) }
    }
}
