//! Matrix products, with NumPy's rules for vectors and batches.

mod batches;
mod call;

use warploom::half::{bf16, f16};
use warploom::tensor::{F8E4M3, F8E5M2};

use self::batches::Operand;
use self::call::{Call, fits};
use crate::array::Place;
use crate::{__launch as launch, Array, DataType, Error, Result};

/// A function that [`matmul`] applies before it rounds its result.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let (a, b) = (Array::from_vec(vec![1, -1i8], &[2, 1])?, Array::from_vec(vec![5i8], &[1, 1])?);
/// let mut options = ops::MatmulOptions::default();
/// options.activation = Some(ops::Activation::Relu);
/// assert_eq!(ops::matmul(&a, &b, &options)?.to_vec::<i32>()?, [5, 0]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// `max(x, 0)`.
    Relu,
    /// The exact GELU.
    Gelu,
    /// `silu(x[2j]) * x[2j + 1]` for column `j`, so the result is half as wide as B.
    SwiGlu,
}

/// The options of [`matmul`], which are those of [the kernel](https://docs.rs/warploom/latest/warploom/manual/gemm).
///
/// [`Activation`] has an example.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct MatmulOptions<'a> {
    /// Added to each row of the product.
    pub bias: Option<&'a Array>,
    /// Added to the product, whose shape it has.
    pub residual: Option<&'a Array>,
    /// Applied after both.
    pub activation: Option<Activation>,
    /// The result's type. By default it is that of A, or `int32` for `int8` and `bfloat16` for FP8.
    pub result_type: Option<DataType>,
    /// A's scales in `float32`: one, one for each row, or for FP8 one for each block.
    pub scale_a: Option<&'a Array>,
    /// B's scales, with columns in place of rows.
    pub scale_b: Option<&'a Array>,
    /// How many of A's rows each matrix of B takes in turn. The result's rows past their sum may hold anything.
    pub group_sizes: Option<&'a Array>,
}

/// Runs a `Call` with the kernel for these types of A, B and D, which every device has.
macro_rules! by_types {
    ($call:ident, $on:ident, $b:expr, $types:ident) => {
        match $types {
            (D::F32, D::F32, D::F32) => $call.dense::<_, f32>($on, $b),
            (D::F16, D::F16, D::F16) => $call.dense::<_, f16>($on, $b),
            (D::Bf16, D::Bf16, D::Bf16) => $call.dense::<_, bf16>($on, $b),
            (D::I8, D::I8, D::I32) => $call.exact::<_, i8>($on, $b),
            (D::F16, D::F16, D::F32) => $call.mixed::<_, f32, f16, f16>($on, $b),
            (D::Bf16, D::Bf16, D::F32) => $call.mixed::<_, f32, bf16, bf16>($on, $b),
            (D::F8E4M3, D::F8E4M3, _) => $call.fp8::<_, F8E4M3, F8E4M3>($on, $b),
            (D::F8E4M3, D::F8E5M2, _) => $call.fp8::<_, F8E4M3, F8E5M2>($on, $b),
            (D::F8E5M2, D::F8E4M3, _) => $call.fp8::<_, F8E5M2, F8E4M3>($on, $b),
            (D::F8E5M2, D::F8E5M2, _) => $call.fp8::<_, F8E5M2, F8E5M2>($on, $b),
            _ => Err($call.no_kernel($types.1)),
        }
    };
}

/// The product `a @ b`. As in NumPy, either may be a vector, and the axes before the last two are broadcast.
///
/// Both are of `float32`, `float16`, `bfloat16`, `int8` or FP8, or on a CPU of `float64`.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// let a = Array::from_vec(vec![1.0f32, 2.0, 3.0, 4.0], &[2, 2])?;
/// assert_eq!(ops::matmul(&a, &a, &Default::default())?.to_vec::<f32>()?, [7.0, 10.0, 15.0, 22.0]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
#[doc(alias = "linear", alias = "gemm", alias = "scaled_mm", alias = "grouped_mm")]
pub fn matmul(a: &Array, b: &Array, options: &MatmulOptions<'_>) -> Result<Array> {
    use DataType as D;
    let (a, b) = (has_rows(a)?, b.with_rank("b", 1..=usize::MAX, "[..., k, n] or [k]")?);
    let is_fp8 = matches!(a.data_type(), D::F8E4M3 | D::F8E5M2);
    let usual = if is_fp8 {
        D::Bf16
    } else if a.data_type() == D::I8 {
        D::I32
    } else {
        a.data_type()
    };
    let types = (a.data_type(), b.data_type(), options.result_type.unwrap_or(usual));
    let b = b.copied_unless(fits(b, Operand::right(b), None))?;
    let mut call = Call::new(a, Operand::right(&b), is_fp8 || options.group_sizes.is_some(), types.2, options)?;

    launch!(
        "a",
        a,
        |on| match types {
            (D::F64, D::F64, D::F64) => call.exact::<_, f64>(on, &b)?,
            _ => by_types!(call, on, &b, types)?,
        },
        by_types!(call, on, &b, types)?
    )?;
    Ok(call.d)
}

/// The product of `a`, of `float16` or `bfloat16`, and int4 weights of this shape that were packed for that type.
///
/// `stored` holds the bytes of [`Int4Weights::to_bytes`](warploom::kernel::Int4Weights::to_bytes). Their header is not read,
/// since it may be on a card.
///
/// ```
/// # use warploom_interop::{Array, ops};
/// use warploom::{half::f16, kernel::Int4Weights, tensor::Matrix};
///
/// let bytes = Int4Weights::<f16>::symmetric(Matrix::row_major(&[-8.0f32, 3.0], 2, 1), 32)?.to_bytes();
/// let (a, stored) = (Array::from_vec(vec![f16::ONE; 2], &[2])?, Array::from_vec(bytes.clone(), &[bytes.len()])?);
/// assert_eq!(ops::int4_matmul(&a, &stored, [2, 1], 32, &Default::default())?.to_vec::<f16>()?, [f16::from_f32(-5.0)]);
/// # Ok::<(), warploom_interop::Error>(())
/// ```
pub fn int4_matmul(
    a: &Array,
    stored: &Array,
    shape: [usize; 2],
    group: usize,
    options: &MatmulOptions<'_>,
) -> Result<Array> {
    if let Some(other) = options.result_type.filter(|&other| other != a.data_type()) {
        return Err(Error::Type(format!("no kernel multiplies {} by int4 to give {other}", a.data_type())));
    }
    let stored = stored.with_rank("weights", 1..=1, "that of a vector")?;
    let stored = stored
        .copied_unless(stored.is_packed() && (stored.place == Place::Cpu || stored.address.is_multiple_of(16)))?;
    let mut call = Call::new(has_rows(a)?, Operand::packed(&shape), true, a.data_type(), options)?;
    launch!("a", a, |on| by_float!("a", a, [F16 = f16, Bf16 = bf16], "float16 or bfloat16", |T| {
        call.int4::<_, T>(on, &stored, group)?
    }))?;
    Ok(call.d)
}

fn has_rows(a: &Array) -> Result<&Array> {
    a.with_rank("a", 1..=usize::MAX, "[..., m, k] or [k]")
}
