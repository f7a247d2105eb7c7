//! Makes and reads the stored form of int4 weights, for the class `Int4Weights`.

use pyo3::prelude::*;
use warploom::backend::TensorCoreElement;
use warploom::half::{bf16, f16};
use warploom::kernel::Int4Weights;
use warploom::tensor::{Element, Float, Matrix};
use warploom_interop::internal::on_cpu;
use warploom_interop::{Array, DataType, Error, Result};

/// A new array of the same library as `like`.
fn filled<T: Element>(like: &Array, values: &[T], shape: &[usize]) -> Result<Array> {
    let mut array = like.empty(DataType::of::<T>(), shape)?;
    on_cpu(like, |on| {
        on.write::<T>("result", &mut array).map(|mut result| result.buffer_mut().copy_from_slice(values))
    })?;
    Ok(array)
}

#[pyfunction]
pub fn quantize_int4(b: Array, group: usize, zero_points: bool) -> Result<Array> {
    fn bytes<T: Float + TensorCoreElement>(b: &Array, group: usize, zero_points: bool) -> Result<Vec<u8>> {
        let &[rows, columns] = b.shape() else {
            return Err(Error::Argument(format!("`b` is refused: its shape is {:?}, but must be [k, n]", b.shape())));
        };
        let values = b.to_vec::<T>()?;
        let quantize = if zero_points { Int4Weights::<T>::asymmetric::<T> } else { Int4Weights::<T>::symmetric::<T> };
        on_cpu(b, |_| Ok(quantize(Matrix::row_major(&values, rows, columns), group)?.to_bytes()))
    }
    let bytes = match b.data_type() {
        DataType::F16 => bytes::<f16>(&b, group, zero_points),
        DataType::Bf16 => bytes::<bf16>(&b, group, zero_points),
        other => Err(Error::Type(format!("`b` is refused: it is of {other}, but must be of float16 or bfloat16"))),
    }?;
    filled(&b, &bytes, &[bytes.len()])
}

/// Evaluates an expression with the weights that `$stored` holds, whichever type they were packed for.
macro_rules! with_weights {
    ($stored:ident, |$weights:ident: $T:ident| $body:expr) => {{
        let bytes = $stored.to_vec::<u8>()?;
        // The header ends with the type's name.
        if bytes.get(24..).is_some_and(|name| name.starts_with(f16::NAME.as_bytes())) {
            type $T = f16;
            let $weights = Int4Weights::<$T>::from_bytes(&bytes)?;
            $body
        } else {
            type $T = bf16;
            let $weights = Int4Weights::<$T>::from_bytes(&bytes)?;
            $body
        }
    }};
}

/// The shape, the size of a group, and the name of the type.
#[pyfunction]
pub fn describe_int4(stored: Array) -> Result<((usize, usize), usize, String)> {
    with_weights!(stored, |weights: T| Ok((
        (weights.rows(), weights.columns()),
        weights.group(),
        DataType::of::<T>().to_string()
    )))
}

#[pyfunction]
pub fn dequantize_int4(stored: Array) -> Result<Array> {
    with_weights!(stored, |weights: T| {
        filled::<T>(&stored, &on_cpu(&stored, |_| Ok(weights.dequantize()))?, &[weights.rows(), weights.columns()])
    })
}
