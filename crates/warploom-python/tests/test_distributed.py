import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

EXAMPLES = pytest.mark.parametrize("example", ["tensor_parallel_mlp.py", "sharded_attention.py"])


def torchrun(example, processes, device):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}", Path(__file__).parents[1] / "examples" / example]
    loopback = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    options = {"env": os.environ | loopback, "capture_output": True, "text": True, "timeout": 200}
    finished = subprocess.run([*command, f"--device={device}"], check=False, **options)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


@EXAMPLES
def test_two_processes(example, device):
    backend = "nccl" if device == "cuda" and torch.cuda.device_count() > 1 else "gloo"
    assert f"2 x {device} by {backend}" in torchrun(example, 2, device)


@EXAMPLES
def test_nccl_on_one_card(example, card):
    assert "1 x cuda by nccl" in torchrun(example, 1, card)
