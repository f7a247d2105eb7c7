//! Moves between a fragment's elements and the registers that instructions take. None of it is left in optimised code.

use std::marker::PhantomData;
use std::ptr;

use bytemuck::Pod;

use crate::shape::{Count, Extent};
use crate::tensor::{Element, Fragment};

/// The registers of type `R` that `N` elements of `T` take.
pub struct Registers<R, T, N>(PhantomData<(R, T, N)>);

impl<R, T, N: Extent> Count for Registers<R, T, N> {
    const COUNT: usize = (N::VALUE * size_of::<T>()).div_ceil(size_of::<R>());
}

/// Register `index` of `fragment`, with zeros past its end.
#[inline(always)]
pub fn get<R: Pod, T: Element, N: Extent>(fragment: &Fragment<T, N>, index: usize) -> R {
    let (mut register, length) = (R::zeroed(), bytes_in::<R, T, N>(index));
    // SAFETY: `bytes_in` keeps to both, and any bits are a valid `R`.
    unsafe {
        let start = ptr::from_ref(fragment).cast::<R>().add(index);
        ptr::copy_nonoverlapping(start.cast::<u8>(), (&raw mut register).cast(), length);
    }
    register
}

/// Sets register `index` of `fragment`, as far as that goes.
#[inline(always)]
pub fn set<R: Pod, T: Element, N: Extent>(fragment: &mut Fragment<T, N>, index: usize, register: R) {
    let length = bytes_in::<R, T, N>(index);
    // SAFETY: `bytes_in` keeps to both, and any bits are valid elements.
    unsafe {
        let start = ptr::from_mut(fragment).cast::<R>().add(index);
        ptr::copy_nonoverlapping((&raw const register).cast(), start.cast::<u8>(), length);
    }
}

#[inline(always)]
fn bytes_in<R, T, N: Extent>(index: usize) -> usize {
    assert!(index < Registers::<R, T, N>::COUNT);
    let rest = const { N::VALUE * size_of::<T>() % size_of::<R>() };
    if rest != 0 && index + 1 == Registers::<R, T, N>::COUNT { rest } else { size_of::<R>() }
}

/// The same bits as another type of the same size. Unlike `bytemuck::cast` it is always inlined, and unlike
/// `transmute` it compiles in a branch for another size.
#[inline(always)]
pub fn bits<From: Pod, To: Pod>(value: From) -> To {
    assert!(size_of::<From>() == size_of::<To>());
    // SAFETY: the sizes are equal, and any bits are a valid `To`.
    unsafe { (&raw const value).cast::<To>().read_unaligned() }
}
