//! The entry points of attention for Ampere, with the merge and the append.

warploom::__variants!(attention ampere f16);
warploom::__variants!(attention ampere bf16);
warploom::__variants!(attention passes);
