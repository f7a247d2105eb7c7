"""Launches of Triton kernels as values, so that they can be compiled apart from their tensors, and then timed."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor
from triton.tools.tensor_descriptor import TensorDescriptor


@dataclass
class Launch:
    kernel: Any
    grid: Any
    arguments: tuple[object, ...]
    constants: dict[str, object]

    def run(self) -> None:
        self.kernel[self.grid](*self.arguments, **self.constants)

    def compile(self) -> Any:
        return self.kernel.warmup(*self.arguments, grid=self.grid, **self.constants)

    def key(self) -> str:
        """Launches with one key share a compilation. Triton specialises an integer that is 1 or a multiple of 16."""

        def kind(argument: object, specialised: bool) -> object:
            if isinstance(argument, TensorDescriptor):
                return argument.block_shape
            if isinstance(argument, Tensor):
                return argument.dtype
            return isinstance(argument, int) and specialised and (argument == 1, argument % 16 == 0)

        kinds = [kind(a, not p.do_not_specialize) for a, p in zip(self.arguments, self.kernel.params, strict=False)]
        return f"{self.kernel.__name__} {kinds} {self.constants}"

    def __str__(self) -> str:
        return " ".join([self.kernel.__name__, *(f"{name}={value}" for name, value in self.constants.items())])


# One way to run a job: its launches, in order.
Configuration = list[Launch]


def launch(kernel: Any, grid: Any, *arguments: object, **constants: object) -> Configuration:
    return [Launch(kernel, grid, arguments, constants)]
