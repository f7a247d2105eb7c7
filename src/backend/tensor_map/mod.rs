//! Tensor maps: the descriptors through which TMA reads and writes global memory.

mod axes;
#[cfg(feature = "std")]
pub mod host;

use core::marker::PhantomData;

pub use axes::{Batch, MapAxes};

use super::argument::Wire;
use super::{Backend, Global, GlobalMut, Hopper, KernelArgument, Pointer};
use crate::Sealed;
use crate::layout::Layout;
use crate::rule::rule;
use crate::shape::{Dims, Extent, MatrixCoord, MatrixShape, PitchLinearCoord};
use crate::tensor::{Element, Fragment};
#[cfg(feature = "std")]
use crate::{backend::Device, tensor::Order};

/// The shape of the tile that one TMA copy moves: a [`MatrixShape`] of whole atoms, with at most 256 lines.
///
/// ```
/// use warploom::backend::{BulkTile, Hopper, Simulator, TensorMap};
/// use warploom::iterator::BulkTileIterator;
/// # use warploom::layout::{AsRowMajor, Swizzled32};
/// # use warploom::prelude::*;
/// # use warploom::shape::MatrixShape;
/// # use warploom::tensor::Matrix;
/// # use warploom::typenum::{U8, U16};
///
/// type Map<B, Tile> = TensorMap<B, f32, AsRowMajor<Swizzled32<f32>>, Tile>;
///
/// #[warploom::kernel(threads = 1)]
/// fn tile_bytes<B: Hopper, Tile: BulkTile>(_thread: B, _map: Map<B, Tile>, out: GlobalMut<B, u32>) {
///     out.write(BulkTileIterator::<Map<B, Tile>, Rows>::BYTES);
/// }
///
/// let (x, mut bytes) = (Matrix::row_major(&[0.0; 64][..], 8, 8), [0]);
/// assert!(TileBytes::<MatrixShape<U16, U8>>::simulate(&Simulator::new(), 1, x, &mut bytes).is_clean());
/// assert_eq!(bytes, [16 * 8 * 4]);
/// ```
#[doc(alias = "boxDim", alias = "block_shape")]
pub trait BulkTile: Sealed + 'static {
    #[doc(hidden)]
    const TILE: MatrixCoord;
}

impl<R, C> Sealed for MatrixShape<R, C> {}

impl<R: Extent, C: Extent> BulkTile for MatrixShape<R, C> {
    const TILE: MatrixCoord = Self::EXTENT;
}

/// How TMA moves a tile: as `count` boxes, each one panel wide.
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

    #[inline(always)]
    fn pinned<B: Backend>(self, thread: B) -> Self {
        Self(self.0, thread.pin_all(self.1), self.2)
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
            /// Prefetches the TMA descriptor: `prefetch.tensormap`. One thread of a block is enough.
            #[doc(alias = "prefetch.tensormap", alias = "prefetch_tma_descriptor")]
            #[inline(always)]
            pub fn prefetch(self) {
                self.buffer.thread().prefetch_map(self.number);
            }

            /// The start of the tensor's buffer, for ordinary accesses.
            #[inline(always)]
            pub fn buffer(self) -> $pointer<B, T> {
                self.buffer
            }

            /// The tensor's extents. For a matrix they are its batches, its rows and its columns.
            #[inline(always)]
            pub fn extents(self) -> Axes::Extents {
                self.extents
            }

            /// The launch's map of this number, for a caller that lends it itself and never asks for its extents.
            #[inline(always)]
            pub(crate) fn numbered(buffer: $pointer<B, T>, number: u64) -> Self {
                Self { buffer, number, extents: Dims::from_leaves(0, &|_| 0), tile: PhantomData }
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
    /// A TMA descriptor for loads (`CUtensorMap`), as a kernel's parameter. It needs sm_90a.
    ///
    /// Through it, a [`BulkTileIterator`](crate::iterator::BulkTileIterator) copies tiles of the shape `Tile` to shared
    /// memory, in the layout `L`.
    ///
    /// The host passes a [`Matrix`](crate::tensor::Matrix), or a [`Tensor`](crate::tensor::Tensor) if `Axes` are a
    /// tensor's extents. A tile lies along the last two axes, so [`permute`](crate::tensor::Tensor::permute) the tensor
    /// to walk any two. The launch makes the hardware's descriptor from these types, so the two cannot disagree. The
    /// launch is refused unless the elements of `L`'s lines are adjacent, no extent is 0, and the start and the other
    /// strides are multiples of 16 bytes, and not negative.
    ///
    /// ```
    /// use warploom::backend::{Hopper, Simulator, TensorMap};
    /// use warploom::iterator::BulkTileIterator;
    /// # use warploom::layout::{AsRowMajor, Swizzled32};
    /// # use warploom::prelude::*;
    /// # use warploom::shape::MatrixShape;
    /// # use warploom::tensor::Matrix;
    /// # use warploom::typenum::U8;
    ///
    /// type Map<B> = TensorMap<B, f32, AsRowMajor<Swizzled32<f32>>, MatrixShape<U8, U8>>;
    ///
    /// #[warploom::kernel(threads = 1, shared_bytes = 256 + 8)]
    /// fn corner<B: Hopper>(thread: B, x: Map<B>, out: GlobalMut<B, f32>) {
    ///     let tile = View::packed(thread.shared(), MatrixCoord::new(8, 8));
    ///     let barrier = thread.shared::<u8>().offset(256).cast();
    ///     thread.init_phases(barrier, 1);
    ///     thread.barrier();
    ///     thread.arrive_expecting(barrier, 256);
    ///     BulkTileIterator::<_, Rows>::new(x, 0, MatrixCoord::new(8, 0)).load(tile, barrier);
    ///     thread.wait_for_phase(barrier, 0);
    ///     out.write(tile.pointer.read());
    /// }
    ///
    /// let (x, mut out) = (Vec::from_iter((0..128).map(|index| index as f32)), [0.0]);
    /// assert!(Corner::simulate(&Simulator::new(), 1, Matrix::row_major(&x, 16, 8), &mut out).is_clean());
    /// assert_eq!(out, [64.0]);
    /// ```
    ///
    /// # Compile-time rules
    ///
    /// - `L` is [`Swizzled`](crate::layout::Swizzled), for elements of `T`'s size.
    /// - `Tile` is whole atoms of `L`, and has 8 to 256 lines.
    /// - A tensor has 2 to 5 axes, none of them nested.
    #[doc(alias = "TMA", alias = "CUtensorMap", alias = "cuTensorMapEncodeTiled", alias = "make_tma_copy")]
    #[doc(alias = "TmaDescriptor", alias = "SM90_TMA_LOAD", alias = "make_tensor_descriptor")]
    TensorMap, Global, false
}

tensor_map! {
    /// A TMA descriptor for stores (`CUtensorMap`), as a kernel's parameter. It needs sm_90a.
    ///
    /// The host passes a mutable borrow. The rules of [`TensorMap`] apply, and each line must also be a multiple of 16
    /// bytes long.
    ///
    /// ```
    /// use warploom::backend::{Hopper, Simulator, TensorMapMut};
    /// use warploom::iterator::BulkTileIterator;
    /// # use warploom::layout::{AsRowMajor, Swizzled32};
    /// # use warploom::prelude::*;
    /// # use warploom::shape::MatrixShape;
    /// # use warploom::tensor::Matrix;
    /// # use warploom::typenum::{U0, U8, U64};
    ///
    /// type Map<B> = TensorMapMut<B, f32, AsRowMajor<Swizzled32<f32>>, MatrixShape<U8, U8>>;
    ///
    /// #[warploom::kernel(threads = 1, shared_bytes = 256)]
    /// fn ones<B: Hopper>(thread: B, y: Map<B>) {
    ///     let tile = View::packed(thread.shared::<f32>(), MatrixCoord::new(8, 8));
    ///     tile.pointer.store(Fragment::<f32, U64>::from_fn(|_| 1.0));
    ///     thread.fence_stores();
    ///     BulkTileIterator::<_, Rows>::new(y, 0, MatrixCoord::default()).store(tile);
    ///     thread.commit_bulk_stores();
    ///     thread.wait_for_bulk_stores::<U0>();
    /// }
    ///
    /// // TMA clips the 8 x 8 tile to the 1 x 4 matrix.
    /// let mut y = [0.0; 6];
    /// assert!(Ones::simulate(&Simulator::new(), 1, Matrix::row_major(&mut y, 1, 4)).is_clean());
    /// assert_eq!(y, [1.0, 1.0, 1.0, 1.0, 0.0, 0.0]);
    /// ```
    #[doc(alias = "TMA", alias = "CUtensorMap", alias = "SM90_TMA_STORE")]
    TensorMapMut, GlobalMut, true, mut
}
