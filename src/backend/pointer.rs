//! Typed pointers to global and shared memory.

use core::marker::PhantomData;
use core::panic::Location;

use bytemuck::cast;

use super::atomic::{AtomicElement, AtomicOperation, Ordering};
use super::{Address, Backend};
use crate::rule::rule;
use crate::shape::{Count, Extent};
use crate::tensor::{Element, Fragment};
use crate::{Sealed, unroll};

/// A kernel's pointer into global or shared memory: [`Global`], [`GlobalMut`] or [`Shared`].
///
/// Its methods are safe because the launch answers for them. The simulator checks each access; whoever launches
/// natively vouches that each is in bounds, aligned and free of races.
///
/// ```
/// use warploom::backend::{Backend, Global, GlobalMut, Pointer, PointerMut, Simulator};
/// use warploom::typenum::U4;
///
/// #[warploom::kernel(threads = 2)]
/// fn negate<B: Backend>(thread: B, from: Global<B, i32>, to: GlobalMut<B, i32>) {
///     let first = 4 * i64::from(thread.thread_index());
///     to.offset(first).store(from.offset(first).load::<U4>().map(i32::wrapping_neg));
/// }
///
/// let mut to = [0; 8];
/// assert!(Negate::simulate(&Simulator::new(), 1, &[7; 8], &mut to).is_clean());
/// assert_eq!(to, [-7; 8]);
/// ```
pub trait Pointer: Sealed + Copy {
    /// The back end whose memory it points into.
    type Backend: Backend;

    /// The type of the elements that it points to.
    type Element: Element;

    #[doc(hidden)]
    type Address: Address;

    #[doc(hidden)]
    fn address(self) -> Self::Address;

    /// The handle of the thread that holds the pointer.
    fn thread(self) -> Self::Backend;

    /// The pointer `elements` further on. It may lie outside the buffer, as long as nothing is accessed there.
    #[must_use]
    fn offset(self, elements: i64) -> Self;

    /// Loads the element at this address.
    #[inline(always)]
    #[track_caller]
    fn read(self) -> Self::Element {
        self.load::<typenum::U1>()[0]
    }

    /// Loads the `N` elements from this address on, by the widest vector accesses.
    ///
    /// On a GPU they must be aligned to their size, up to 16 bytes.
    ///
    /// # Compile-time rules
    ///
    /// `N` is a power of two.
    #[doc(alias = "ld", alias = "ld.global", alias = "ld.shared", alias = "global_load", alias = "float4")]
    #[inline(always)]
    #[track_caller]
    fn load<N: Extent>(self) -> Fragment<Self::Element, N> {
        let (site, length) = (Location::caller(), Vectors::<Self, N>::LENGTH);
        let mut fragment = Fragment::zero();
        unroll!(Self::Backend, Vectors<Self, N>, |vector| {
            let first = vector * length;
            self.offset(first as i64).address().load(site, &mut fragment[first..][..length]);
        });
        fragment
    }

    /// Hints to a CPU that the cache line at this address will be needed soon. It is harmless at any address, and does
    /// nothing on a GPU.
    #[inline(always)]
    fn prefetch(self) {
        self.address().prefetch();
    }

    /// Atomically loads the element at this address, which other threads may be changing with atomic operations.
    #[doc(alias = "ld.relaxed", alias = "ld.acquire", alias = "atomic_ref")]
    #[inline(always)]
    #[track_caller]
    fn atomic_load(self, ordering: Ordering) -> Self::Element
    where
        Self::Element: AtomicElement,
    {
        cast(self.address().atomic(Location::caller(), AtomicOperation::Load, ordering))
    }
}

/// A [`Pointer`] that can also store and make atomic updates: [`GlobalMut`] or [`Shared`].
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::prelude::*;
///
/// /// Works in global or shared memory.
/// #[inline(always)]
/// fn increment(pointer: impl PointerMut<Element = u32>) {
///     pointer.write(pointer.read() + 1);
/// }
///
/// #[warploom::kernel(threads = 2)]
/// fn bump<B: Backend>(thread: B, values: GlobalMut<B, u32>) {
///     increment(values.offset(thread.thread_index().into()));
/// }
///
/// let mut values = [10, 20];
/// assert!(Bump::simulate(&Simulator::new(), 1, &mut values).is_clean());
/// assert_eq!(values, [11, 21]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` can only read",
    note = "to write through a kernel's parameter, make it a `GlobalMut`, and pass `&mut` to it"
)]
pub trait PointerMut: Pointer {
    /// Stores one element at this address.
    #[inline(always)]
    #[track_caller]
    fn write(self, value: Self::Element) {
        self.address().store(Location::caller(), &[value]);
    }

    /// Stores `N` elements from this address on, by the widest vector accesses, aligned as for [`load`](Pointer::load).
    ///
    /// # Compile-time rules
    ///
    /// `N` is a power of two.
    #[doc(alias = "st", alias = "st.global", alias = "st.shared", alias = "global_store")]
    #[inline(always)]
    #[track_caller]
    fn store<N: Extent>(self, fragment: Fragment<Self::Element, N>) {
        let (site, length) = (Location::caller(), Vectors::<Self, N>::LENGTH);
        unroll!(Self::Backend, Vectors<Self, N>, |vector| {
            let first = vector * length;
            self.offset(first as i64).address().store(site, &fragment[first..][..length]);
        });
    }

    /// Atomically adds `value`, and returns the old element: `atomicAdd`.
    ///
    /// Integers wrap. In global memory, a GPU and the simulator take a subnormal `f32` for zero, whether it is an
    /// operand or the sum. [`AtomicElement`] has an example.
    #[doc(alias = "atomicAdd", alias = "atom.add", alias = "fetch_add")]
    #[inline(always)]
    #[track_caller]
    fn atomic_add(self, value: Self::Element, ordering: Ordering) -> Self::Element
    where
        Self::Element: AtomicElement,
    {
        cast(self.address().atomic(Location::caller(), value.addition(), ordering))
    }

    /// Atomically stores `value`, and returns the old element: `atomicExch`.
    #[doc(alias = "atomicExch", alias = "atom.exch", alias = "atomic_xchg")]
    #[inline(always)]
    #[track_caller]
    fn atomic_swap(self, value: Self::Element, ordering: Ordering) -> Self::Element
    where
        Self::Element: AtomicElement,
    {
        cast(self.address().atomic(Location::caller(), AtomicOperation::Swap(cast(value)), ordering))
    }

    /// Atomically stores `new` if the element has the bits of `expected`, and returns the old element: `atomicCAS`.
    #[doc(alias = "atomicCAS", alias = "atom.cas", alias = "atomic_cas", alias = "compare_exchange")]
    #[inline(always)]
    #[track_caller]
    fn atomic_compare_swap(self, expected: Self::Element, new: Self::Element, ordering: Ordering) -> Self::Element
    where
        Self::Element: AtomicElement,
    {
        let operation = AtomicOperation::CompareSwap { expected: cast(expected), new: cast(new) };
        cast(self.address().atomic(Location::caller(), operation, ordering))
    }
}

/// The widest accesses that `N` elements split into.
struct Vectors<P, N>(PhantomData<(P, N)>);

impl<P: Pointer, N: Extent> Vectors<P, N> {
    const LENGTH: usize = {
        rule!(N::VALUE.is_power_of_two(), "an access of {} elements is not a power of two wide", N::VALUE);
        let widest = P::Backend::VECTOR_BYTES / size_of::<P::Element>();
        if N::VALUE < widest { N::VALUE } else { widest }
    };
}

impl<P: Pointer, N: Extent> Count for Vectors<P, N> {
    const COUNT: usize = N::VALUE / Self::LENGTH;
}

macro_rules! pointer {
    ($(#[$doc:meta])* $name:ident, $address:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<B: Backend, T> {
            thread: B,
            address: B::$address,
            element: PhantomData<T>,
        }

        impl<B: Backend, T: Element> $name<B, T> {
            #[doc(hidden)]
            #[inline(always)]
            pub fn at(thread: B, address: B::$address) -> Self {
                Self { thread, address, element: PhantomData }
            }

            /// Reinterprets the pointer as one to another type, at the same address.
            #[inline(always)]
            pub fn cast<U: Element>(self) -> $name<B, U> {
                $name::at(self.thread, self.address)
            }
        }

        impl<B: Backend, T> Sealed for $name<B, T> {}

        impl<B: Backend, T: Element> Pointer for $name<B, T> {
            type Backend = B;
            type Element = T;
            type Address = B::$address;

            #[inline(always)]
            fn address(self) -> Self::Address {
                self.address
            }

            #[inline(always)]
            fn thread(self) -> B {
                self.thread
            }

            #[inline(always)]
            fn offset(self, elements: i64) -> Self {
                Self::at(self.thread, self.address.offset(elements.wrapping_mul(size_of::<T>() as i64)))
            }
        }
    };
}

pointer! {
    /// A read-only pointer to global memory, as `const T*` is in CUDA C++. Its methods are [`Pointer`]'s.
    ///
    /// As a kernel's parameter, it takes a shared borrow of a buffer.
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::prelude::*;
    ///
    /// #[warploom::kernel(threads = 3)]
    /// fn gather<B: Backend>(thread: B, table: Global<B, f32>, indices: Global<B, u32>, out: GlobalMut<B, f32>) {
    ///     let own = i64::from(thread.thread_index());
    ///     out.offset(own).write(table.offset(indices.offset(own).read().into()).read());
    /// }
    ///
    /// let mut out = [0.0; 3];
    /// assert!(Gather::simulate(&Simulator::new(), 1, &[0.5, 1.5], &[1, 0, 1], &mut out).is_clean());
    /// assert_eq!(out, [1.5, 0.5, 1.5]);
    /// ```
    #[doc(alias = "const T*", alias = "gmem_ptr", alias = "make_gmem_ptr")]
    Global, GlobalAddress
}

pointer! {
    /// A pointer for reading and writing global memory, as `T*` is in CUDA C++. Its methods are [`Pointer`]'s and
    /// [`PointerMut`]'s.
    ///
    /// As a kernel's parameter, it takes a mutable borrow of a buffer.
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::prelude::*;
    ///
    /// #[warploom::kernel(threads = 4)]
    /// fn square<B: Backend>(thread: B, values: GlobalMut<B, i32>) {
    ///     let own = values.offset(thread.thread_index().into());
    ///     own.write(own.read() * own.read());
    /// }
    ///
    /// let mut values = [1, 2, 3, 4];
    /// assert!(Square::simulate(&Simulator::new(), 1, &mut values).is_clean());
    /// assert_eq!(values, [1, 4, 9, 16]);
    /// // The simulator finds the fourth thread's stray access.
    /// assert!(!Square::simulate(&Simulator::new(), 1, &mut [0; 3]).is_clean());
    /// ```
    #[doc(alias = "T*", alias = "gmem_ptr", alias = "make_gmem_ptr")]
    GlobalMut, GlobalAddress
}

pointer! {
    /// A pointer into the block's shared memory, from [`Backend::shared`]. Its methods are [`Pointer`]'s and
    /// [`PointerMut`]'s.
    ///
    /// ```
    /// use warploom::backend::Simulator;
    /// use warploom::prelude::*;
    ///
    /// #[warploom::kernel(threads = 4, shared_bytes = 4 * 4)]
    /// fn rotate<B: Backend>(thread: B, values: GlobalMut<B, i32>) {
    ///     let (own, staged): (i64, Shared<B, i32>) = (thread.thread_index().into(), thread.shared());
    ///     staged.offset(own).write(values.offset(own).read());
    ///     thread.barrier();
    ///     values.offset(own).write(staged.offset((own + 1) % 4).read());
    /// }
    ///
    /// let mut values = [1, 2, 3, 4];
    /// assert!(Rotate::simulate(&Simulator::new(), 1, &mut values).is_clean());
    /// assert_eq!(values, [2, 3, 4, 1]);
    /// ```
    #[doc(alias = "smem_ptr", alias = "make_smem_ptr")]
    Shared, SharedAddress
}

impl<B: Backend, T: Element> PointerMut for GlobalMut<B, T> {}
impl<B: Backend, T: Element> PointerMut for Shared<B, T> {}

/// No call of these methods compiles. They make a write through a `Global` give [`PointerMut`]'s helpful error.
#[doc(hidden)]
impl<B: Backend, T: Element> Global<B, T> {
    pub fn write<Value>(self, _: Value)
    where
        Self: PointerMut,
    {
    }

    pub fn store<Values>(self, _: Values)
    where
        Self: PointerMut,
    {
    }
}

impl<B: Backend, T: Element> GlobalMut<B, T> {
    /// A read-only pointer to the same address.
    #[inline(always)]
    pub fn read_only(self) -> Global<B, T> {
        Global::at(self.thread, self.address)
    }
}
