"""Times the peers of the block programs: Triton with the argument `cuda`, and eager PyTorch with `cpu`.

The first line of output gives the versions. After it, each line of input is a request, and has one line of reply.

    sample NAME SEED      eight jobs, separated by `;`
    large NAME            the large jobs, to compare with a copy
    prepare JOB;JOB;...   `ok`, once all that they need is compiled
    time JOB              the seconds of one run, and the configuration that was fastest
    threads N             `ok`, once PyTorch uses that many

Every configuration is checked before it is timed. A wrong result or request ends the process with its cause.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

import program_shapes
import torch
import torch_programs
from torch import Tensor

# An element may be wrong by this much of its own size and its row's.
TOLERANCES = {torch.bfloat16: 2**-6, torch.float32: 2**-11, torch.float64: 2**-44}


@dataclass
class Peer:
    device: str
    element: torch.dtype
    version: str
    forms: Callable[[str, list[Tensor]], torch_programs.Forms]
    prepare: Callable[[list[str]], None]
    seconds: Callable[[Callable[[], object]], float]


def cpu_seconds(work: Callable[[], object]) -> float:
    """After a warm-up, the best of the runs that begin within 0.15 s, and of two at least."""
    work()
    times: list[float] = []
    deadline = perf_counter() + 0.15
    while (start := perf_counter()) < deadline or len(times) < 2:
        work()
        times.append(perf_counter() - start)
    return min(times)


def peer_of(device: str) -> Peer:
    if device == "cpu":
        version = f"PyTorch {torch.__version__}, {torch.backends.cpu.get_cpu_capability()}"
        return Peer(device, torch.float32, version, torch_programs.forms, lambda _: None, cpu_seconds)
    # PyTorch's builds for CPUs come without Triton.
    import triton_peer as gpu

    return Peer(device, torch.bfloat16, gpu.version(), gpu.forms, gpu.prepare, gpu.seconds)


class Job:
    """A job's tensors, and the forms that run it, all of them checked."""

    def __init__(self, peer: Peer, text: str) -> None:
        name, sizes = program_shapes.parse(text)
        torch.manual_seed(0)
        operands = torch_programs.tensors(name, sizes, peer.element, peer.device)
        self.peer, self.text = peer, text
        self.written = operands[: torch_programs.written(name)]
        self.initial = [tensor.clone() for tensor in self.written]
        self.forms = peer.forms(name, operands)
        self.fastest_by_threads: dict[int, str] = {}
        self.check(torch_programs.reference(name, operands))

    def restore(self) -> None:
        for tensor, initial in zip(self.written, self.initial, strict=True):
            tensor.copy_(initial)

    def check(self, expected: list[Tensor]) -> None:
        sizes = [want.abs() + want.square().mean(-1, keepdim=True).sqrt() for want in expected]
        for description, form in self.forms.items():
            self.restore()
            for got, want, size in zip([form(), *self.written[1:]], expected, sizes, strict=True):
                error = float((got - want).abs_().div_(size).max())
                if not error <= TOLERANCES[got.dtype]:
                    raise RuntimeError(f"{self.text}: {description} has a relative error of {error}")

    def seconds(self, description: str) -> float:
        self.restore()
        return self.peer.seconds(self.forms[description])

    def fastest(self) -> str:
        threads = torch.get_num_threads()
        if threads not in self.fastest_by_threads:
            # The leaders are timed again, so that one lucky reading does not decide.
            leaders = sorted(self.forms, key=self.seconds)[:3] if len(self.forms) > 3 else list(self.forms)
            self.fastest_by_threads[threads] = min(leaders, key=self.seconds) if len(leaders) > 1 else leaders[0]
        return self.fastest_by_threads[threads]


class Server:
    def __init__(self, peer: Peer) -> None:
        self.peer = peer
        self.job: Job | None = None

    def time(self, text: str) -> str:
        if self.job is None or self.job.text != text:
            # The old tensors go before the new ones come.
            self.job = None
            self.job = Job(self.peer, text)
        fastest = self.job.fastest()
        return f"{self.job.seconds(fastest):.6e} {fastest}"

    def reply(self, request: str) -> str:
        match request.split():
            case ["sample", name, seed]:
                return ";".join(program_shapes.sample(name, int(seed), self.peer.device))
            case ["large", name]:
                return ";".join(program_shapes.large(name))
            case ["prepare", *words]:
                self.peer.prepare([job for job in " ".join(words).split(";") if job.strip()])
                return "ok"
            case ["time", *words]:
                return self.time(" ".join(words))
            case ["threads", count]:
                torch.set_num_threads(int(count))
                return "ok"
        raise ValueError(f"not a request: {request!r}")


def main() -> None:
    if sys.argv[1:] not in (["cuda"], ["cpu"]):
        sys.exit("usage: programs.py cuda|cpu")
    server = Server(peer_of(sys.argv[1]))
    print(server.peer.version, flush=True)
    for request in sys.stdin:
        print(server.reply(request), flush=True)


if __name__ == "__main__":
    main()
