//! Data: elements, the fragments that threads hold in registers, and views of memory.

mod element;
mod fragment;
mod matrix;
mod strided;
mod view;

pub use element::{Element, Float, Scalar};
pub(crate) use element::{ElementType, FloatKind, ScalarKind};
pub use fragment::Fragment;
pub use matrix::{Matrix, MatrixError, Order};
pub use strided::{Storage, Tensor};
pub use view::View;
