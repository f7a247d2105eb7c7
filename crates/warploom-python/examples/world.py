"""Joins the processes that torchrun has started."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist


@contextmanager
def joined() -> Iterator[torch.device]:
    """Gives this process's device. With a card for each process the backend is NCCL, and otherwise gloo on the CPU."""
    cards, has_own = torch.cuda.device_count(), torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    parser = argparse.ArgumentParser()
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cuda" if has_own else "cpu")
    device = torch.device(parser.parse_args().device)
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % cards)
        torch.cuda.set_device(device)
    # NCCL refuses processes that share a card.
    dist.init_process_group("nccl" if device.type == "cuda" and has_own else "gloo")
    try:
        yield device
    finally:
        dist.destroy_process_group()


def check(name: str, result: torch.Tensor, expected: torch.Tensor) -> None:
    """Fails unless this process's result is right to within bfloat16's rounding."""
    error = ((result.float() - expected).norm() / expected.norm()).item()
    if not error < 0.01:
        raise SystemExit(f"{name}: rank {dist.get_rank()} is wrong by {error:.2%}")
    if dist.get_rank() == 0:
        print(f"{name}: {dist.get_world_size()} x {result.device.type} by {dist.get_backend()}, error {error:.2%}")
