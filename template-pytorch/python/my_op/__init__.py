import torch

from . import _native


@torch.library.custom_op("my_op::swiglu", mutates_args=())
def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return _native.swiglu(gate, up)


swiglu.register_fake(lambda gate, up: gate.new_empty(gate.shape))
