//! The entry points of the GEMM kernel `hopper` for bf16.

warploom::__variants!(hopper bf16);
