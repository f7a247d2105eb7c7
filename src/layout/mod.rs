//! Layouts, which take a coordinate to an offset, and thread maps, which share a tile out among threads.
//!
//! Offsets and strides count elements, never bytes. In the formulas, `(c, s)` is a (contiguous, strided) coordinate,
//! `t` is a thread, `e` is an index in its fragment, and `/` rounds down. The manual introduces [the ready
//! types](crate::manual::layouts), [the algebra](crate::manual::algebra) and [the checks](crate::manual::checks).
//!
//! | to | use |
//! |---|---|
//! | store a tile in a ready layout | [`RowMajor`], [`TensorOpMultiplicand`], [`Swizzled`] and the other [`Layout`]s |
//! | share it out with a ready map | [`Stripmined`], [`WarpRaked`] and the other [`ThreadMap`]s |
//! | write your own of either | [`LayoutValue`] and its algebra, then [`LayoutOf`] or [`ThreadMapOf`] |
//! | mix types and run-time values in one, at any rank | [`TensorLayout`] |
//! | prove that a layout is one-to-one, or has another [`Property`] | [`LayoutValue::check`] and [`assert`](LayoutValue::assert) |
//! | count bank conflicts at compile time | [`Analysis`] |
//! | find a swizzle, or draw any of these | `Solution` and `Picture`, with the feature `std` |

mod algebra;
mod analysis;
mod checks;
mod custom;
mod error;
mod formula;
mod order;
mod parse;
mod partition;
#[cfg(feature = "std")]
mod picture;
mod plain;
#[cfg(feature = "std")]
mod solver;
mod swizzle;
mod tensor;
mod tensor_op;
mod thread_map;
mod value;
mod volta;

pub use algebra::Tiler;
pub use analysis::{Analysis, Collision, Coverage, Pattern, Transfer};
pub use checks::{Property, Strides, Verdict, Witness, assert_written_once};
pub use custom::{ConstLayout, LayoutOf};
pub use error::{LayoutError, or_refuse};
pub(crate) use formula::{Formula, floor_rem};
pub use order::{AsColumnMajor, AsRowMajor, MatrixLayout};
pub(crate) use partition::{Conversion, Holder, Level, Levels, Lines, Modes, Partition};
#[cfg(feature = "std")]
pub use picture::Picture;
pub use plain::{ColumnMajor, ColumnMajorInterleaved, Interleaved, PitchLinear, RowMajor, RowMajorInterleaved};
#[cfg(feature = "std")]
pub use solver::Solution;
pub use swizzle::Swizzle;
pub use tensor::{Checked, TensorError, TensorLayout};
pub use tensor_op::{Swizzled, Swizzled32, Swizzled64, Swizzled128, TensorOpMultiplicand};
pub(crate) use thread_map::{AsMatrix, MatrixLines};
pub use thread_map::{
    MmaMap, SimtA, SimtB, SimtC, SimtPolicy, StridedFirst, Stripmined, Stripmined4d, TensorOpA, TensorOpB, TensorOpC,
    TensorOpOperand, ThreadMap, ThreadMapOf, ThreadTile2d, Transposed, VoltaA, VoltaB, VoltaC, WARP_SIZE, WarpRaked,
    WarpStriped, WarpgroupC,
};
pub use value::LayoutValue;
pub use volta::*;

use crate::Sealed;
use crate::shape::{Coordinate, PitchLinearCoord};

/// A memory layout: a function from two-dimensional coordinates to offsets.
///
/// Its type fixes all but one run-time number, the stride (BLAS's leading dimension). A [`TensorLayout`] may have more.
///
/// ```
/// use warploom::layout::{Layout, RowMajor};
/// use warploom::shape::MatrixCoord;
///
/// let layout = RowMajor::new(10);
/// assert_eq!(layout.offset(MatrixCoord::new(2, 3)), 23);
/// assert_eq!(layout.inverse(23), Some(MatrixCoord::new(2, 3)));
/// assert_eq!(layout.capacity(MatrixCoord::new(4, 8)), 40);
/// ```
pub trait Layout: Sealed + Copy + Send + Sync + 'static {
    /// The coordinates that the layout takes: (contiguous, strided), or (row, column).
    type Coord: Coordinate;

    /// The layout as a value for the algebra, over (contiguous, strided).
    const VALUE: LayoutValue;

    #[doc(hidden)]
    const FORMULA: Formula = or_refuse(Formula::of(&Self::VALUE));

    /// Along each axis, a move by a multiple of this changes every element's offset by the same amount.
    #[doc(hidden)]
    const PERIOD: [Option<i32>; 2] = [Some(Self::FORMULA.period[0]), Some(Self::FORMULA.period[1])];

    /// Whether rank 0 of a coordinate is the strided axis, as a row-major matrix's rows are.
    const STRIDED_FIRST: bool = false;

    /// The layout with this stride, which BLAS calls the leading dimension.
    fn new(stride: i64) -> Self;

    /// The run-time stride, or leading dimension, in elements.
    #[doc(alias = "leading dimension", alias = "ld", alias = "ldm")]
    fn stride(self) -> i64;

    /// The layout that stores `extent` with no padding.
    #[inline(always)]
    fn packed(extent: Self::Coord) -> Self {
        Self::new(Self::FORMULA.packed_stride(Self::to_pitch_linear(extent)))
    }

    /// The offset of the element at `coord`.
    #[inline(always)]
    fn offset(self, coord: Self::Coord) -> i64 {
        self.locate(Self::to_pitch_linear(coord))
    }

    /// The offset of the element at a (contiguous, strided) coordinate.
    #[doc(hidden)]
    #[inline(always)]
    fn locate(self, coord: PitchLinearCoord) -> i64 {
        Self::FORMULA.offset(coord, self.stride())
    }

    /// The OR of the run-time strides, whose trailing zeros give the alignment that they share.
    #[doc(hidden)]
    #[inline(always)]
    fn stride_bits(self) -> i64 {
        self.stride()
    }

    /// What a move by whole periods adds to every offset.
    #[doc(hidden)]
    #[inline(always)]
    fn distance(self, periods: PitchLinearCoord) -> i64 {
        Self::FORMULA.distance(periods, self.stride())
    }

    /// The coordinate, with no negative component, whose element is at `offset`. See [`LayoutValue::inverse`].
    fn inverse(self, offset: i64) -> Option<Self::Coord> {
        Self::FORMULA.inverse(offset, self.stride()).map(Self::from_pitch_linear)
    }

    /// How many elements to allocate for `extent`. See [`LayoutValue::capacity`].
    #[inline(always)]
    fn capacity(self, extent: Self::Coord) -> i64 {
        Self::FORMULA.capacity(Self::to_pitch_linear(extent), self.stride())
    }

    /// Converts `coord` to (contiguous, strided).
    #[inline(always)]
    fn to_pitch_linear(coord: Self::Coord) -> PitchLinearCoord {
        let [first, second] = coord.ranks();
        // A swapped array is a word rotated by 32 bits, and rustc 1.95 for x86-64 can lose a mask that follows one.
        if Self::STRIDED_FIRST { PitchLinearCoord::new(second, first) } else { PitchLinearCoord::new(first, second) }
    }

    /// Converts (contiguous, strided) to the layout's own coordinates.
    #[inline(always)]
    fn from_pitch_linear(coord: PitchLinearCoord) -> Self::Coord {
        let [contiguous, strided] = coord.ranks();
        Self::Coord::from_ranks(if Self::STRIDED_FIRST { [strided, contiguous] } else { [contiguous, strided] })
    }
}

/// The index of each axis in a (contiguous, strided) pair.
pub(crate) const CONTIGUOUS: usize = 0;
pub(crate) const STRIDED: usize = 1;

/// The bytes in one row of all the banks of shared memory.
const BANK_ROW_BYTES: usize = 128;

/// The bytes in a GPU's widest access.
const VECTOR_BYTES: usize = 16;

/// Defines a layout over (contiguous, strided) from its value. It may take an element type `T`, and then an extent.
macro_rules! pitch_linear_layout {
    ($(#[$attribute:meta])* $name:ident<$element:ident, $parameter:ident> = $value:expr) => {
        pitch_linear_layout!($(#[$attribute])* $name [$element: bytemuck::Pod + Send + Sync, $parameter: crate::shape::Extent] [$element, $parameter] $value);
    };
    ($(#[$attribute:meta])* $name:ident $(<$parameter:ident>)? = $value:expr) => {
        pitch_linear_layout!($(#[$attribute])* $name [$($parameter: crate::shape::Extent)?] [$($parameter)?] $value);
    };
    ($(#[$attribute:meta])* $name:ident [$($bounded:tt)*] [$($parameter:ident),*] $value:expr) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name<$($parameter),*> {
            stride: i64,
            parameters: core::marker::PhantomData<($($parameter,)*)>,
        }

        impl<$($parameter),*> crate::Sealed for $name<$($parameter),*> {}

        impl<$($bounded)*> super::Layout for $name<$($parameter),*> {
            type Coord = crate::shape::PitchLinearCoord;
            const VALUE: super::LayoutValue = $value;

            #[inline(always)]
            fn new(stride: i64) -> Self {
                Self { stride, parameters: core::marker::PhantomData }
            }

            #[inline(always)]
            fn stride(self) -> i64 {
                self.stride
            }
        }
    };
}
use pitch_linear_layout;

/// Stands in for `for`, which a `const fn` cannot use.
macro_rules! each {
    ($index:ident, $range:expr, $body:block) => {{
        let mut left = $range;
        while left.start < left.end {
            let $index = left.start;
            left.start += 1;
            $body
        }
    }};
}
pub(crate) use each;

pub(crate) const fn gcd(a: i32, b: i32) -> i32 {
    wide_gcd(a as i64, b as i64) as i32
}

const fn wide_gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { wide_gcd(b, a % b) }
}
