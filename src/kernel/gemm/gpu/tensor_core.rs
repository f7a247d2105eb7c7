//! The element types of the kernels `ampere` and `hopper`.

use half::{bf16, f16};
use typenum::{U1, U2, U4, U8, U16, U32, U64, U128};

use crate::backend::{Ampere, BulkTile, TensorCoreElement};
use crate::kernel::GemmElement;
use crate::layout::{MmaMap, RowMajor, SimtC, SimtPolicy, Stripmined, TensorOpC, ThreadMap};
use crate::shape::{Extent, GemmShape, MatrixShape, PitchLinearShape};
use crate::tensor::{Float, Fragment};

/// A lane's part of a patch, as the bits of D.
pub type Packed = Fragment<u32, U16>;

pub trait TensorCoreGemm: GemmElement + TensorCoreElement<Sum = Self::Scalar> {
    /// The elements of an operand in 128 bytes.
    type Line: Extent;

    /// The part of D that a warp stages at a time: 16 rows of 128 bytes.
    type Patch: BulkTile;

    /// How the tensor cores leave a patch.
    type Held: MmaMap;

    /// A patch, in accesses of 16 bytes.
    type Vectors: ThreadMap;

    /// Two rows of a patch, an element at a time.
    type Elements: MmaMap;

    fn pack<B: Ampere>(thread: B, sums: Fragment<Self::Scalar, PerLane<Self>>) -> Packed;
}

/// The sums that a lane has in a patch. Those of each patch lie together in its fragment.
pub type PerLane<T> = <<T as TensorCoreGemm>::Held as ThreadMap>::Length;

macro_rules! elements {
    ($($element:ty: line = $line:ty, columns = $columns:ty, vector = $vector:ty, $pack:expr;)*) => {$(
        impl TensorCoreGemm for $element {
            type Line = $line;
            type Patch = MatrixShape<U16, $columns>;
            type Held = TensorOpC<U16, $columns>;
            type Vectors = Stripmined<PitchLinearShape<$columns, U16>, U32, $vector>;
            type Elements = SimtC<MatrixShape<U2, $columns>, SimtPolicy<MatrixShape<U1, U32>, RowMajor, GemmShape<U1, U1, U1>>>;

            #[inline(always)]
            fn pack<B: Ampere>(thread: B, sums: Fragment<Self::Scalar, PerLane<Self>>) -> Packed {
                $pack(thread, sums)
            }
        }
    )*};
}

elements! {
    f16: line = U64, columns = U64, vector = U8, round::<B, f16>;
    bf16: line = U64, columns = U64, vector = U8, round::<B, bf16>;
    i8: line = U128, columns = U32, vector = U4, |_, sums: Fragment<i32, U16>| sums.recast();
}

#[inline(always)]
fn round<B: Ampere, T: Float>(thread: B, sums: Fragment<f32, U32>) -> Packed {
    thread.round_to::<T, _>(sums).recast()
}
