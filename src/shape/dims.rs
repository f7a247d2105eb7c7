//! Extents and strides that are each a type or a run-time value.

use typenum::{U0, U1};

use super::{Extent, Over, Plus, Times};
use crate::Sealed;
use crate::rule::rule;

/// A nested tuple of extents or strides, each static or dynamic, as a [`TensorLayout`](crate::layout::TensorLayout)
/// holds them.
///
/// It is one [`Dim`], or a tuple of up to five `Dims`. Each entry of the tuple is a *mode*.
///
/// ```
/// use warploom::shape::Dims;
/// use warploom::typenum::U8;
///
/// // CuTe writes this (?,(_8,?)).
/// type Extents = (i32, (U8, i32));
/// assert_eq!((Extents::RANK, size_of::<Extents>()), (2, 8));
/// assert_eq!((3, (U8::new(), 2)).size(), 48);
/// ```
///
/// # Compile-time rules
///
/// A layout's tuple holds at most 16 numbers, at all depths together.
#[doc(alias = "IntTuple")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of extents or strides",
    note = "write each as a typenum integer, or for a run-time value as an `i32` (an extent) or an `i64` (a stride)"
)]
pub trait Dims: Sealed + Copy + Send + Sync + 'static {
    /// The number of modes.
    const RANK: usize;

    /// A coordinate: `[i32; RANK]`.
    type Coord: Copy + AsRef<[i32]>;

    /// A tuple with the same nesting and an `i32` for each number: the type of run-time extents.
    type Dynamic: Dims;

    /// A tuple with the same nesting and an `i64` for each number: the type of run-time strides.
    type Strides: Dims;

    /// How many numbers the tuple holds, at any depth.
    #[doc(hidden)]
    type Leaves: Extent;

    #[doc(hidden)]
    const OUTLINE: Outline;

    #[doc(hidden)]
    fn leaf(self, index: usize) -> i64;

    /// Takes the run-time numbers from `leaf`, whose indices start at `first`.
    #[doc(hidden)]
    fn from_leaves(first: usize, leaf: &impl Fn(usize) -> i64) -> Self;

    /// The product of all the numbers: for extents, the number of elements.
    #[doc(alias = "numel")]
    fn size(self) -> i64;
}

/// One extent or stride: static, as a typenum integer that takes no room, or dynamic, as an `i32` or `i64`.
///
/// ```
/// use warploom::shape::Dim;
/// use warploom::typenum::U8;
///
/// assert_eq!((U8::FIXED, i32::FIXED), (Some(8), None));
/// assert_eq!(U8::new().value(), 8.value());
/// ```
pub trait Dim: Dims {
    /// The value, if the type gives it.
    const FIXED: Option<i64>;

    /// The type of this number multiplied by the extent `N`. It is static if this number is.
    type Times<N: Extent>: Dim;

    /// The type of this number divided by the extent `N`. It is static if this number is.
    type Over<N: Extent>: Dim;

    /// The value.
    #[inline(always)]
    fn value(self) -> i64 {
        self.leaf(0)
    }
}

/// The compile-time structure of a [`Dims`]: its nesting, and the value of each static number.
#[derive(Clone, Copy)]
pub struct Outline {
    pub(crate) leaves: [Leaf; Self::CAPACITY],
    pub(crate) count: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Leaf {
    pub fixed: Option<i64>,
    /// The outermost mode that holds this number.
    pub mode: usize,
    /// How many brackets open before this number, and how many close after it.
    pub opens: u8,
    pub closes: u8,
}

impl Outline {
    const CAPACITY: usize = 16;

    const fn leaf(fixed: Option<i64>) -> Self {
        Self { leaves: [Leaf { fixed, mode: 0, opens: 0, closes: 0 }; Self::CAPACITY], count: 1 }
    }

    const fn tuple(modes: &[Self]) -> Self {
        let (mut tuple, mut mode) = (Self { count: 0, ..Self::leaf(None) }, 0);
        while mode < modes.len() {
            let mut index = 0;
            while index < modes[mode].count {
                rule!(tuple.count < Self::CAPACITY, "a layout's type holds at most {} extents", Self::CAPACITY);
                tuple.leaves[tuple.count] = Leaf { mode, ..modes[mode].leaves[index] };
                (tuple.count, index) = (tuple.count + 1, index + 1);
            }
            mode += 1;
        }
        if tuple.count > 0 {
            tuple.leaves[0].opens += 1;
            tuple.leaves[tuple.count - 1].closes += 1;
        }
        tuple
    }

    /// Whether this number is the last, and so the slowest, of its mode.
    #[inline(always)]
    pub(crate) const fn ends_mode(&self, index: usize) -> bool {
        index + 1 == self.count || self.leaves[index + 1].mode != self.leaves[index].mode
    }

    pub(crate) const fn is_nested_like(&self, other: &Self) -> bool {
        let (mut alike, mut index) = (self.count == other.count, 0);
        while alike && index < self.count {
            let (own, other) = (self.leaves[index], other.leaves[index]);
            (alike, index) = (own.opens == other.opens && own.closes == other.closes, index + 1);
        }
        alike
    }
}

macro_rules! dim {
    ([$($bounds:tt)*] $dim:ty, $fixed:expr, |$this:pat_param| $value:expr, |$leaf:pat_param| $new:expr, $times:ty, $over:ty) => {
        impl<$($bounds)*> Dims for $dim {
            const RANK: usize = 1;
            type Coord = [i32; 1];
            type Dynamic = i32;
            type Strides = i64;
            #[doc(hidden)]
            type Leaves = U1;
            #[doc(hidden)]
            const OUTLINE: Outline = Outline::leaf($fixed);

            #[doc(hidden)]
            #[inline(always)]
            fn leaf(self, _: usize) -> i64 {
                self.size()
            }

            #[doc(hidden)]
            #[inline(always)]
            fn from_leaves(first: usize, leaf: &impl Fn(usize) -> i64) -> Self {
                let $leaf = leaf(first);
                $new
            }

            #[inline(always)]
            fn size(self) -> i64 {
                let $this = self;
                $value
            }
        }

        impl<$($bounds)*> Dim for $dim {
            const FIXED: Option<i64> = $fixed;
            type Times<N: Extent> = $times;
            type Over<N: Extent> = $over;
        }
    };
}

dim!([E: Extent] E, Some(E::VALUE as i64), |_| E::VALUE as i64, |_| E::default(), Times<E, N>, Over<E, N>);
dim!([] i32, None, |value| value.into(), |leaf| leaf as i32, i32, i32);
dim!([] i64, None, |value| value, |leaf| leaf, i64, i64);

macro_rules! total {
    () => { U0 };
    ($first:ident $($rest:ident)*) => { Plus<$first::Leaves, total!($($rest)*)> };
}

macro_rules! tuples {
    ($($rank:literal: $($mode:ident $index:tt)*;)*) => {$(
        impl<$($mode),*> Sealed for ($($mode,)*) {}

        #[allow(unused, clippy::let_and_return, clippy::unused_unit, reason = "the empty tuple reads none of it")]
        impl<$($mode: Dims),*> Dims for ($($mode,)*) {
            const RANK: usize = $rank;
            type Coord = [i32; $rank];
            type Dynamic = ($($mode::Dynamic,)*);
            type Strides = ($($mode::Strides,)*);
            type Leaves = total!($($mode)*);
            const OUTLINE: Outline = Outline::tuple(&[$($mode::OUTLINE),*]);

            #[inline(always)]
            fn leaf(self, mut index: usize) -> i64 {
                $(
                    if index < $mode::Leaves::VALUE {
                        return self.$index.leaf(index);
                    }
                    index -= $mode::Leaves::VALUE;
                )*
                0
            }

            #[inline(always)]
            fn from_leaves(mut first: usize, leaf: &impl Fn(usize) -> i64) -> Self {
                ($({
                    first += $mode::Leaves::VALUE;
                    $mode::from_leaves(first - $mode::Leaves::VALUE, leaf)
                },)*)
            }

            #[inline(always)]
            fn size(self) -> i64 {
                let size = 1;
                $(let size = times(size, self.$index.size());)*
                size
            }
        }
    )*};
}

tuples! {
    0: ;
    1: A 0;
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
    5: A 0 B 1 C 2 D 3 E 4;
}

/// Multiplies extents and strides. It saturates, so that a check against a buffer sees an overflow. A build for a GPU
/// has no `std`, and wraps, which is cheaper: its tensors have passed that check.
#[inline(always)]
pub(crate) fn times(a: i64, b: i64) -> i64 {
    if cfg!(feature = "std") { a.saturating_mul(b) } else { a.wrapping_mul(b) }
}

/// Adds offsets. It saturates on the host and wraps on a GPU, as `times` does.
#[inline(always)]
pub(crate) fn plus(a: i64, b: i64) -> i64 {
    if cfg!(feature = "std") { a.saturating_add(b) } else { a.wrapping_add(b) }
}
