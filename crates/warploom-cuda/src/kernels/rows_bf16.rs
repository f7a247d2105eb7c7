//! The entry points of softmax and layer norm for bf16.

warploom::__ready_entries!(rows bf16);
