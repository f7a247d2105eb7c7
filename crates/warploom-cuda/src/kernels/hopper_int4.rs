//! The entry points of the GEMM kernel `hopper` for int4 weights, with its passes.

warploom::__variants!(hopper int4);
warploom::__variants!(early_reduce f16);
warploom::__variants!(early_reduce bf16);
warploom::__variants!(repack u16);
