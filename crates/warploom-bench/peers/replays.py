"""Times work on a card by replays of CUDA graphs, and calls the library that warploom-ctypes builds."""

import ctypes
import statistics
import sys
from collections.abc import Callable, Sequence

import torch

# More than any L2 cache holds.
WORKING_SET = 150_000_000

library = ctypes.CDLL(sys.argv[1])


def call(name: str, *arguments: object) -> str:
    function = getattr(library, name)
    function.restype = ctypes.c_char_p
    reply: bytes = function(*arguments)
    if reply.startswith(b"error"):
        raise RuntimeError(reply.decode())
    return reply.decode()


def stream() -> ctypes.c_void_p:
    return ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)


def microseconds(works: Sequence[Callable[[int], object]], copies: int, calls: int, rounds: int) -> list[float]:
    """Each work takes the number of a copy of its operands. They take turns, so they share the card's changes of clock."""
    calls, graphs = max(copies, calls), []
    for work in works:
        work(0)
        graphs.append(torch.cuda.CUDAGraph())
        graphs[-1].capture_begin()
        for index in range(calls):
            work(index % copies)
        graphs[-1].capture_end()
    filler, marks = torch.empty(WORKING_SET, dtype=torch.uint8, device="cuda"), []
    for graph in graphs * (rounds + 1):
        marks.append([torch.cuda.Event(enable_timing=True) for _ in range(2)])
        # This empties the cache, and keeps the card busy until the graph is queued.
        filler.max()
        marks[-1][0].record()
        graph.replay()
        marks[-1][1].record()
    torch.cuda.synchronize()
    times = [start.elapsed_time(end) * 1e3 / calls for start, end in marks[len(works) :]]
    return [statistics.median(times[index :: len(works)]) for index in range(len(works))]
