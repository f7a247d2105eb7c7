//! Repacks the operands that a kernel cannot read where they are.

use super::job::{alignment, tensor};
use super::launch::Needs;
use super::repack::{self, Repack};
use crate::backend::Gpu;
use crate::kernel::GemmError;
use crate::kernel::gemm::workspace::GrowingBuffer;
use crate::tensor::{Element, Matrix, Order, Tensor};

pub struct Aligner<'a, D: Gpu> {
    pub device: &'a D,
    pub needs: Needs,
    pub report: D::Report,
}

impl<D: Gpu> Aligner<'_, D> {
    pub fn align<'a, T: Element>(
        &mut self,
        from: Matrix<&'a D::Buffer<T>>,
        buffer: &'a mut GrowingBuffer<D, T>,
    ) -> Result<Matrix<&'a D::Buffer<T>>, GemmError<D::Error>> {
        let (lines, length) = from.lines();
        let [start, stride, batch_stride] =
            [from.start(), from.leading_dimension(), from.batch_stride()].map(|elements| elements * size_of::<T>());
        let starts =
            (self.device.misalignment::<T>(from.buffer) + start) | batch_stride | if lines > 1 { stride } else { 0 };
        match self.needs {
            Needs::AlignedStarts if starts % 16 != 0 => {}
            Needs::AlignedLines if alignment::<D, T>(self.device, &from) < 16 => {}
            _ => return Ok(from),
        }

        // A long line is padded to whole cache lines, so that no row of a tile straddles two.
        let unit = if length > 512 { 128 } else { 16 } / size_of::<T>();
        let (stride, matrices) = (length.next_multiple_of(unit), from.batches());
        let (extents, area) = ((matrices as i32, lines as i32, stride as i32), stride * lines);
        let [rows, columns] = repack::tile_counts(extents).map(u64::from);
        let blocks = (rows * columns).saturating_mul(matrices as u64);
        let blocks = i32::try_from(blocks).map_err(|_| GemmError::TooManyTiles(blocks))?.cast_unsigned();
        let copy = buffer.reserve(self.device, area * matrices).map_err(GemmError::Device)?;
        let by_rows = tensor(if from.order() == Order::RowMajor { from } else { from.transposed() });
        // SAFETY: both tensors lie within their buffers, and each element of the copy belongs to one thread.
        let report =
            unsafe { Repack::<T>::launch(self.device, blocks, by_rows, Tensor::row_major(&mut *copy, extents)) };
        self.report = D::join(std::mem::take(&mut self.report), report.map_err(GemmError::Device)?);
        let to = Matrix::new(&*copy, from.rows(), from.columns(), from.order()).with_leading_dimension(stride);
        Ok(to.batched(matrices, if matrices > 1 { area } else { 0 }))
    }
}
