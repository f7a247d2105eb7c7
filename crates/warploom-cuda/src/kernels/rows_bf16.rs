//! The entry points of the row kernels for bf16.

warploom::__variants!(rows bf16);
