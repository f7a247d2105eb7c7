"""The block programs in eager PyTorch: their tensors, the forms that are timed on a CPU, and the references.

A program's first tensor is its result. Each form returns the result, in that tensor where PyTorch can put it there.
"""

from collections.abc import Callable
from functools import partial

import torch
from program_shapes import Sizes
from torch import Tensor
from torch.nn import functional

EPSILON = 1e-6
POSITIONS = 8192
GROUP = 128
CENTRE, NEIGHBOUR = 0.6, 0.1

# The ways to run one job, by their descriptions.
Forms = dict[str, Callable[[], Tensor]]


def tensors(name: str, sizes: Sizes, element: torch.dtype, device: str) -> list[Tensor]:
    """Inputs are uniform, and outputs are NaN, so that an element that is never written fails the check."""

    def random(*shape: int, limit: float = 2.0, dtype: torch.dtype = element) -> Tensor:
        return torch.empty(shape, dtype=dtype, device=device).uniform_(-limit, limit)

    def output(*shape: int, dtype: torch.dtype = element) -> Tensor:
        return torch.full(shape, torch.nan, dtype=dtype, device=device)

    match name, sizes:
        case "add", (b, m, n, yb, ym, yn):
            single = torch.float32
            return [output(b, m, n, dtype=single), random(b, m, n, dtype=single), random(yb, ym, yn, dtype=single)]
        case "softmax", (m, n):
            return [output(m, n), random(m, n)]
        case "rms_norm", (m, n):
            return [output(m, n), random(m, n), random(m, n), random(n)]
        case "rope", (tokens, heads, size):
            positions = torch.randint(POSITIONS, (tokens,), dtype=torch.int32, device=device)
            angles = random(POSITIONS, size // 2, limit=torch.pi, dtype=torch.float32)
            return [random(tokens, heads, size), positions, angles.cos(), angles.sin()]
        case "matmul", (m, n, k):
            # The sums have a variance of one, where GELU bends.
            return [output(m, n), random(m, k), random(n, k, limit=1.5 / k**0.5), random(n)]
        case "attention", (_, _, _, 64 | 128):
            return [output(*sizes), random(*sizes), random(*sizes), random(*sizes)]
        case "int4_gemv", (n, k) if k % GROUP == 0:
            words = torch.randint(-(1 << 31), 1 << 31, (n, k // 8), dtype=torch.int32, device=device)
            return [output(n), random(k), words, random(n, k // GROUP, limit=0.02)]
        case "stencil", (m, n):
            return [output(m, n, dtype=torch.float64), random(m, n, dtype=torch.float64)]
    raise ValueError(f"no program is named {name} and takes the sizes {sizes}")


def written(name: str) -> int:
    """How many of a program's tensors it writes. They come first."""
    return 2 if name == "rms_norm" else 1


def add(total: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return torch.add(x, y, out=total)


def softmax(y: Tensor, x: Tensor) -> Tensor:
    return torch.softmax(x, 1, out=y)


def rms_norm(_: Tensor, residual: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    return functional.rms_norm(residual.add_(x), weight.shape, weight, EPSILON)


def rms_norm_out(y: Tensor, residual: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    norms = torch.linalg.vector_norm(residual.add_(x), dim=1, keepdim=True)
    return torch.mul(residual, norms.square_().div_(len(weight)).add_(EPSILON).rsqrt_(), out=y).mul_(weight)


def rope(x: Tensor, positions: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    cos, sin = cosines.index_select(0, positions)[:, None], sines.index_select(0, positions)[:, None]
    low, high = x.chunk(2, dim=2)
    turned = low * sin
    low.mul_(cos).addcmul_(high, sin, value=-1)
    torch.addcmul(turned, high, cos, out=high)
    return x


def matmul(_: Tensor, a: Tensor, w: Tensor, bias: Tensor) -> Tensor:
    return functional.gelu(functional.linear(a, w, bias))


def matmul_out(d: Tensor, a: Tensor, w: Tensor, bias: Tensor) -> Tensor:
    return torch.ops.aten.gelu_(torch.addmm(bias, a, w.T, out=d))


def attention(_: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def nibbles(words: Tensor) -> Tensor:
    shifts = torch.arange(0, 32, 4, dtype=torch.int32, device=words.device)
    return (words[:, :, None] >> shifts).bitwise_and_(15).flatten(1)


def int4_gemv(y: Tensor, x: Tensor, words: Tensor, scales: Tensor) -> Tensor:
    """The reference only. It takes some rows at a time, since the unpacked weights are many times as large."""
    for sums, packed, factors in zip(y.split(1024), words.split(1024), scales.split(1024), strict=True):
        weights = (nibbles(packed) - 8).unflatten(1, (-1, GROUP)) * factors[:, :, None]
        torch.mv(weights.flatten(1), x, out=sums)
    return y


def int4_packed(x: Tensor, words: Tensor, scales: Tensor) -> Forms:
    """PyTorch's own kernel, in both types. Its operands are packed and converted beforehand, as a model's are."""
    packed = torch._convert_weight_to_int4pack_for_cpu(nibbles(words), 1)
    scales_and_zeros = torch.stack([scales.T, torch.zeros_like(scales.T)], dim=2).contiguous()
    kernel = torch._weight_int4pack_mm_for_cpu
    return {
        f"int4pack {dtype}": partial(kernel, x[None].to(dtype), packed, GROUP, scales_and_zeros.to(dtype))
        for dtype in (torch.float32, torch.bfloat16)
    }


def stencil(out: Tensor, u: Tensor) -> Tensor:
    torch.mul(u, CENTRE, out=out)
    out[1:].add_(u[:-1], alpha=NEIGHBOUR)
    out[:-1].add_(u[1:], alpha=NEIGHBOUR)
    out[:, 1:].add_(u[:, :-1], alpha=NEIGHBOUR)
    out[:, :-1].add_(u[:, 1:], alpha=NEIGHBOUR)
    return out


# The first form of each is its reference.
EAGER: dict[str, list[Callable[..., Tensor]]] = {
    "add": [add],
    "softmax": [softmax],
    "rms_norm": [rms_norm, rms_norm_out],
    "rope": [rope],
    "matmul": [matmul, matmul_out],
    "attention": [attention],
    "int4_gemv": [int4_gemv],
    "stencil": [stencil],
}


def forms(name: str, operands: list[Tensor]) -> Forms:
    if name == "int4_gemv":
        return int4_packed(*operands[1:])
    return {form.__name__: partial(form, *operands) for form in EAGER[name]}


def reference(name: str, operands: list[Tensor]) -> list[Tensor]:
    """What the written tensors should hold, computed on copies of a wider type."""
    wide = torch.float32 if operands[0].dtype == torch.bfloat16 else torch.float64
    copies = [tensor.to(wide, copy=True) if tensor.is_floating_point() else tensor for tensor in operands]
    return [EAGER[name][0](*copies), *copies[1 : written(name)]]
