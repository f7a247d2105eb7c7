//! Tensors in global memory, as Hopper's copy engine takes them.

mod axes;
#[cfg(feature = "std")]
pub mod host;

use core::marker::PhantomData;

pub use axes::{Batch, MapAxes};

use super::argument::Wire;
use super::{Global, GlobalMut, Hopper, KernelArgument, Pointer};
use crate::Sealed;
use crate::layout::Layout;
use crate::rule::rule;
use crate::shape::{Dims, Extent, MatrixCoord, MatrixShape, PitchLinearCoord};
use crate::tensor::{Element, Fragment};
#[cfg(feature = "std")]
use crate::{backend::Device, tensor::Order};

/// The shape of what one bulk copy moves: a [`MatrixShape`] of whole atoms, with at most 256 lines.
pub trait BulkTile: Sealed + 'static {
    #[doc(hidden)]
    const TILE: MatrixCoord;
}

impl<R, C> Sealed for MatrixShape<R, C> {}

impl<R: Extent, C: Extent> BulkTile for MatrixShape<R, C> {
    const TILE: MatrixCoord = Self::EXTENT;
}

/// How a tile goes to the copy engine: as `count` boxes, each one panel wide.
#[derive(Clone, Copy)]
pub(crate) struct Panels {
    pub extent: PitchLinearCoord,
    pub count: usize,
}

impl Panels {
    #[track_caller]
    pub const fn of<T, L: Layout, Tile: BulkTile>() -> Self {
        let MatrixCoord { row, column } = Tile::TILE;
        let tile =
            if L::STRIDED_FIRST { PitchLinearCoord::new(column, row) } else { PitchLinearCoord::new(row, column) };
        let width = (L::VALUE.panel_bytes(size_of::<T>()) / size_of::<T>()) as i32;
        L::VALUE.check_tile(tile);
        rule!(tile.strided > 0 && tile.strided <= 256, "a bulk copy moves 8 to 256 lines, not {}", tile.strided);
        Self { extent: PitchLinearCoord::new(width, tile.strided), count: (tile.contiguous / width) as usize }
    }
}

/// A tensor map's address, its number in the launch, and its extents.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RawMap<Leaves: Extent>(u64, u64, Fragment<i32, Leaves>);

impl<Leaves: Extent> Wire for RawMap<Leaves> {
    fn zero() -> Self {
        Self(0, 0, Fragment::zero())
    }
}

macro_rules! tensor_map {
    ($(#[$doc:meta])* $name:ident, $pointer:ident, $written:literal $(, $mutable:tt)?) => {
        $(#[$doc])*
        pub struct $name<B: Hopper, T, L, Tile, Axes: MapAxes = Batch> {
            buffer: $pointer<B, T>,
            pub(crate) number: u64,
            extents: Axes::Extents,
            tile: PhantomData<(L, Tile)>,
        }

        impl<B: Hopper, T: Copy, L, Tile, Axes: MapAxes> Copy for $name<B, T, L, Tile, Axes> {}

        impl<B: Hopper, T: Copy, L, Tile, Axes: MapAxes> Clone for $name<B, T, L, Tile, Axes> {
            #[inline(always)]
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<B: Hopper, T: Element, L, Tile, Axes: MapAxes> $name<B, T, L, Tile, Axes> {
            /// Hints that a copy will soon need the descriptor. One thread of a block is enough.
            #[inline(always)]
            pub fn prefetch(self) {
                self.buffer.thread().prefetch_map(self.number);
            }

            /// The start of the tensor's buffer, for ordinary accesses.
            #[inline(always)]
            pub fn buffer(self) -> $pointer<B, T> {
                self.buffer
            }

            /// The tensor's extents. Those of a matrix are its batches, its rows and its columns.
            #[inline(always)]
            pub fn extents(self) -> Axes::Extents {
                self.extents
            }
        }

        impl<B: Hopper, T: Element, L: Layout, Tile: BulkTile, Axes: MapAxes> KernelArgument for $name<B, T, L, Tile, Axes> {
            #[cfg(feature = "std")]
            type OnHost<'a, D: Device> = Axes::OnHost<&'a $($mutable)? D::Buffer<T>>;
            type Backend = B;
            type Raw = RawMap<<Axes::Extents as Dims>::Leaves>;
            const TENSOR_MAPS: usize = 1;

            #[cfg(feature = "std")]
            fn send<'a: 'loan, 'loan, D: Device>(device: &'loan D, loans: &mut D::Loans<'loan>, name: &'static str, given: Self::OnHost<'a, D>) -> Self::Raw {
                let order = if L::STRIDED_FIRST { Order::RowMajor } else { Order::ColumnMajor };
                let (buffer, layout) = Axes::into_tensor(given, |buffer| device.length::<T>(buffer), order);
                let extents = Fragment::from_fn(|axis| layout.as_ref().map_or(0, |layout| layout.extents().leaf(axis) as i32));
                let misalignment = device.misalignment::<T>(buffer);
                let description = layout.and_then(|layout| host::describe::<T, L, Tile, _>(layout, misalignment, $written));
                let address = $pointer::<B, T>::send(device, loans, name, buffer);
                RawMap(address, device.lend_map(loans, name, address, description), extents)
            }

            #[inline(always)]
            fn receive(thread: B, RawMap(address, number, extents): Self::Raw) -> Self {
                let extents = Dims::from_leaves(0, &|axis| extents[axis].into());
                Self { buffer: $pointer::receive(thread, address), number, extents, tile: PhantomData }
            }
        }
    };
}

tensor_map! {
    /// A kernel's parameter: a matrix or a tensor whose tiles of the shape `Tile` TMA can copy to shared memory in the
    /// layout `L`, through a [`BulkTileIterator`](crate::iterator::BulkTileIterator).
    ///
    /// The host passes a [`Matrix`](crate::tensor::Matrix), or if `Axes` are a tensor's extents a
    /// [`Tensor`](crate::tensor::Tensor). A tile lies along the last two
    /// axes, so [`permute`](crate::tensor::Tensor::permute) the tensor to walk any two. The launch makes the hardware's descriptor from
    /// these types, so the two cannot disagree. It is refused unless the elements of `L`'s lines are adjacent, no
    /// extent is 0, and the start and the other strides are multiples of 16 bytes, and not negative.
    /// [`Pipeline`](crate::iterator::Pipeline) has an example.
    #[doc(alias = "TMA", alias = "CUtensorMap")]
    TensorMap, Global, false
}

tensor_map! {
    /// A [`TensorMap`] that tiles are copied to. Its lines must also be a multiple of 16 bytes long.
    TensorMapMut, GlobalMut, true, mut
}

impl<B: Hopper, T: Element, L, Tile, Axes: MapAxes> TensorMap<B, T, L, Tile, Axes> {
    /// The launch's map of this number, for a caller that keeps the extents itself.
    #[inline(always)]
    pub(crate) fn numbered(buffer: Global<B, T>, number: u64) -> Self {
        Self { buffer, number, extents: Dims::from_leaves(0, &|_| 0), tile: PhantomData }
    }
}
