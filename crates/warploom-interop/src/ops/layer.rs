//! The transpose, and the small kernels of a decoder layer.

use warploom::kernel::{Embedding, Rope, SwiGlu, Transpose};
use warploom::tensor::Matrix;

use super::strides::merged_outer;
use crate::array::{Axis, PerAxis};
use crate::{__launch as launch, Array, Result};

/// The array as one matrix of all its rows, if they are evenly spaced.
fn as_rows(array: &Array) -> Option<[Axis; 2]> {
    let [columns] = array.last_axes();
    match merged_outer([array], 1)[..] {
        [] => Some([(1, 0), columns]),
        [(rows, [stride])] => Some([(rows, stride), columns]),
        _ => None,
    }
}

const PACKED: &str = "a new array is row-major";

/// The array as a batch of row-major matrices, if its strides allow.
fn as_batch(array: &Array) -> Option<Matrix<()>> {
    let [(rows, down), (columns, along)] = array.last_axes();
    let (batches, stride) = match merged_outer([array], 2)[..] {
        [] => (1, 0),
        [(batches, [stride])] => (batches, usize::try_from(stride).ok()?),
        _ => return None,
    };
    let leading = if rows > 1 { usize::try_from(down).ok()? } else { columns };
    let matrix = Matrix::row_major((), rows, columns).with_leading_dimension(leading).batched(batches, stride);
    (leading >= columns && (along == 1 || columns <= 1)).then_some(matrix)
}

/// Exchanges the last two axes of `x`, of any type, in memory.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let y = ops::transpose(&Array::from_vec(vec![1u8, 2, 3, 4, 5, 6], &[2, 3])?)?;
/// assert_eq!((y.shape(), y.to_vec::<u8>()?), (&[3, 2][..], vec![1, 4, 2, 5, 3, 6]));
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn transpose(x: &Array) -> Result<Array> {
    let (x, from) = x.with_rank("x", 2..=usize::MAX, "[..., rows, columns]")?.with_form(as_batch)?;
    let mut y =
        x.empty(x.data_type(), &PerAxis::from_iter(x.outer(2).iter().copied().chain([from.columns(), from.rows()])))?;
    let to = as_batch(&y).expect(PACKED);
    macro_rules! as_bits {
        ($on:ident, $T:ty) => {
            Transpose::<_, $T>::new($on.device(), $on.read_bits::<$T>("x", &x)?.matrix(from, 0))
                .store($on.write_bits::<$T>("y", &mut y)?.matrix_mut(to, 0))?
        };
    }
    launch!("x", x, |on| match x.data_type().bytes() {
        1 => as_bits!(on, u8),
        2 => as_bits!(on, u16),
        4 => as_bits!(on, u32),
        _ => as_bits!(on, u64),
    })?;
    Ok(y)
}

/// `silu(gate) * up`, of two arrays with one shape.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let y = ops::swiglu(&Array::from_vec(vec![0.0f32, 32.0], &[2])?, &Array::from_vec(vec![3.0f32; 2], &[2])?)?;
/// assert_eq!(y.to_vec::<f32>()?, [0.0, 96.0]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn swiglu(gate: &Array, up: &Array) -> Result<Array> {
    let (up, of_up) = up.with_shape("up", gate.shape())?.with_form(as_rows)?;
    let ((gate, of_gate), mut y) = (gate.with_form(as_rows)?, gate.empty_like()?);
    let of_y = as_rows(&y).expect(PACKED);
    launch!("gate", gate, |on| by_float!("gate", gate, |T| {
        let (gate, up, mut y) = (on.read::<T>("gate", &gate)?, on.read::<T>("up", &up)?, on.write::<T>("y", &mut y)?);
        SwiGlu::<_, T>::new(on.device(), gate.reshaped(of_gate)?, up.reshaped(of_up)?).store(y.reshaped_mut(of_y)?)?
    }))?;
    Ok(y)
}

/// The row of `table` for each of `indices`, which may have any shape. An index that the table lacks gives zeros.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let table = Array::from_vec(vec![1.0f32, 2.0, 3.0, 4.0], &[2, 2])?;
/// let rows = ops::embedding(&table, &Array::from_vec(vec![1, 7], &[2])?)?;
/// assert_eq!(rows.to_vec::<f32>()?, [3.0, 4.0, 0.0, 0.0]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn embedding(table: &Array, indices: &Array) -> Result<Array> {
    let (columns, indices) = (table.with_rank("table", 2..=2, "[rows, columns]")?.shape()[1], indices.packed()?);
    let mut y =
        table.empty(table.data_type(), &PerAxis::from_iter(indices.shape().iter().copied().chain([columns])))?;
    let of_y = as_rows(&y).expect(PACKED);
    launch!("table", table, |on| by_float!("table", table, |T| {
        let (table, indices) = (on.read::<T>("table", table)?, on.read_indices("indices", &indices)?);
        Embedding::<_, T>::new(on.device(), table.tensor()?, indices.buffer())
            .store(on.write::<T>("y", &mut y)?.reshaped_mut(of_y)?)?
    }))?;
    Ok(y)
}

/// Rotates `x`, of `[tokens, heads, size]`, in place by each token's position. The tables are `float32`, with a row for each
/// position and a column for each pair of elements.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let mut x = Array::from_vec(vec![1.0f32, 2.0], &[1, 1, 2])?;
/// let [cosines, sines] = [0.0f32, 1.0].map(|value| Array::from_vec(vec![value], &[1, 1]));
/// ops::rope(&mut x, &Array::from_vec(vec![0], &[1])?, &cosines?, &sines?)?;
/// assert_eq!(x.to_vec::<f32>()?, [-2.0, 1.0]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn rope(x: &mut Array, positions: &Array, cosines: &Array, sines: &Array) -> Result<()> {
    x.with_rank("x", 3..=3, "[tokens, heads, size]")?;
    sines.with_shape("sines", cosines.with_rank("cosines", 2..=2, "[positions, pairs]")?.shape())?;
    let positions = positions.as_vector("positions")?;
    launch!("x", x, |on| by_float!("x", x, |T| {
        let (cosines, sines) = (on.read::<f32>("cosines", cosines)?, on.read::<f32>("sines", sines)?);
        let positions = on.read_indices("positions", &positions)?;
        Rope::new(on.device(), positions.buffer(), cosines.tensor()?, sines.tensor()?)
            .rotate::<T>(on.write::<T>("x", x)?.tensor_mut()?)?
    }))
}
