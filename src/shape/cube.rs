//! The four-dimensional shape, and its algebra.

use core::marker::PhantomData;

use typenum::U1;

use super::arithmetic::{Computed, Exact, Floor, Larger, Minus, Plus, Smaller};
use super::{Extent, Times};
use crate::Sealed;
use crate::rule::rule;

/// A four-dimensional shape: `D` images of `H` x `W` pixels, with `C` channels each.
///
/// Its counts and offsets are in the trait [`Cube`].
///
/// ```
/// use warploom::shape::{Cube, Shape, ShapeDiv, ShapeStrides};
/// use warploom::typenum::{U1, U2, U4, U8, U32};
///
/// type Tile = Shape<U2, U8, U32>;
/// type Threads = Shape<U1, U4, U8>;
/// assert_eq!(Tile::COUNT, 512);
/// assert_eq!(ShapeDiv::<Tile, Threads>::EXTENT, [2, 2, 4, 1]);
/// assert_eq!(Tile::offset([1, 2, 3, 0]), 256 + 64 + 3);
/// assert_eq!(Threads::thread_offset::<ShapeStrides<Tile>>(9), 32 + 1);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape<D = U1, H = U1, W = U1, C = U1>(PhantomData<(D, H, W, C)>);

impl<D, H, W, C> Sealed for Shape<D, H, W, C> {}

/// The extents, element counts and offsets of a [`Shape`]. Coordinates are `[d, h, w, c]`.
///
/// Generic code needs no other bound for a shape, or for the result of any operation on shapes.
///
/// ```
/// use warploom::shape::{Cube, Shape};
/// use warploom::tensor::Fragment;
/// use warploom::typenum::{U1, U2, U3, U4};
///
/// fn channel<S: Cube>(pixels: Fragment<i32, S::Count>, [h, w, c]: [i32; 3]) -> i32 {
///     pixels[S::offset([0, h, w, c]) as usize]
/// }
///
/// type Patch = Shape<U1, U2, U4, U3>;
/// assert_eq!((Patch::WC, Patch::HW, Patch::COUNT), (12, 8, 24));
/// assert_eq!(channel::<Patch>(Fragment::from_fn(|index| index as i32), [1, 2, 1]), 12 + 6 + 1);
/// ```
#[doc(alias = "ShapeCount")]
pub trait Cube: Sealed + 'static {
    /// The number of images.
    type D: Extent;
    /// The height of an image.
    type H: Extent;
    /// The width of an image.
    type W: Extent;
    /// The channels of a pixel.
    type C: Extent;
    /// [`COUNT`](Self::COUNT) as a type, for the length of a fragment.
    type Count: Extent;

    /// The extents as a value.
    const EXTENT: [usize; 4] = [Self::D::VALUE, Self::H::VALUE, Self::W::VALUE, Self::C::VALUE];
    /// The elements in a row of an image.
    const WC: usize = Self::EXTENT[2] * Self::EXTENT[3];
    /// The pixels in an image.
    const HW: usize = Self::EXTENT[1] * Self::EXTENT[2];
    /// The elements in an image.
    const HWC: usize = Self::HW * Self::EXTENT[3];
    /// The pixels in all the images.
    const DHW: usize = Self::EXTENT[0] * Self::HW;
    /// The elements in all the images.
    const COUNT: usize = Self::EXTENT[0] * Self::HWC;

    /// The offset of `coord` when this shape is stored with no padding, channels fastest.
    #[doc(alias = "ComputeOffsetFromShape")]
    #[inline(always)]
    fn offset(coord: [i32; 4]) -> i64 {
        dot(coord.map(i64::from), [Self::HWC, Self::WC, Self::C::VALUE, 1])
    }

    /// The offset of `coord` when this shape's extents are the strides. Every axis counts, even if its stride is 1.
    #[doc(alias = "ComputeOffsetFromStrides")]
    #[inline(always)]
    fn offset_as_strides(coord: [i32; 4]) -> i64 {
        dot(coord.map(i64::from), Self::EXTENT)
    }

    /// The offset under `Strides` of `thread`, when threads are arranged in this shape, `c` fastest.
    ///
    /// Nothing wraps: past the last thread of the shape, `d` keeps growing.
    ///
    /// # Compile-time rules
    ///
    /// No extent of this shape is 0.
    #[doc(alias = "ComputeThreadOffsetFromStrides")]
    #[inline(always)]
    fn thread_offset<Strides: Cube>(thread: u32) -> i64 {
        const { check_threads(Self::EXTENT) }
        let (thread, channels) = (thread as usize, Self::C::VALUE);
        let coord =
            [thread / Self::HWC, thread % Self::HWC / Self::WC, thread % Self::WC / channels, thread % channels];
        dot(coord.map(|place| place as i64), Strides::EXTENT)
    }
}

impl<D: Extent, H: Extent, W: Extent, C: Extent> Cube for Shape<D, H, W, C> {
    type D = D;
    type H = H;
    type W = W;
    type C = C;
    type Count = Times<Times<D, H>, Times<W, C>>;
}

#[track_caller]
const fn check_threads([d, h, w, c]: [usize; 4]) {
    rule!(d * h * w * c > 0, "a shape of {} x {} x {} x {} threads is empty", d, h, w, c);
}

#[inline(always)]
fn dot([d, h, w, c]: [i64; 4], strides: [usize; 4]) -> i64 {
    d * strides[0] as i64 + h * strides[1] as i64 + w * strides[2] as i64 + c * strides[3] as i64
}

type ExtentByExtent<Op, A, B> = Shape<
    Computed<Op, <A as Cube>::D, <B as Cube>::D>,
    Computed<Op, <A as Cube>::H, <B as Cube>::H>,
    Computed<Op, <A as Cube>::W, <B as Cube>::W>,
    Computed<Op, <A as Cube>::C, <B as Cube>::C>,
>;

/// The sum of two shapes, extent by extent.
///
/// ```
/// # use warploom::{shape::{Cube, Shape, ShapeAdd}, typenum::{U0, U1, U2, U8, U16}};
/// type Halo = Shape<U0, U2, U2, U0>;
/// assert_eq!(ShapeAdd::<Shape<U1, U8, U16>, Halo>::EXTENT, [1, 10, 18, 1]);
/// ```
pub type ShapeAdd<A, B> = ExtentByExtent<Plus, A, B>;

/// The difference of two shapes, extent by extent.
///
/// ```
/// # use warploom::{shape::{Cube, Shape, ShapeSub}, typenum::{U0, U1, U2, U10, U18}};
/// type Halo = Shape<U0, U2, U2, U0>;
/// assert_eq!(ShapeSub::<Shape<U1, U10, U18>, Halo>::EXTENT, [1, 8, 16, 1]);
/// ```
///
/// # Compile-time rules
///
/// No extent of `B` is greater than the matching extent of `A`.
pub type ShapeSub<A, B> = ExtentByExtent<Minus, A, B>;

/// The exact quotient of two shapes, extent by extent.
///
/// ```
/// # use warploom::{shape::{Cube, Shape, ShapeDiv}, typenum::{U1, U4, U8, U16, U64}};
/// type PerThread = ShapeDiv<Shape<U1, U16, U64>, Shape<U1, U4, U8>>;
/// assert_eq!(PerThread::EXTENT, [1, 4, 8, 1]);
/// ```
///
/// # Compile-time rules
///
/// Each extent of `B` is not 0, and divides the matching extent of `A`. [`ShapeDivFloor`] allows a remainder.
pub type ShapeDiv<A, B> = ExtentByExtent<Exact, A, B>;

/// The quotient of two shapes, extent by extent, rounded down as CUTLASS's `ShapeDiv` is.
///
/// ```
/// # use warploom::{shape::{Cube, Shape, ShapeDivFloor}, typenum::{U1, U4, U8, U10, U30}};
/// type WholeTiles = ShapeDivFloor<Shape<U1, U10, U30>, Shape<U1, U4, U8>>;
/// assert_eq!(WholeTiles::EXTENT, [1, 2, 3, 1]);
/// ```
///
/// # Compile-time rules
///
/// No extent of `B` is 0.
pub type ShapeDivFloor<A, B> = ExtentByExtent<Floor, A, B>;

/// The larger of two shapes' extents along each axis.
///
/// ```
/// # use warploom::{shape::{Cube, Shape, ShapeMax}, typenum::{U1, U8, U16, U32, U64}};
/// type HoldsEither = ShapeMax<Shape<U1, U8, U64>, Shape<U1, U16, U32>>;
/// assert_eq!(HoldsEither::EXTENT, [1, 16, 64, 1]);
/// ```
pub type ShapeMax<A, B> = ExtentByExtent<Larger, A, B>;

/// The smaller of two shapes' extents along each axis.
///
/// ```
/// # use warploom::{shape::{Cube, Shape, ShapeMin}, typenum::{U1, U8, U16, U32, U64}};
/// type Overlap = ShapeMin<Shape<U1, U8, U64>, Shape<U1, U16, U32>>;
/// assert_eq!(Overlap::EXTENT, [1, 8, 32, 1]);
/// ```
pub type ShapeMin<A, B> = ExtentByExtent<Smaller, A, B>;

/// The product of two shapes, extent by extent.
///
/// ```
/// # use warploom::{shape::{Cube, Shape, ShapeMul}, typenum::{U1, U2, U4, U32, U64}};
/// type WarpTile = Shape<U1, U64, U32>;
/// type Warps = Shape<U1, U2, U4>;
/// assert_eq!(ShapeMul::<WarpTile, Warps>::EXTENT, [1, 128, 128, 1]);
/// ```
pub type ShapeMul<A, B> = Shape<
    Times<<A as Cube>::D, <B as Cube>::D>,
    Times<<A as Cube>::H, <B as Cube>::H>,
    Times<<A as Cube>::W, <B as Cube>::W>,
    Times<<A as Cube>::C, <B as Cube>::C>,
>;

/// The shape `A` with every extent multiplied by `Factor`.
///
/// ```
/// # use warploom::{shape::{Cube, Shape, ShapeScale}, typenum::{U1, U2, U4, U8}};
/// // The channels, which default to 1, are scaled too.
/// assert_eq!(ShapeScale::<Shape<U1, U4, U8>, U2>::EXTENT, [2, 8, 16, 2]);
/// ```
pub type ShapeScale<A, Factor> = ShapeMul<A, Shape<Factor, Factor, Factor, Factor>>;

/// The strides `(H·W·C, W·C, C, Access)` of the shape `A`, for `Access` elements in each access.
///
/// ```
/// # use warploom::{shape::{Cube, Shape, ShapeStrides}, typenum::{U2, U4, U8, U16}};
/// type Strides = ShapeStrides<Shape<U2, U4, U8, U16>, U4>;
/// assert_eq!(Strides::EXTENT, [512, 128, 16, 4]);
/// // The last coordinate counts accesses of 4 channels.
/// assert_eq!(Strides::offset_as_strides([0, 1, 0, 3]), 128 + 12);
/// ```
pub type ShapeStrides<A, Access = U1> = Shape<
    Times<<A as Cube>::H, Times<<A as Cube>::W, <A as Cube>::C>>,
    Times<<A as Cube>::W, <A as Cube>::C>,
    <A as Cube>::C,
    Access,
>;
