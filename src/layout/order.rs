//! The two ways to store a matrix in a pitch-linear layout.

use super::{Layout, LayoutValue};
use crate::Sealed;
use crate::shape::{MatrixCoord, PitchLinearCoord};

/// A row-major or column-major layout of a matrix, which has a transpose: [`AsRowMajor`] or [`AsColumnMajor`].
///
/// ```
/// use warploom::layout::{Layout, MatrixLayout, RowMajor};
/// use warploom::shape::MatrixCoord;
///
/// assert_eq!(RowMajor::new(10).transposed().offset(MatrixCoord::new(3, 2)), 23);
/// ```
pub trait MatrixLayout: Layout<Coord = MatrixCoord> {
    /// The same pitch-linear layout in the other order.
    type Transposed: MatrixLayout;

    /// Another pitch-linear layout, in this order.
    type With<L: Layout<Coord = PitchLinearCoord>>: MatrixLayout;

    /// The layout of the transpose, in the same memory.
    #[inline(always)]
    fn transposed(self) -> Self::Transposed {
        Layout::new(self.stride())
    }
}

macro_rules! matrix_order {
    ($(#[$doc:meta])* $name:ident, transposed = $other:ident, strided_first = $strided_first:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name<L>(L);

        impl<L> Sealed for $name<L> {}

        impl<L: Layout<Coord = PitchLinearCoord>> MatrixLayout for $name<L> {
            type Transposed = $other<L>;
            type With<Other: Layout<Coord = PitchLinearCoord>> = $name<Other>;
        }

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
    /// A row-major matrix layout, whose rows are the lines of the pitch-linear layout `L`.
    ///
    /// ```text
    /// offset(row, column) = L::offset(c = column, s = row)
    /// ```
    ///
    /// The picture is of `AsRowMajor<Interleaved<U2>>`, packed over 4 rows and 8 columns. Each cell gives its offset.
    ///
    #[cfg_attr(doc, doc = warploom_macros::picture!("interleaved"))]
    ///
    /// ```
    /// # use warploom::layout::{AsRowMajor, Interleaved, Layout};
    /// # use warploom::shape::{MatrixCoord, PitchLinearCoord};
    /// # use warploom::typenum::U2;
    /// let (matrix, lines) = (AsRowMajor::<Interleaved<U2>>::new(16), Interleaved::<U2>::new(16));
    /// assert_eq!(matrix.offset(MatrixCoord::new(3, 5)), 27);
    /// assert_eq!(lines.offset(PitchLinearCoord::new(5, 3)), 27);
    /// ```
    AsRowMajor, transposed = AsColumnMajor, strided_first = true
}

matrix_order! {
    /// A column-major matrix layout, whose columns are the lines of the pitch-linear layout `L`.
    ///
    /// ```text
    /// offset(row, column) = L::offset(c = row, s = column)
    /// ```
    ///
    /// The picture is of `AsColumnMajor<Interleaved<U2>>`, packed over 8 rows and 4 columns. Each cell gives its
    /// offset.
    ///
    #[cfg_attr(doc, doc = warploom_macros::picture!("column-major-interleaved"))]
    ///
    /// ```
    /// # use warploom::layout::{AsColumnMajor, Interleaved, Layout};
    /// # use warploom::shape::{MatrixCoord, PitchLinearCoord};
    /// # use warploom::typenum::U2;
    /// let (matrix, lines) = (AsColumnMajor::<Interleaved<U2>>::new(16), Interleaved::<U2>::new(16));
    /// assert_eq!(matrix.offset(MatrixCoord::new(5, 3)), 27);
    /// assert_eq!(lines.offset(PitchLinearCoord::new(5, 3)), 27);
    /// ```
    AsColumnMajor, transposed = AsRowMajor, strided_first = false
}
