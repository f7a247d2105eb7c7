//! The entry points of attention for Hopper.

warploom::__ready_entries!(attention hopper HopperAttention);
