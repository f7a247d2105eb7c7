"""Checks the operator of template-pytorch, which must be installed, and times it beside eager PyTorch."""

import timeit

import torch
from my_op import swiglu
from torch import Tensor
from triton.testing import do_bench


def eager(gate: Tensor, up: Tensor) -> Tensor:
    return torch.nn.functional.silu(gate) * up


def report(device: str, rows: int) -> None:
    gate, up = torch.randn(2, rows, 14336, dtype=torch.bfloat16, device=device)
    torch.testing.assert_close(swiglu(gate, up), eager(gate.float(), up.float()).bfloat16())
    works = [lambda: swiglu(gate, up), lambda: eager(gate, up)]
    if device == "cuda":
        ours, theirs = (do_bench(work, return_mode="median") for work in works)
    else:
        ours, theirs = (min(timeit.repeat(work, number=1, repeat=30)) * 1e3 for work in works)
    speed = 3 * gate.nbytes / ours / 1e6
    print(f"{device}, {rows} x 14336: {ours:.3f} ms, {speed:.0f} GB/s, {theirs / ours:.2f} x eager PyTorch")


if __name__ == "__main__":
    report("cpu", 1024)
    if torch.cuda.is_available():
        report("cuda", 4096)
