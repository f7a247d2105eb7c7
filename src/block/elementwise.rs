//! Operators and functions of each element.

use core::ops;

use typenum::U1;

use super::handle::{Block, Call};
use super::{Integer, Number, Tile};
use crate::Sealed;
use crate::backend::{Backend, Math};
use crate::rule::rule;
use crate::shape::Extent;
use crate::tensor::Element;

/// The right operand of an elementwise operation on a [`Tile`]: a scalar, a tile, or a reference to a tile.
///
/// Its elements are of `T`. A scalar, a single row or a single column is repeated to fill the left operand's shape.
///
/// ```
/// # use warploom::block::prelude::*;
/// # use warploom::{backend::Simulator, tensor::Tensor};
/// #[program]
/// fn adjust<B: Block>(x: Output<B, i32, U2, U2>) {
///     let tile = x.load();
///     // A scalar, then a 2 x 1 tile, then a 1 x 2 tile.
///     x.store(&tile * 100 + tile.rows().sum() - tile.columns().min());
/// }
///
/// let mut x = [1, 2, 3, 4];
/// Adjust::run(&Simulator::new(), Tensor::row_major(&mut x, (2, 2)))?;
/// assert_eq!(x, [102, 201, 306, 405]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Compile-time rules
///
/// Each extent of the right operand must equal the left operand's, or be 1. Unlike in NumPy, the larger tile must be on
/// the left. [`Tile::splat`] widens a smaller one.
///
/// ```compile_fail,E0080
/// use warploom::block::prelude::*;
/// use warploom::{backend::Cpu, tensor::Tensor};
///
/// #[program]
/// fn mistake<B: Block>(x: Output<B, f32, U1, U4>) {
///     let _ = x.load().rows().sum() + x.load();
/// }
///
/// let _ = Mistake::run(&Cpu::new(), Tensor::row_major(&mut [0.0; 4], (4,)));
/// ```
#[doc(alias = "tl.broadcast")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not give elements of `{T}`",
    note = "give both operands one type of element, with `cast`"
)]
pub trait Broadcast<B: Block, T: Element>: Sealed {
    #[doc(hidden)]
    type Rows: Extent;

    #[doc(hidden)]
    type Columns: Extent;

    #[doc(hidden)]
    fn source(&self, _: Call) -> Source<'_, T, B::Values<T, Self::Rows, Self::Columns>>;
}

#[derive(Clone, Copy)]
pub enum Source<'a, T, Values> {
    Scalar(&'a T),
    Tile(&'a Values),
}

impl<B: Block, T: Element, R: Extent, C: Extent> Sealed for Tile<B, T, R, C> {}

#[diagnostic::do_not_recommend]
impl<B: Block, T: Element> Broadcast<B, T> for T {
    type Rows = U1;
    type Columns = U1;

    #[doc(hidden)]
    #[inline(always)]
    fn source(&self, _: Call) -> Source<'_, T, B::Values<T, U1, U1>> {
        Source::Scalar(self)
    }
}

macro_rules! tiles_broadcast {
    ($($tile:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<B: Block, T: Element, R: Extent, C: Extent> Broadcast<B, T> for $tile {
            type Rows = R;
            type Columns = C;

            #[inline(always)]
            fn source(&self, _: Call) -> Source<'_, T, B::Values<T, R, C>> {
                Source::Tile(&self.values)
            }
        }
    )*};
}

tiles_broadcast!(Tile<B, T, R, C>, &Tile<B, T, R, C>);

/// Stands for an operand that an operation does not read.
pub(super) const UNUSED: &u8 = &0;

/// The check that `Rows` x `Columns` broadcasts to `R` x `C`. It does not name the block, so a mistake is reported once
/// and not for each back end.
pub(super) struct Fits<R, C, Rows, Columns>(core::marker::PhantomData<(R, C, Rows, Columns)>);

impl<R: Extent, C: Extent, Rows: Extent, Columns: Extent> Fits<R, C, Rows, Columns> {
    pub(super) const CHECKED: () = fits::<R, C, Rows, Columns>();
}

#[track_caller]
const fn fits<R: Extent, C: Extent, Rows: Extent, Columns: Extent>() {
    rule!(
        (Rows::VALUE == R::VALUE || Rows::VALUE == 1) && (Columns::VALUE == C::VALUE || Columns::VALUE == 1),
        "a {} x {} tile does not broadcast to {} x {}: put the larger on the left, or widen it with `Tile::splat`",
        Rows::VALUE,
        Columns::VALUE,
        R::VALUE,
        C::VALUE,
    );
}

/// An elementwise operation on up to three operands.
pub trait Operation<X, Y, Z>: Copy {
    type Output: Element;
    const READS_PLACE: bool = false;
    /// Whether it takes so many instructions that a CPU does better to loop over it than to unroll it.
    const IS_LONG: bool = false;

    fn apply(self, thread: impl Backend, operands: (X, Y, Z), place: [i32; 2]) -> Self::Output;
}

#[derive(Clone, Copy)]
pub(super) struct Closure<F>(pub F);

impl<X, Y, Z, U: Element, F: Fn(X, Y, Z) -> U + Copy> Operation<X, Y, Z> for Closure<F> {
    type Output = U;

    #[inline(always)]
    fn apply(self, _: impl Backend, (x, y, z): (X, Y, Z), _: [i32; 2]) -> U {
        self.0(x, y, z)
    }
}

/// A closure of one operand, its row and its column.
#[derive(Clone, Copy)]
pub(super) struct ByPlace<F>(pub F);

impl<X, U: Element, F: Fn(X, i32, i32) -> U + Copy> Operation<X, u8, u8> for ByPlace<F> {
    type Output = U;
    const READS_PLACE: bool = true;

    #[inline(always)]
    fn apply(self, _: impl Backend, (x, ..): (X, u8, u8), [row, column]: [i32; 2]) -> U {
        self.0(x, row, column)
    }
}

/// An operation with a type of its own. Unlike a closure, it can be generic over the thread, and is compiled once for
/// all its callers.
macro_rules! operation {
    (
        $(long: $long:literal,)?
        [$($bounds:tt)*] |$thread:pat_param, $($operand:tt: $type:ty),*| -> $output:ty { $body:expr }
    ) => {{
        #[derive(Clone, Copy)]
        struct Local;

        impl<$($bounds)*> Operation<$($type),*> for Local {
            type Output = $output;
            $(const IS_LONG: bool = $long;)?

            #[inline(always)]
            fn apply(self, $thread: impl Backend, ($($operand),*): ($($type),*), _: [i32; 2]) -> $output {
                $body
            }
        }

        Local
    }};
}

macro_rules! operators {
    ($class:ident::$table:ident: $($operator:ident $method:ident $assign:ident $assign_method:ident,)*) => {$(
        impl<B: Block, T: $class, R: Extent, C: Extent, X: Broadcast<B, T>> ops::$operator<X> for &Tile<B, T, R, C> {
            type Output = Tile<B, T, R, C>;

            #[inline(always)]
            fn $method(self, other: X) -> Self::Output {
                let () = Fits::<R, C, X::Rows, X::Columns>::CHECKED;
                let operation = operation!([T: $class] |_, a: T, b: T, _: u8| -> T { (T::$table.$method)(a, b) });
                Tile::combined::<T, T, u8>(self.block, (self, &other, UNUSED), operation)
            }
        }

        impl<B: Block, T: $class, R: Extent, C: Extent, X: Broadcast<B, T>> ops::$operator<X> for Tile<B, T, R, C> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: X) -> Self {
                let () = Fits::<R, C, X::Rows, X::Columns>::CHECKED;
                ops::$operator::$method(&self, other)
            }
        }

        impl<B: Block, T: $class, R: Extent, C: Extent, X: Broadcast<B, T>> ops::$assign<X> for Tile<B, T, R, C> {
            #[inline(always)]
            fn $assign_method(&mut self, other: X) {
                let () = Fits::<R, C, X::Rows, X::Columns>::CHECKED;
                *self = ops::$operator::$method(&*self, other);
            }
        }
    )*};
}

operators! {
    Number::OPERATORS:
    Add add AddAssign add_assign,
    Sub sub SubAssign sub_assign,
    Mul mul MulAssign mul_assign,
    Div div DivAssign div_assign,
}

operators! {
    Integer::BIT_OPERATORS:
    Rem rem RemAssign rem_assign,
    BitAnd bitand BitAndAssign bitand_assign,
    BitOr bitor BitOrAssign bitor_assign,
    BitXor bitxor BitXorAssign bitxor_assign,
    Shl shl ShlAssign shl_assign,
    Shr shr ShrAssign shr_assign,
}

macro_rules! unary_operators {
    ($($class:ident::$table:ident: $operator:ident $method:ident for $tile:ty;)*) => {$(
        impl<B: Block, T: $class, R: Extent, C: Extent> ops::$operator for $tile {
            type Output = Tile<B, T, R, C>;

            #[inline(always)]
            fn $method(self) -> Self::Output {
                self.map(|value| (T::$table.$method)(value))
            }
        }
    )*};
}

unary_operators! {
    Number::OPERATORS: Neg neg for Tile<B, T, R, C>;
    Number::OPERATORS: Neg neg for &Tile<B, T, R, C>;
    Integer::BIT_OPERATORS: Not not for Tile<B, T, R, C>;
    Integer::BIT_OPERATORS: Not not for &Tile<B, T, R, C>;
}

impl<B: Block, T: Number, R: Extent, C: Extent> Tile<B, T, R, C> {
    /// The fused multiply-add `self * factor + addend`, which rounds once. Both arguments [broadcast](Broadcast).
    #[doc(alias = "fma", alias = "tl.fma")]
    #[inline(always)]
    pub fn mul_add<X: Broadcast<B, T>, Y: Broadcast<B, T>>(&self, factor: X, addend: Y) -> Self {
        let () = Fits::<R, C, X::Rows, X::Columns>::CHECKED;
        let () = Fits::<R, C, Y::Rows, Y::Columns>::CHECKED;
        let operation = operation!([T: Number] |thread, a: T, b: T, c: T| -> T { T::fused(thread, a, b, c) });
        Self::combined::<T, T, T>(self.block, (self, &factor, &addend), operation)
    }

    /// The elementwise maximum with `other`. As with `f32::max`, a NaN loses to a number.
    ///
    /// For the maximum of each row, call [`rows`](Self::rows) first. To clamp, call `tile.max(low).min(high)`.
    #[doc(alias = "maximum", alias = "tl.maximum", alias = "tl.clamp")]
    #[inline(always)]
    pub fn max(&self, other: impl Broadcast<B, T>) -> Self {
        self.zip_map(other, |a, b| (T::OPERATORS.max)(a, b))
    }

    /// The elementwise minimum with `other`. As with `f32::min`, a NaN loses to a number.
    #[doc(alias = "minimum", alias = "tl.minimum")]
    #[inline(always)]
    pub fn min(&self, other: impl Broadcast<B, T>) -> Self {
        self.zip_map(other, |a, b| (T::OPERATORS.min)(a, b))
    }

    /// The absolute value of each element. The least value of a signed integer wraps to itself.
    #[doc(alias = "tl.abs")]
    #[inline(always)]
    pub fn abs(&self) -> Self {
        self.map(|value| (T::OPERATORS.abs)(value))
    }
}

macro_rules! functions {
    ($($function:ident in $trait:ident $(as $alias:literal)?),*) => {$(
        #[doc = concat!("[`", stringify!($trait), "::", stringify!($function), "`] of each element.")]
        $(#[doc(alias = $alias)])?
        #[inline(always)]
        pub fn $function(&self) -> Self {
            let operation = operation!(long: true, [] |thread, x: f32, _: u8, _: u8| -> f32 { thread.$function(x) });
            Self::combined(self.block, (self, UNUSED, UNUSED), operation)
        }
    )*};
}

macro_rules! functions_of_two {
    ($($(#[$doc:meta])* $function:ident($other:ident);)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $function<X: Broadcast<B, f32>>(&self, $other: X) -> Self {
            let () = Fits::<R, C, X::Rows, X::Columns>::CHECKED;
            let operation =
                operation!(long: true, [] |thread, a: f32, b: f32, _: u8| -> f32 { thread.$function(a, b) });
            Self::combined(self.block, (self, &$other, UNUSED), operation)
        }
    )*};
}

impl<B: Block, R: Extent, C: Extent> Tile<B, f32, R, C> {
    functions!(exp2 in Backend as "tl.exp2", rsqrt in Backend as "tl.rsqrt", reciprocal in Backend);
    functions!(sqrt in Math as "tl.sqrt", exp in Math as "tl.exp", ln in Math as "tl.log", log2 in Math as "tl.log2");
    functions!(sin in Math as "tl.sin", cos in Math as "tl.cos", tanh in Math, erf in Math as "tl.erf");
    functions!(sigmoid in Math as "tl.sigmoid", silu in Math, gelu in Math, floor in Math as "tl.floor");
    functions!(ceil in Math as "tl.ceil", trunc in Math, round in Math, round_ties_even in Math);

    functions_of_two! {
        /// [`Math::powf`] of each element.
        powf(exponent);
        /// [`Math::divide`] of each element, which on a GPU is faster than `/`.
        #[doc(alias = "tl.fdiv")]
        divide(divisor);
    }
}
