//! The kernels that work along the last axis.

use warploom::kernel::{Argmax, LayerNorm, LogSoftmax, RmsNorm, Softmax};
use warploom::tensor::Matrix;

use super::strides::{Fitted, merged_outer, optional_vector};
use crate::{__launch as launch, Array, DataType, Error, Result};

/// Arrays of one shape as batches of row-major matrices, if their strides allow.
fn matrices<const N: usize>(arrays: [&Array; N]) -> Option<[Matrix<()>; N]> {
    let [(columns, _)] = arrays[0].last_axes();
    let (alone, are_apart) =
        ((1, [columns as i64; N]), |strides: [i64; N]| strides.iter().all(|&stride| stride >= columns as i64));
    let [(batches, batch_strides), (rows, strides)] = match merged_outer(arrays, 1)[..] {
        [] => [alone; 2],
        [rows] if are_apart(rows.1) => [alone, rows],
        // Rows that are broadcast, or overlap, are each a matrix of the batch.
        [batch] => [batch, alone],
        [batch, rows] if are_apart(rows.1) => [batch, rows],
        _ => return None,
    };
    let is_adjacent = |array: &&Array| columns <= 1 || array.last_axes() == [(columns, 1)];
    let matrix = |which: usize| {
        Matrix::row_major((), rows, columns)
            .with_leading_dimension(strides[which] as usize)
            .batched(batches, batch_strides[which] as usize)
    };
    (arrays.iter().all(is_adjacent) && batch_strides.iter().all(|&stride| stride >= 0))
        .then(|| std::array::from_fn(matrix))
}

fn has_rows(x: &Array) -> Result<&Array> {
    x.with_rank("x", 1..=usize::MAX, "[..., columns]")
}

fn rows_of(x: &Array) -> Result<(Fitted<'_>, Matrix<()>)> {
    has_rows(x)?.with_form(|x| matrices([x]).map(|[form]| form))
}

/// The same batch, with no padding.
fn packed(form: Matrix<()>) -> Matrix<()> {
    Matrix::row_major((), form.rows(), form.columns()).batched(form.batches(), form.rows() * form.columns())
}

/// Stores the builder that `$kernel` makes of the matrix `$rows`, in a new array of the shape of `$x`.
macro_rules! rescale {
    ($x:ident, |$on:ident, $rows:ident: $T:ident| $kernel:expr $(, $name:literal: $vector:ident)*) => {{
        let ((x, form), mut y) = (rows_of($x)?, $x.empty_like()?);
        $(let $vector = optional_vector($name, $vector)?;)*
        launch!("x", x, |$on| by_float!("x", x, |$T| {
            let x = $on.read::<$T>("x", &x)?;
            $(let $vector = $on.read_optional::<$T>($name, $vector.as_deref())?;)*
            let ($rows, mut y) = (x.matrix(form, 0), $on.write::<$T>("y", &mut y)?);
            let kernel = $kernel;
            $(let kernel = $vector.iter().fold(kernel, |kernel, vector| kernel.$vector(vector.buffer()));)*
            kernel.store(y.matrix_mut(packed(form), 0))?
        }))?;
        Ok(y)
    }};
}

/// The softmax of `scale * x` along its last axis.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let y = ops::softmax(&Array::from_vec(vec![3.0f32; 4], &[2, 2])?, 1.0)?;
/// assert_eq!(y.to_vec::<f32>()?, [0.5; 4]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn softmax(x: &Array, scale: f32) -> Result<Array> {
    rescale!(x, |on, rows: T| Softmax::<_, T>::new(on.device(), rows).scale(scale))
}

/// The logarithm of [`softmax`].
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let y = ops::log_softmax(&Array::from_vec(vec![3.0, f32::NEG_INFINITY], &[2])?, 1.0)?;
/// assert_eq!(y.to_vec::<f32>()?, [0.0, f32::NEG_INFINITY]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn log_softmax(x: &Array, scale: f32) -> Result<Array> {
    rescale!(x, |on, rows: T| LogSoftmax::<_, T>::new(on.device(), rows).scale(scale))
}

/// The layer norm of `x` along its last axis.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let y = ops::layer_norm(&Array::from_vec(vec![1.0f32, 5.0], &[2])?, None, None, 0.0)?;
/// assert_eq!(y.to_vec::<f32>()?, [-1.0, 1.0]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn layer_norm(x: &Array, weight: Option<&Array>, bias: Option<&Array>, epsilon: f32) -> Result<Array> {
    rescale!(x, |on, rows: T| LayerNorm::<_, T>::new(on.device(), rows).epsilon(epsilon), "weight": weight, "bias": bias)
}

/// The RMS norm of `x` along its last axis.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let y = ops::rms_norm(&Array::from_vec(vec![-4.0f32, 4.0], &[2])?, None, 0.0)?;
/// assert_eq!(y.to_vec::<f32>()?, [-1.0, 1.0]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn rms_norm(x: &Array, weight: Option<&Array>, epsilon: f32) -> Result<Array> {
    rescale!(x, |on, rows: T| RmsNorm::<_, T>::new(on.device(), rows).epsilon(epsilon), "weight": weight)
}

/// Adds `x` to `residual` in place, and gives the RMS norm of the sum.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let mut residual = Array::from_vec(vec![1.0f32, 3.0], &[2])?;
/// let y = ops::add_rms_norm(&Array::from_vec(vec![3.0f32, 1.0], &[2])?, &mut residual, None, 0.0)?;
/// assert_eq!([y.to_vec::<f32>()?, residual.to_vec()?], [[1.0; 2], [4.0; 2]]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn add_rms_norm(x: &Array, residual: &mut Array, weight: Option<&Array>, epsilon: f32) -> Result<Array> {
    let x = x.copied_unless(matrices([has_rows(x)?, residual.with_shape("residual", x.shape())?]).is_some())?;
    let reason = || format!("it is updated in place, and its strides {:?} are not those of rows", residual.strides);
    let [from, to] = matrices([&x, residual]).ok_or_else(|| Error::argument("residual", reason()))?;
    let (weight, mut y) = (optional_vector("weight", weight)?, x.empty_like()?);
    launch!("x", x, |on| by_float!("x", x, |T| {
        let (x, weight) = (on.read::<T>("x", &x)?, on.read_optional::<T>("weight", weight.as_deref())?);
        let (mut y, mut residual) = (on.write::<T>("y", &mut y)?, on.write::<T>("residual", residual)?);
        let kernel = RmsNorm::<_, T>::new(on.device(), x.matrix(from, 0)).epsilon(epsilon);
        let kernel = weight.iter().fold(kernel, |kernel, weight| kernel.weight(weight.buffer()));
        kernel.store_with_residual(y.matrix_mut(packed(from), 0), residual.matrix_mut(to, 0))?
    }))?;
    Ok(y)
}

/// The index of the greatest element along the last axis of `x`, as an `int32` or a `uint32`.
///
/// ```
/// # use warploom_interop::{Array, DataType, ops};
/// let indices = ops::argmax(&Array::from_vec(vec![1.0f32, 5.0, 7.0, 7.0], &[2, 2])?, DataType::U32)?;
/// assert_eq!(indices.to_vec::<u32>()?, [1, 0]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn argmax(x: &Array, index_type: DataType) -> Result<Array> {
    if !matches!(index_type, DataType::I32 | DataType::U32) {
        return Err(Error::data_type("indices", index_type, "int32 or uint32"));
    }
    let ((x, form), mut indices) = (rows_of(x)?, x.empty(index_type, x.outer(1))?);
    launch!("x", x, |on| by_float!("x", x, |T| {
        let (x, mut indices) = (on.read::<T>("x", &x)?, on.write_bits::<i32>("indices", &mut indices)?);
        Argmax::<_, T>::new(on.device(), x.matrix(form, 0)).store(indices.buffer_mut())?
    }))?;
    Ok(indices)
}
