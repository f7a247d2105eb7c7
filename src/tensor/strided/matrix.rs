//! Conversions between a tensor and a matrix.

use super::Tensor;
use crate::layout::{TensorError, TensorLayout};
use crate::shape::{Dim, Dims};
use crate::tensor::Matrix;

/// Converts a matrix to a tensor whose axes are the batch, the rows and the columns.
///
/// ```
/// use warploom::tensor::{Matrix, Tensor};
///
/// let tensor = Tensor::try_from(Matrix::column_major(&[0u8; 12], 2, 3).batched(2, 6))?;
/// assert_eq!(tensor.layout().to_string(), "(2,2,3):(6,1,2)");
/// assert_eq!(Matrix::try_from(tensor)?.leading_dimension(), 2);
/// # Ok::<(), warploom::layout::TensorError>(())
/// ```
///
/// # Errors
///
/// If the matrix's leading dimension is too small, a [`block`](Matrix::block) of it was out of range, or an extent is
/// over `i32::MAX`.
impl<Buffer> TryFrom<Matrix<Buffer>> for Tensor<Buffer, (i32, i32, i32)> {
    type Error = TensorError;

    fn try_from(matrix: Matrix<Buffer>) -> Result<Self, TensorError> {
        let requirement = "a matrix is well formed";
        TensorError::new(requirement, "its `check` fails", []).unless(matrix.mistake().is_none())?;
        let wide = |number: usize| i64::try_from(number).unwrap_or(i64::MAX);
        let narrow = |extent: usize| {
            let error = TensorError::new("an extent is from 0 to 2^31 - 1", "one is {}", [wide(extent)]);
            i32::try_from(extent).map_err(|_| error)
        };
        let extents = (narrow(matrix.batches())?, narrow(matrix.rows())?, narrow(matrix.columns())?);
        let [row, column] = matrix.strides().map(|stride| stride as i64);
        let layout = TensorLayout::new(extents, (wide(matrix.batch_stride()), row, column));
        let layout = layout.starting_at(wide(matrix.start()));
        Ok(Self::new(matrix.buffer, layout))
    }
}

/// Converts a tensor whose axes are the batch, the rows and the columns to a batched matrix.
///
/// # Errors
///
/// If an extent or the origin is negative, or the batch stride is negative in a batch of more than one.
impl<Buffer, N: Dim, R: Dim, C: Dim, S: Dims> TryFrom<Tensor<Buffer, (N, R, C), S>> for Matrix<Buffer> {
    type Error = TensorError;

    fn try_from(Tensor { storage, layout }: Tensor<Buffer, (N, R, C), S>) -> Result<Self, TensorError> {
        let unsigned = |number: i64| {
            let error =
                TensorError::new("a matrix has no negative extent, start or batch stride", "one is {}", [number]);
            usize::try_from(number).map_err(|_| error)
        };
        let ((batches, rows, columns), strides) = (layout.extents(), layout.strides());
        Ok(Matrix::row_major(storage, unsigned(rows.value())?, unsigned(columns.value())?)
            .with_strides(strides.leaf(1) as isize, strides.leaf(2) as isize)
            .batched(unsigned(batches.value())?, unsigned(if batches.value() > 1 { strides.leaf(0) } else { 0 })?)
            .starting_at(unsigned(layout.origin())?))
    }
}

/// Converts a tensor of rank 2 to a matrix.
///
/// # Errors
///
/// If an extent or the origin is negative.
impl<Buffer, R: Dim, C: Dim, S: Dims> TryFrom<Tensor<Buffer, (R, C), S>> for Matrix<Buffer> {
    type Error = TensorError;

    fn try_from(Tensor { storage, layout }: Tensor<Buffer, (R, C), S>) -> Result<Self, TensorError> {
        let (rows, columns) = layout.extents();
        Tensor::new(storage, layout.broadcast((1, rows, columns)).ok()?).try_into()
    }
}
