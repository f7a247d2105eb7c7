//! Checks that the matrices of a GEMM fit their buffers and each other.

use std::ops::Deref;

use num_traits::Zero;

use super::element::GemmElement;
use super::error::{GemmError, MAX_EXTENT, Operand};
use super::storage::Memory;
use crate::backend::Device;
use crate::tensor::{Element, Matrix};

type Input<'a, D, T> = Matrix<Memory<&'a <D as Device>::Buffer<T>>>;

pub struct Operands<'a, D: Device, T: GemmElement> {
    pub(super) device: &'a D,
    pub(super) a: Input<'a, D, T>,
    pub(super) b: Input<'a, D, T>,
    /// The matrix C, or `None` if C is D.
    pub(super) c: Option<Input<'a, D, T::Destination>>,
    pub(super) bias: Option<&'a D::Buffer<T::Destination>>,
    pub(super) alpha: T::Scalar,
    pub(super) beta: T::Scalar,
}

/// A checked GEMM: its matrices lie within their memory and agree in size, and its D does not overlap itself. The
/// matrices may have any strides, and D may be empty.
pub struct Request<'a, D: Device, T: GemmElement, E> {
    pub(super) operands: &'a Operands<'a, D, T>,
    pub(super) d: Matrix<Memory<&'a mut D::Buffer<T::Destination>>>,
    pub(super) epilogue: E,
}

impl<D: Device, T: GemmElement> Operands<'_, D, T> {
    /// Checks all that a [`Request`] promises of these operands and `d`.
    pub(super) fn check(&self, d: &Matrix<Memory<&mut D::Buffer<T::Destination>>>) -> Result<(), GemmError<D::Error>> {
        let (m, n, k, batches) = (self.a.rows(), self.b.columns(), self.a.columns(), d.batches());
        self.fit::<T>(Operand::A, &self.a, (m, k), batches)?;
        self.fit::<T>(Operand::B, &self.b, (k, n), batches)?;
        if let Some(c) = &self.c {
            self.fit::<T::Destination>(Operand::C, c, (m, n), batches)?;
        }
        self.fit::<T::Destination>(Operand::D, d, (m, n), batches)?;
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
