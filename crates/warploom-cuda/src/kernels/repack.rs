//! The pass that repacks an unaligned operand before a GEMM.

warploom::__variants!(repack);
