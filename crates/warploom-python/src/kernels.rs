//! The ready kernels, with Python's signatures.

#![expect(clippy::too_many_arguments, reason = "Python passes them by name")]

use std::ops::Deref;

use pyo3::Borrowed;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use warploom_interop::ops::{self, Activation, AttentionOptions, MatmulOptions};
use warploom_interop::{Array, DataType, Result};

/// Indices or lengths. Those of `int64`, which both libraries make by default, are copied to `int32`.
pub struct Indices(Array);

impl<'py> FromPyObject<'_, 'py> for Indices {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (py, array) = (object.py(), Array::extract(object)?);
        if array.data_type() != DataType::I64 {
            return Ok(Self(array));
        }
        let narrow = array.empty(DataType::I32, array.shape())?.into_pyobject(py)?;
        // An index that is out of range must not wrap into range.
        narrow.set_item(py.Ellipsis(), object.call_method1("clip", (-1, i32::MAX))?)?;
        narrow.extract().map(Self)
    }
}

impl Deref for Indices {
    type Target = Array;

    fn deref(&self) -> &Array {
        &self.0
    }
}

fn ending<'a>(
    bias: Option<&'a Array>,
    residual: Option<&'a Array>,
    activation: Option<&str>,
) -> PyResult<MatmulOptions<'a>> {
    let mut options = MatmulOptions::default();
    (options.bias, options.residual) = (bias, residual);
    options.activation = match activation {
        None => None,
        Some("relu") => Some(Activation::Relu),
        Some("gelu") => Some(Activation::Gelu),
        Some("swiglu") => Some(Activation::SwiGlu),
        Some(other) => {
            return Err(PyValueError::new_err(format!("the activation is relu, gelu or swiglu, not {other:?}")));
        }
    };
    Ok(options)
}

/// `activation(a @ b + residual + bias)`, rounded once. Vectors and batches follow NumPy's rules.
///
/// `a` and `b` are of float32, float16, bfloat16, int8 or FP8, or on a CPU of float64. `activation` is "relu", "gelu" or
/// "swiglu", which takes the columns in pairs and so halves them. `out_dtype` can be float32 for operands of 16 bits, and
/// any of the three floats for FP8, whose default is bfloat16. `scale_a` and `scale_b` are float32: one scale, one for each
/// row of `a` or column of `b`, or for FP8 one for each block of 128. With `group_sizes`, each matrix of `b` takes so many
/// of the rows of `a`, and the result's rows past their sum may hold anything.
#[pyfunction]
#[pyo3(signature = (a, b, *, bias=None, residual=None, activation=None, out_dtype=None, scale_a=None, scale_b=None, group_sizes=None))]
pub fn matmul(
    a: Array,
    b: Array,
    bias: Option<Array>,
    residual: Option<Array>,
    activation: Option<&str>,
    out_dtype: Option<DataType>,
    scale_a: Option<Array>,
    scale_b: Option<Array>,
    group_sizes: Option<Indices>,
) -> Result<Array> {
    let mut options = ending(bias.as_ref(), residual.as_ref(), activation)?;
    (options.scale_a, options.scale_b) = (scale_a.as_ref(), scale_b.as_ref());
    (options.result_type, options.group_sizes) = (out_dtype, group_sizes.as_deref());
    ops::matmul(&a, &b, &options)
}

#[pyfunction]
pub fn int4_matmul(
    a: Array,
    stored: Array,
    shape: [usize; 2],
    group: usize,
    bias: Option<Array>,
    residual: Option<Array>,
    activation: Option<&str>,
) -> Result<Array> {
    ops::int4_matmul(&a, &stored, shape, group, &ending(bias.as_ref(), residual.as_ref(), activation)?)
}

/// The softmax of `scale * x` along its last axis.
#[pyfunction]
#[pyo3(signature = (x, *, scale=1.0))]
pub fn softmax(x: Array, scale: f32) -> Result<Array> {
    ops::softmax(&x, scale)
}

/// The logarithm of the softmax of `scale * x` along its last axis.
#[pyfunction]
#[pyo3(signature = (x, *, scale=1.0))]
pub fn log_softmax(x: Array, scale: f32) -> Result<Array> {
    ops::log_softmax(&x, scale)
}

/// The layer norm of `x` along its last axis.
#[pyfunction]
#[pyo3(signature = (x, weight=None, bias=None, eps=1e-5))]
pub fn layer_norm(x: Array, weight: Option<Array>, bias: Option<Array>, eps: f32) -> Result<Array> {
    ops::layer_norm(&x, weight.as_ref(), bias.as_ref(), eps)
}

/// The RMS norm of `x` along its last axis.
#[pyfunction]
#[pyo3(signature = (x, weight=None, eps=1e-5))]
pub fn rms_norm(x: Array, weight: Option<Array>, eps: f32) -> Result<Array> {
    ops::rms_norm(&x, weight.as_ref(), eps)
}

/// Adds `x` to `residual` in place, and returns the RMS norm of the sum.
#[pyfunction]
#[pyo3(signature = (x, residual, weight=None, eps=1e-5))]
pub fn add_rms_norm_(x: Array, mut residual: Array, weight: Option<Array>, eps: f32) -> Result<Array> {
    ops::add_rms_norm(&x, &mut residual, weight.as_ref(), eps)
}

/// The index, as an int32, of the greatest element along the last axis. The first of equals wins, and so does a NaN.
#[pyfunction]
pub fn argmax(x: Array) -> Result<Array> {
    ops::argmax(&x, DataType::I32)
}

/// A row-major copy of `x`, of any type, with its last two axes exchanged.
#[pyfunction]
pub fn transpose(x: Array) -> Result<Array> {
    ops::transpose(&x)
}

/// `silu(gate) * up`.
#[pyfunction]
pub fn swiglu(gate: Array, up: Array) -> Result<Array> {
    ops::swiglu(&gate, &up)
}

/// The row of `table` for each of `indices`. An index that is negative or too large gives zeros.
#[pyfunction]
pub fn embedding(table: Array, indices: Indices) -> Result<Array> {
    ops::embedding(&table, &indices)
}

/// Rotates `x`, of [tokens, heads, size], in place by each token's position, as Llama does.
///
/// The tables are float32, of [positions, pairs]. Element `i` of a head pairs with element `i + pairs`.
#[pyfunction]
pub fn rope_(mut x: Array, positions: Indices, cosines: Array, sines: Array) -> Result<()> {
    ops::rope(&mut x, &positions, &cosines, &sines)
}

/// Defines a function with all of attention's arguments.
macro_rules! attend {
    ($(#[$doc:meta])* $name:ident -> $result:ty) => {
        $(#[$doc])*
        #[pyfunction]
        #[pyo3(signature = (
            q, k, v, *, causal=false, upper_left=false, window=None, scale=None, soft_cap=None, bias=None, mask=None,
            key_lengths=None, page_table=None, query_starts=None, key_starts=None, splits=0,
        ))]
        pub fn $name(
            q: Array,
            k: Array,
            v: Array,
            causal: bool,
            upper_left: bool,
            window: Option<[usize; 2]>,
            scale: Option<f32>,
            soft_cap: Option<f32>,
            bias: Option<Array>,
            mask: Option<Array>,
            key_lengths: Option<Indices>,
            page_table: Option<Indices>,
            query_starts: Option<Indices>,
            key_starts: Option<Indices>,
            splits: usize,
        ) -> Result<$result> {
            let mut options = AttentionOptions::default();
            (options.causal, options.upper_left, options.window) = (causal, upper_left, window.map(Into::into));
            (options.scale, options.soft_cap, options.splits) = (scale, soft_cap, splits);
            (options.bias, options.mask) = (bias.as_ref(), mask.as_ref());
            (options.key_lengths, options.page_table) = (key_lengths.as_deref(), page_table.as_deref());
            (options.query_starts, options.key_starts) = (query_starts.as_deref(), key_starts.as_deref());
            ops::$name(&q, &k, &v, &options).map(Into::into)
        }
    };
}

attend! {
    /// `softmax(scale * q @ k.mT) @ v`, of [sequences, heads, tokens, size]. `k` and `v` may have fewer heads than `q`.
    ///
    /// With `causal` the queries are the last tokens, and with `upper_left` too they are the first, as for PyTorch's
    /// `is_causal`. `window` is how many keys a query sees before its own, and after. `bias` is added to the scores, and `mask`
    /// hides them where it is false. `key_lengths` gives the keys of each sequence in a cache, and `page_table` their pages.
    /// `query_starts` and `key_starts` say where each sequence starts in a packed batch, and where the last ends.
    attention -> Array
}

attend! {
    /// As `attention`, and also each query's `log(sum(exp(score)))` in float32, which `merge_attention` takes.
    attention_with_log_sum_exp -> (Array, Array)
}

/// Merges attention's results for separate parts of the keys, stacked along a first axis.
///
/// It returns the result for all the keys, and its log-sum-exp.
#[pyfunction]
pub fn merge_attention(parts: Array, log_sum_exps: Array) -> Result<(Array, Array)> {
    ops::merge_attention(&parts, &log_sum_exps).map(Into::into)
}

/// Copies new keys and values, in place, to the end of each sequence in a cache. `key_lengths` counts the new tokens.
#[pyfunction]
#[pyo3(signature = (k, v, k_cache, v_cache, key_lengths, *, page_table=None, query_starts=None))]
pub fn append_to_cache(
    k: Array,
    v: Array,
    mut k_cache: Array,
    mut v_cache: Array,
    key_lengths: Indices,
    page_table: Option<Indices>,
    query_starts: Option<Indices>,
) -> Result<()> {
    ops::append_to_cache(
        [&k, &v],
        [&mut k_cache, &mut v_cache],
        &key_lengths,
        page_table.as_deref(),
        query_starts.as_deref(),
    )
}
