"""Checks the operator of docs/tutorials/pytorch.md, and times it beside eager PyTorch.

Its argument is the library that `cargo build --release -p warploom-bench --features cuda --example swiglu` makes.
"""

import ctypes
import sys
from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor
from triton.testing import do_bench


def load(path: str) -> Callable[[Tensor, Tensor], Tensor]:
    library = ctypes.CDLL(path)

    def swiglu(gate: Tensor, up: Tensor) -> Tensor:
        if (gate.shape, gate.device) != (up.shape, up.device) or {gate.dtype, up.dtype} != {torch.bfloat16}:
            raise ValueError("swiglu takes two bf16 tensors of one shape, on one device")
        if gate.numel() >= 2**31 or gate.device not in (torch.device("cpu"), torch.device("cuda:0")):
            raise ValueError("swiglu takes under 2^31 elements, on the CPU or the first card")
        tensors = [gate.contiguous(), up.contiguous(), gate.new_empty(gate.shape)]
        arguments = [*(ctypes.c_void_p(tensor.data_ptr()) for tensor in tensors), gate.numel()]
        if gate.is_cuda:
            arguments.append(ctypes.c_void_p(torch.cuda.current_stream(0).cuda_stream))
        function = library[f"swiglu_{gate.device.type}"]
        function.restype = ctypes.c_bool
        if gate.numel() and not function(*arguments):
            raise RuntimeError("the launch was refused")
        return tensors[2]

    operator = torch.library.custom_op("mine::swiglu", swiglu, mutates_args=())
    operator.register_fake(lambda gate, up: gate.new_empty(gate.shape))
    return cast(Callable[[Tensor, Tensor], Tensor], operator)


def eager(gate: Tensor, up: Tensor) -> Tensor:
    return torch.nn.functional.silu(gate) * up


def main() -> None:
    swiglu = load(sys.argv[1])
    for device, rows in [("cpu", 3), ("cuda", 4096)]:
        gate, up = torch.randn(2, rows, 14336, dtype=torch.bfloat16, device=device)
        expected = eager(gate.float(), up.float()).bfloat16()
        torch.testing.assert_close(swiglu(gate, up), expected)
        torch.testing.assert_close(swiglu(gate.T, up.T), expected.T)
        torch.testing.assert_close(torch.compile(swiglu, fullgraph=True, backend="aot_eager")(gate, up), expected)
        torch.library.opcheck(swiglu, (gate, up))

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        replayed = swiglu(gate, up)
    graph.replay()
    torch.testing.assert_close(replayed, expected)

    ours, theirs = (do_bench(lambda run=run: run(gate, up), return_mode="median") for run in (swiglu, eager))
    print(f"swiglu 4096 x 14336: {3 * gate.nbytes / ours / 1e6:.0f} GB/s, {theirs / ours:.2f} x eager PyTorch")


if __name__ == "__main__":
    main()
