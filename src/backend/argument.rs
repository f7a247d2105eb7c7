//! What a kernel's parameter can be, and how it crosses to the device.

use typenum::{U1, U2};

#[cfg(feature = "std")]
use super::Device;
use super::kernel::Arguments;
use super::{Backend, Global, GlobalMut};
use crate::layout::TensorLayout;
use crate::shape::{Dims, Extent, Plus, Times};
use crate::tensor::{Element, Fragment, Tensor};

/// A kernel's parameter that refers to memory: a pointer, a tensor, a tensor map, or a struct of those.
///
/// Any other parameter is [`Pod`](bytemuck::Pod) data, and is passed by value.
///
/// | parameter | the host passes |
/// |---|---|
/// | [`Global`], [`GlobalMut`] | a borrowed buffer |
/// | a [`Tensor`] over one of those | a `Tensor` over a borrowed buffer |
/// | [`TensorMap`](super::TensorMap), [`TensorMapMut`](super::TensorMapMut) | a [`Matrix`](crate::tensor::Matrix), or a `Tensor` |
/// | an `Option` of any parameter | an `Option` |
/// | a struct `Name` that derives this trait | the struct `NameOnHost`, which the derive writes |
///
/// Such a struct's first type parameter is its back end, and each field is a parameter itself.
///
/// ```
/// use warploom::backend::{KernelArgument, Simulator};
/// use warploom::prelude::*;
/// use warploom::tensor::Tensor;
///
/// type Vector<B> = Tensor<Global<B, f32>, (i32,)>;
///
/// #[derive(KernelArgument)]
/// struct Terms<B: Backend> {
///     scale: f32,
///     x: Vector<B>,
///     y: Option<Vector<B>>,
/// }
///
/// #[warploom::kernel(threads = 1)]
/// fn first<B: Backend>(_thread: B, terms: Terms<B>, sum: GlobalMut<B, f32>) {
///     sum.write(terms.scale * terms.x.at([0]).read() + terms.y.map_or(0.0, |y| y.at([0]).read()));
/// }
///
/// let (terms, mut sum) = (TermsOnHost { scale: 2.0, x: Tensor::row_major(&[3.0][..], (1,)), y: None }, [0.0]);
/// assert!(First::simulate(&Simulator::new(), 1, terms, &mut sum).is_clean());
/// assert_eq!(sum, [6.0]);
/// ```
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{Self}`",
    note = "it takes `Global<B, T>`, `GlobalMut<B, T>`, a `Tensor` over one, a tensor map, an `Option` of any of these, \
            a struct that derives `KernelArgument`, or `Pod` data"
)]
pub trait KernelArgument: Sized {
    /// What the host passes to a launch on the device `D`.
    #[cfg(feature = "std")]
    type OnHost<'a, D: Device>;

    #[doc(hidden)]
    type Backend: Backend;

    /// The argument as the launch passes it, for any back end. It is `repr(C)`, and all-zero bits are a valid value.
    #[doc(hidden)]
    type Raw: Wire;

    #[doc(hidden)]
    const TENSOR_MAPS: usize = 0;

    #[doc(hidden)]
    #[cfg(feature = "std")]
    fn send<'a: 'loan, 'loan, D: Device>(
        device: &'loan D,
        loans: &mut D::Loans<'loan>,
        name: &'static str,
        value: Self::OnHost<'a, D>,
    ) -> Self::Raw;

    #[doc(hidden)]
    fn receive(thread: Self::Backend, raw: Self::Raw) -> Self;
}

/// An argument as it crosses to a device.
pub trait Wire: Copy + Send + Sync {
    fn zero() -> Self;

    /// The same value, with each of its words [pinned](Backend::pin).
    #[inline(always)]
    fn pinned<B: Backend>(self, _thread: B) -> Self {
        self
    }
}

impl<T: bytemuck::Pod + Send + Sync> Wire for T {
    fn zero() -> Self {
        T::zeroed()
    }

    #[inline(always)]
    fn pinned<B: Backend>(self, thread: B) -> Self {
        thread.pin_all(self)
    }
}

impl<First: Wire, Rest: Wire> Wire for Arguments<First, Rest> {
    fn zero() -> Self {
        Self(First::zero(), Rest::zero())
    }

    #[inline(always)]
    fn pinned<B: Backend>(self, thread: B) -> Self {
        Self(self.0.pinned(thread), self.1.pinned(thread))
    }
}

impl<A: KernelArgument> KernelArgument for Option<A> {
    #[cfg(feature = "std")]
    type OnHost<'a, D: Device> = Option<A::OnHost<'a, D>>;
    type Backend = A::Backend;
    /// A flag that is 1 for `Some`, and then the argument or zeros.
    type Raw = Arguments<u64, A::Raw>;
    const TENSOR_MAPS: usize = A::TENSOR_MAPS;

    #[cfg(feature = "std")]
    fn send<'a: 'loan, 'loan, D: Device>(
        device: &'loan D,
        loans: &mut D::Loans<'loan>,
        name: &'static str,
        value: Self::OnHost<'a, D>,
    ) -> Self::Raw {
        value.map_or(Wire::zero(), |value| Arguments(1, A::send(device, loans, name, value)))
    }

    #[inline(always)]
    fn receive(thread: A::Backend, Arguments(is_some, raw): Self::Raw) -> Self {
        if is_some == 0 { None } else { Some(A::receive(thread, raw)) }
    }
}

/// A tensor's address, and then its origin, its extents and its strides.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawTensor<Leaves: Extent>(u64, Fragment<i64, Plus<Times<Leaves, U2>, U1>>);

impl<Leaves: Extent> Wire for RawTensor<Leaves> {
    fn zero() -> Self {
        Self(0, Fragment::zero())
    }

    #[inline(always)]
    fn pinned<B: Backend>(self, thread: B) -> Self {
        Self(
            thread.pin_all(self.0),
            self.1.map(
                #[inline(always)]
                |number| thread.pin_all(number),
            ),
        )
    }
}

macro_rules! pointers {
    ($($pointer:ident, $lend:ident $(, $mutable:tt)?;)*) => {$(
        impl<B: Backend, T: Element> KernelArgument for $pointer<B, T> {
            #[cfg(feature = "std")]
            type OnHost<'a, D: Device> = &'a $($mutable)? D::Buffer<T>;
            type Backend = B;
            type Raw = u64;

            #[cfg(feature = "std")]
            fn send<'a: 'loan, 'loan, D: Device>(device: &'loan D, loans: &mut D::Loans<'loan>, name: &'static str, buffer: Self::OnHost<'a, D>) -> u64 {
                device.$lend::<T>(loans, name, buffer)
            }

            #[inline(always)]
            fn receive(thread: B, raw: u64) -> Self {
                Self::at(thread, thread.global_address(raw))
            }
        }

        impl<B: Backend, T: Element, E: Dims, S: Dims> KernelArgument for Tensor<$pointer<B, T>, E, S> {
            #[cfg(feature = "std")]
            type OnHost<'a, D: Device> = Tensor<&'a $($mutable)? D::Buffer<T>, E::Dynamic>;
            type Backend = B;
            type Raw = RawTensor<E::Leaves>;

            #[cfg(feature = "std")]
            fn send<'a: 'loan, 'loan, D: Device>(device: &'loan D, loans: &mut D::Loans<'loan>, name: &'static str, tensor: Self::OnHost<'a, D>) -> Self::Raw {
                let (buffer, layout) = tensor.into_parts();
                if let Err(error) = layout.check(device.length::<T>(buffer)).and(layout.into_static::<E, S>()) {
                    device.refuse(loans, name, error);
                }
                let numbers = Fragment::from_fn(|index| match index.checked_sub(1) {
                    None => layout.origin(),
                    Some(leaf) if leaf < E::Leaves::VALUE => layout.extents().leaf(leaf),
                    Some(leaf) => layout.strides().leaf(leaf - E::Leaves::VALUE),
                });
                RawTensor(device.$lend::<T>(loans, name, buffer), numbers)
            }

            #[inline(always)]
            fn receive(thread: B, RawTensor(address, numbers): Self::Raw) -> Self {
                let number = |index: usize| numbers[index];
                let layout = TensorLayout::new(E::from_leaves(1, &number), S::from_leaves(1 + E::Leaves::VALUE, &number));
                Self::new($pointer::receive(thread, address), layout.starting_at(numbers[0]))
            }
        }
    )*};
}

pointers! {
    Global, lend;
    GlobalMut, lend_mut, mut;
}
