//! One thread's part of a tile.

use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};
use core::{fmt, mem, ptr, slice};

use generic_array::{ArrayLength, GenericArray};

use super::Element;
use crate::rule::rule;
use crate::shape::{Count, Extent, unroll};

/// An array of `N` elements in one thread's registers: that thread's part of a tile.
///
/// It dereferences to a slice. It stays in registers as long as every index into it is a constant. [`map`](Self::map)
/// and the other methods see to that, and [`unroll!`](crate::unroll) does for a loop of your own.
///
/// ```
/// use warploom::shape::Times;
/// use warploom::tensor::Fragment;
/// use warploom::typenum::{U2, U3, U6};
///
/// let fragment = Fragment::<i32, Times<U2, U3>>::from([1, 2, 3, 4, 5, 6]);
/// assert_eq!(fragment.recast::<i32, U6>()[4], 5);
/// assert_eq!(fragment.map(|value| value * value).reduce(|a, b| a + b), 91);
/// ```
///
/// # Compile-time rules
///
/// - An array converts to a fragment only if it has `N` elements.
/// - A build without debug assertions unrolls [`from_fn`](Self::from_fn), [`map`](Self::map),
///   [`zip_map`](Self::zip_map) and [`reduce`](Self::reduce), and refuses a loop of 1024 iterations or more.
#[doc(alias = "Array")]
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Fragment<T: Element, N: Extent>(N::Array<T>);

// SAFETY: it holds only elements, which are `Send` and `Sync`. Generic code cannot see that through the array's type.
unsafe impl<T: Element, N: Extent> Send for Fragment<T, N> {}

// SAFETY: it holds only elements, which are `Sync`.
unsafe impl<T: Element, N: Extent> Sync for Fragment<T, N> {}

impl<T: Element, N: Extent> Fragment<T, N> {
    /// The fragment of zeros.
    #[inline(always)]
    pub fn zero() -> Self {
        // SAFETY: the fragment is only elements, and zero bits are a valid element.
        unsafe { mem::zeroed() }
    }

    /// The fragment whose element at each index is `element(index)`.
    #[inline(always)]
    pub fn from_fn(mut element: impl FnMut(usize) -> T) -> Self {
        let mut fragment = Self::zero();
        for_each::<N>(
            #[inline(always)]
            |index| fragment[index] = element(index),
        );
        fragment
    }

    /// Applies `function` to each element.
    ///
    /// [`to_f32`](crate::backend::Backend::to_f32) and [`round_to`](crate::backend::Backend::round_to) are faster ways
    /// to convert floats.
    #[inline(always)]
    pub fn map<U: Element>(self, mut function: impl FnMut(T) -> U) -> Fragment<U, N> {
        Fragment::from_fn(
            #[inline(always)]
            |index| function(self[index]),
        )
    }

    /// Applies `function` to each element and the element of `other` at the same index.
    #[inline(always)]
    pub fn zip_map<U: Element, V: Element>(
        self,
        other: Fragment<U, N>,
        mut function: impl FnMut(T, U) -> V,
    ) -> Fragment<V, N> {
        Fragment::from_fn(
            #[inline(always)]
            |index| function(self[index], other[index]),
        )
    }

    /// Combines all the elements, in a fixed tree: the upper half with the lower, and so on.
    ///
    /// That suits vector registers, and rounds less than a running sum. `combine` should be commutative and
    /// associative.
    ///
    /// # Compile-time rules
    ///
    /// The fragment is not empty.
    #[inline(always)]
    pub fn reduce(mut self, mut combine: impl FnMut(T, T) -> T) -> T {
        for_each::<AllButOne<N>>(
            #[inline(always)]
            |step| {
                let from = N::VALUE - 1 - step;
                let into = from - (1 << from.ilog2());
                self[into] = combine(self[into], self[from]);
            },
        );
        self[0]
    }

    /// Reinterprets the fragment's bytes as `M` elements of the type `U`.
    ///
    /// # Compile-time rules
    ///
    /// Both fragments have the same size in bytes.
    #[doc(alias = "bitcast")]
    #[inline(always)]
    pub fn recast<U: Element, M: Extent>(self) -> Fragment<U, M> {
        const { check_recast(N::VALUE * size_of::<T>(), M::VALUE * size_of::<U>()) }
        // SAFETY: the sizes are equal, neither type has padding, and any bits are valid elements.
        unsafe { ptr::read_unaligned(ptr::from_ref(&self).cast()) }
    }

    /// Copies out the `M` elements from index `M * part` on.
    ///
    /// ```
    /// # use warploom::{tensor::Fragment, typenum::{U2, U6}};
    /// let mut fragment = Fragment::<i32, U6>::from([1, 2, 3, 4, 5, 6]);
    /// fragment.set_part(0, fragment.part::<U2>(2));
    /// assert_eq!(*fragment, [5, 6, 3, 4, 5, 6]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the part ends past the fragment: `M * (part + 1) > N`.
    #[inline(always)]
    pub fn part<M: Extent>(&self, part: usize) -> Fragment<T, M> {
        let mut copy = Fragment::zero();
        copy.copy_from_slice(&self[part * M::VALUE..][..M::VALUE]);
        copy
    }

    /// Overwrites the `M` elements from index `M * part` on.
    ///
    /// # Panics
    ///
    /// If the part ends past the fragment: `M * (part + 1) > N`.
    #[inline(always)]
    pub fn set_part<M: Extent>(&mut self, part: usize, values: Fragment<T, M>) {
        self[part * M::VALUE..][..M::VALUE].copy_from_slice(&values);
    }
}

struct AllButOne<N>(PhantomData<N>);

impl<N: Extent> Count for AllButOne<N> {
    const COUNT: usize = N::VALUE.checked_sub(1).expect("an empty fragment cannot be reduced");
}

/// Calls `body` with each index, unrolled. A debug build, which is never one for a GPU, keeps the loop: unrolled, its
/// checks are slow to compile.
#[inline(always)]
fn for_each<N: Count>(body: impl FnMut(usize)) {
    if cfg!(debug_assertions) { (0..N::COUNT).for_each(body) } else { unroll::<N>(body) }
}

#[track_caller]
const fn check_recast(from: usize, to: usize) {
    rule!(from == to, "a fragment of {} bytes cannot be recast as one of {}", from, to);
}

impl<T: Element, N: Extent> Deref for Fragment<T, N> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: `Extent` is sealed, and each of its arrays is `N::VALUE` elements with nothing between them.
        unsafe { slice::from_raw_parts(ptr::from_ref(self).cast(), N::VALUE) }
    }
}

impl<T: Element, N: Extent> DerefMut for Fragment<T, N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the borrow is exclusive.
        unsafe { slice::from_raw_parts_mut(ptr::from_mut(self).cast(), N::VALUE) }
    }
}

impl<T: Element, N: Extent> Default for Fragment<T, N> {
    #[inline(always)]
    fn default() -> Self {
        Self::zero()
    }
}

impl<T: Element, N: Extent, const LENGTH: usize> From<[T; LENGTH]> for Fragment<T, N> {
    #[inline(always)]
    fn from(elements: [T; LENGTH]) -> Self {
        const { rule!(LENGTH == N::VALUE, "an array of {} elements is not a fragment of {}", LENGTH, N::VALUE) }
        let mut fragment = Self::zero();
        fragment.copy_from_slice(&elements);
        fragment
    }
}

impl<T: Element, N: Extent + ArrayLength> From<GenericArray<T, N>> for Fragment<T, N> {
    #[inline(always)]
    fn from(elements: GenericArray<T, N>) -> Self {
        let mut fragment = Self::zero();
        fragment.copy_from_slice(&elements);
        fragment
    }
}

impl<T: Element, N: Extent + ArrayLength> From<Fragment<T, N>> for GenericArray<T, N> {
    #[inline(always)]
    fn from(fragment: Fragment<T, N>) -> Self {
        GenericArray::from_slice(&fragment).clone()
    }
}

impl<T: Element, N: Extent> PartialEq for Fragment<T, N> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Element, N: Extent> fmt::Debug for Fragment<T, N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(formatter)
    }
}
