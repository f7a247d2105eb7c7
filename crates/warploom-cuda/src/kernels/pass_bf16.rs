//! The passes that repack an unaligned operand before a GEMM of bf16, and sum a split K after it.

warploom::__variants!(repack u16);
warploom::__variants!(reduce bf16);
