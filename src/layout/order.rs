//! The two ways to store a matrix in a pitch-linear layout.

use super::{Layout, LayoutValue};
use crate::Sealed;
use crate::shape::{MatrixCoord, PitchLinearCoord};

macro_rules! matrix_order {
    ($(#[$doc:meta])* $name:ident, strided_first = $strided_first:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name<L>(L);

        impl<L> Sealed for $name<L> {}

        impl<L: Layout<Coord = PitchLinearCoord>> Layout for $name<L> {
            type Coord = MatrixCoord;
            const VALUE: LayoutValue = L::VALUE;
            const STRIDED_FIRST: bool = $strided_first;

            #[inline(always)]
            fn new(stride: i64) -> Self {
                Self(L::new(stride))
            }

            #[inline(always)]
            fn stride(self) -> i64 {
                self.0.stride()
            }

            fn inverse(self, offset: i64) -> Option<MatrixCoord> {
                self.0.inverse(offset).map(Self::from_pitch_linear)
            }

            #[inline(always)]
            fn capacity(self, extent: MatrixCoord) -> i64 {
                self.0.capacity(Self::to_pitch_linear(extent))
            }
        }
    };
}

matrix_order! {
    /// A matrix whose rows are the lines of the pitch-linear layout `L`.
    AsRowMajor, strided_first = true
}

matrix_order! {
    /// A matrix whose columns are the lines of the pitch-linear layout `L`.
    AsColumnMajor, strided_first = false
}
