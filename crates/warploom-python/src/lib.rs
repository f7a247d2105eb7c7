//! The native half of the Python package `warploom`. `python/warploom/_native.pyi` gives its types.

mod int4;
mod kernels;
mod layout;
mod picture;
mod verify;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::int4::{dequantize_int4, describe_int4, quantize_int4};
    #[pymodule_export]
    use crate::kernels::{
        add_rms_norm_, append_to_cache, argmax, attention, attention_with_log_sum_exp, embedding, int4_matmul,
        layer_norm, log_softmax, matmul, merge_attention, rms_norm, rope_, softmax, swiglu, transpose,
    };
    #[pymodule_export]
    use crate::layout::Layout;
    #[pymodule_export]
    use crate::picture::Picture;
    #[pymodule_export]
    use crate::verify::{Analysis, Verdict, solve_swizzle};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
