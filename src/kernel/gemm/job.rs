//! The devices that can run a product, and a product in the form that a GPU takes.

use std::num::NonZero;

use num_traits::Zero;

use super::call::Outcome;
use super::element::GemmElement;
use super::epilogue::Fused;
use super::error::{GemmError, Operand};
use super::operands::{Operands, Request};
use super::problem::{Placement, Problem};
use super::storage::Memory;
use super::workspace::Workspace;
use crate::backend::Device;
use crate::shape::{GemmCoord, MatrixCoord};
use crate::tensor::{Element, Matrix, Order};

/// A [`Device`] with a [`Gemm`](super::Gemm) kernel for elements of type `T`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no kernel that multiplies matrices of `{T}`",
    note = "every device multiplies `f32`, `f16`, `bf16` and `i8`, and a CPU also `f64`"
)]
pub trait Multiply<T: GemmElement>: Device {
    /// The names that [`Gemm::with_kernel`](super::Gemm::with_kernel) takes, fastest first.
    const KERNELS: &'static [&'static str];

    #[doc(hidden)]
    fn run<E: Fused<T>>(
        &self,
        request: Request<'_, Self, T, E>,
        wishes: Wishes<'_, Self, T>,
    ) -> Result<Outcome<Self::Report>, GemmError<Self::Error>>;
}

/// A product that is safe to launch: `problem` keeps within these buffers, and the sizes agree. D may be empty.
pub struct Job<'a, D: Device, T: GemmElement, E> {
    pub(super) a: &'a D::Buffer<T>,
    pub(super) b: &'a D::Buffer<T>,
    /// If there is none, C is D.
    pub(super) c: Option<&'a D::Buffer<T::Destination>>,
    pub(super) bias: Option<&'a D::Buffer<T::Destination>>,
    pub(super) d: &'a mut D::Buffer<T::Destination>,
    pub(super) problem: Problem,
    /// Alpha and beta.
    pub(super) scalars: [T::Scalar; 2],
    pub(super) epilogue: E,
}

/// How the caller wants a job done.
pub struct Wishes<'a, D: Device, T: GemmElement> {
    /// One of the device's.
    pub(super) kernel: Option<&'static str>,
    pub(super) slices: Option<NonZero<u32>>,
    pub(super) workspace: &'a mut Workspace<D, T>,
}

impl<'a, D: Device, T: GemmElement, E> Request<'a, D, T, E> {
    /// Refuses strides other than those of an order and a leading dimension.
    pub(super) fn into_job(self) -> Result<Job<'a, D, T, E>, GemmError<D::Error>> {
        let Operands { device, a, b, c, bias, beta, .. } = *self.operands;
        let ([a, b], c, d) = (
            [a, b].map(|matrix| matrix.map(Memory::on_gpu)),
            c.map(|c| c.map(Memory::on_gpu)),
            self.d.map(Memory::on_gpu),
        );
        let placed_a = Placement::of::<D, T>(device, Operand::A, &a)?;
        let placed_b = Placement::of::<D, T>(device, Operand::B, &b)?;
        let placed_c = c.map(|c| Placement::of::<D, T::Destination>(device, Operand::C, &c)).transpose()?;
        let placed_d = Placement::of::<D, T::Destination>(device, Operand::D, &d.reborrow())?;
        let row = bias.map(|bias| Matrix::row_major(bias, 1, d.columns()));
        let placed_bias = row.map(|row| Placement::of::<D, T::Destination>(device, Operand::Bias, &row)).transpose()?;

        let ((k, alpha), reads_c) = (self.operands.depth_and_alpha(), !beta.is_zero());
        let problem = Problem {
            a: placed_a,
            b: placed_b,
            c: placed_c.filter(|_| reads_c).unwrap_or(placed_d),
            bias: placed_bias.map_or(placed_d, |row| Placement { stride: 0, ..row }),
            d: placed_d,
            size: GemmCoord::new(d.rows() as i32, d.columns() as i32, k),
            batches: d.batches() as u32,
            transposed: 0,
            padding: 0,
        };
        let (c, scalars) = (c.filter(|_| reads_c).map(|c| c.buffer), [alpha, beta]);
        let job = Job { a: a.buffer, b: b.buffer, c, bias, d: d.buffer, problem, scalars, epilogue: self.epilogue };
        Ok(if placed_d.is_row_major() { job } else { job.transposed() })
    }
}

impl<D: Device, T: GemmElement, E> Job<'_, D, T, E> {
    pub(super) fn is_empty(&self) -> bool {
        self.problem.size.m == 0 || self.problem.size.n == 0 || self.problem.batches == 0
    }

    /// The same work on the same memory, as `Dᵀ = Bᵀ Aᵀ`.
    fn transposed(self) -> Self {
        let Problem { a, b, c, bias, d, size, .. } = self.problem;
        let [a, b, c, bias, d] = [b, a, c, bias, d].map(|old| Placement { row_major: old.row_major ^ 1, ..old });
        let size = GemmCoord::new(size.n, size.m, size.k);
        Self {
            a: self.b,
            b: self.a,
            problem: Problem { a, b, c, bias, d, size, transposed: 1, ..self.problem },
            ..self
        }
    }
}

impl Placement {
    fn of<D: Device, T: Element>(
        device: &D,
        operand: Operand,
        matrix: &Matrix<&D::Buffer<T>>,
    ) -> Result<Self, GemmError<D::Error>> {
        matrix.check(device.length::<T>(matrix.buffer)).map_err(|error| GemmError::Matrix(operand, error))?;
        Ok(Self::of_checked::<D, T>(device, matrix))
    }

    pub(in crate::kernel) fn of_checked<D: Device, T: Element>(device: &D, matrix: &Matrix<&D::Buffer<T>>) -> Self {
        let ((lines, line_length), used) = (matrix.lines(), !matrix.is_empty());
        // The check bounds a start or a stride only if some element depends on it.
        let start = if used { matrix.start() } else { 0 };
        let stride = if used && lines > 1 { matrix.leading_dimension() } else { line_length };
        let batch_stride = if used && matrix.batches() > 1 { matrix.batch_stride() } else { 0 };
        let address = device.misalignment::<T>(matrix.buffer) + start * size_of::<T>();
        let multiples = address | ((stride | batch_stride | line_length) * size_of::<T>()) | 16;
        Self {
            start: start as i64,
            stride: stride as i64,
            batch_stride: batch_stride as i64,
            row_major: (matrix.order() == Order::RowMajor).into(),
            alignment: 1 << multiples.trailing_zeros(),
        }
    }

    /// How many different matrices there are in a batch of `batches` products.
    pub(super) fn matrices(self, batches: u32) -> u32 {
        if self.batch_stride == 0 { 1 } else { batches }
    }

    /// The inverse of `of`.
    pub(super) fn matrix<Buffer>(self, buffer: Buffer, extent: MatrixCoord, batches: u32) -> Matrix<Buffer> {
        let order = if self.is_row_major() { Order::RowMajor } else { Order::ColumnMajor };
        Matrix::new(buffer, extent.row as usize, extent.column as usize, order)
            .with_leading_dimension(self.stride as usize)
            .starting_at(self.start as usize)
            .batched(self.matrices(batches) as usize, self.batch_stride as usize)
    }
}
