//! Checks that the matrices of a GEMM fit their buffers and each other.

use std::ops::Deref;

use num_traits::Zero;

use super::element::GemmElement;
use super::error::{GemmError, MAX_EXTENT, Operand};
use super::gpu::scales::BLOCK;
use super::int4::Records;
use super::storage::{Factor, Memory};
use crate::backend::Device;
use crate::tensor::{Element, ElementType, Matrix};

pub(super) type Input<'a, D, T> = Matrix<Memory<&'a <D as Device>::Buffer<T>>>;

pub struct Operands<'a, D: Device, T: GemmElement, A: Element = T, B: Factor = T> {
    pub(super) device: &'a D,
    pub(super) a: Input<'a, D, A>,
    pub(super) b: Input<'a, D, B::Stored>,
    /// The matrix C, or `None` if C is D.
    pub(super) c: Option<Input<'a, D, T::Destination>>,
    pub(super) bias: Option<&'a D::Buffer<T::Destination>>,
    /// The scales of A and of B.
    pub(super) scales: [Option<Input<'a, D, f32>>; 2],
    /// The rows in each group.
    pub(super) groups: Option<&'a D::Buffer<i32>>,
    pub(super) alpha: T::Scalar,
    pub(super) beta: T::Scalar,
}

/// A checked GEMM: its matrices lie within their memory and agree in size, and its D does not overlap itself. The
/// matrices may have any strides, and D may be empty.
pub struct Request<'a, D: Device, T: GemmElement, E, A: Element = T, B: Factor = T> {
    pub(super) operands: &'a Operands<'a, D, T, A, B>,
    pub(super) d: Matrix<Memory<&'a mut D::Buffer<T::Destination>>>,
    pub(super) epilogue: E,
}

impl<D: Device, T: GemmElement, A: Element, B: Factor> Operands<'_, D, T, A, B> {
    /// Checks all that a [`Request`] promises of these operands and `d`.
    pub(super) fn check(
        &self,
        d: &Matrix<Memory<&mut D::Buffer<T::Destination>>>,
        is_gated: bool,
    ) -> Result<(), GemmError<D::Error>> {
        let (m, n, k, batches) = (self.a.rows(), self.b.columns(), self.a.columns(), d.batches());
        let of_b = self.groups.map_or(Ok(batches), |sizes| self.check_groups(sizes, batches))?;
        self.fit::<A>(Operand::A, &self.a, (m, k), batches)?;
        self.fit::<B::Stored>(Operand::B, &self.b, (k, n), of_b)?;
        if let Memory::Int4 { buffer, group } = self.b.buffer {
            let checked = Records { rows: k, columns: n, group }.check_length(self.device.length::<B::Stored>(buffer));
            checked.or_else(|reason| invalid(Operand::B, reason))?;
        }
        if let Some(c) = &self.c {
            self.fit::<T::Destination>(Operand::C, c, (m, n), batches)?;
        }
        if is_gated {
            self.check_gate((d.rows(), d.columns()))?;
        }
        self.fit::<T::Destination>(Operand::D, d, (m, if is_gated { n / 2 } else { n }), batches)?;
        self.check_scales(Operand::ScaleA, self.scales[0], m, batches)?;
        self.check_scales(Operand::ScaleB, self.scales[1], n, of_b)?;
        if d.may_overlap(1) {
            let [row_stride, column_stride] = d.strides();
            return Err(GemmError::OverlappingElements { row_stride, column_stride });
        }
        if d.may_overlap(batches) {
            return Err(GemmError::OverlappingBatch(d.batch_stride()));
        }
        match self.bias.map(|bias| self.device.length::<T::Destination>(bias)) {
            Some(length) if length != n => {
                Err(GemmError::Shape { operand: Operand::Bias, given: (1, length), needed: (1, n) })
            }
            _ => Ok(()),
        }
    }

    /// Returns the number of groups.
    fn check_groups(&self, sizes: &D::Buffer<i32>, batches: usize) -> Result<usize, GemmError<D::Error>> {
        let (groups, matrices) = (self.device.length::<i32>(sizes), self.b.batches());
        if matches!(self.b.buffer, Memory::Int4 { .. }) {
            invalid(Operand::B, "int4 weights are one matrix, and so cannot be grouped".into())
        } else if batches != 1 {
            invalid(Operand::D, format!("it is a batch of {batches} matrices, but groups share the rows of one"))
        } else if groups != matrices {
            invalid(Operand::Groups, format!("it has {groups} sizes, but B is a batch of {matrices} matrices"))
        } else {
            Ok(groups)
        }
    }

    fn check_gate(&self, (rows, columns): (usize, usize)) -> Result<(), GemmError<D::Error>> {
        let (m, n) = (self.a.rows(), self.b.columns());
        if n % 2 == 1 {
            invalid(Operand::B, format!("SwiGLU takes its columns in pairs, and it has {n}"))
        } else if (rows, columns) != (m, n / 2) {
            invalid(Operand::D, format!("it is {rows} x {columns}, but SwiGLU makes {m} x {}", n / 2))
        } else if self.c.is_none() && !self.beta.is_zero() {
            invalid(Operand::C, "it cannot be D, which SwiGLU makes half as wide as the product".into())
        } else {
            Ok(())
        }
    }

    /// Checks the scales of an operand that has this many `lines` along K.
    fn check_scales(
        &self,
        operand: Operand,
        scales: Option<Input<'_, D, f32>>,
        lines: usize,
        batches: usize,
    ) -> Result<(), GemmError<D::Error>> {
        let Some(scales) = scales else { return Ok(()) };
        let (given, blocks) = ((scales.rows(), scales.columns()), self.a.columns().div_ceil(BLOCK));
        self.fit::<f32>(operand, &scales, given, batches)?;
        let (names, (across, along)) = match operand {
            Operand::ScaleA => (["rows", "columns"], given),
            _ => (["columns", "rows"], (given.1, given.0)),
        };
        if ![1, lines, lines.div_ceil(BLOCK)].contains(&across) {
            let coarse = lines.div_ceil(BLOCK);
            invalid(operand, format!("it has {across} {}, not 1, {lines}, or {coarse} for blocks of {BLOCK}", names[0]))
        } else if along == 1 {
            Ok(())
        } else if !matches!(A::ELEMENT_TYPE, ElementType::E4M3 | ElementType::E5M2) {
            invalid(operand, format!("it has {along} {}, but only FP8 has scales that vary along K", names[1]))
        } else if along != blocks {
            invalid(operand, format!("it has {along} {}, not 1, or {blocks} for blocks of {BLOCK} along K", names[1]))
        } else {
            Ok(())
        }
    }

    /// K and alpha. Both are 0 if either is, so that an empty sum adds nothing even if alpha is infinite.
    pub(super) fn depth_and_alpha(&self) -> (i32, T::Scalar) {
        if self.a.columns() == 0 || self.alpha.is_zero() {
            (0, Zero::zero())
        } else {
            (self.a.columns() as i32, self.alpha)
        }
    }

    fn fit<E: Element>(
        &self,
        operand: Operand,
        matrix: &Matrix<Memory<impl Deref<Target = D::Buffer<E>>>>,
        needed: (usize, usize),
        batches: usize,
    ) -> Result<(), GemmError<D::Error>> {
        check_matrix::<D, E>(self.device, operand, matrix)?;
        let given = (matrix.rows(), matrix.columns());
        if given != needed {
            return Err(GemmError::Shape { operand, given, needed });
        }
        if ![1, batches].contains(&matrix.batches()) {
            return Err(GemmError::Batches { operand, given: matrix.batches(), needed: batches });
        }
        Ok(())
    }
}

fn invalid<T, E>(operand: Operand, reason: String) -> Result<T, GemmError<E>> {
    Err(GemmError::Invalid { operand, reason })
}

/// Checks that `matrix` lies within its memory, and that its coordinates fit an `i32`.
pub(super) fn check_matrix<D: Device, E: Element>(
    device: &D,
    operand: Operand,
    matrix: &Matrix<Memory<impl Deref<Target = D::Buffer<E>>>>,
) -> Result<(), GemmError<D::Error>> {
    let length = matrix.buffer.length(|buffer| device.length::<E>(buffer));
    matrix.check_reach(length).map_err(|error| GemmError::Matrix(operand, error))?;
    match matrix.rows().max(matrix.columns()).max(matrix.batches()) {
        extent if extent > MAX_EXTENT => Err(GemmError::TooLarge(operand, extent)),
        _ => Ok(()),
    }
}
