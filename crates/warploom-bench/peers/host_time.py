"""The host's time for one call from Python, beside PyTorch's own. The package `warploom` must be installed.

On a card a time is that of queueing the calls, while the card keeps up. Rivals take turns, and a figure is the median.
"""

import statistics
import time
from collections.abc import Callable

import torch
import warploom
import warploom.torch
from torch.nn import functional

CALLS, ROUNDS = 200, 41


def compare(name: str, *works: Callable[[], object]) -> None:
    """The works are PyTorch's, ours, and our custom operator."""
    for work in works[1:]:
        torch.testing.assert_close(work(), works[0](), rtol=0.02, atol=0.02)
    times: list[list[float]] = [[] for _ in works]
    for _ in range(ROUNDS):
        for work, own in zip(works, times, strict=True):
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(CALLS):
                work()
            own.append((time.perf_counter() - start) / CALLS * 1e6)
    print(f"{name:40}" + "".join(f"{statistics.median(own):10.1f}" for own in times))


def product(device: str, dtype: torch.dtype, m: int, n: int, k: int) -> None:
    a, b = torch.randn(m, k).to(device, dtype), torch.randn(n, k).div(k).to(device, dtype).T
    works = [lambda: torch.mm(a, b), lambda: warploom.matmul(a, b), lambda: warploom.torch.matmul(a, b)]
    compare(f"{device} {dtype} {m} x {n} x {k}", *works)


def others() -> None:
    x, q = torch.randn(8, 512, device="cuda").bfloat16(), torch.randn(1, 4, 64, 64, device="cuda").bfloat16()
    compare("softmax", lambda: x.softmax(-1), lambda: warploom.softmax(x), lambda: warploom.torch.softmax(x))
    weight = x[0]
    norms = [lambda: warploom.rms_norm(x, weight), lambda: warploom.torch.rms_norm(x, weight)]
    compare("RMS norm", lambda: functional.rms_norm(x, [512], weight, 1e-5), *norms)
    ours = [lambda: warploom.attention(q, q, q), lambda: warploom.torch.attention(q, q, q)]
    compare("attention", lambda: functional.scaled_dot_product_attention(q, q, q), *ours)


def main() -> None:
    torch.manual_seed(0)
    print(f"{'microseconds':40}{'PyTorch':>10}{'warploom':>10}{'operator':>10}")
    for dtype in [torch.float32, torch.bfloat16]:
        product("cpu", dtype, 16, 16, 16)
    if torch.cuda.is_available():
        print(torch.cuda.get_device_name())
        for m, n, k in [(16, 16, 16), (1, 1024, 1024), (128, 512, 256), (500, 768, 768), (33, 65, 129)]:
            product("cuda", torch.bfloat16, m, n, k)
        product("cuda", torch.float32, 64, 64, 16)
        others()


if __name__ == "__main__":
    main()
