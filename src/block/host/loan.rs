//! A tensor that a launch borrows, whatever its element and its rank.

use crate::backend::Device;
use crate::backend::borrowed::{Borrowed, Buffer};
use crate::block::gpu::Unplaced;
use crate::block::parameter::Parameter;
use crate::block::raw::AXES;
use crate::layout::TensorLayout;
use crate::rule::rule;
use crate::shape::Dims;
use crate::tensor::{Element, ElementType, Tensor};

/// The layout of a tensor of any rank, padded in front to five axes with extents of 1.
pub type Padded = TensorLayout<(i32, i32, i32, i32, i32)>;

/// A borrowed buffer, with the layout and the element type of its tensor.
pub struct Loan<'a, D> {
    pub(super) buffer: Box<dyn Buffer<D> + 'a>,
    pub(super) given: TensorInfo,
}

#[derive(Clone, Copy)]
pub(super) struct TensorInfo {
    pub layout: Padded,
    pub rank: usize,
    pub element: ElementType,
    pub is_writable: bool,
}

impl<'a, D: Device> Loan<'a, D> {
    /// The tensor for a parameter of the type `P`.
    pub fn new<P: Parameter<Unplaced>, E: Dims, S: Dims>(tensor: Tensor<P::OnHost<'a, D>, E, S>) -> Self {
        const { check_axes(E::RANK, E::OUTLINE.count) }
        let (buffer, layout) = tensor.into_parts();
        let buffer = P::borrow::<D>(buffer);
        let axis = |axis: usize| (axis + E::RANK).checked_sub(AXES);
        let extents = Dims::from_leaves(0, &|leaf| axis(leaf).map_or(1, |leaf| layout.extents().leaf(leaf)));
        let strides = Dims::from_leaves(0, &|leaf| axis(leaf).map_or(0, |leaf| layout.strides().leaf(leaf)));
        let given = TensorInfo {
            layout: TensorLayout::new(extents, strides).starting_at(layout.origin()),
            rank: E::RANK,
            element: P::Element::ELEMENT_TYPE,
            is_writable: matches!(buffer, Borrowed::Write(_)),
        };
        Self { buffer: Box::new(buffer), given }
    }
}

#[track_caller]
const fn check_axes(rank: usize, leaves: usize) {
    rule!(rank == leaves, "a program's tensor has no nested axes, but this has {} extents in {} axes", leaves, rank);
}
