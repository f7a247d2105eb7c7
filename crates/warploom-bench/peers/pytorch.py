"""Times PyTorch for the GPU benchmark.

Each line of input is a job, such as `transpose float16 4096 768`. The reply is the seconds of one run of it.
"""

import sys
from collections.abc import Callable
from functools import lru_cache

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

BACKENDS = {"flash": SDPBackend.FLASH_ATTENTION, "cudnn": SDPBackend.CUDNN_ATTENTION}


@lru_cache(maxsize=2)
def prepare(job: str) -> Callable[[], object]:
    operation, element, *words = job.split()
    sizes = [int(word) for word in words]

    def random(*shape: int) -> torch.Tensor:
        limit = 127 if element == "int8" else 2
        return ((2 * torch.rand(shape, device="cuda") - 1) * limit).to(getattr(torch, element))

    if operation in BACKENDS:
        heads, tokens, size, causal = sizes
        q, k, v = (random(4, heads // 4, tokens, size) for _ in range(3))

        def attend() -> object:
            with sdpa_kernel(BACKENDS[operation]):
                return functional.scaled_dot_product_attention(q, k, v, is_causal=bool(causal))

        return attend

    if operation == "convolution":
        images, side, channels, stride = sizes
        # Both lie channels last, and cuDNN times its algorithms at the first call.
        pixels, filters = (random(n, k, k, channels).permute(0, 3, 1, 2) for n, k in [(images, side), (channels, 3)])
        torch.backends.cudnn.benchmark = True
        return lambda: functional.conv2d(pixels, filters, stride=stride, padding=1)

    rows, columns = sizes
    x, y = random(rows, columns), random(columns, rows)
    return lambda: y.copy_(x.T)


def main() -> None:
    flush = torch.empty(256 << 20, dtype=torch.int8, device="cuda")
    print(torch.__version__, flush=True)
    for job in sys.stdin:
        work = prepare(job)
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # This clears the L2 cache, and keeps the card busy while Python queues the launch.
        for _ in range(6):
            flush.zero_()
        start.record()
        work()
        end.record()
        end.synchronize()
        print(start.elapsed_time(end) / 1e3, flush=True)


main()
