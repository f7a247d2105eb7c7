//! The entry points of softmax and layer norm for f16.

warploom::__ready_entries!(rows f16);
