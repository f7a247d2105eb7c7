//! The entry points of the GEMM kernel `ampere` for bf16.

warploom::__variants!(ampere bf16);
