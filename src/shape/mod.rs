//! Compile-time extents and tile shapes, and run-time coordinates.
//!
//! An extent is a [`typenum`] integer such as `U128`. A shape groups extents, and has no run-time content. The
//! manual [compares the shapes with CUTLASS's](crate::manual::layouts#shapes).

mod arithmetic;
mod coord;
mod cube;
mod dims;
mod divisor;
mod extent;
mod natural;
mod select;
mod tile;
mod unroll;

pub use coord::{Axis, Columns, Contiguous, Coordinate, GemmCoord, MatrixCoord, PitchLinearCoord, Rows, Strided};
pub use cube::{
    Cube, Shape, ShapeAdd, ShapeDiv, ShapeDivFloor, ShapeMax, ShapeMin, ShapeMul, ShapeScale, ShapeStrides, ShapeSub,
};
pub use dims::{Dim, Dims};
pub(crate) use dims::{plus, times};
pub(crate) use divisor::Divisor;
pub use extent::{Extent, Over, Times};
pub(crate) use extent::{Greatest, Least, Minus, Plus};
pub(crate) use natural::{Bit, Natural};
pub use select::{HasAxis, Select};
pub use tile::{GemmShape, MatrixShape, PitchLinearShape, SharedBy};
pub use unroll::Count;
pub(crate) use unroll::unroll;
