//! The entry points of the GEMM kernel `volta` for f16.

warploom::__variants!(volta f16);
