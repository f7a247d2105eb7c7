from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypeVar, final

__all__ = [
    "VERSION",
    "Analysis",
    "Layout",
    "Picture",
    "Verdict",
    "add_rms_norm_",
    "append_to_cache",
    "argmax",
    "attention",
    "attention_with_log_sum_exp",
    "dequantize_int4",
    "describe_int4",
    "embedding",
    "int4_matmul",
    "layer_norm",
    "log_softmax",
    "matmul",
    "merge_attention",
    "quantize_int4",
    "rms_norm",
    "rope_",
    "softmax",
    "solve_swizzle",
    "swiglu",
    "transpose",
]

class _Other(Protocol):
    """A NumPy array or a PyTorch tensor."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...

_Array = TypeVar("_Array", bound=_Other)
_Any = TypeVar("_Any")
_Activation: TypeAlias = Literal["relu", "gelu", "swiglu"]
_Numbers: TypeAlias = int | tuple[_Numbers, ...] | list[Any]
_LayoutLike: TypeAlias = Layout | str | _Numbers
_Tiler: TypeAlias = Layout | str | int | None | tuple[_Tiler, ...]

VERSION: str

def matmul(
    a: _Array,
    b: _Other,
    *,
    bias: _Other | None = None,
    residual: _Other | None = None,
    activation: _Activation | None = None,
    out_dtype: object = None,
    scale_a: _Other | None = None,
    scale_b: _Other | None = None,
    group_sizes: _Other | None = None,
) -> _Array: ...
def softmax(x: _Array, *, scale: float = 1.0) -> _Array: ...
def log_softmax(x: _Array, *, scale: float = 1.0) -> _Array: ...
def layer_norm(x: _Array, weight: _Array | None = None, bias: _Array | None = None, eps: float = 1e-5) -> _Array: ...
def rms_norm(x: _Array, weight: _Array | None = None, eps: float = 1e-5) -> _Array: ...
def add_rms_norm_(x: _Array, residual: _Array, weight: _Array | None = None, eps: float = 1e-5) -> _Array: ...
def argmax(x: _Other) -> Any: ...
def transpose(x: _Array) -> _Array: ...
def swiglu(gate: _Array, up: _Array) -> _Array: ...
def embedding(table: _Array, indices: _Other) -> _Array: ...
def rope_(x: _Other, positions: _Other, cosines: _Other, sines: _Other) -> None: ...
def attention(
    q: _Array,
    k: _Array,
    v: _Array,
    *,
    causal: bool = False,
    upper_left: bool = False,
    window: Sequence[int] | None = None,
    scale: float | None = None,
    soft_cap: float | None = None,
    bias: _Array | None = None,
    mask: _Other | None = None,
    key_lengths: _Other | None = None,
    page_table: _Other | None = None,
    query_starts: _Other | None = None,
    key_starts: _Other | None = None,
    splits: int = 0,
) -> _Array: ...
def attention_with_log_sum_exp(
    q: _Array,
    k: _Array,
    v: _Array,
    *,
    causal: bool = False,
    upper_left: bool = False,
    window: Sequence[int] | None = None,
    scale: float | None = None,
    soft_cap: float | None = None,
    bias: _Array | None = None,
    mask: _Other | None = None,
    key_lengths: _Other | None = None,
    page_table: _Other | None = None,
    query_starts: _Other | None = None,
    key_starts: _Other | None = None,
    splits: int = 0,
) -> tuple[_Array, _Array]: ...
def merge_attention(parts: _Array, log_sum_exps: _Other) -> tuple[_Array, _Array]: ...
def append_to_cache(
    k: _Array,
    v: _Array,
    k_cache: _Array,
    v_cache: _Array,
    key_lengths: _Other,
    *,
    page_table: _Other | None = None,
    query_starts: _Other | None = None,
) -> None: ...
def int4_matmul(
    a: _Any,
    stored: _Any,
    shape: Sequence[int],
    group: int,
    bias: _Any | None,
    residual: _Any | None,
    activation: str | None,
) -> _Any: ...
def quantize_int4(b: _Any, group: int, zero_points: bool) -> _Any: ...
def dequantize_int4(stored: _Any) -> _Any: ...
def describe_int4(stored: object) -> tuple[tuple[int, int], int, str]: ...
def solve_swizzle(
    tile: Sequence[int],
    element_bytes: int,
    *,
    stores: Sequence[_LayoutLike] = ...,
    loads: Sequence[_LayoutLike] = ...,
    ldmatrix: Sequence[_LayoutLike] = ...,
) -> Layout: ...

@final
class Layout:
    def __new__(cls, shape: str | _Numbers, stride: _Numbers | None = None) -> Layout: ...
    @staticmethod
    def nest(*modes: _LayoutLike) -> Layout: ...
    @property
    def rank(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def cosize(self) -> int: ...
    def __call__(self, *coordinate: int) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def offsets(self) -> list[int]: ...
    def coalesce(self) -> Layout: ...
    def compose(self, inner: _Tiler) -> Layout: ...
    def complement(self, bound: int) -> Layout: ...
    def left_inverse(self) -> Layout: ...
    def right_inverse(self) -> Layout: ...
    def logical_divide(self, tile: _Tiler) -> Layout: ...
    def zipped_divide(self, tile: _Tiler) -> Layout: ...
    def tiled_divide(self, tile: _Tiler) -> Layout: ...
    def logical_product(self, copies: _Tiler) -> Layout: ...
    def blocked_product(self, copies: _LayoutLike) -> Layout: ...
    def raked_product(self, copies: _LayoutLike) -> Layout: ...
    def slice(self, *coordinate: int | None) -> Layout: ...
    def select(self, *modes: int) -> Layout: ...
    def recast(self, from_bits: int, to_bits: int) -> Layout: ...
    def is_one_to_one(self) -> Verdict: ...
    def is_dense(self) -> Verdict: ...
    def fits(self, length: int) -> Verdict: ...
    def is_same_as(self, other: _LayoutLike) -> Verdict: ...
    def is_written_once_by(self, thread_value: _LayoutLike) -> Verdict: ...
    def analyse(
        self, thread_value: _LayoutLike, element_bytes: int, transfer: Literal["load", "store", "ldmatrix"] = "load"
    ) -> Analysis: ...
    def picture(self, *, element_bytes: int | None = None, thread_value: _LayoutLike | None = None) -> Picture: ...

@final
class Verdict:
    def __bool__(self) -> bool: ...

@final
class Analysis:
    @property
    def bank_conflicts(self) -> int: ...
    @property
    def wavefronts(self) -> int: ...
    @property
    def access_bytes(self) -> int: ...
    @property
    def efficiency(self) -> float: ...

@final
class Picture:
    def to_svg(self) -> str: ...
