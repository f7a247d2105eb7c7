//! A launch's tensors as they cross to a device.
//!
//! A block of a short program waits for each cache line of its arguments. So what every block reads of a tensor is kept
//! apart from what few do.

use super::grid::{BATCH_AXES, Grid, OuterAxes, Place};
use super::matrix::GlobalMatrix;
use crate::shape::{Count, unroll};
use crate::tensor::Element;

/// The most axes that a tensor has.
pub const AXES: usize = 5;

/// A tensor's last two axes, and its last batch axis. An axis that it is broadcast along has a stride of 0.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Inner {
    /// The address of the tensor's first element.
    pub(super) address: u64,
    pub(super) batch_stride: i64,
    pub(super) strides: [i32; 2],
    pub(super) extents: [i32; 2],
}

/// A tensor's earlier batch axes, and its own axes before the last two. A missing axis has an extent of 1.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Outer {
    pub(super) batch_strides: [i64; BATCH_AXES - 1],
    pub(super) strides: [i64; AXES - 2],
    pub(super) extents: [i32; AXES - 2],
}

/// A tensor as the host has checked it: for every batch of the grid, all its elements lie in its buffer.
#[derive(Clone, Copy, Default)]
pub struct RawTensor {
    pub(super) inner: Inner,
    pub(super) outer: Outer,
    /// The offset from the tensor's first element to the first element of a block's batch.
    pub(super) start: i64,
}

impl RawTensor {
    #[inline(always)]
    pub(super) fn matrix<T: Element>(&self) -> GlobalMatrix<T> {
        GlobalMatrix::new(self.inner.address, self.start, self.inner.strides, self.inner.extents)
    }

    #[inline(always)]
    pub(super) fn batch_strides(&self) -> [i64; BATCH_AXES] {
        let [first, second, third] = self.outer.batch_strides;
        [first, second, third, self.inner.batch_stride]
    }
}

/// The kernel's arguments, for a program with `N` tensors.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Arguments<const N: usize, Scalars> {
    grid: Grid,
    inner: [Inner; N],
    scalars: Scalars,
    outer_axes: OuterAxes,
    outer: [Outer; N],
}

/// `Arguments`, with the number of tensors left to the macro.
pub trait Launched: Copy + Send + Sync {
    type Scalars;
    type Tensors: AsRef<[RawTensor]>;

    #[cfg(feature = "std")]
    fn new(grid: Grid, outer_axes: OuterAxes, tensors: &[RawTensor], scalars: Self::Scalars) -> Self;

    fn grid(&self) -> &Grid;

    /// The tensors of the batch that `place` is in, whose coordinate along each batch axis it fills in.
    fn for_block(&self, place: &mut Place) -> (Self::Tensors, Self::Scalars);
}

impl<const N: usize, Scalars: Copy + Send + Sync> Launched for Arguments<N, Scalars> {
    type Scalars = Scalars;
    type Tensors = [RawTensor; N];

    #[cfg(feature = "std")]
    fn new(grid: Grid, outer_axes: OuterAxes, tensors: &[RawTensor], scalars: Scalars) -> Self {
        let (inner, outer) =
            (core::array::from_fn(|index| tensors[index].inner), core::array::from_fn(|index| tensors[index].outer));
        Self { grid, inner, scalars, outer_axes, outer }
    }

    #[inline(always)]
    fn grid(&self) -> &Grid {
        &self.grid
    }

    #[inline(always)]
    fn for_block(&self, place: &mut Place) -> ([RawTensor; N], Scalars) {
        let mut tensors = [RawTensor::default(); N];
        place.batch_coordinate = [0, 0, 0, place.batch];
        if self.grid.has_outer_axes() {
            core::hint::cold_path();
            place.batch_coordinate = self.outer_axes.split(place.batch);
            let [first, second, third, _] = place.batch_coordinate.map(i64::from);
            unroll::<Tensors<N>>(
                #[inline(always)]
                |index| {
                    let strides = self.outer[index].batch_strides;
                    tensors[index].start = first * strides[0] + second * strides[1] + third * strides[2];
                },
            );
        }
        let last = i64::from(place.batch_coordinate[BATCH_AXES - 1].cast_unsigned());
        unroll::<Tensors<N>>(
            #[inline(always)]
            |index| {
                let (inner, outer) = (self.inner[index], self.outer[index]);
                tensors[index] = RawTensor { inner, outer, start: tensors[index].start + last * inner.batch_stride };
            },
        );
        (tensors, self.scalars)
    }
}

struct Tensors<const N: usize>;

impl<const N: usize> Count for Tensors<N> {
    const COUNT: usize = N;
}
