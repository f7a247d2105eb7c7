//! A GEMM in the form that a GPU takes.

use super::output::OutputOnHost;
use super::scales::{BLOCK, ScalesOnHost};
use super::untyped::Lent;
use crate::Token;
use crate::backend::Device;
use crate::backend::borrowed::{Borrowed, Buffer};
use crate::kernel::gemm::int4::record_lines;
use crate::kernel::gemm::operands::{Operands, Request};
use crate::kernel::gemm::storage::{Factor, Memory};
use crate::kernel::{Epilogue, GemmElement, GemmError, Operand};
use crate::shape::GemmCoord;
use crate::tensor::{Element, Matrix, Order};

/// A GEMM that is safe to launch: its matrices keep within their buffers, and their sizes agree. D may be empty.
///
/// D is row-major: a GEMM with a column-major D is turned into its transpose.
pub struct Job<'a, D, S, E> {
    pub problem: Problem,
    pub a: Lent<'a, D>,
    pub b: Lent<'a, D>,
    pub d: Lent<'a, D>,
    pub groups: Option<Lent<'a, D>>,
    pub ending: Ending<'a, D, S, E>,
}

/// What becomes a kernel's [`Output`](super::output::Output).
pub struct Ending<'a, D, S, E> {
    c: Option<Lent<'a, D>>,
    bias: Option<Lent<'a, D>>,
    /// The scales of A and of B, each with its `shift`.
    pub scales: [Option<(Lent<'a, D>, u64)>; 2],
    pub partial: Option<Lent<'a, D>>,
    scalars: [S; 2],
    epilogue: E,
}

/// The properties of a GEMM that the choice of a plan depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Problem {
    /// K is 0 if alpha is.
    pub size: GemmCoord,
    pub batches: u32,
    pub groups: Option<u32>,
    /// The orders of A and B.
    pub orders: [Order; 2],
    /// The numbers of matrices in A and in B.
    pub matrices: [u32; 2],
    /// The lesser alignment of A and B.
    pub alignment: u32,
    /// The lines in each record of int4 weights.
    pub record_lines: Option<u32>,
    /// The `ElementType`s of the buffers of A and B, which tell apart the choices that the planner remembers.
    pub operands: [u32; 2],
    /// The `ElementType` of D.
    pub result: u32,
    pub result_bytes: usize,
    pub is_transposed: bool,
    pub is_scaled: bool,
    pub is_gated: bool,
    /// Whether the epilogue does more than scale the product and add a bias for each column.
    pub has_more: bool,
}

pub type Checked<T, D> = Result<T, GemmError<<D as Device>::Error>>;

impl<D: Device, S: Element, E: Epilogue<S>> Job<'_, D, S, E> {
    /// Calls `run` with the job. It refuses strides other than those of an order and a leading dimension.
    pub fn with<T: GemmElement<Scalar = S>, A: Element, B: Factor, R>(
        request: Request<'_, D, T, impl Sized, A, B>,
        epilogue: E,
        run: impl FnOnce(Job<'_, D, S, E>) -> Checked<R, D>,
    ) -> Checked<R, D> {
        let Operands { device, a, b, c, bias, scales, groups, beta, .. } = *request.operands;
        let (d, (k, alpha)) = (request.d.map(Memory::on_gpu), request.operands.depth_and_alpha());
        let (m, n, is_transposed) = (a.rows(), b.columns(), d.order() != Order::RowMajor);
        let record_lines = if let Memory::Int4 { group, .. } = b.buffer { Some(record_lines(group)) } else { None };
        let is_gated = epilogue.is_gated(Token);
        if is_transposed && (record_lines.is_some() || groups.is_some() || is_gated) {
            let reason = "on a GPU it must be row-major, for int4 weights, groups or SwiGLU".into();
            return Err(GemmError::Invalid { operand: Operand::D, reason });
        }

        let mut a = read::<D, A>(device, Operand::A, a.map(Memory::on_gpu))?;
        let mut b = b.map(Memory::on_gpu);
        if let Some(lines) = record_lines {
            if device.misalignment::<B::Stored>(b.buffer) != 0 {
                let reason = "on a GPU its records must start at a multiple of 16 bytes".into();
                return Err(GemmError::Invalid { operand: Operand::B, reason });
            }
            let records = device.length::<B::Stored>(b.buffer) / (128 * lines);
            b = Matrix::column_major(b.buffer, 128, lines).batched(records, 128 * lines);
        }
        let mut b = read::<D, B::Stored>(device, Operand::B, b)?;
        let c = c.map(|c| read::<D, T::Destination>(device, Operand::C, c.map(Memory::on_gpu))).transpose()?;
        let (mut c, batches) = (c.filter(|_| !beta.is_zero()), d.batches() as u32);
        let mut d = read::<D, T::Destination>(device, Operand::D, d.reborrow())?
            .without_buffer()
            .map(|()| Borrowed::<D, T::Destination>::Write(d.buffer));
        let mut bias =
            bias.map(|bias| Matrix::row_major(Borrowed::<D, T::Destination>::Read(bias), m, n).with_strides(0, 1));
        let [of_a, of_b] = scales.map(|scales| scales.filter(|_| k > 0));
        let mut scales = [(of_a, m), (of_b.map(Matrix::transposed), n)].map(|(scales, lines)| {
            let scales = scales?.map(|memory| Borrowed::<D, f32>::Read(memory.on_gpu()));
            let shift = if scales.rows() == lines { 0 } else { BLOCK.ilog2().into() };
            Some((scales, shift))
        });
        let mut groups =
            groups.map(|sizes| Matrix::row_major(Borrowed::<D, i32>::Read(sizes), 1, device.length::<i32>(sizes)));

        let turned = |lent| if is_transposed { Lent::transposed(lent) } else { lent };
        let (mut a, mut b, d) = (turned(lent(&mut a)), turned(lent(&mut b)), turned(lent(&mut d)));
        let (c, bias) = (c.as_mut().map(lent).map(turned), bias.as_mut().map(lent).map(turned));
        let mut scales = scales.each_mut().map(|scales| scales.as_mut().map(|(scales, shift)| (lent(scales), *shift)));
        if is_transposed {
            (a, b) = (b, a);
            scales.reverse();
        }
        let [m, n] = if is_transposed { [n, m] } else { [m, n] };
        let problem = Problem {
            size: GemmCoord::new(m as i32, n as i32, k),
            batches,
            groups: groups.as_ref().map(|sizes| sizes.columns() as u32),
            orders: [a.form.order(), b.form.order()],
            matrices: [a.form.batches() as u32, if record_lines.is_some() { 1 } else { b.form.batches() as u32 }],
            alignment: a.alignment(device).min(b.alignment(device)),
            record_lines: record_lines.map(|lines| lines as u32),
            operands: [A::ELEMENT_TYPE as u32, B::Stored::ELEMENT_TYPE as u32],
            result: T::Destination::ELEMENT_TYPE as u32,
            result_bytes: size_of::<T::Destination>(),
            is_transposed,
            is_scaled: scales.iter().any(Option::is_some),
            is_gated,
            has_more: !beta.is_zero() || !epilogue.changes_nothing(Token) || is_transposed && bias.is_some(),
        };
        let ending = Ending { c, bias, scales, partial: None, scalars: [alpha, beta], epilogue };
        run(Job { problem, a, b, d, groups: groups.as_mut().map(lent), ending })
    }

    /// Reborrows the job, for one run.
    pub fn lend(&mut self) -> Job<'_, D, S, E> {
        let (a, b, d) = (self.a.lend(), self.b.lend(), self.d.lend());
        Job { problem: self.problem, a, b, d, groups: self.groups.as_mut().map(Lent::lend), ending: self.ending.lend() }
    }
}

impl<'a, D: Device, S: Element, E: Epilogue<S>> Ending<'a, D, S, E> {
    fn lend(&mut self) -> Ending<'_, D, S, E> {
        let [c, bias, partial] = [&mut self.c, &mut self.bias, &mut self.partial].map(|x| x.as_mut().map(Lent::lend));
        let scales = self.scales.each_mut().map(|scales| scales.as_mut().map(|(lent, shift)| (lent.lend(), *shift)));
        Ending { c, bias, scales, partial, scalars: self.scalars, epilogue: self.epilogue }
    }

    /// The argument for a kernel whose own element is `T`.
    pub fn into_output<T: GemmElement<Scalar = S>>(self, problem: &Problem) -> OutputOnHost<'a, D, T, E> {
        let Self { c, bias, scales, partial, scalars, epilogue } = self;
        let [scale_a, scale_b] = scales.map(|scales| scales.map(|(values, shift)| ScalesOnHost { values, shift }));
        let (transposed, result) = (problem.is_transposed.into(), problem.result.into());
        OutputOnHost { c, bias, scale_a, scale_b, partial, scalars, transposed, result, epilogue }
    }
}

fn read<'a, D: Device, T: Element>(
    device: &D,
    operand: Operand,
    matrix: Matrix<&'a D::Buffer<T>>,
) -> Checked<Matrix<Borrowed<'a, D, T>>, D> {
    matrix.check(device.length::<T>(matrix.buffer)).map_err(|error| GemmError::Matrix(operand, error))?;
    let matrix = matrix.normalised().map(Borrowed::Read);
    // A batch that repeats one matrix becomes that matrix.
    let batches = matrix.batches().min(1);
    Ok(if matrix.batch_stride() == 0 { matrix.batched(batches, 0) } else { matrix })
}

fn lent<'a, D: Device, T: Element>(matrix: &'a mut Matrix<Borrowed<'_, D, T>>) -> Lent<'a, D> {
    Lent {
        form: matrix.without_buffer(),
        buffer: &mut matrix.buffer as &mut dyn Buffer<D>,
        element_bytes: size_of::<T>(),
    }
}

impl<D> Lent<'_, D> {
    fn transposed(self) -> Self {
        Self { form: self.form.transposed(), ..self }
    }
}
