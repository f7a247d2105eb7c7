//! The entry points of the transpose.

warploom::__ready_entries!(transpose);
