//! Tensors, matrices and views of memory, their element types, and the fragments that threads hold in registers.
//!
//! | type | describes |
//! |---|---|
//! | [`Tensor`] | strided memory of rank 1 to 5, on the host or in a kernel. See [the manual](crate::manual::tensors) |
//! | [`Matrix`] | a matrix, or a batch of them, that the host passes to a ready kernel or a tensor map |
//! | [`View`] | the matrix that a tile iterator walks, in a kernel |
//! | [`Fragment`] | one thread's part of a tile, in registers |

mod element;
mod fp8;
mod fragment;
mod matrix;
mod strided;
mod view;

pub use element::{Element, Float, Scalar};
pub(crate) use element::{ElementType, FloatKind, ScalarKind};
pub use fp8::{F8E4M3, F8E5M2};
pub use fragment::Fragment;
pub use matrix::{Matrix, MatrixError, Order};
pub use strided::{Storage, Tensor};
pub use view::View;
