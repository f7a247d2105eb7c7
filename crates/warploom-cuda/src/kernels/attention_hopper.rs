//! The entry points of attention for Hopper.

warploom::__variants!(attention hopper f16);
warploom::__variants!(attention hopper bf16);
