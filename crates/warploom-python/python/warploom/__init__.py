"""Fast tensor kernels for NumPy and PyTorch, on a CPU or an NVIDIA GPU, and CuTe's layout algebra.

A kernel shares its arguments' memory, runs on their device and on PyTorch's current stream, and releases the GIL. Its
result is a new row-major array of the first argument's library. `warploom.torch` has the same kernels for `torch.compile`.
"""

from ._int4 import Int4Weights, int4_matmul
from ._native import VERSION as __version__
from ._native import (
    Analysis,
    Layout,
    Picture,
    Verdict,
    add_rms_norm_,
    append_to_cache,
    argmax,
    attention,
    attention_with_log_sum_exp,
    embedding,
    layer_norm,
    log_softmax,
    matmul,
    merge_attention,
    rms_norm,
    rope_,
    softmax,
    solve_swizzle,
    swiglu,
    transpose,
)

__all__ = [
    "Analysis",
    "Int4Weights",
    "Layout",
    "Picture",
    "Verdict",
    "__version__",
    "add_rms_norm_",
    "append_to_cache",
    "argmax",
    "attention",
    "attention_with_log_sum_exp",
    "embedding",
    "int4_matmul",
    "layer_norm",
    "log_softmax",
    "matmul",
    "merge_attention",
    "rms_norm",
    "rope_",
    "softmax",
    "solve_swizzle",
    "swiglu",
    "transpose",
]
