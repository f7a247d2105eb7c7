//! The entry points of the row kernels for Hopper.

warploom::__variants!(rows in clusters);
