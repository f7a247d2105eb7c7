//! The entry points of RoPE, SwiGLU and the gather of embeddings, for bf16.

warploom::__variants!(layer bf16);
