"""The kernels as PyTorch's custom operators, which work under `torch.compile`. None has a backward pass.

Each is the function of the same name in `warploom`, which documents it, and which costs less to call outside a graph.
"""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor
from torch.library import custom_op

from . import Int4Weights, _native

_FP8 = (torch.float8_e4m3fn, torch.float8_e5m2)


def _product(a: Tensor, b: Sequence[int], activation: str | None, dtype: torch.dtype) -> Tensor:
    """An empty result for a right operand of the shape `b`."""
    columns = [b[-1] // 2 if activation == "swiglu" else b[-1]] if len(b) > 1 else []
    batch = torch.broadcast_shapes(a.shape[:-2], b[:-2])  # type: ignore[no-untyped-call]
    return a.new_empty([*batch, *a.shape[-2:-1], *columns], dtype=dtype)


@custom_op("warploom::matmul", mutates_args=())
def matmul(
    a: Tensor,
    b: Tensor,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    activation: str | None = None,
    out_dtype: torch.dtype | None = None,
    scale_a: Tensor | None = None,
    scale_b: Tensor | None = None,
    group_sizes: Tensor | None = None,
) -> Tensor:
    return _native.matmul(
        a,
        b,
        bias=bias,
        residual=residual,
        activation=cast(Any, activation),
        out_dtype=out_dtype,
        scale_a=scale_a,
        scale_b=scale_b,
        group_sizes=group_sizes,
    )


@matmul.register_fake
def _(
    a: Tensor,
    b: Tensor,
    bias: object = None,
    residual: object = None,
    activation: str | None = None,
    out_dtype: torch.dtype | None = None,
    scale_a: object = None,
    scale_b: object = None,
    group_sizes: object = None,
) -> Tensor:
    usual = torch.bfloat16 if a.dtype in _FP8 else torch.int32 if a.dtype == torch.int8 else a.dtype
    return _product(a, b.shape if group_sizes is None else b.shape[1:], activation, out_dtype or usual)


@custom_op("warploom::int4_matmul", mutates_args=())
def _int4_matmul(
    a: Tensor,
    stored: Tensor,
    shape: Sequence[int],
    group: int,
    bias: Tensor | None,
    residual: Tensor | None,
    activation: str | None,
) -> Tensor:
    return _native.int4_matmul(a, stored, shape, group, bias, residual, activation)


_int4_matmul.register_fake(lambda a, stored, shape, *options: _product(a, shape, options[-1], a.dtype))


def int4_matmul(
    a: Tensor,
    weights: Int4Weights[Tensor],
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    activation: str | None = None,
) -> Tensor:
    weights._require_type_of(a)
    return cast(Tensor, _int4_matmul(a, weights.stored, weights.shape, weights.group, bias, residual, activation))


@custom_op("warploom::softmax", mutates_args=())
def softmax(x: Tensor, *, scale: float = 1.0) -> Tensor:
    return _native.softmax(x, scale=scale)


@custom_op("warploom::log_softmax", mutates_args=())
def log_softmax(x: Tensor, *, scale: float = 1.0) -> Tensor:
    return _native.log_softmax(x, scale=scale)


@custom_op("warploom::layer_norm", mutates_args=())
def layer_norm(x: Tensor, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5) -> Tensor:
    return _native.layer_norm(x, weight, bias, eps)


@custom_op("warploom::rms_norm", mutates_args=())
def rms_norm(x: Tensor, weight: Tensor | None = None, eps: float = 1e-5) -> Tensor:
    return _native.rms_norm(x, weight, eps)


@custom_op("warploom::add_rms_norm_", mutates_args=["residual"])
def add_rms_norm_(x: Tensor, residual: Tensor, weight: Tensor | None = None, eps: float = 1e-5) -> Tensor:
    return _native.add_rms_norm_(x, residual, weight, eps)


@custom_op("warploom::argmax", mutates_args=())
def argmax(x: Tensor) -> Tensor:
    return cast(Tensor, _native.argmax(x))


@custom_op("warploom::transpose", mutates_args=())
def transpose(x: Tensor) -> Tensor:
    return _native.transpose(x)


@custom_op("warploom::swiglu", mutates_args=())
def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return _native.swiglu(gate, up)


@custom_op("warploom::embedding", mutates_args=())
def embedding(table: Tensor, indices: Tensor) -> Tensor:
    return _native.embedding(table, indices)


@custom_op("warploom::rope_", mutates_args=["x"])
def rope_(x: Tensor, positions: Tensor, cosines: Tensor, sines: Tensor) -> None:
    _native.rope_(x, positions, cosines, sines)


@custom_op("warploom::attention", mutates_args=())
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: bool = False,
    upper_left: bool = False,
    window: Sequence[int] | None = None,
    scale: float | None = None,
    soft_cap: float | None = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    key_lengths: Tensor | None = None,
    page_table: Tensor | None = None,
    query_starts: Tensor | None = None,
    key_starts: Tensor | None = None,
    splits: int = 0,
) -> Tensor:
    # The two signatures have the same names.
    return cast(Tensor, _native.attention(**locals()))


@custom_op("warploom::attention_with_log_sum_exp", mutates_args=())
def attention_with_log_sum_exp(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    causal: bool = False,
    upper_left: bool = False,
    window: Sequence[int] | None = None,
    scale: float | None = None,
    soft_cap: float | None = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    key_lengths: Tensor | None = None,
    page_table: Tensor | None = None,
    query_starts: Tensor | None = None,
    key_starts: Tensor | None = None,
    splits: int = 0,
) -> tuple[Tensor, Tensor]:
    return _native.attention_with_log_sum_exp(**locals())


@custom_op("warploom::merge_attention", mutates_args=())
def merge_attention(parts: Tensor, log_sum_exps: Tensor) -> tuple[Tensor, Tensor]:
    return _native.merge_attention(parts, log_sum_exps)


@custom_op("warploom::append_to_cache", mutates_args=["k_cache", "v_cache"])
def append_to_cache(
    k: Tensor,
    v: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    key_lengths: Tensor,
    page_table: Tensor | None = None,
    query_starts: Tensor | None = None,
) -> None:
    _native.append_to_cache(k, v, k_cache, v_cache, key_lengths, page_table=page_table, query_starts=query_starts)


def _with_log_sum_exp(like: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor]:
    return like.new_empty(shape), like.new_empty(shape[:-1], dtype=torch.float32)


for _operator in (softmax, log_softmax, layer_norm, rms_norm, add_rms_norm_, swiglu, attention):
    _operator.register_fake(lambda x, *_, **__: x.new_empty(x.shape))
argmax.register_fake(lambda x: x.new_empty(x.shape[:-1], dtype=torch.int32))
transpose.register_fake(lambda x: x.new_empty(x.mT.shape))
embedding.register_fake(lambda table, indices: table.new_empty([*indices.shape, table.shape[1]]))
attention_with_log_sum_exp.register_fake(lambda q, *_: _with_log_sum_exp(q, q.shape))
merge_attention.register_fake(lambda parts, _: _with_log_sum_exp(parts, parts.shape[1:]))
