//! The entry points of the row kernels for f32.

warploom::__variants!(rows f32);
