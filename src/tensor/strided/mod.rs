//! Tensors of rank 1 to 5, on the host and in a kernel.

mod matrix;
mod storage;
mod views;

use core::fmt;

pub use storage::Storage;

use super::View;
use crate::backend::Pointer;
use crate::layout::TensorLayout;
use crate::shape::{Dims, MatrixCoord};

/// A strided tensor of rank 1 to 5: memory `P` under a [`TensorLayout`] with the extents `E` and the strides `S`.
///
/// On the host, `P` is a borrowed buffer. In a kernel it is a [pointer](Pointer), and the tensor may be a parameter.
/// The host then passes a tensor whose extents and strides are all run-time values. The launch is refused unless that
/// tensor lies within its buffer, and matches every static extent and stride of the parameter's type.
///
/// No view copies anything. A view that can be out of range gives a `Result` on the host, and in a kernel ends the
/// launch: see [`Storage`]. [The manual](crate::manual::tensors) has more.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::prelude::*;
/// use warploom::tensor::Tensor;
/// use warploom::typenum::{U0, U1, U2, U3, U4, U8, U32};
///
/// type Image<P> = Tensor<P, (i32, i32, i32, U4)>;
/// type Tiles<P, L> = PredicatedTileIterator<P, L, Stripmined<PitchLinearShape<U4, U8>, U32>, Rows>;
///
/// /// Each block copies one image, as a matrix of pixels by channels.
/// #[warploom::kernel(threads = 32)]
/// fn copy<B: Backend>(thread: B, from: Image<Global<B, i32>>, to: Image<GlobalMut<B, i32>>) {
///     let (image, index, corner) = (thread.block_index().x as i32, thread.thread_index(), MatrixCoord::default());
///     let mut from = Tiles::new(from.index::<U0>(image).permute::<((U1, U0), U2)>().view(), index, corner);
///     let mut to = Tiles::new(to.index::<U0>(image).permute::<((U1, U0), U2)>().view(), index, corner);
///     for _ in 0..from.tile_count() {
///         to.store_and_advance(from.load_and_advance());
///     }
/// }
///
/// // From NCHW to NHWC.
/// let (planes, mut pixels) = (Vec::from_iter(0..120), [0; 120]);
/// let from = Tensor::row_major(&planes[..], (2, 4, 3, 5)).permute::<(U0, U2, U3, U1)>();
/// let report = Copy::simulate(&Simulator::new(), 2, from, Tensor::row_major(&mut pixels, (2, 3, 5, 4)));
/// assert!(report.is_clean(), "{report}");
/// assert_eq!(pixels[..5], [0, 15, 30, 45, 1]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "TensorRef", alias = "TensorView")]
#[doc(alias = "make_tensor", alias = "NHWC", alias = "ndarray")]
#[derive(Clone, Copy)]
pub struct Tensor<P, E, S = <E as Dims>::Strides> {
    storage: P,
    layout: TensorLayout<E, S>,
}

impl<P, E: Dims> Tensor<P, E> {
    /// The tensor that is stored from the start of `storage` with no padding, last axis fastest.
    ///
    /// `extents` is a tuple of `i32`s or of [`Extent`](crate::shape::Extent)s. On the host, `storage` is a borrowed
    /// buffer of the device: for a CPU or the simulator a slice, such as `&values[..]` of a `Vec`.
    #[inline(always)]
    pub fn row_major(storage: P, extents: E) -> Self {
        Self::new(storage, TensorLayout::row_major(extents))
    }
}

impl<P, E: Dims, S: Dims> Tensor<P, E, S> {
    /// The tensor whose elements lie in `storage` where `layout` says.
    #[inline(always)]
    pub fn new(storage: P, layout: TensorLayout<E, S>) -> Self {
        Self { storage, layout }
    }

    /// The layout, which says where each element lies.
    #[inline(always)]
    pub fn layout(&self) -> TensorLayout<E, S> {
        self.layout
    }

    /// The extent along each axis.
    #[doc(alias = "shape")]
    #[inline(always)]
    pub fn extents(&self) -> E {
        self.layout.extents()
    }

    /// Splits the tensor into its memory and its layout.
    #[inline(always)]
    pub fn into_parts(self) -> (P, TensorLayout<E, S>) {
        (self.storage, self.layout)
    }

    /// Makes every extent and stride a run-time value, as a launch takes them.
    #[inline(always)]
    pub fn into_dynamic(self) -> Tensor<P, E::Dynamic> {
        Tensor::new(self.storage, self.layout.into_dynamic())
    }
}

#[cfg(feature = "std")]
impl<P: core::ops::Deref, E, S> Tensor<P, E, S> {
    pub(crate) fn buffer(&self) -> &P::Target {
        &self.storage
    }
}

#[cfg(feature = "std")]
impl<Buffer: ?Sized, E: Dims, S: Dims> Tensor<&mut Buffer, E, S> {
    pub(crate) fn reborrow(&mut self) -> Tensor<&mut Buffer, E, S> {
        Tensor::new(self.storage, self.layout)
    }
}

impl<P: Pointer, E: Dims, S: Dims> Tensor<P, E, S> {
    /// The pointer to the element at `coord`. Bounds are not checked.
    #[inline(always)]
    pub fn at(self, coord: impl Into<E::Coord>) -> P {
        self.storage.offset(self.layout.offset(coord))
    }
}

impl<P: Pointer, R: Dims, C: Dims, SR: Dims, SC: Dims> Tensor<P, (R, C), (SR, SC)> {
    /// Converts a tensor of rank 2 to the [`View`] that an iterator takes.
    ///
    /// To walk any two axes of a tensor of higher rank, [`index`](Self::index) the others, or group them with
    /// [`permute`](Self::permute).
    #[inline(always)]
    #[expect(clippy::type_complexity, reason = "it is the tensor's own layout")]
    pub fn view(self) -> View<P, TensorLayout<(R, C), (SR, SC)>> {
        // Iterators have 32-bit coordinates, so a longer nested mode is cut short, and does not wrap.
        let (rows, columns) = self.extents();
        let extent = MatrixCoord::from([rows.size(), columns.size()].map(|size| size.min(i32::MAX.into()) as i32));
        View::new(self.storage.offset(self.layout.origin()), self.layout.starting_at(0), extent)
    }
}

impl<P: Pointer, R: Dims, C: Dims, SR: Dims, SC: Dims> From<Tensor<P, (R, C), (SR, SC)>>
    for View<P, TensorLayout<(R, C), (SR, SC)>>
{
    #[inline(always)]
    fn from(tensor: Tensor<P, (R, C), (SR, SC)>) -> Self {
        tensor.view()
    }
}

impl<P, E: Dims, S: Dims> fmt::Debug for Tensor<P, E, S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Tensor").field("layout", &self.layout).finish_non_exhaustive()
    }
}
