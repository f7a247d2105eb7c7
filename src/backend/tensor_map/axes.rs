//! What the host passes for a tensor map.

#[cfg(feature = "std")]
use core::ops::Deref;

use crate::Sealed;
use crate::shape::Dims;
use crate::tensor::{Matrix, Tensor};
#[cfg(feature = "std")]
use crate::{layout::TensorLayout, rule::rule, tensor::Order};

/// The axes of a [`TensorMap`](super::TensorMap): [`Batch`] if the host passes a matrix, or the extents of a tensor of
/// rank 2 to 5.
///
/// ```
/// use warploom::backend::{Hopper, Simulator, TensorMap};
/// # use warploom::layout::{AsRowMajor, Swizzled32};
/// # use warploom::prelude::*;
/// # use warploom::shape::MatrixShape;
/// # use warploom::tensor::Tensor;
/// # use warploom::typenum::U8;
///
/// /// Batch, head, token and channel.
/// type Axes = (i32, i32, i32, i32);
/// type Queries<B> = TensorMap<B, f32, AsRowMajor<Swizzled32<f32>>, MatrixShape<U8, U8>, Axes>;
///
/// #[warploom::kernel(threads = 1)]
/// fn count_heads<B: Hopper>(_thread: B, queries: Queries<B>, out: GlobalMut<B, i32>) {
///     out.write(queries.extents().1);
/// }
///
/// let (queries, mut heads) = (Tensor::row_major(&[0.0; 384][..], (2, 3, 8, 8)), [0]);
/// assert!(CountHeads::simulate(&Simulator::new(), 1, queries, &mut heads).is_clean());
/// assert_eq!(heads, [3]);
/// ```
///
/// # Compile-time rules
///
/// A tensor has 2 to 5 axes, none of them nested.
pub trait MapAxes: Sealed + Copy + 'static {
    /// The tensor map's extents. A tile lies along the last two.
    type Extents: Dims;

    /// What the host passes.
    #[doc(hidden)]
    type OnHost<Buffer>;

    #[doc(hidden)]
    #[cfg(feature = "std")]
    fn into_tensor<Buffer: Deref>(
        given: Self::OnHost<Buffer>,
        length: impl Fn(&Buffer::Target) -> usize,
        order: Order,
    ) -> (Buffer, Result<TensorLayout<Self::Extents>, String>);
}

/// The default [`MapAxes`] of a tensor map, for which the host passes a [`Matrix`]: its batch, its rows and its
/// columns.
///
/// ```
/// use warploom::backend::{Batch, Hopper, Simulator, TensorMap};
/// # use warploom::layout::{AsRowMajor, Swizzled32};
/// # use warploom::prelude::*;
/// # use warploom::shape::MatrixShape;
/// # use warploom::tensor::Matrix;
/// # use warploom::typenum::U8;
///
/// type Map<B> = TensorMap<B, f32, AsRowMajor<Swizzled32<f32>>, MatrixShape<U8, U8>, Batch>;
///
/// #[warploom::kernel(threads = 1)]
/// fn measure<B: Hopper>(thread: B, map: Map<B>) {
///     thread.require(map.extents() == (1, 5, 8), "there is one matrix of 5 x 8");
/// }
///
/// let run = |rows| Measure::simulate(&Simulator::new(), 1, Matrix::row_major(&[0.0; 40], rows, 8)).is_clean();
/// assert!(run(5) && !run(4));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Batch;

impl Sealed for Batch {}

impl MapAxes for Batch {
    type Extents = (i32, i32, i32);
    type OnHost<Buffer> = Matrix<Buffer>;

    #[cfg(feature = "std")]
    fn into_tensor<Buffer: Deref>(
        matrix: Matrix<Buffer>,
        length: impl Fn(&Buffer::Target) -> usize,
        order: Order,
    ) -> (Buffer, Result<TensorLayout<Self::Extents>, String>) {
        let layout = super::host::layout_of_matrix(&matrix, length(&matrix.buffer), order);
        (matrix.buffer, layout)
    }
}

impl<E: Dims> MapAxes for E {
    type Extents = E;
    type OnHost<Buffer> = Tensor<Buffer, E::Dynamic>;

    #[doc(hidden)]
    #[cfg(feature = "std")]
    fn into_tensor<Buffer: Deref>(
        tensor: Self::OnHost<Buffer>,
        length: impl Fn(&Buffer::Target) -> usize,
        _: Order,
    ) -> (Buffer, Result<TensorLayout<E>, String>) {
        const {
            let (rank, leaves) = (E::RANK, E::OUTLINE.count);
            rule!(
                rank >= 2 && rank == leaves,
                "a tensor map has 2 to 5 axes, none nested, not {} of {} extents",
                rank,
                leaves
            );
        }
        let (buffer, layout) = tensor.into_parts();
        let layout = layout.check(length(&buffer)).and(layout.into_static());
        (buffer, layout.map_err(|error| error.to_string()))
    }
}
