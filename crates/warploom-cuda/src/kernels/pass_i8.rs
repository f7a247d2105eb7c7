//! The pass that sums a split K after a GEMM of i8.

warploom::__variants!(reduce i8);
