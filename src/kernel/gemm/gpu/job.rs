//! A GEMM in the form that a GPU takes.

use num_traits::Zero;

use super::batched::Batched;
use super::output::OutputOnHost;
use crate::backend::Device;
use crate::kernel::gemm::operands::{Operands, Request};
use crate::kernel::gemm::storage::Memory;
use crate::kernel::{Epilogue, GemmElement, GemmError, Operand};
use crate::layout::TensorLayout;
use crate::shape::GemmCoord;
use crate::tensor::{Element, Matrix, Order, Tensor};

/// A GEMM that is safe to launch: its matrices keep within their buffers, and their sizes agree. D may be empty.
///
/// D is row-major: a GEMM with a column-major D is turned into its transpose.
pub struct Job<'a, D: Device, T: GemmElement, E: Epilogue<T::Scalar>> {
    pub a: Matrix<&'a D::Buffer<T>>,
    pub b: Matrix<&'a D::Buffer<T>>,
    pub d: Matrix<&'a mut D::Buffer<T::Destination>>,
    pub output: OutputOnHost<'a, D, T, E>,
}

/// The properties of a GEMM that the choice of a kernel depends on.
#[derive(Clone, Copy)]
pub struct Problem {
    /// K is 0 if alpha is.
    pub size: GemmCoord,
    pub batches: u32,
    /// The orders of A and B.
    pub orders: [Order; 2],
    /// The lesser [`alignment`] of A and B.
    pub alignment: u32,
}

impl<'a, D: Device, T: GemmElement, E: Epilogue<T::Scalar>> Job<'a, D, T, E> {
    /// Refuses strides other than those of an order and a leading dimension.
    pub fn new(request: Request<'a, D, T, E>) -> Result<(Self, Problem), GemmError<D::Error>> {
        let Operands { device, a, b, c, bias, beta, .. } = *request.operands;
        let (d, (k, alpha)) = (request.d.map(Memory::on_gpu), request.operands.depth_and_alpha());
        let a = checked::<D, T>(device, Operand::A, a.map(Memory::on_gpu))?;
        let b = checked::<D, T>(device, Operand::B, b.map(Memory::on_gpu))?;
        let c = c.map(|c| checked::<D, T::Destination>(device, Operand::C, c.map(Memory::on_gpu))).transpose()?;
        let form = checked::<D, T::Destination>(device, Operand::D, d.reborrow())?.without_buffer();

        let (batches, transposed) = (d.batches() as u32, d.order() != Order::RowMajor);
        let (a, b, d) = if transposed {
            (b.transposed(), a.transposed(), form.transposed().map(|()| d.buffer))
        } else {
            (a, b, form.map(|()| d.buffer))
        };
        let size = GemmCoord::new(d.rows() as i32, d.columns() as i32, k);
        let repeated = TensorLayout::new((1, size.m, size.n), if transposed { (0, 1, 0) } else { (0, 0, 1) });
        let output = OutputOnHost {
            c: c.filter(|_| !beta.is_zero()).map(|c| tensor(if transposed { c.transposed() } else { c })),
            bias: bias.map(|bias| Tensor::new(bias, repeated)),
            partial: None,
            scalars: [alpha, beta],
            transposed: transposed.into(),
            epilogue: request.epilogue,
        };
        let alignment = alignment::<D, T>(device, &a).min(alignment::<D, T>(device, &b));
        Ok((Self { a, b, d, output }, Problem { size, batches, orders: [a.order(), b.order()], alignment }))
    }

    /// Reborrows the job for one launch, which keeps the partial sums of each slice of K in `partial`.
    pub fn lend<'b>(&'b mut self, partial: Option<Batched<&'b mut D::Buffer<T::Scalar>>>) -> Job<'b, D, T, E> {
        let OutputOnHost { c, bias, scalars, transposed, epilogue, .. } = self.output;
        let output = OutputOnHost { c, bias, partial, scalars, transposed, epilogue };
        Job { a: self.a, b: self.b, d: self.d.without_buffer().map(|()| &mut *self.d.buffer), output }
    }
}

fn checked<'a, D: Device, T: Element>(
    device: &D,
    operand: Operand,
    matrix: Matrix<&'a D::Buffer<T>>,
) -> Result<Matrix<&'a D::Buffer<T>>, GemmError<D::Error>> {
    matrix.check(device.length::<T>(matrix.buffer)).map_err(|error| GemmError::Matrix(operand, error))?;
    let matrix = matrix.normalised();
    // A batch that repeats one matrix becomes that matrix.
    Ok(if matrix.batch_stride() == 0 { matrix.batched(matrix.batches().min(1), 0) } else { matrix })
}

/// The largest power of two, up to 16, that divides the address and the size in bytes of every line of a normalised matrix.
pub fn alignment<D: Device, T: Element>(device: &D, matrix: &Matrix<&D::Buffer<T>>) -> u32 {
    let address = device.misalignment::<T>(matrix.buffer) + matrix.start() * size_of::<T>();
    let sizes = (matrix.leading_dimension() | matrix.batch_stride() | matrix.lines().1) * size_of::<T>();
    1 << (address | sizes | 16).trailing_zeros()
}

/// A matrix of a job, as a kernel takes it.
pub fn tensor<Buffer>(matrix: Matrix<Buffer>) -> Batched<Buffer> {
    matrix.try_into().expect("a job's matrices have passed their checks")
}
