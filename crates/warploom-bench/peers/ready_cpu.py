"""Checks the ready kernels on a CPU, and times them beside PyTorch, which calls MKL and oneDNN.

    python3 ready_cpu.py THREADS SEED [family ...]

The package `warploom` must be installed. Both libraries are called from Python, allocate their results, and pack their
operands in each call. They take turns, and a time is the best of their turns' medians. A figure is PyTorch's time over ours.
"""

import math
import os
import random
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import torch
import warploom
from torch import Tensor
from torch.nn import functional

Work = Callable[[], Tensor]
# A family, a description, and a function that makes the peer's work and ours.
Case = tuple[str, str, Callable[[], tuple[Work, Work]]]
TURNS, TURN, SHAPES = 3, 0.012, 20


def extent(least: int, most: int) -> int:
    """Evenly spread on a logarithmic scale. Half are ragged, and the others multiples of 16."""
    size = round(math.exp(random.uniform(math.log(least), math.log(most))))
    return size if random.random() < 0.5 else max(least, size // 16 * 16)


def product(dtype: torch.dtype, m: int, n: int, k: int, is_row_major: bool) -> tuple[Work, Work]:
    a, b = ((torch.randn(shape) * 30).to(dtype) for shape in [(m, k), (k, n) if is_row_major else (n, k)])
    b = b if is_row_major else b.T
    return partial(torch._int_mm if dtype == torch.int8 else torch.mm, a, b), partial(warploom.matmul, a, b)


def int4(n: int, k: int) -> tuple[Work, Work]:
    """The peer is our own bf16. Each call takes the next of so many copies that no cache holds them."""
    a, weights = torch.randn(1, k).bfloat16(), warploom.Int4Weights.quantize(torch.randn(n, k).bfloat16().T)
    wide = weights.dequantize().T.contiguous()
    dense = [wide.clone().T for _ in range(1 + 10**9 // wide.nbytes)]
    packed = [warploom.Int4Weights(weights.stored.clone()) for _ in range(1 + 10**9 // weights.stored.nbytes)]
    turns = [iter(range(10**9)) for _ in range(2)]
    return (
        lambda: warploom.matmul(a, dense[next(turns[0]) % len(dense)]),
        lambda: warploom.int4_matmul(a, packed[next(turns[1]) % len(packed)]),
    )


def rows(name: str, dtype: torch.dtype, m: int, n: int) -> tuple[Work, Work]:
    x, weight, bias = (torch.randn(shape).to(dtype) for shape in [(m, n), (n,), (n,)])
    works: dict[str, tuple[Work, Work]] = {
        "softmax": (partial(x.softmax, -1), partial(warploom.softmax, x)),
        "layer norm": (
            partial(functional.layer_norm, x, [n], weight, bias),
            partial(warploom.layer_norm, x, weight, bias),
        ),
        "RMS norm": (partial(functional.rms_norm, x, [n], weight, 1e-5), partial(warploom.rms_norm, x, weight)),
        "transpose": (x.T.contiguous, partial(warploom.transpose, x)),
    }
    return works[name]


def attention(heads: int, group: int, queries: int, keys: int, size: int) -> tuple[Work, Work]:
    q, (k, v) = (
        torch.randn(1, heads, queries, size).bfloat16(),
        torch.randn(2, 1, heads // group, keys, size).bfloat16(),
    )
    peer = partial(functional.scaled_dot_product_attention, q, k, v, is_causal=queries > 1, enable_gqa=True)
    return peer, partial(warploom.attention, q, k, v, causal=True)


def sample() -> Iterator[Case]:
    for name, dtype in [("f32", torch.float32), ("bf16", torch.bfloat16), ("i8", torch.int8)]:
        for index in range(SHAPES):
            # A quarter are about square, since few random shapes are large in all three.
            side = extent(16, 2048)
            m, n, k = (extent(side, 2 * side) if index % 4 == 0 else extent(16, 4096) for _ in range(3))
            order = random.random() < 0.5
            yield f"GEMM {name}", f"{m} x {n} x {k}{'' if order else ', Bt'}", partial(product, dtype, m, n, k, order)
    for name in ["softmax", "layer norm", "RMS norm", "transpose"]:
        for index in range(SHAPES):
            n, dtype = extent(16, 8192 if name == "transpose" else 131072), [torch.float32, torch.bfloat16][index % 2]
            m = max(extent(1 << 15, 1 << 23) // n, 16 if name == "transpose" else 1)
            yield name, f"{m} x {n}, {dtype}", partial(rows, name, dtype, m, n)
    for index in range(8):
        keys, group, size = extent(128, 2048), random.choice([1, 4]), random.choice([64, 128])
        queries = keys if index % 2 else 1
        yield (
            "attention bf16",
            f"{queries} x {keys} x {size} / {group}",
            partial(attention, 16, group, queries, keys, size),
        )
    for n, k in [(4096, 4096), (14336, 4096), (3584, 18944)]:
        yield "int4, beside our bf16", f"1 x {n} x {k}", partial(int4, n, k)


def seconds(works: Sequence[Work]) -> list[float]:
    best = [math.inf for _ in works]
    for _ in range(TURNS):
        for index, work in enumerate(works):
            # The other library's threads stop spinning meanwhile.
            time.sleep(0.01)
            times = [time.perf_counter()]
            while len(times) < 2 or times[-1] - times[0] < TURN:
                work()
                times.append(time.perf_counter())
            best[index] = min(best[index], statistics.median(b - a for a, b in pairwise(times)))
    return best


def main() -> None:
    os.environ["RAYON_NUM_THREADS"] = sys.argv[1]
    torch.set_num_threads(int(sys.argv[1]))
    random.seed(int(sys.argv[2]))
    torch.manual_seed(0)
    ratios: dict[str, list[float]] = defaultdict(list)
    for family, description, make in list(sample()):
        if family.startswith(tuple(sys.argv[3:] or [""])):
            works = make()
            expected, found = (work() for work in works)
            allowed = {torch.int32: 0.0, torch.float32: 1e-5}.get(found.dtype, 0.01)
            if not (found.double() - expected).norm() <= allowed * expected.double().norm():
                raise RuntimeError(f"{family}, {description}: the results differ")
            peer, ours = seconds(works)
            ratios[family].append(peer / ours)
            print(f"{family:22}\t{peer / ours:.2f}\t{description:32}{ours * 1e6:10.1f} us", flush=True)
    for family, own in ratios.items():
        print(f"{family}, {len(own)} shapes: {statistics.geometric_mean(own):.2f} (worst {min(own):.2f})")


if __name__ == "__main__":
    main()
