//! The entry points of the GEMM kernel `hopper` for FP8.

warploom::__variants!(hopper fp8);
warploom::__variants!(early_reduce bf16);
