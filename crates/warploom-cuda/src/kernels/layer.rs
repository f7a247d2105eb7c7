//! The entry points of RoPE, SwiGLU and the gather of embeddings, for f32 and f16.

warploom::__variants!(layer f32);
warploom::__variants!(layer f16);
