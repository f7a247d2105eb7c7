//! The entry points of the GEMM kernel `dp4a` for i8.

warploom::__variants!(dp4a i8);
