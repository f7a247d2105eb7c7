//! The entry points of the GEMM kernel `hopper` for i8.

warploom::__variants!(hopper i8);
