//! The entry points of the GEMM kernel `ampere` for f16.

warploom::__variants!(ampere f16);
