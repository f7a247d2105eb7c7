//! The tensor type in which a GEMM kernel takes each of its matrices.

use bytemuck::{Pod, cast};

use crate::backend::{Backend, Pointer};
use crate::layout::{MatrixLayout, TensorLayout};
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

/// Hides the layout from the compiler, which would else hoist what follows from it out of every loop, and keep that in
/// registers.
#[inline(always)]
pub fn pinned<P: Pointer>(tensor: Batched<P>) -> Batched<P> {
    let (pointer, layout) = tensor.into_parts();
    let (pin, (to_next, down, along)) = (|number| pointer.thread().pin_wide(number), layout.strides());
    Tensor::new(
        pointer,
        TensorLayout::new(layout.extents(), (pin(to_next), pin(down), pin(along))).starting_at(pin(layout.origin())),
    )
}

/// As [`pinned`], for parameters of `N` times 8 bytes.
#[inline(always)]
pub fn pinned_words<B: Backend, T: Pod, const N: usize>(thread: B, parameters: T) -> T {
    cast(cast::<T, [i64; N]>(parameters).map(
        #[inline(always)]
        |word| thread.pin_wide(word),
    ))
}
