"""Llama's MLP, with its inner features divided among the processes.

torchrun --standalone --nproc-per-node 2 tensor_parallel_mlp.py
"""

import torch
import torch.distributed as dist
import warploom
from torch import Tensor
from world import check, joined


class ParallelMlp:
    def __init__(self, gate: Tensor, up: Tensor, down: Tensor) -> None:
        """Keeps this process's share of the weights, which are of [outputs, inputs] as in `torch.nn.Linear`."""
        rank, ranks = dist.get_rank(), dist.get_world_size()
        # The fused SwiGLU takes a row of the gate and one of the up projection in turn.
        self.gate_and_up = torch.stack([gate, up], dim=1).tensor_split(ranks)[rank].flatten(0, 1).clone()
        self.down = down.tensor_split(ranks, dim=1)[rank].contiguous()

    def __call__(self, x: Tensor) -> Tensor:
        inner = warploom.matmul(x, self.gate_and_up.T, activation="swiglu")
        # The shares are summed before they are rounded.
        partial = warploom.matmul(inner, self.down.T, out_dtype=torch.float32)
        dist.all_reduce(partial)
        return partial.to(x.dtype)


def main(device: torch.device, tokens: int = 48, hidden: int = 512, inner: int = 1408) -> None:
    # Every process draws the same weights.
    torch.manual_seed(0)
    shapes = [(tokens, hidden), (inner, hidden), (inner, hidden), (hidden, inner)]
    x, gate, up, down = (torch.randn(shape).div(shape[1] ** 0.25).to(device, torch.bfloat16) for shape in shapes)
    result = ParallelMlp(gate, up, down)(x)

    x, gate, up, down = (tensor.float() for tensor in (x, gate, up, down))
    check("MLP", result, (torch.nn.functional.silu(x @ gate.T) * (x @ up.T)) @ down.T)


if __name__ == "__main__":
    with joined() as own:
        main(own)
