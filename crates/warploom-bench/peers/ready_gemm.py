"""Checks the ready GEMM on a seeded sample of shapes, and times it beside PyTorch, which calls cuBLAS.

    python3 ready_gemm.py libwarploom_ctypes.so report 2 [family ...]   a table, and each family's mean and worst case
    python3 ready_gemm.py libwarploom_ctypes.so sweep 1 [family ...]    the times of many plans, for fit_planner.py
    python3 ready_gemm.py libwarploom_ctypes.so first ROWS ...          the time of a process's first product

Times are medians of CUDA graph replays, over enough copies of the operands to overflow the L2 cache. To plot a
report, pipe it to `cargo run -p warploom-bench --bin plot gemm-cuda PyTorch`.
"""

import ctypes
import functools
import json
import random
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from gemm_shapes import Shape, sample
from replays import WORKING_SET, call, microseconds, stream
from torch import Tensor
from torch.nn import functional

TYPES = ["bf16", "f16", "e4m3", "int4"]
CHOICE, LIST, TUNE = -1, -2, -3


@functools.lru_cache(1)
def int4_weights(n: int, k: int, copies: int) -> Tensor:
    weights = torch.randn(n, k, device="cuda").bfloat16().cpu()
    call("pack", *map(ctypes.c_size_t, (weights.data_ptr(), k, n, copies)))
    return weights.cuda().view(k, n).T.contiguous()


class Product:
    """Copies of one shape's operands."""

    def __init__(self, shape: Shape, most_copies: int) -> None:
        self.shape, m, n, k = shape, shape.m, shape.n, shape.k
        self.is_grouped = shape.family == "grouped"
        result = torch.float16 if shape.types == "f16" else torch.bfloat16
        operand = torch.float8_e4m3fn if shape.types == "e4m3" else result
        batch = [shape.count] if shape.count > 1 else []
        own = [] if self.is_grouped else batch
        size = (shape.count * n * k + (m * k + m * n) * (own or [1])[0]) * operand.itemsize
        self.copies = 6 if shape.types == "int4" else min(-(-WORKING_SET // size), most_copies)

        def randoms(kind: torch.dtype, *extents: int) -> Sequence[Tensor]:
            return list(torch.randn(self.copies, *extents, device="cuda", dtype=result).to(kind))

        self.a, self.d = (
            randoms(operand, *own, m, k),
            randoms(result, *own, m, n // 2 if shape.option == "swiglu" else n),
        )
        if shape.types == "int4":
            self.b: Sequence[Tensor] = [int4_weights(n, k, self.copies).clone().T for _ in range(self.copies)]
        elif shape.b_is_row_major:
            self.b = randoms(operand, *batch, k, n)
        else:
            self.b = [b.mT for b in randoms(operand, *batch, n, k)]
        self.c = randoms(result, m, n) if shape.option == "residual" else []
        self.sizes = torch.randint(shape.count, (m,), device="cuda").bincount(minlength=shape.count).int()
        self.ends = self.sizes.cumsum(0).int()
        extents = {"tensor": [(1, 1)] * 2, "row": [(m, 1), (n, 1)], "block": [(m, k // 128), (n // 128, k // 128)]}
        self.scales = [0.5 + torch.rand(pair, device="cuda") for pair in extents.get(shape.option, [])]
        # cuBLAS takes the blocks of A's scales column-major.
        self.peer_scales = [self.scales[0].T.contiguous().T, self.scales[1].T] if self.scales else []

    def ours(self, plan: int, copy: int) -> str:
        shape = self.shape
        scales = [(x.data_ptr(), *x.shape) for x in self.scales] or [(0, 0, 0)] * 2
        words = [TYPES.index(shape.types), shape.m, shape.n, shape.k, shape.count, shape.b_is_row_major]
        words += [self.a[copy].data_ptr(), copy if shape.types == "int4" else self.b[copy].data_ptr()]
        words += [self.d[copy].data_ptr(), self.is_grouped * self.sizes.data_ptr()]
        words += [self.c[copy].data_ptr() if self.c else 0, {"gelu": 1, "swiglu": 2}.get(shape.option, 0)]
        return call("gemm", (ctypes.c_ssize_t * 19)(*words, *scales[0], *scales[1], plan), stream())

    def peer(self, copy: int) -> Tensor:
        a, b, d = self.a[copy], self.b[copy], self.d[copy]
        if self.is_grouped:
            return torch._grouped_mm(a, b, offs=self.ends)
        if self.scales:
            return torch._scaled_mm(a, b, *self.peer_scales, out_dtype=d.dtype, use_fast_accum=False, out=d)
        if self.shape.option == "residual":
            return torch.addmm(self.c[copy], a, b, out=d)
        if self.shape.option == "gelu":
            return functional.gelu(a @ b)
        if self.shape.option == "swiglu":
            gate, up = (a @ b).chunk(2, 1)
            return functional.silu(gate) * up
        return torch.matmul(a, b, out=d)

    @functools.cached_property
    def exact(self) -> Tensor:
        """The result in f32, for a sample of up to about 256 rows."""
        step = self.shape.m // 256 + 1
        a, b = self.a[0].float(), self.b[0]
        if self.is_grouped:
            parts = zip(a.split(self.sizes.tolist()), b, strict=True)
            return torch.cat([part.bfloat16() @ expert for part, expert in parts]).float()[::step]
        b = b.float()
        if self.scales:
            of_a, of_b = (x.repeat_interleave(self.shape.k // x.shape[1], 1) for x in self.scales)
            a, b = a * of_a, b * of_b.repeat_interleave(self.shape.n // of_b.shape[0], 0).T
        x = a[..., ::step, :] @ b + (self.c[0][::step] if self.c else 0)
        if self.shape.option == "swiglu":
            return functional.silu(x[:, ::2]) * x[:, 1::2]
        return functional.gelu(x) if self.shape.option == "gelu" else x

    def error(self, result: Tensor) -> float:
        return float((result[..., :: self.shape.m // 256 + 1, :] - self.exact).norm() / self.exact.norm())

    def check(self, plan: int) -> float:
        self.d[0].fill_(float("nan"))
        self.ours(plan, 0)
        error = self.error(self.d[0])
        if not (error < 0.003 and self.d[0].isnan().sum() == 0):
            raise RuntimeError(f"{self.shape}: plan {plan} has a relative error of {error}")
        return error

    def microseconds(self, works: Sequence[Callable[[int], object]], rounds: int) -> list[float]:
        is_long = self.shape.m * self.shape.n * self.shape.k > 1e11
        return microseconds(works, self.copies, 2 if is_long else 8, rounds)

    def has_peer(self) -> bool:
        try:
            self.peer(0)
        except (RuntimeError, ValueError) as error:
            print(f"{self.shape}: PyTorch refuses it: {str(error)[:100]}", file=sys.stderr)
            return False
        return True


def report(shapes: list[Shape]) -> None:
    ratios: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for shape in shapes:
        product = Product(shape, 4000)
        if not product.has_peer():
            continue
        product.ours(TUNE, 0)
        errors = f"error {product.check(CHOICE):.5f}"
        if product.scales:
            errors += f", the peer's {product.error(product.peer(0)):.5f}"
        product.check(0)
        works = [functools.partial(product.ours, plan) for plan in (CHOICE, 0)]
        peer, ours, tuned = product.microseconds([product.peer, *works], 11)
        print(f"{shape.family:22}\t{peer / ours:.3f}\t{shape!s:42}{ours:9.1f} us, tuned {peer / tuned:.3f}, {errors}")
        ratios[shape.family].append((peer / ours, peer / tuned))
        if shape.types in ("bf16", "f16") and shape.family not in ("grouped", "epilogues"):
            ratios["bf16 and f16"].append((peer / ours, peer / tuned))
    for family, pairs in ratios.items():
        planned, timed = (f"{statistics.geometric_mean(x):.3f} (worst {min(x):.3f})" for x in zip(*pairs, strict=True))
        print(f"{family}, {len(pairs)} shapes: {planned}; tuned {timed}")


def sweep(shapes: list[Shape]) -> None:
    for shape in shapes:
        product = Product(shape, 32)
        plans = product.ours(LIST, 0).splitlines()
        best, others = (8, 8) if shape.m * shape.n * shape.k > 1e11 else (20, 20)
        rest = range(best, min(len(plans), 200))
        chosen = [*range(min(best, len(plans))), *random.sample(rest, min(others, len(rest)))]
        for plan in chosen:
            product.check(plan)
        works = [functools.partial(product.ours, plan) for plan in chosen]
        times = product.microseconds([*works, product.peer] if product.has_peer() else works, 3)
        timed = [[plans[plan], times[index]] for index, plan in enumerate(chosen)]
        print(json.dumps({"shape": vars(shape), "peer": times[len(chosen) :], "plans": timed}), flush=True)


def first() -> None:
    """Each size takes another variant, which the driver must compile."""
    products = [Product(Shape("", "bf16", int(m), 4096, 4096), 1) for m in sys.argv[3:]]
    works = [(f"{product.shape}", functools.partial(product.ours, CHOICE)) for product in products]
    for name, work in [*works, ("PyTorch", functools.partial(Product.peer, products[0]))]:
        torch.cuda.synchronize()
        start = time.perf_counter()
        work(0)
        torch.cuda.synchronize()
        print(f"the first product of {name}: {time.perf_counter() - start:.2f} s")


def main() -> None:
    print(torch.cuda.get_device_name(), file=sys.stderr)
    torch.manual_seed(0)
    random.seed(0)
    with torch.cuda.stream(torch.cuda.Stream()):
        if sys.argv[2] == "first":
            return first()
        shapes = [shape for shape in sample(int(sys.argv[3])) if shape.family.startswith(tuple(sys.argv[4:] or [""]))]
        {"report": report, "sweep": sweep}[sys.argv[2]](shapes)


if __name__ == "__main__":
    main()
