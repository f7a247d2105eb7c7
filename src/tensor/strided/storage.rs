//! How a view that is out of range is refused, on the host and in a kernel.

use crate::Sealed;
use crate::backend::{Backend, Global, GlobalMut, Pointer, Shared};
use crate::layout::{Checked, TensorError, TensorLayout};
use crate::shape::Dims;
use crate::tensor::{Element, Tensor};

/// The memory of a [`Tensor`]: a borrowed buffer on the host, or a pointer in a kernel.
///
/// It decides what a view that is out of range does. On the host that is a [`TensorError`]. In a kernel the launch
/// ends, as by [`Backend::require`].
///
/// ```
/// # use warploom::{backend::Simulator, prelude::*, tensor::Tensor, typenum::U0};
/// // On a borrowed buffer, `index` gives a `Result`.
/// assert!(Tensor::row_major(&[0; 6], (2, 3)).index::<U0>(2).is_err());
///
/// // On a pointer, it gives the tensor itself.
/// #[warploom::kernel(threads = 1)]
/// fn mark_row<B: Backend>(_thread: B, x: GlobalMut<B, i32>, row: i32) {
///     Tensor::row_major(x, (2, 3)).index::<U0>(row).at([0]).write(1);
/// }
///
/// let mut x = [0; 6];
/// assert!(MarkRow::simulate(&Simulator::new(), 1, &mut x, 1).is_clean());
/// assert_eq!(x, [0, 0, 0, 1, 0, 0]);
/// assert!(!MarkRow::simulate(&Simulator::new(), 1, &mut x, 2).is_clean());
/// ```
pub trait Storage: Sealed + Sized {
    /// The result of a view that can be out of range: `Result<T, TensorError>` on the host, and `T` in a kernel.
    type Checked<T>;

    #[doc(hidden)]
    #[track_caller]
    fn under<E: Dims, S: Dims>(self, layout: Checked<TensorLayout<E, S>>) -> Self::Checked<Tensor<Self, E, S>>;
}

macro_rules! borrows {
    ($($borrow:ty),*) => {$(
        impl<Buffer: ?Sized> Sealed for $borrow {}

        impl<Buffer: ?Sized> Storage for $borrow {
            type Checked<T> = Result<T, TensorError>;

            fn under<E: Dims, S: Dims>(self, layout: Checked<TensorLayout<E, S>>) -> Self::Checked<Tensor<Self, E, S>> {
                Ok(Tensor::new(self, layout.ok()?))
            }
        }
    )*};
}

borrows!(&Buffer, &mut Buffer);

macro_rules! pointers {
    ($($pointer:ident),*) => {$(
        impl<B: Backend, Of: Element> Storage for $pointer<B, Of> {
            type Checked<T> = T;

            #[inline(always)]
            fn under<E: Dims, S: Dims>(self, layout: Checked<TensorLayout<E, S>>) -> Tensor<Self, E, S> {
                Tensor::new(self, layout.require(self.thread()))
            }
        }
    )*};
}

pointers!(Global, GlobalMut, Shared);
