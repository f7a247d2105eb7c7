//! The tensor type in which a GEMM kernel takes each of its matrices.

use crate::backend::Pointer;
use crate::layout::MatrixLayout;
use crate::shape::MatrixCoord;
use crate::tensor::{Tensor, View};

/// A batch of matrices, whose axes are the batch, the rows and the columns. If the whole batch shares one matrix, the
/// batch stride is 0.
pub type Batched<P> = Tensor<P, (i32, i32, i32)>;

/// The matrix for one GEMM of the batch. `L` must be its order.
#[inline(always)]
pub fn matrix<L: MatrixLayout, P: Pointer>(tensor: Batched<P>, batch: u32) -> View<P, L> {
    let ((_, rows, columns), (_, down, along)) = (tensor.extents(), tensor.layout().strides());
    let layout = L::new(if L::STRIDED_FIRST { down } else { along });
    View::new(tensor.at([batch as i32, 0, 0]), layout, MatrixCoord::new(rows, columns))
}
