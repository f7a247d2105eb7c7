//! Quantises, packs, stores and loads int4 weights.

use std::convert::Infallible;
use std::fmt;
use std::marker::PhantomData;

use rayon::prelude::*;

use super::record::{GROUPS, Records};
use crate::Sealed;
use crate::backend::{Cpu, Device, TensorCoreElement};
use crate::kernel::KernelError;
use crate::kernel::gemm::cpu::{element_at, from_f32, to_f32};
use crate::kernel::gemm::storage::{self, Memory};
use crate::tensor::{Element, Float, Matrix};

/// The type of B in a [`Gemm`](crate::kernel::Gemm) of [`Int4Weights`], for the bound
/// [`Multiply`](crate::kernel::Multiply).
///
/// ```
/// use warploom::backend::Cpu;
/// use warploom::half::bf16;
/// use warploom::kernel::{Int4, Multiply};
///
/// assert_eq!(<Cpu as Multiply<bf16, bf16, Int4>>::KERNELS, ["simd"]);
/// ```
#[derive(Debug)]
pub struct Int4(());

impl Sealed for Int4 {}

impl storage::Factor for Int4 {
    #[doc(hidden)]
    const NAME: &'static str = "int4";
    #[doc(hidden)]
    type Stored = u8;
}

/// A matrix B of 4-bit weights on the device `D`, packed for [`Gemm::int4`](crate::kernel::Gemm::int4) with an A of
/// `T`: `f16` or `bf16`.
///
/// Each column is cut into groups of 32, 64 or 128 rows, of which the last may be short. A weight is
/// `(code - zero) * scale`, rounded to `T`, where the code and the group's zero point are from 0 to 15.
///
/// ```
/// use warploom::backend::Simulator;
/// use warploom::half::f16;
/// use warploom::kernel::{Gemm, Int4Weights};
/// use warploom::tensor::Matrix;
///
/// let weights = Int4Weights::<f16>::symmetric(Matrix::row_major(&[-16.0f32, 0.5, 6.1, -4.0], 2, 2), 128)?;
/// assert_eq!(weights.dequantize(), [-16.0, 0.5, 6.0, -4.0].map(f16::from_f32));
///
/// let gpu = Simulator::new();
/// let weights = Int4Weights::<f16>::from_bytes(&weights.to_bytes())?.upload(&gpu)?;
/// let (x, mut y) = (Matrix::row_major(&[f16::ONE; 2], 1, 2), [f16::ZERO; 2]);
/// Gemm::int4(&gpu, x, &weights).store(Matrix::row_major(&mut y, 1, 2))?;
/// assert_eq!(y.map(f16::to_f32), [-10.0, -3.5]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "_convert_weight_to_int4pack", alias = "GPTQ", alias = "AWQ", alias = "quantize", alias = "quantise")]
pub struct Int4Weights<T, D: Device = Cpu> {
    buffer: Box<D::Buffer<u8>>,
    records: Records,
    element: PhantomData<T>,
}

type Refusal = KernelError<Infallible>;
type Made<T> = Result<Int4Weights<T>, Refusal>;

/// What the stored form starts with. The version, the size of a group, the rows and the columns follow, as
/// little-endian `u32`s, and then the name of `T`, padded with zeros to 8 bytes.
const MAGIC: &[u8; 8] = b"WLOOMINT";
const VERSION: u32 = 1;
const HEADER: usize = 32;

impl<T: Float + TensorCoreElement> Int4Weights<T> {
    /// Quantises B with no zero points: each is 8, and the group's weight of the greatest magnitude gets the code 0.
    ///
    /// # Errors
    ///
    /// [`KernelError::Argument`] if B is not one matrix within its buffer, if a weight is not finite or is too large
    /// for `T`, or if `group` is not 32, 64 or 128.
    pub fn symmetric<W: Float>(b: Matrix<&(impl AsRef<[W]> + ?Sized)>, group: usize) -> Made<T> {
        Self::quantize(b.map(AsRef::as_ref), group, |least, most| {
            (from_f32(if -least >= most { least } else { most } / -8.0), 8)
        })
    }

    /// Quantises B with a zero point for each group, whose codes then span its weights and 0.
    ///
    /// # Errors
    ///
    /// Those of [`symmetric`](Self::symmetric).
    pub fn asymmetric<W: Float>(b: Matrix<&(impl AsRef<[W]> + ?Sized)>, group: usize) -> Made<T> {
        Self::quantize(b.map(AsRef::as_ref), group, |least, most| {
            let scale: T = from_f32(most / 15.0 - least / 15.0);
            (scale, code(-least, to_f32(scale), 0))
        })
    }

    /// Packs weights that are already quantised. `codes` has B's shape, and `scales` and `zeros` have a row for each
    /// group. With no `zeros`, each is 8.
    ///
    /// ```
    /// # use warploom::{half::f16, kernel::Int4Weights, tensor::Matrix};
    /// let (codes, scales) = (Matrix::row_major(&[0, 15][..], 2, 1), Matrix::row_major(&[f16::ONE][..], 1, 1));
    /// let weights = Int4Weights::pack(codes, scales, Some(Matrix::row_major(&[3], 1, 1)), 32)?;
    /// assert_eq!(weights.dequantize(), [-3.0, 12.0].map(f16::from_f32));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`KernelError::Argument`] if the shapes disagree, if a code or a zero point is over 15, or if `group` is not 32,
    /// 64 or 128.
    pub fn pack(codes: Matrix<&[u8]>, scales: Matrix<&[T]>, zeros: Option<Matrix<&[u8]>>, group: usize) -> Made<T> {
        let packed = Self::empty("codes", &codes, group)?;
        let (records, groups) = (packed.records, (codes.rows().div_ceil(group), codes.columns()));
        check("scales", &scales, groups)?;
        zeros.map_or(Ok(()), |zeros| check("zeros", &zeros, groups))?;
        let nibble = |name, matrix: &Matrix<&[u8]>, row, column| match element_at(matrix, 0, row, column) {
            value @ ..16 => Ok(value),
            value => Err(KernelError::argument(name, format!("it has {value} at ({row}, {column}), which is over 15"))),
        };
        packed.for_each_column(|bytes, column| {
            for row in 0..records.rows {
                records.set_code(bytes, row, column % 64, nibble("codes", &codes, row, column)?);
            }
            for index in 0..groups.0 {
                let zero = zeros.map_or(Ok(8), |zeros| nibble("zeros", &zeros, index, column))?;
                records.set_group(bytes, index * group, column % 64, element_at(&scales, 0, index, column), zero);
            }
            Ok(())
        })
    }

    /// The weights that a GEMM multiplies by, as a row-major matrix.
    pub fn dequantize(&self) -> Vec<T> {
        let Records { rows, columns, .. } = self.records;
        let mut weights = vec![T::zero(); rows * columns];
        weights.par_chunks_mut(columns.max(1)).enumerate().for_each(|(row, weights)| {
            weights
                .iter_mut()
                .zip(0..)
                .for_each(|(weight, column)| *weight = self.records.weight(&self.buffer, row, column));
        });
        weights
    }

    /// The stored form, which carries a version. Every later release reads it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Records { rows, columns, group } = self.records;
        let numbers = [VERSION, group as u32, rows as u32, columns as u32].map(u32::to_le_bytes);
        let mut bytes = [MAGIC, numbers.as_flattened(), T::NAME.as_bytes()].concat();
        bytes.resize(HEADER, 0);
        bytes.extend(&self.buffer);
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    ///
    /// # Errors
    ///
    /// [`KernelError::Argument`] if the bytes are not such weights, whole, for this `T`, or are of a later version.
    pub fn from_bytes(bytes: &[u8]) -> Made<T> {
        let refuse = |reason: String| Err(KernelError::argument("bytes", reason));
        let Some((header, records)) = bytes.split_at_checked(HEADER).filter(|_| bytes.starts_with(MAGIC)) else {
            return refuse("it does not start as packed int4 weights do".into());
        };
        let [version, group, rows, columns] =
            [2, 3, 4, 5].map(|at| u32::from_le_bytes(header.as_chunks().0[at]) as usize);
        let (name, shape) = (String::from_utf8_lossy(&header[24..]), Records { rows, columns, group });
        let name = name.trim_end_matches('\0');
        if version != VERSION as usize {
            refuse(format!("its format is version {version}, and this release reads version {VERSION}"))
        } else if name != T::NAME {
            refuse(format!("it was packed for {name:?}, not for {:?}", T::NAME))
        } else if let Err(reason) = shape.check() {
            refuse(reason)
        } else if records.len() != shape.bytes() {
            refuse(format!("it has {} bytes, but its header calls for {}", bytes.len(), HEADER + shape.bytes()))
        } else {
            Ok(Self { buffer: records.into(), records: shape, element: PhantomData })
        }
    }

    /// Copies the weights to a device.
    ///
    /// # Errors
    ///
    /// The device's, if it cannot take them.
    pub fn upload<D: Device>(&self, device: &D) -> Result<Int4Weights<T, D>, D::Error> {
        Ok(Int4Weights { buffer: device.upload(&self.buffer)?, records: self.records, element: PhantomData })
    }

    fn empty<W>(name: &'static str, b: &Matrix<&[W]>, group: usize) -> Made<T> {
        let records = Records { rows: b.rows(), columns: b.columns(), group };
        check(name, b, (records.rows, records.columns))?;
        records
            .check()
            .map_err(|reason| KernelError::argument(if GROUPS.contains(&group) { name } else { "group" }, reason))?;
        Ok(Self { buffer: vec![0; records.bytes()].into(), records, element: PhantomData })
    }

    /// Calls `pack` with each column, and the records of its 64 columns. The error is that of the first column.
    fn for_each_column(mut self, pack: impl Fn(&mut [u8], usize) -> Result<(), Refusal> + Sync) -> Made<T> {
        let (strip, columns) = (Records { columns: 64, ..self.records }.bytes(), self.records.columns);
        let strips = self.buffer.par_chunks_mut(strip.max(1)).enumerate();
        let refusal = strips.find_map_first(|(strip, bytes)| {
            (64 * strip..columns.min(64 * strip + 64)).find_map(|column| pack(bytes, column).err())
        });
        refusal.map_or(Ok(self), Err)
    }

    /// `choose` gives a group's scale and zero point, from the least and the most of its weights and 0.
    fn quantize<W: Float>(b: Matrix<&[W]>, group: usize, choose: impl Fn(f32, f32) -> (T, u8) + Sync) -> Made<T> {
        let packed = Self::empty("b", &b, group)?;
        let records = packed.records;
        packed.for_each_column(|bytes, column| {
            let weights = Vec::from_iter((0..records.rows).map(|row| to_f32(element_at(&b, 0, row, column))));
            if let Some(row) = weights.iter().position(|&weight| !to_f32(from_f32::<T>(weight)).is_finite()) {
                let reason = format!("it has {} at ({row}, {column}), which is no finite {}", weights[row], T::NAME);
                return Err(KernelError::argument("b", reason));
            }
            for (first, weights) in (0..).step_by(group).zip(weights.chunks(group)) {
                let [least, most] = [f32::min, f32::max].map(|pick| weights.iter().copied().fold(0.0, pick));
                let (scale, zero) = choose(least, most);
                records.set_group(bytes, first, column % 64, scale, zero);
                for (row, &weight) in (first..).zip(weights) {
                    records.set_code(bytes, row, column % 64, code(weight, to_f32(scale), zero));
                }
            }
            Ok(())
        })
    }
}

impl<T, D: Device> Int4Weights<T, D> {
    /// The rows of B, which are K.
    pub fn rows(&self) -> usize {
        self.records.rows
    }

    /// The columns of B, which are those of the product.
    pub fn columns(&self) -> usize {
        self.records.columns
    }

    /// The rows in a group, which share a scale.
    pub fn group(&self) -> usize {
        self.records.group
    }

    pub(in crate::kernel::gemm) fn matrix(&self) -> Matrix<Memory<&D::Buffer<u8>>> {
        Matrix::column_major(
            Memory::Int4 { buffer: &*self.buffer, group: self.records.group },
            self.rows(),
            self.columns(),
        )
    }
}

impl<T: Element, D: Device> fmt::Debug for Int4Weights<T, D> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Records { rows, columns, group } = self.records;
        write!(formatter, "Int4Weights<{}>({rows} x {columns}, in groups of {group})", T::NAME)
    }
}

fn code(weight: f32, scale: f32, zero: u8) -> u8 {
    // Adding this rounds to a whole number, with no call to `rintf`.
    const WHOLE: f32 = (3 << 22) as f32;
    if scale == 0.0 { zero } else { (weight / scale + WHOLE - WHOLE + f32::from(zero)).clamp(0.0, 15.0) as u8 }
}

fn check<W>(name: &'static str, matrix: &Matrix<&[W]>, needed: (usize, usize)) -> Result<(), Refusal> {
    matrix.check_reach(matrix.buffer.len()).map_err(|error| KernelError::argument(name, error))?;
    let (rows, columns, batches) = (matrix.rows(), matrix.columns(), matrix.batches());
    if batches != 1 {
        Err(KernelError::argument(name, format!("it is a batch of {batches} matrices, not one")))
    } else if (rows, columns) != needed {
        Err(KernelError::argument(
            name,
            format!("it is {rows} x {columns}, but the groups are {} x {}", needed.0, needed.1),
        ))
    } else {
        Ok(())
    }
}
