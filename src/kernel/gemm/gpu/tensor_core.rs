//! The element types and the orders of the kernels `ampere` and `hopper`.

use typenum::U8;

use crate::backend::TensorCoreElement;
use crate::kernel::GemmElement;
use crate::layout::{ColumnMajor, Layout, MatrixLayout, RowMajor};
use crate::shape::{Extent, Times};
use crate::tensor::Element;

pub trait TensorCoreGemm: GemmElement + TensorCoreElement<Sum = Self::Scalar> {}

impl<T: GemmElement + TensorCoreElement<Sum = T::Scalar>> TensorCoreGemm for T {}

/// The elements in 128 bytes, which is a cache line and the width of a swizzle.
pub type Line<T> = Times<U8, <T as Element>::PerVector>;

/// The initials of the orders of A and B.
pub const fn orders<Left: Layout, Right: Layout>() -> &'static str {
    [["cc", "cr"], ["rc", "rr"]][Left::STRIDED_FIRST as usize][Right::STRIDED_FIRST as usize]
}

/// The order of an operand, which it keeps in shared memory.
pub trait Order: MatrixLayout {
    /// The extent of a tile of `R` x `C` along which its elements are adjacent.
    type Contiguous<R: Extent, C: Extent>: Extent;
}

impl Order for RowMajor {
    type Contiguous<R: Extent, C: Extent> = C;
}

impl Order for ColumnMajor {
    type Contiguous<R: Extent, C: Extent> = R;
}
