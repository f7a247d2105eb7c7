//! The types and sizes that the kernels are built for.

use typenum::{U4, U8, U16, U64, U128};

use crate::backend::TensorCoreElement;
use crate::layout::{MmaMap, Stripmined, TensorOpB, TensorOpC, TensorOpOperand, ThreadMap};
use crate::shape::{Extent, PitchLinearShape};
use crate::tensor::Float;

/// `f16` or `bf16`.
pub trait Half: Float + TensorCoreElement<Sum = f32> {}

impl<T: Float + TensorCoreElement<Sum = f32>> Half for T {}

/// The length of a query, a key and a value.
pub trait Head: Extent {
    const NAME: &'static str;

    /// A warp's 16 rows of the output.
    type Output: MmaMap;

    /// The instructions that cover it.
    type Steps: Extent;

    /// 16 values, as the B of a warp's product.
    type Values: TensorOpOperand;

    /// How 128 threads copy 64 rows.
    type Copy: ThreadMap;
}

macro_rules! heads {
    ($($size:ty = $name:literal, $steps:ty;)*) => {$(
        impl Head for $size {
            const NAME: &'static str = $name;
            type Output = TensorOpC<U16, $size>;
            type Steps = $steps;
            type Values = TensorOpB<U16, $size>;
            type Copy = Stripmined<PitchLinearShape<$size, U64>, U128, U8>;
        }
    )*};
}

heads! {
    U64 = "64", U4;
    U128 = "128", U8;
}
