//! The passes that repack an unaligned operand before a GEMM of i8, and sum a split K after it.

warploom::__variants!(repack u8);
warploom::__variants!(reduce i8);
