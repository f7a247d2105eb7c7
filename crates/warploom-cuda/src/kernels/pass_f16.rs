//! The pass that sums a split K after a GEMM of f16.

warploom::__variants!(reduce f16);
