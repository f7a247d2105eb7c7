//! The entry points of the GEMM kernel `simt` for f32.

warploom::__variants!(simt f32);
