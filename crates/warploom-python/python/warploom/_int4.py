"""Weights of four bits."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _native

if TYPE_CHECKING:
    from ._native import _Activation

Array = TypeVar("Array")


class Int4Weights(Generic[Array]):
    """A matrix of [k, n] in four bits, for activations of float16 or bfloat16. On a card it needs Hopper.

    `stored` is a vector of uint8 whose format has a version. Save that, and give it to this class to load it again.
    """

    def __init__(self, stored: Array) -> None:
        self.stored = stored
        self.shape, self.group, self.dtype = _native.describe_int4(self._on_cpu())

    @classmethod
    def quantize(cls, b: Array, group: int = 128, zero_points: bool = True) -> Int4Weights[Array]:
        """Quantises a matrix on the CPU, for activations of its own type. Each 32, 64 or 128 rows share a scale."""
        return cls(_native.quantize_int4(b, group, zero_points))

    def dequantize(self) -> Array:
        """The matrix that a product multiplies by, on the CPU."""
        return _native.dequantize_int4(self._on_cpu())

    def to(self, device: object) -> Int4Weights[Array]:
        """The same weights of PyTorch's, on another device."""
        stored: Any = self.stored
        moved = copy.copy(self)
        moved.stored = stored.to(device=device)
        return moved

    def _on_cpu(self) -> Array:
        stored: Any = self.stored
        return stored.cpu() if hasattr(stored, "cpu") else self.stored

    def _require_type_of(self, a: Any) -> None:
        given = str(getattr(a, "dtype", type(a).__name__)).removeprefix("torch.")
        if given != self.dtype:
            raise TypeError(f"`a` is refused: it is of {given}, but the weights were packed for {self.dtype}")

    def __copy__(self) -> Int4Weights[Array]:
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__)
        return other

    def __reduce__(self) -> tuple[type[Int4Weights[Array]], tuple[Array]]:
        return type(self), (self.stored,)

    def __repr__(self) -> str:
        return f"Int4Weights(shape={self.shape}, group={self.group}, dtype={self.dtype})"


def int4_matmul(
    a: Array,
    weights: Int4Weights[Array],
    *,
    bias: Array | None = None,
    residual: Array | None = None,
    activation: _Activation | None = None,
) -> Array:
    """As `matmul` of `a` and `weights.dequantize()`, with a quarter of the memory to read."""
    weights._require_type_of(a)
    return _native.int4_matmul(a, weights.stored, weights.shape, weights.group, bias, residual, activation)
