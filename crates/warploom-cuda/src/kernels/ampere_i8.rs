//! The entry points of the GEMM kernel `ampere` for i8.

warploom::__variants!(ampere i8);
