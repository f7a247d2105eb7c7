//! Checking a matrix against the bounds of its buffer.

use super::{Form, Matrix, MatrixError, Order};

impl<Buffer> Matrix<Buffer> {
    /// Checks that the matrix is well formed, that its order and leading dimension describe it, and that it lies within
    /// a buffer of `length` elements.
    ///
    /// # Errors
    ///
    /// - [`LeadingDimension`](MatrixError::LeadingDimension), if its rows or its columns would overlap.
    /// - [`BlockOutside`](MatrixError::BlockOutside), if a [`block`](Self::block) was out of range.
    /// - [`StartTooEarly`](MatrixError::StartTooEarly) or [`BufferTooShort`](MatrixError::BufferTooShort), if an
    ///   element lies before the buffer or after it. An empty matrix fits any buffer.
    /// - [`Strides`](MatrixError::Strides), if it is neither row-major nor column-major.
    pub fn check(&self, length: usize) -> Result<(), MatrixError> {
        self.check_reach(length)?;
        match self.form.strides {
            Some([row_stride, column_stride]) => Err(MatrixError::Strides { row_stride, column_stride }),
            None => Ok(()),
        }
    }

    /// Makes every check of `check` but the one on the order, for a kernel that takes any strides.
    #[inline]
    pub(crate) fn check_reach(&self, length: usize) -> Result<(), MatrixError> {
        if let Some(mistake) = self.mistake() {
            return Err(mistake);
        }
        if self.is_empty() {
            return Ok(());
        }
        let Form { rows, columns, start, batches, batch_stride, .. } = self.form;
        let [back, forward] = self.form.reach([rows - 1, columns - 1]);
        if back > start as u128 {
            return Err(MatrixError::StartTooEarly { start, needed: back });
        }
        let needed =
            forward.saturating_add(start as u128 + 1).saturating_add((batches as u128 - 1) * batch_stride as u128);
        if needed > length as u128 { Err(MatrixError::BufferTooShort { length, needed }) } else { Ok(()) }
    }

    /// A quick test that implies [`check`](Self::check), for one matrix whose sides are from 1 to 2³¹.
    #[cfg(feature = "std")]
    #[inline(always)]
    pub(crate) fn is_plainly_within(&self, length: usize) -> bool {
        let (Form { start, leading_dimension, strides, mistake, .. }, (lines, line)) = (&self.form, self.lines());
        let is_plain = strides.is_none() && mistake.is_none() && (line..1 << 31).contains(leading_dimension);
        is_plain && length.saturating_sub(*start) as u64 >= (lines as u64 - 1) * *leading_dimension as u64 + line as u64
    }

    /// Whether two elements of the first `batches` matrices may have one address. They cannot if each stride steps over
    /// all that the shorter strides reach. The matrix must have passed a check.
    #[cfg(feature = "std")]
    pub(crate) fn may_overlap(&self, batches: usize) -> bool {
        if self.is_empty() || batches == 1 && self.form.strides.is_none() {
            return false;
        }
        let [down, along] = self.strides().map(isize::unsigned_abs);
        let mut axes = [(down, self.rows()), (along, self.columns()), (self.batch_stride(), batches)];
        axes.sort_unstable();
        let mut moving = axes.into_iter().filter(|&(_, count)| count > 1);
        moving.try_fold(0, |reach, (stride, count)| (stride > reach).then(|| reach + stride * (count - 1))).is_none()
    }

    /// The first error in the matrix's description that does not depend on the buffer.
    pub(crate) fn mistake(&self) -> Option<MatrixError> {
        let ((lines, needed), given) = (self.lines(), self.leading_dimension());
        self.form.mistake.or((lines > 0 && given < needed).then_some(MatrixError::LeadingDimension { given, needed }))
    }

    /// Resets any start or stride that no element depends on, since [`check`](Self::check) does not bound those.
    #[cfg(feature = "std")]
    pub(crate) fn normalised(self) -> Self {
        let ((lines, length), batches, used) = (self.lines(), self.batches(), !self.is_empty());
        let start = if used { self.start() } else { 0 };
        let stride = if used && lines > 1 { self.leading_dimension() } else { length };
        let batch_stride = if used && batches > 1 { self.batch_stride() } else { 0 };
        self.with_leading_dimension(stride).starting_at(start).batched(batches, batch_stride)
    }
}

impl Form {
    #[inline]
    pub(super) fn wide_strides(&self) -> [i128; 2] {
        match (self.strides, self.order) {
            (Some(strides), _) => strides.map(|stride| stride as i128),
            (None, Order::RowMajor) => [self.leading_dimension as i128, 1],
            (None, Order::ColumnMajor) => [1, self.leading_dimension as i128],
        }
    }

    /// The total distances, backwards and forwards, that `steps` along the two axes cover.
    #[inline]
    pub(super) fn reach(&self, steps: [usize; 2]) -> [u128; 2] {
        let strides = self.wide_strides();
        let total = |forwards: bool| {
            let along = |axis: usize| {
                let stride = if (strides[axis] > 0) == forwards { strides[axis].unsigned_abs() as u64 } else { 0 };
                u128::from(stride) * steps[axis] as u128
            };
            along(0).saturating_add(along(1))
        };
        [total(false), total(true)]
    }
}
