//! The entry points of the row kernels for f16.

warploom::__variants!(rows f16);
