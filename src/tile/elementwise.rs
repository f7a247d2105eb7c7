//! Operators and functions, which tiles and vectors share.

use core::ops;

use super::vector::Slots;
use super::{PerLine, Tile};
use crate::Sealed;
use crate::backend::{Backend, Math};
use crate::layout::{AsMatrix, ThreadMap};
use crate::rule::rule;
use crate::shape::{Axis, MatrixCoord};
use crate::tensor::{Element, Scalar};

/// The right operand of an elementwise operation on a [`Tile`] whose thread map is `Over`, with elements of `T`.
///
/// It is a scalar, a tile of the same map, or a [`PerLine`] whose threads have the same lines. A `PerLine` itself takes
/// a scalar, or another such `PerLine`.
///
/// ```
/// # use warploom::backend::{Ampere, Hopper, Kernel, Simulator};
/// # use warploom::layout::{TensorOpC, WarpgroupC};
/// # use warploom::{half::f16, prelude::*, tensor::Tensor, typenum::consts::*};
/// use warploom::tile::{Broadcast, Tile};
///
/// type Map = TensorOpC<U16, U8>;
///
/// #[inline(always)]
/// fn distance<B: Backend>(x: Tile<B, i32, Map>, from: impl Broadcast<Map, i32>) -> Tile<B, i32, Map> {
///     (x - from).map(i32::abs)
/// }
///
/// #[warploom::kernel(threads = 32)]
/// fn distances<B: Backend>(_thread: B, x: Tensor<GlobalMut<B, i32>, (i32, i32)>) {
///     let tile = Tile::load(x, [0, 0]);
///     (distance(tile, 2) + distance(tile, tile.rows().max()) * 10).store(x, [0, 0]);
/// }
///
/// let mut x = [1, 5];
/// assert!(Distances::simulate(&Simulator::new(), 1, Tensor::row_major(&mut x, (1, 2))).is_clean());
/// assert_eq!(x, [41, 3]);
/// ```
///
/// # Compile-time rules
///
/// A `PerLine` must come from a map that gives each thread the same lines as `Over` does.
#[diagnostic::on_unimplemented(
    message = "these operands do not give each thread the same elements",
    label = "this is not a scalar, a tile of the same thread map, or a `PerRow` or `PerColumn`",
    note = "give both one map, with `tile.convert::<Map>()` or `tile.convert_through::<Map>(shared_tile)`",
    note = "give both one type of element, with `cast`"
)]
pub trait Broadcast<Over, T>: Sealed + Copy {
    /// Each public method names this, so that the error points to its caller.
    #[doc(hidden)]
    const CHECKED: () = ();

    /// The value that goes with element `index` of the left operand's fragment.
    #[doc(hidden)]
    fn at(&self, index: usize) -> T;
}

impl<B, T: Element, M: ThreadMap> Sealed for Tile<B, T, M> {}
impl<B, T: Element, M: ThreadMap, A> Sealed for PerLine<B, T, M, A> {}

#[diagnostic::do_not_recommend]
impl<T: Element, Over> Broadcast<Over, T> for T {
    #[doc(hidden)]
    #[inline(always)]
    fn at(&self, _: usize) -> T {
        *self
    }
}

#[diagnostic::do_not_recommend]
impl<B: Backend, T: Element, M: ThreadMap> Broadcast<M, T> for Tile<B, T, M> {
    #[inline(always)]
    fn at(&self, index: usize) -> T {
        self.values[index]
    }
}

#[diagnostic::do_not_recommend]
impl<B: Backend, T: Element, M: ThreadMap, A: Axis, Over: ThreadMap> Broadcast<Over, T> for PerLine<B, T, M, A> {
    const CHECKED: () = check_lines::<M, Over, A>();

    #[inline(always)]
    fn at(&self, index: usize) -> T {
        self.values[usize::from(Slots::<Over, A>::LINES.slot_of[index])]
    }
}

#[diagnostic::do_not_recommend]
impl<B: Backend, T: Element, M: ThreadMap, A: Axis, Over: ThreadMap> Broadcast<Slots<Over, A>, T>
    for PerLine<B, T, M, A>
{
    const CHECKED: () = check_lines::<M, Over, A>();

    #[inline(always)]
    fn at(&self, slot: usize) -> T {
        self.values[slot]
    }
}

#[track_caller]
const fn check_lines<M: ThreadMap, Over: ThreadMap, A: Axis>() {
    let (own, other) = (AsMatrix::<M>::PARTITION, AsMatrix::<Over>::PARTITION);
    rule!(
        own.has_lines_of(&other, A::RANK),
        "a vector from a {} x {} tile cannot broadcast over this {} x {} one, whose threads hold other lines: `convert` one \
         tile to the other's kind of map",
        own.tile[0],
        own.tile[1],
        other.tile[0],
        other.tile[1],
    );
}

macro_rules! operators {
    ($name:ident $parameters:tt $bounds:tt $over:ty: $($operator:ident $method:ident $assign:ident $assign_method:ident,)*) => {$(
        operators!(@ $name $parameters $bounds $over: $operator $method $assign $assign_method);
    )*};
    (@ $name:ident [$($parameter:ident),*] [$($bounds:tt)*] $over:ty: $operator:ident $method:ident $assign:ident $assign_method:ident) => {
        impl<B: Backend, T: Element + ops::$operator<Output = T>, $($bounds)*, Other: Broadcast<$over, T>>
            ops::$operator<Other> for $name<B, T, $($parameter),*>
        {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Other) -> Self {
                let () = Other::CHECKED;
                self.with(#[inline(always)] |index| T::$method(self.values[index], other.at(index)))
            }
        }

        impl<B: Backend, T: Element + ops::$operator<Output = T>, $($bounds)*, Other: Broadcast<$over, T>>
            ops::$assign<Other> for $name<B, T, $($parameter),*>
        {
            #[inline(always)]
            fn $assign_method(&mut self, other: Other) {
                *self = self.zip_map(other, T::$method);
            }
        }
    };
}

macro_rules! functions {
    ($($function:ident in $trait:ident),*) => {$(
        #[doc = concat!("[`", stringify!($trait), "::", stringify!($function), "`] of each element.")]
        #[inline(always)]
        pub fn $function(self) -> Self {
            self.map(#[inline(always)] |value| self.thread.$function(value))
        }
    )*};
}

macro_rules! elementwise {
    ($name:ident [$($parameter:ident),*] [$($bounds:tt)*] $over:ty) => {
        operators! {
            $name [$($parameter),*] [$($bounds)*] $over:
            Add add AddAssign add_assign,
            Sub sub SubAssign sub_assign,
            Mul mul MulAssign mul_assign,
            Div div DivAssign div_assign,
            BitAnd bitand BitAndAssign bitand_assign,
            BitOr bitor BitOrAssign bitor_assign,
            BitXor bitxor BitXorAssign bitxor_assign,
        }

        impl<B: Backend, T: Element + ops::Neg<Output = T>, $($bounds)*> ops::Neg for $name<B, T, $($parameter),*> {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                self.map(T::neg)
            }
        }

        impl<B: Backend, T: Element, $($bounds)*> $name<B, T, $($parameter),*> {
            /// Applies `function` to each element.
            #[inline(always)]
            pub fn map<U: Element>(self, function: impl Fn(T) -> U) -> $name<B, U, $($parameter),*> {
                self.with(#[inline(always)] |index| function(self.values[index]))
            }

            /// Applies `function` to each element and the matching element of `other`, which [broadcasts](Broadcast).
            #[inline(always)]
            pub fn zip_map<Other: Broadcast<$over, V>, V, U: Element>(
                self,
                other: Other,
                function: impl Fn(T, V) -> U,
            ) -> $name<B, U, $($parameter),*> {
                let () = Other::CHECKED;
                self.with(#[inline(always)] |index| function(self.values[index], other.at(index)))
            }
        }

        impl<B: Backend, T: Scalar, $($bounds)*> $name<B, T, $($parameter),*> {
            /// The fused multiply-add `self * factor + addend`, which rounds once.
            #[doc(alias = "fma")]
            #[inline(always)]
            pub fn mul_add<Factor: Broadcast<$over, T>, Addend: Broadcast<$over, T>>(self, factor: Factor, addend: Addend) -> Self {
                let ((), ()) = (Factor::CHECKED, Addend::CHECKED);
                self.with(#[inline(always)] |index| self.thread.fma(self.values[index], factor.at(index), addend.at(index)))
            }

            /// The elementwise maximum with `other`. As with `f32::max`, a NaN loses to a number.
            #[inline(always)]
            pub fn max(self, other: impl Broadcast<$over, T>) -> Self {
                self.zip_map(other, T::greater)
            }

            /// The elementwise minimum with `other`. As with `f32::min`, a NaN loses to a number.
            #[inline(always)]
            pub fn min(self, other: impl Broadcast<$over, T>) -> Self {
                self.zip_map(other, T::lesser)
            }
        }

        impl<B: Backend, $($bounds)*> $name<B, f32, $($parameter),*> {
            functions!(exp2 in Backend, rsqrt in Backend, reciprocal in Backend, sqrt in Math, exp in Math, ln in Math);
            functions!(log2 in Math, sin in Math, cos in Math, tanh in Math, erf in Math, sigmoid in Math, silu in Math);
            functions!(gelu in Math, floor in Math, ceil in Math, trunc in Math, round in Math, round_ties_even in Math);

            /// [`Math::powf`] of each element.
            #[inline(always)]
            pub fn powf(self, exponent: impl Broadcast<$over, f32>) -> Self {
                self.zip_map(exponent, #[inline(always)] |base, exponent| self.thread.powf(base, exponent))
            }

            /// [`Math::divide`] of each element, which on a GPU is faster than `/`.
            #[inline(always)]
            pub fn divide(self, divisor: impl Broadcast<$over, f32>) -> Self {
                self.zip_map(divisor, #[inline(always)] |dividend, divisor| self.thread.divide(dividend, divisor))
            }
        }
    };
}

elementwise!(Tile [M] [M: ThreadMap] M);
elementwise!(PerLine [M, A] [M: ThreadMap, A: Axis<Coord = MatrixCoord>] Slots<M, A>);
