//! The entry points of softmax and layer norm for f32.

warploom::__ready_entries!(rows f32);
