//! Repacks the operands that a kernel cannot read where they are.

use super::info::Needs;
use super::repack::{self, Repack};
use super::untyped::Lent;
use crate::backend::Gpu;
use crate::backend::borrowed::Borrowed;
use crate::kernel::GemmError;
use crate::kernel::gemm::workspace::GrowingBuffer;
use crate::tensor::{Matrix, Order};

pub struct Aligner<'a, D: Gpu> {
    pub device: &'a D,
    pub needs: Needs,
    pub report: D::Report,
}

impl<D: Gpu> Aligner<'_, D> {
    /// Returns `from`, or else its copy in `buffer`, whose loan is kept in `loan`.
    pub fn align<'a, 'b: 'a>(
        &mut self,
        from: Lent<'a, D>,
        buffer: &'b mut GrowingBuffer<D>,
        loan: &'a mut Option<Borrowed<'b, D, u8>>,
    ) -> Result<Lent<'a, D>, GemmError<D::Error>> {
        match self.needs {
            Needs::AlignedStarts if from.alignment_of_starts(self.device) < 16 => {}
            Needs::AlignedLines if from.alignment(self.device) < 16 => {}
            _ => return Ok(from),
        }

        // A long line is padded to whole cache lines, so that no row of a tile straddles two.
        let (Lent { form, element_bytes, .. }, (lines, length)) = (&from, from.form.lines());
        let (form, element_bytes, unit) = (*form, *element_bytes, if length > 512 { 128 } else { 16 });
        let (stride, matrices) = (length.next_multiple_of(unit / element_bytes), form.batches());
        let [rows, columns] = repack::tile_counts((matrices as i32, lines as i32, stride as i32)).map(u64::from);
        let blocks = (rows * columns).saturating_mul(matrices as u64);
        let blocks = i32::try_from(blocks).map_err(|_| GemmError::TooManyTiles(blocks))?.cast_unsigned();
        let area = stride * lines;
        let copy = buffer.reserve(self.device, area * matrices * element_bytes).map_err(GemmError::Device)?;
        let padded = Matrix::row_major((), lines, stride).batched(matrices, area);
        let mut to = Lent { buffer: loan.insert(Borrowed::Write(copy)), form: padded, element_bytes };
        let from = Lent { form: if form.order() == Order::RowMajor { form } else { form.transposed() }, ..from };
        // Only tensor cores need alignment, and their elements are of one byte or two.
        let launch = if element_bytes == 1 { Repack::<u8>::launch } else { Repack::<u16>::launch };
        // SAFETY: both matrices lie within their buffers, and each element of the copy belongs to one thread.
        let report = unsafe { launch(self.device, blocks, from, to.lend()) };
        self.report = D::join(std::mem::take(&mut self.report), report.map_err(GemmError::Device)?);
        let form = Matrix::new((), form.rows(), form.columns(), form.order()).with_leading_dimension(stride);
        Ok(Lent { form: form.batched(matrices, if matrices > 1 { area } else { 0 }), ..to })
    }
}
