//! The [ready kernels](https://docs.rs/warploom/latest/warploom/kernel), on [`Array`](crate::Array)s.
//!
//! Each runs on the device of its arrays, and gives a new row-major array of the first one's framework. An input is read
//! where it lies if the kernel can take its strides, and is otherwise copied by its framework first. Indices and
//! lengths are of `int32` or `uint32`.
//!
//! # Errors
//!
//! Each refuses an array of the wrong type, shape or device, and all that its kernel refuses, before it writes anything.

/// Evaluates an expression with `$T` as the float type of an array, or else returns an error.
macro_rules! by_float {
    ($name:literal, $array:expr, |$T:ident| $body:expr) => {
        by_float!($name, $array, [F32 = f32, F16 = warploom::half::f16, Bf16 = warploom::half::bf16], "float32, float16 or bfloat16", |$T| $body)
    };
    ($name:literal, $array:expr, [$($variant:ident = $element:ty),*], $names:literal, |$T:ident| $body:expr) => {
        match $array.data_type() {
            $(crate::DataType::$variant => {
                type $T = $element;
                _ = $body;
            })*
            other => return Err(crate::Error::data_type($name, other, $names)),
        }
    };
}

mod attention;
mod layer;
mod matmul;
mod rows;
mod strides;

pub use attention::{AttentionOptions, append_to_cache, attention, attention_with_log_sum_exp, merge_attention};
pub use layer::{embedding, rope, swiglu, transpose};
pub use matmul::{Activation, MatmulOptions, int4_matmul, matmul};
pub use rows::{add_rms_norm, argmax, layer_norm, log_softmax, rms_norm, softmax};
