"""Checks attention and the row kernels on a seeded sample of shapes, and times them beside PyTorch.

    python3 ready_serving.py libwarploom_ctypes.so SEED FAMILY ...

The families are decoding, prompts and rows, on a card; cpu; and splits, which times each split of the keys. A card's
times are medians of CUDA graph replays, over enough copies of the operands to overflow the L2 cache. To plot a report,
pipe it to `cargo run -p warploom-bench --bin plot serving-cuda PyTorch`.
"""

import ctypes
import functools
import statistics
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable

import serving_shapes
import torch
from replays import WORKING_SET, call, microseconds, stream
from serving_shapes import Heads, Rows
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

ELEMENTS = {"bf16": torch.bfloat16, "f16": torch.float16, "f32": torch.float32}
KERNELS = ["attention", "softmax", "layer_norm", "rms_norm", "log_softmax", "argmax"]
PAGE = 16

ratios: dict[str, list[float]] = defaultdict(list)


def record(family: str, ratio: float, text: str) -> None:
    ratios[family].append(ratio)
    print(f"{family:24}\t{ratio:.3f}\t{text}")


def serve(kernel: str, tensors: list[Tensor | None], is_causal: bool = False, splits: int = 0) -> None:
    x = tensors[1]
    assert x is not None
    words = [KERNELS.index(kernel), list(ELEMENTS.values()).index(x.dtype), 0 if x.is_cuda else torch.get_num_threads()]
    words += [is_causal, splits]
    for given in tensors:
        if given is None:
            words += [0] * 10
            continue
        tensor = given[(None,) * (4 - given.dim())]
        length = 1 + sum((extent - 1) * stride for extent, stride in zip(tensor.shape, tensor.stride(), strict=True))
        words += [tensor.data_ptr(), length, *tensor.shape, *tensor.stride()]
    call("serve", (ctypes.c_ssize_t * 75)(*words), stream() if x.is_cuda else None)


class Attention:
    """Copies of one shape's operands."""

    def __init__(self, shape: Heads, device: str = "cuda") -> None:
        self.shape, element = shape, ELEMENTS[shape.element]
        self.copies = min(-(-WORKING_SET // shape.cache_bytes), 200) if device == "cuda" else 1

        def randoms(heads: int, tokens: int) -> Tensor:
            return torch.randn(self.copies, shape.sequences, heads, tokens, shape.size, device=device, dtype=element)

        self.q, self.o = (randoms(shape.heads, shape.queries) for _ in "qo")
        self.k, self.v = (randoms(shape.kv_heads, shape.keys) for _ in "kv")

    @functools.cached_property
    def pages(self) -> list[Tensor]:
        """The cache as shuffled pages of [tokens, heads, size], and then the lengths and the page table."""
        shape, count = self.shape, -(-self.shape.keys // PAGE)
        table, caches = torch.randperm(shape.sequences * count, device="cuda").view(shape.sequences, count), []
        for cache in self.k, self.v:
            paged = cache.new_empty(self.copies, shape.sequences * count, PAGE, shape.kv_heads, shape.size)
            for sequence in range(shape.sequences):
                padded = functional.pad(cache[:, sequence], (0, 0, 0, -shape.keys % PAGE), value=float("nan"))
                paged[:, table[sequence]] = padded.transpose(1, 2).unflatten(1, (count, PAGE))
            caches.append(paged.transpose(2, 3))
        return [*caches, torch.full([shape.sequences], shape.keys, device="cuda").int(), table.int()]

    def ours(self, copy: int, splits: int = 0) -> Tensor:
        serve("attention", [self.o[copy], self.q[copy], self.k[copy], self.v[copy]], self.shape.is_causal, splits)
        return self.o[copy]

    def paged(self, copy: int) -> Tensor:
        k, v, lengths, table = self.pages
        serve("attention", [self.o[copy], self.q[copy], k[copy], v[copy], lengths, table], self.shape.is_causal)
        return self.o[copy]

    def peer(self, backend: SDPBackend, copy: int) -> Tensor:
        with sdpa_kernel(backend):
            q, k, v = self.q[copy], self.k[copy], self.v[copy]
            return functional.scaled_dot_product_attention(q, k, v, is_causal=self.shape.is_causal, enable_gqa=True)

    def peers(self) -> list[Callable[[int], Tensor]]:
        """FlashAttention, and cuDNN if it takes the shape."""
        works = [functools.partial(self.peer, one) for one in (SDPBackend.FLASH_ATTENTION, SDPBackend.CUDNN_ATTENTION)]
        try:
            works[1](0)
        except RuntimeError:
            works.pop()
        return list(works)

    def error(self, work: Callable[[int], Tensor]) -> float:
        """The relative error beside f64, in the last KV head of the last sequence, for about 64 of its queries."""
        shape, group, step = self.shape, self.shape.heads // self.shape.kv_heads, self.shape.queries // 64 + 1
        q, k, v = self.q[0, -1, -group:, ::step].double(), self.k[0, -1, -1].double(), self.v[0, -1, -1].double()
        scores = q @ k.T * shape.size**-0.5
        if shape.is_causal:
            places = torch.arange(shape.keys, device=q.device)
            scores.masked_fill_(places > places[::step, None], -torch.inf)
        self.o[0].fill_(torch.nan)
        exact, result = scores.softmax(-1) @ v, work(0)
        return float((result[-1, -group:, ::step] - exact).norm() / exact.norm() + 0 * result.float().sum())

    def check(self, work: Callable[[int], Tensor]) -> float:
        """Returns the error over FlashAttention's."""
        ratio = self.error(work) / self.error(functools.partial(self.peer, SDPBackend.FLASH_ATTENTION))
        if not ratio <= 2:
            raise RuntimeError(f"{self.shape}: the error is {ratio} times the peer's")
        return ratio


def attention(family: str, shape: Heads) -> None:
    operands = Attention(shape)
    error, _ = operands.check(operands.ours), operands.check(operands.paged)
    works = [operands.ours, operands.paged, *operands.peers()]
    ours, paged, *peers = microseconds(works, operands.copies, 2 if shape.cache_bytes > 1e9 else 4, 7)
    operations = 4 * shape.sequences * shape.heads * shape.queries * shape.keys * shape.size / (1 + shape.is_causal)
    speed = (
        f"{operations / ours / 1e6:4.0f} TFLOP/s"
        if family == "prompts"
        else f"{shape.cache_bytes / ours / 1e3:4.0f} GB/s"
    )
    record(
        family,
        min(peers) / ours,
        f"{shape!s:48}{ours:9.1f} us, {speed}, {len(peers)} peers, in pages {ours / paged:.3f}",
    )
    ratios[f"{family} in pages, beside our own"].append(ours / paged)
    ratios["the peer's error over ours"].append(1 / error)


def splits(shape: Heads) -> None:
    operands = Attention(shape)
    counts = [0] + [count for count in (1, 2, 3, 4, 6, 8, 11, 16, 22, 32, 64, 128) if count <= shape.keys / 64 + 1]
    counts = [count for count in counts if count * shape.sequences * shape.kv_heads < 20000 or count < 3]
    times = microseconds([functools.partial(operands.ours, splits=count) for count in counts], operands.copies, 2, 3)
    listed = " ".join(f"{count}: {time:.1f}" for count, time in zip(counts, times, strict=True))
    record("the choice of splits", min(times) / times[0], f"{shape!s:44}{listed}")


def rows(shape: Rows) -> None:
    element = ELEMENTS[shape.element]
    size = shape.rows * shape.length * element.itemsize
    copies = min(-(-WORKING_SET // (2 * size)), 200)
    x, y = ([torch.randn(shape.rows, shape.length, device="cuda", dtype=element) for _ in range(copies)] for _ in "xy")
    weight, bias = (torch.randn(shape.length, device="cuda", dtype=element) for _ in "wb")

    def peer(x: Tensor) -> Tensor:
        if shape.kernel == "softmax":
            return x.softmax(-1)
        if shape.kernel == "rms_norm":
            return functional.rms_norm(x, [shape.length], weight.to(x.dtype), 1e-5)
        return functional.layer_norm(x, [shape.length], weight.to(x.dtype), bias.to(x.dtype))

    def ours(copy: int) -> None:
        serve(shape.kernel, [y[copy], x[copy], weight, bias])

    ours(0)
    exact = peer(x[0].float())
    if not (y[0] - exact).norm() <= 1.1 * (exact.to(element) - exact).norm() + 1e-5 * exact.norm():
        raise RuntimeError(f"{shape}: the result is wrong")
    # In a graph `copy_` goes to a copy engine, which a kernel can beat.
    works = [ours, lambda i: peer(x[i]), lambda i: y[i].copy_(x[i]), lambda i: torch.neg(x[i], out=y[i])]
    own, other, *copying = microseconds(works, copies, 4, 7)
    plain = min(copying)
    record(shape.kernel, other / own, f"{shape!s:40}{own:9.1f} us, a copy {plain / own:.3f}")
    if size >= 64e6:
        ratios[f"{'odd' if shape.length % 8 else 'aligned'} rows, beside a copy"].append(plain / own)


def cpu(shape: Heads, threads: int) -> None:
    torch.set_num_threads(threads)
    operands = Attention(shape, "cpu")
    operands.check(operands.ours)
    best, start = [float("inf")] * 2, time.perf_counter()
    works: list[Callable[[int], Tensor]] = [operands.ours, functools.partial(operands.peer, SDPBackend.FLASH_ATTENTION)]
    while time.perf_counter() < start + 0.4:
        for index, work in enumerate(works):
            # The other library's threads spin for a while after their work.
            time.sleep(0.02 * (threads > 1))
            for _ in range(3):
                begun = time.perf_counter()
                work(0)
                best[index] = min(best[index], time.perf_counter() - begun)
    record(f"the CPU, {threads} threads", best[1] / best[0], f"{shape!s:48}{best[0] * 1e6:9.0f} us")


def precision() -> None:
    """Prints the worst errors of f32 rows beside f64, in units of 2^-24."""
    worst: dict[tuple[str, bool], Tensor] = defaultdict(lambda: torch.zeros(2))
    for length in [1, 7, 128, 1000, 4096, 50257, 262144, 4_000_000]:
        noise, places = torch.randn(4, length, device="cuda"), torch.arange(length, device="cuda")
        x = torch.stack([3 * noise[0], 10 * places / length, noise[2] + 20 * (places == 0), noise[3] + 1000])
        y, ones = torch.empty_like(x), torch.ones_like(x[0])
        peers: dict[str, Callable[[Tensor], Tensor]] = {
            "softmax": lambda x: x.softmax(-1),
            "layer_norm": lambda x: functional.layer_norm(x, x.shape[1:]),
        }
        for kernel, peer in peers.items():
            zeros, exact = 0 * ones, peer(x.double())
            serve(kernel, [y, x, ones, zeros])
            unit = exact.amax(-1, keepdim=True) if kernel == "softmax" else exact.abs().clamp(min=1)
            errors = torch.stack([((result - exact).abs() / unit).max() * 2**24 for result in (y, peer(x))])
            worst[kernel, length > 4096] = worst[kernel, length > 4096].maximum(errors.cpu())
    for (kernel, is_long), (ours, theirs) in worst.items():
        print(f"{kernel}, {'long' if is_long else 'short'} rows: {ours:.1f}, and PyTorch {theirs:.1f}")


def main() -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    seed, families = int(sys.argv[2]), sys.argv[3:]
    for threads in sorted({1, torch.get_num_threads()}) * ("cpu" in families):
        for shape in serving_shapes.on_cpu(seed):
            cpu(shape, threads)
    on_card: dict[str, list[Callable[[], None]]] = {
        "decoding": [functools.partial(attention, "decoding", shape) for shape in serving_shapes.decoding(seed)],
        "prompts": [functools.partial(attention, "prompts", shape) for shape in serving_shapes.prompts(seed)],
        "splits": [functools.partial(splits, shape) for shape in serving_shapes.decoding(seed)],
        "rows": [functools.partial(rows, shape) for shape in serving_shapes.rows(seed)] + [precision],
    }
    for family in (family for family in families if family != "cpu"):
        print(torch.cuda.get_device_name(), file=sys.stderr)
        with torch.cuda.stream(torch.cuda.Stream()):
            for run in on_card[family]:
                run()
                torch.cuda.empty_cache()
    for family, found in ratios.items():
        print(f"{family}, {len(found)} shapes: {statistics.geometric_mean(found):.3f} (worst {min(found):.3f})")


if __name__ == "__main__":
    main()
