//! The entry points of the GEMM kernel `hopper` for f16.

warploom::__variants!(hopper f16);
