"""Compiles the Triton programs on all cores, and times them on the card."""

import ctypes
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from statistics import median
from typing import Any

import torch
import torch_programs
import triton
import triton_products
import triton_programs
from program_shapes import parse
from torch import Tensor
from triton.backends.nvidia.driver import CudaLauncher
from triton_launch import Configuration, Launch

# Neither changes the machine code. Without them, the cache is many times as large.
os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
os.environ["TRITON_STORE_BINARY_ONLY"] = "1"

# The slowest to compile come first, so that no core is left working alone at the end.
PROGRAMS: dict[str, Callable[..., Iterator[Configuration]]] = {
    "attention": triton_products.attention,
    "matmul": triton_products.matmul,
    "int4_gemv": triton_products.int4_gemv,
    "softmax": triton_programs.softmax,
    "rms_norm": triton_programs.rms_norm,
    "rope": triton_programs.rope,
    "stencil": triton_programs.stencil,
    "add": triton_programs.add,
}


def version() -> str:
    return f"Triton {triton.__version__}, PyTorch {torch.__version__}, {torch.cuda.get_device_name()}"


def forms(name: str, operands: list[Tensor]) -> torch_programs.Forms:
    def run(configuration: Configuration) -> Tensor:
        for launch in configuration:
            launch.run()
        return operands[0]

    return {" + ".join(map(str, each)): partial(run, each) for each in PROGRAMS[name](*operands)}


@dataclass
class CompilingDriver:
    """All that compiling asks of Triton's driver. The real one would open a CUDA context in every worker."""

    target: Any

    def get_current_target(self) -> Any:
        return self.target

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, _: int) -> int:
        return 0


@cache
def launches(job: str) -> list[Launch]:
    """Every launch that tuning a job tries, on tensors that have no memory."""
    name, sizes = parse(job)
    operands = torch_programs.tensors(name, sizes, torch.bfloat16, "meta")
    return [launch for configuration in PROGRAMS[name](*operands) for launch in configuration]


def compile_launch(target: Any, job: str, index: int) -> None:
    triton.runtime.driver.set_active(CompilingDriver(target))
    kernel = launches(job)[index].compile()
    # Each signature has a launcher in C, which is cached too.
    CudaLauncher(kernel.src, kernel.metadata)


def prepare(jobs: list[str]) -> None:
    """Fills Triton's disk cache with every configuration of `jobs`."""
    jobs = sorted(jobs, key=lambda job: list(PROGRAMS).index(parse(job)[0]))
    distinct = {launch.key(): (job, index) for job in jobs for index, launch in enumerate(launches(job))}
    target = triton.runtime.driver.active.get_current_target()
    # A process that has opened CUDA cannot be forked, so a fresh one imports everything once, and forks the workers.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "triton"])
    with ProcessPoolExecutor(mp_context=context) as pool:
        for future in [pool.submit(compile_launch, target, *task) for task in distinct.values()]:
            future.result()


def seconds(work: Callable[[], object]) -> float:
    """The median of 27 runs between events. As in warploom's tuner, a memset of four times the L2 cache precedes each."""
    filler = torch.empty(4 * torch.cuda.get_device_properties().L2_cache_size, dtype=torch.int8, device="cuda")
    memset = ctypes.CDLL("libcuda.so.1").cuMemsetD8Async
    memset.argtypes = [ctypes.c_uint64, ctypes.c_uint8, ctypes.c_size_t, ctypes.c_void_p]
    flush = partial(memset, filler.data_ptr(), 0, len(filler), torch.cuda.current_stream().cuda_stream)
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(27)]
    # The card is kept busy until every run is queued, so that none of Python's time can fall between two events.
    for lead in (64, 256, 768):
        for _ in range(lead):
            flush()
        begun = torch.cuda.Event()
        begun.record()
        for start, end in events:
            flush()
            start.record()
            work()
            end.record()
        queued_in_time = not begun.query()
        torch.cuda.synchronize()
        if queued_in_time:
            return float(median(start.elapsed_time(end) for start, end in events)) / 1e3
    raise RuntimeError("the card ran ahead of the launches, so their times would include Python's")
