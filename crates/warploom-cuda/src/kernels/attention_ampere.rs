//! The entry points of attention for Ampere.

warploom::__ready_entries!(attention ampere AmpereAttention);
