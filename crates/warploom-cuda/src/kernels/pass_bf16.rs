//! The pass that sums a split K after a GEMM of bf16.

warploom::__variants!(reduce bf16);
