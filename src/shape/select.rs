//! Picking modes out of a tuple.

use typenum::{U0, U1, U2, U3, U4};

use super::{Dims, Extent};

/// A tuple of [`Dims`] that has a mode at the index `Axis`, which is a typenum integer.
///
/// Every tuple of one to five modes implements it, for each axis from `U0` to its last.
///
/// ```
/// use warploom::shape::HasAxis;
/// use warploom::typenum::U1;
///
/// assert_eq!(HasAxis::<U1>::split((7, 8, 9)), (8, (7, 9)));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no such axis",
    note = "axes count from `U0`, and a tensor of rank 3 has `U0`, `U1` and `U2`"
)]
pub trait HasAxis<Axis>: Dims {
    /// The mode at `Axis`.
    type Mode: Dims;

    /// The other modes.
    type Rest: Dims;

    /// The tuple with `New` in place of the mode at `Axis`.
    type With<New: Dims>: Dims;

    /// Returns the mode at `Axis`, and a tuple of the other modes.
    fn split(self) -> (Self::Mode, Self::Rest);

    /// The tuple with `new` in place of the mode at `Axis`.
    fn with<New: Dims>(self, new: New) -> Self::With<New>;
}

/// A tuple of [`Dims`] whose modes can be picked, reordered and grouped by `Axes`.
///
/// `Axes` is a typenum integer, or a tuple of `Axes`. The tuple must have every mode that it names.
///
/// ```
/// use warploom::shape::Select;
/// use warploom::typenum::{U0, U1, U2};
///
/// assert_eq!(Select::<(U2, (U1, U0))>::select((7, 8, 9)), (9, (8, 7)));
/// ```
pub trait Select<Axes>: Dims {
    /// The selected modes, nested as `Axes` is.
    type Output: Dims;

    /// Returns the modes that `Axes` names, in its order.
    fn select(self) -> Self::Output;
}

macro_rules! has_axis {
    ($($all:ident)*) => { has_axis!(@ [] [$($all)*] [U0 U1 U2 U3 U4]); };
    (@ $before:tt [] $axes:tt) => {};
    (@ [$($before:ident)*] [$mode:ident $($after:ident)*] [$axis:ident $($axes:ident)*]) => {
        // rustdoc would spell each axis out in binary, so the trait's prose lists these impls instead.
        #[doc(hidden)]
        #[allow(non_snake_case, reason = "each value has the name of its type")]
        impl<$($before: Dims,)* $mode: Dims, $($after: Dims),*> HasAxis<$axis> for ($($before,)* $mode, $($after,)*) {
            type Mode = $mode;
            type Rest = ($($before,)* $($after,)*);
            type With<New: Dims> = ($($before,)* New, $($after,)*);

            #[inline(always)]
            fn split(self) -> (Self::Mode, Self::Rest) {
                let ($($before,)* $mode, $($after,)*) = self;
                ($mode, ($($before,)* $($after,)*))
            }

            #[inline(always)]
            fn with<New: Dims>(self, new: New) -> Self::With<New> {
                let ($($before,)* _, $($after,)*) = self;
                ($($before,)* new, $($after,)*)
            }
        }

        has_axis!(@ [$($before)* $mode] [$($after)*] [$($axes)*]);
    };
}

impl<T: HasAxis<Axis>, Axis: Extent> Select<Axis> for T {
    type Output = T::Mode;

    #[inline(always)]
    fn select(self) -> T::Mode {
        self.split().0
    }
}

macro_rules! tuples {
    ($($($name:ident)*;)*) => {$(
        has_axis!($($name)*);

        impl<T: $(Select<$name> +)* Dims, $($name),*> Select<($($name,)*)> for T {
            type Output = ($(<T as Select<$name>>::Output,)*);

            #[inline(always)]
            fn select(self) -> Self::Output {
                ($(Select::<$name>::select(self),)*)
            }
        }
    )*};
}

tuples! {
    A;
    A B;
    A B C;
    A B C D;
    A B C D E;
}
