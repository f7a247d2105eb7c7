//! The host's description of a matrix in a buffer.

mod bounds;
mod error;

use core::ops::Range;

pub use error::MatrixError;

/// The storage order of a [`Matrix`]: row-major or column-major.
///
/// ```
/// use warploom::tensor::{Matrix, Order};
///
/// let data = [0.0f32; 6];
/// assert_eq!(Matrix::new(&data, 2, 3, Order::RowMajor).strides(), [3, 1]);
/// assert_eq!(Matrix::new(&data, 2, 3, Order::ColumnMajor).strides(), [1, 2]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// The elements of a row are adjacent, as in C and NumPy.
    RowMajor,
    /// The elements of a column are adjacent, as in Fortran and BLAS.
    ColumnMajor,
}

/// A matrix in a borrowed buffer, as the ready kernels take it.
///
/// Describing one never fails. The kernel that receives it checks it against the buffer, and names it in the error.
///
/// ```
/// use warploom::tensor::{Matrix, Order};
///
/// let data = [0.0f32; 60];
/// let corner = Matrix::row_major(&data, 6, 8).with_leading_dimension(10).block(2..6, 5..8).transposed();
/// assert_eq!((corner.rows(), corner.columns(), corner.order()), (3, 4, Order::ColumnMajor));
/// ```
#[doc(alias = "TensorRef", alias = "TensorView", alias = "cublasLtMatrixLayout_t")]
#[derive(Clone, Copy, Debug)]
pub struct Matrix<Buffer> {
    pub(crate) buffer: Buffer,
    form: Form,
}

/// The extents and strides of a [`Matrix`]: everything but its buffer.
#[derive(Clone, Copy, Debug)]
struct Form {
    rows: usize,
    columns: usize,
    order: Order,
    leading_dimension: usize,
    /// The row stride and the column stride, if the order and the leading dimension cannot give them.
    strides: Option<[isize; 2]>,
    start: usize,
    batches: usize,
    batch_stride: usize,
    /// The first error made in describing the matrix, which `check` reports.
    mistake: Option<MatrixError>,
}

impl<Buffer> Matrix<Buffer> {
    /// A matrix stored from the start of `buffer`, with no padding.
    pub fn new(buffer: Buffer, rows: usize, columns: usize, order: Order) -> Self {
        let leading_dimension = if order == Order::RowMajor { columns } else { rows };
        let (strides, mistake) = (None, None);
        let form =
            Form { rows, columns, order, leading_dimension, strides, start: 0, batches: 1, batch_stride: 0, mistake };
        Self { buffer, form }
    }

    /// A matrix stored row after row.
    pub fn row_major(buffer: Buffer, rows: usize, columns: usize) -> Self {
        Self::new(buffer, rows, columns, Order::RowMajor)
    }

    /// A matrix stored column after column.
    pub fn column_major(buffer: Buffer, rows: usize, columns: usize) -> Self {
        Self::new(buffer, rows, columns, Order::ColumnMajor)
    }

    /// Sets the leading dimension: the distance, in elements, between the rows of a row-major matrix or the columns of
    /// a column-major one.
    ///
    /// It undoes [`with_strides`](Self::with_strides).
    #[doc(alias = "lda", alias = "ldb", alias = "ldc")]
    #[must_use]
    pub fn with_leading_dimension(mut self, leading_dimension: usize) -> Self {
        (self.form.leading_dimension, self.form.strides) = (leading_dimension, None);
        self
    }

    /// Sets both strides, in place of any earlier order and leading dimension. Either may be negative or 0.
    ///
    /// The element at `(row, column)` is then at `start + row * row_stride + column * column_stride`.
    ///
    /// Strides that amount to an order and a leading dimension are stored as such. Any others suit only a
    /// [`Gemm`](crate::kernel::Gemm) on a CPU, and every other kernel refuses them.
    ///
    /// ```
    /// use warploom::tensor::{Matrix, Order};
    ///
    /// let data = [0.0f32; 12];
    /// let upside_down = Matrix::row_major(&data, 3, 4).with_strides(-4, 1).starting_at(8);
    /// assert_eq!(upside_down.strides(), [-4, 1]);
    /// assert_eq!(Matrix::row_major(&data, 3, 4).with_strides(1, 3).order(), Order::ColumnMajor);
    /// ```
    #[doc(alias = "as_strided")]
    #[must_use]
    pub fn with_strides(mut self, row_stride: isize, column_stride: isize) -> Self {
        // The leading dimension of `lines` of `length` elements, if they have one.
        let leading = |lines: usize, length: usize, between: isize, within: isize| {
            let given = if lines > 1 && length > 0 { usize::try_from(between).ok()? } else { length };
            (given >= length && (within == 1 || length <= 1 || lines == 0)).then_some(given)
        };
        let Form { rows, columns, .. } = self.form;
        let by_rows = leading(rows, columns, row_stride, column_stride).map(|given| (Order::RowMajor, given, None));
        let by_columns =
            leading(columns, rows, column_stride, row_stride).map(|given| (Order::ColumnMajor, given, None));
        (self.form.order, self.form.leading_dimension, self.form.strides) =
            by_rows.or(by_columns).unwrap_or((Order::RowMajor, columns, Some([row_stride, column_stride])));
        self
    }

    /// Sets the index in the buffer of the element at `(0, 0)`.
    #[doc(alias = "storage_offset")]
    #[must_use]
    pub fn starting_at(mut self, start: usize) -> Self {
        self.form.start = start;
        self
    }

    /// Makes a strided batch of `count` such matrices, each `stride` elements after the one before.
    #[doc(alias = "batchCount")]
    #[must_use]
    pub fn batched(mut self, count: usize, stride: usize) -> Self {
        (self.form.batches, self.form.batch_stride) = (count, stride);
        self
    }

    /// The transpose, in the same memory.
    #[doc(alias = "CUBLAS_OP_T")]
    #[must_use]
    pub fn transposed(self) -> Self {
        let Form { rows, columns, order, strides, .. } = self.form;
        let order = if order == Order::RowMajor { Order::ColumnMajor } else { Order::RowMajor };
        let strides = strides.map(|[row_stride, column_stride]| [column_stride, row_stride]);
        Self { form: Form { rows: columns, columns: rows, order, strides, ..self.form }, ..self }
    }

    /// The sub-matrix of these rows and columns, in the same memory.
    ///
    /// A range that is reversed or outside the matrix does not panic: [`check`](Self::check) reports it later.
    #[must_use]
    pub fn block(self, rows: Range<usize>, columns: Range<usize>) -> Self {
        let outside = |range: &Range<usize>, extent: usize| {
            let error = MatrixError::BlockOutside { range: (range.start, range.end), extent };
            (range.start > range.end || range.end > extent).then_some(error)
        };
        let mistake = self.mistake().or(outside(&rows, self.rows())).or(outside(&columns, self.columns()));
        let [back, forward] = self.form.reach([rows.start, columns.start]);
        let start = (self.start() as u128).saturating_add(forward).checked_sub(back);
        let too_early = start.is_none() && !rows.is_empty() && !columns.is_empty();
        let mistake = mistake.or(too_early.then_some(MatrixError::StartTooEarly { start: self.start(), needed: back }));
        let start = start.map_or(0, |start| usize::try_from(start).unwrap_or(usize::MAX));
        Self { form: Form { rows: rows.len(), columns: columns.len(), start, mistake, ..self.form }, ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.form.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.form.columns
    }

    /// The storage order. It is meaningful only if the matrix passes [`check`](Self::check).
    pub fn order(&self) -> Order {
        self.form.order
    }

    /// The leading dimension, in elements. It is meaningful only if the matrix passes [`check`](Self::check).
    pub fn leading_dimension(&self) -> usize {
        self.form.leading_dimension
    }

    /// The distance, in elements, from a row to the next, and from a column to the next.
    pub fn strides(&self) -> [isize; 2] {
        self.form.wide_strides().map(|stride| stride.min(isize::MAX as i128) as isize)
    }

    /// The index in the buffer of the element at `(0, 0)`.
    pub fn start(&self) -> usize {
        self.form.start
    }

    /// The number of matrices in the batch: 1, unless [`batched`](Self::batched).
    pub fn batches(&self) -> usize {
        self.form.batches
    }

    /// The distance, in elements, from one matrix of a batch to the next.
    pub fn batch_stride(&self) -> usize {
        self.form.batch_stride
    }

    /// Converts the buffer with `convert`, and keeps the extents and strides.
    pub fn map<Other>(self, convert: impl FnOnce(Buffer) -> Other) -> Matrix<Other> {
        Matrix { buffer: convert(self.buffer), form: self.form }
    }

    #[cfg(feature = "std")]
    pub(crate) fn without_buffer(&self) -> Matrix<()> {
        Matrix { buffer: (), form: self.form }
    }

    /// The number of lines of adjacent elements, and their length.
    pub(crate) fn lines(&self) -> (usize, usize) {
        if self.order() == Order::RowMajor { (self.rows(), self.columns()) } else { (self.columns(), self.rows()) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows() == 0 || self.columns() == 0 || self.batches() == 0
    }
}

impl<Buffer: ?Sized> Matrix<&mut Buffer> {
    /// Reborrows the matrix for reading.
    #[cfg(feature = "std")]
    pub(crate) fn reborrow(&self) -> Matrix<&Buffer> {
        Matrix { buffer: self.buffer, form: self.form }
    }
}
