//! The pass that sums a split K after a GEMM of f32.

warploom::__variants!(reduce f32);
