//! The entry points of the GEMM kernel `hopper` for FP8, with its passes.

warploom::__variants!(hopper fp8);
warploom::__variants!(early_reduce bf16);
warploom::__variants!(repack u8);
