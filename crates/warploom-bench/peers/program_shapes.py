"""Seeded samples of shapes for the block programs. A job is a program's name and its sizes, such as `softmax 64 197`."""

from collections.abc import Callable
from math import prod
from random import Random
from typing import NamedTuple

Sizes = tuple[int, ...]


class Model(NamedTuple):
    hidden: int
    mlp: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int


ROTARY = {
    "Llama 2 7B": Model(4096, 11008, 32, 32, 128, 32000),
    "Llama 2 13B": Model(5120, 13824, 40, 40, 128, 32000),
    "Llama 3.2 1B": Model(2048, 8192, 32, 8, 64, 128256),
    "Llama 3.2 3B": Model(3072, 8192, 24, 8, 128, 128256),
    "Llama 3.1 8B": Model(4096, 14336, 32, 8, 128, 128256),
    "Llama 3.1 70B": Model(8192, 28672, 64, 8, 128, 128256),
    "Qwen2.5 0.5B": Model(896, 4864, 14, 2, 64, 151936),
    "Qwen2.5 1.5B": Model(1536, 8960, 12, 2, 128, 151936),
    "Qwen2.5 7B": Model(3584, 18944, 28, 4, 128, 152064),
    "Qwen3 4B": Model(2560, 9728, 32, 8, 128, 151936),
    "Gemma 2 2B": Model(2304, 9216, 8, 4, 256, 256000),
    "Gemma 2 9B": Model(3584, 14336, 16, 8, 256, 256000),
    "Phi-3 mini": Model(3072, 8192, 32, 32, 96, 32064),
}
MODELS = ROTARY | {
    "GPT-2": Model(768, 3072, 12, 12, 64, 50257),
    "GPT-2 medium": Model(1024, 4096, 16, 16, 64, 50257),
    "GPT-2 XL": Model(1600, 6400, 25, 25, 64, 50257),
    "BERT base": Model(768, 3072, 12, 12, 64, 30522),
    "Whisper large v2": Model(1280, 5120, 20, 20, 64, 51865),
    "ViT-L/16": Model(1024, 4096, 16, 16, 64, 1000),
}

TOKENS = (4, 16, 37, 64, 128, 197, 256, 512, 777, 1024, 1500, 2048, 3001, 4096, 8192, 12345, 16384)
CONTEXTS = (128, 197, 256, 512, 577, 1024, 1500, 2048, 3001, 4096, 8192, 16384)
BATCHES = (1, 1, 2, 4, 8, 16, 32)

# Squares, multigrid's levels, the grids of ERA5, OISST, MOM6, HRRR, SRTM and ETOPO, and video frames.
GRIDS = [(side, side) for side in (256, 512, 513, 1000, 1024, 2048, 2049, 3000, 4096, 4097, 8192, 10000)] + [
    (181, 360),
    (721, 1440),
    (720, 1440),
    (1080, 1440),
    (1059, 1799),
    (1801, 3600),
    (3601, 3601),
    (5400, 10800),
    (1080, 1920),
    (2160, 3840),
    (4320, 7680),
]


class Machine(NamedTuple):
    element_bytes: int
    bytes_per_second: float
    flops: float
    most_tensor_bytes: int
    most_seconds: float


MACHINES = {"cuda": Machine(2, 2.5e12, 500e12, 10**9, 5e-3), "cpu": Machine(4, 10e9, 80e9, 100 << 20, 50e-3)}


def parse(job: str) -> tuple[str, Sizes]:
    name, *words = job.split()
    return name, tuple(map(int, words))


def text(name: str, sizes: Sizes) -> str:
    return " ".join([name, *map(str, sizes)])


def model(random: Random, models: dict[str, Model] = MODELS) -> Model:
    return random.choice(list(models.values()))


def add(random: Random) -> Sizes:
    b, m, n = random.choice(BATCHES), random.choice(TOKENS), model(random).hidden
    # A residual, a bias, an embedding of positions, a shift for each sample, and one for each token.
    return b, m, n, *random.choice([(b, m, n), (1, 1, n), (1, m, n), (b, 1, n), (b, m, 1)])


def scores(random: Random) -> Sizes:
    return model(random).heads * random.choice(TOKENS), random.choice(CONTEXTS)


def logits(random: Random) -> Sizes:
    return random.choice(TOKENS), random.choice([m.vocabulary for m in MODELS.values() if m.vocabulary > 16384])


def rms_norm(random: Random) -> Sizes:
    return random.choice(TOKENS), model(random).hidden


def rope(random: Random) -> Sizes:
    m = model(random, ROTARY)
    return random.choice(TOKENS), random.choice([m.heads, m.heads, m.kv_heads]), m.head_size


def layers(m: Model) -> list[Sizes]:
    """The outputs and inputs of a model's linear layers."""
    qkv = (m.heads + 2 * m.kv_heads) * m.head_size
    return [(qkv, m.hidden), (m.hidden, m.heads * m.head_size), (m.mlp, m.hidden), (m.hidden, m.mlp)]


def matmul(random: Random) -> Sizes:
    return random.choice(TOKENS), *random.choice(layers(model(random)))


def attention(random: Random) -> Sizes:
    m = random.choice([m for m in MODELS.values() if m.head_size in (64, 128)])
    return random.choice(BATCHES), m.heads, random.choice(CONTEXTS), m.head_size


def int4_gemv(random: Random) -> Sizes:
    m = model(random, ROTARY)
    return random.choice([*layers(m), (2 * m.mlp, m.hidden), (m.vocabulary, m.hidden)])


def stencil(random: Random) -> Sizes:
    return random.choice(GRIDS)


# How each program's shapes are drawn, and how many in each way.
DRAWS: dict[str, list[tuple[Callable[[Random], Sizes], int]]] = {
    "add": [(add, 8)],
    "softmax": [(scores, 6), (logits, 2)],
    "rms_norm": [(rms_norm, 8)],
    "rope": [(rope, 8)],
    "matmul": [(matmul, 8)],
    "attention": [(attention, 8)],
    "int4_gemv": [(int4_gemv, 8)],
    "stencil": [(stencil, 8)],
}

LARGE: dict[str, list[Sizes]] = {
    "add": [(8, 2048, 4096, 8, 2048, 4096), (4, 4096, 4096, 1, 1, 4096)],
    "softmax": [(524288, 256), (131072, 1024), (32768, 4096), (8192, 16384)],
    "rms_norm": [(65536, 768), (16384, 4096), (4096, 16384)],
    "rope": [(16384, 64, 128), (65536, 32, 64)],
    "matmul": [],
    "attention": [],
    "int4_gemv": [(152064, 3584), (128256, 8192)],
    "stencil": [(4096, 4096), (4320, 7680)],
}


def cost(name: str, sizes: Sizes, element: int) -> tuple[list[int], int]:
    """The bytes of each large read or write, and the arithmetic where it may be the bound."""
    match name, sizes:
        case "add", _:
            return [4 * prod(sizes[:3])] * 2 + [4 * prod(sizes[3:])], 0
        case "matmul", (m, n, k):
            return [element * m * k, element * n * k, element * m * n], 2 * m * n * k
        case "attention", (_, _, tokens, _):
            return [element * prod(sizes)] * 4, 2 * tokens * prod(sizes)
        case "int4_gemv", (n, k):
            return [n * k // 2, element * n * k // 128], 2 * n * k
        case "stencil", _:
            return [8 * prod(sizes)] * 2, 0
        case _:
            return [element * prod(sizes)] * (4 if name == "rms_norm" else 2), 0


def sample(name: str, seed: int, device: str) -> list[str]:
    """Eight distinct jobs. Many are drawn and ranked by cost, and one is taken from each band, to span the range."""
    random, machine = Random(f"{name} {seed} {device}"), MACHINES[device]
    jobs = []
    for draw, count in DRAWS[name]:
        seconds = {}
        for sizes in (draw(random) for _ in range(500)):
            moved, arithmetic = cost(name, sizes, machine.element_bytes)
            estimate = max(sum(moved) / machine.bytes_per_second, arithmetic / machine.flops)
            if max(moved) < machine.most_tensor_bytes and estimate < machine.most_seconds:
                seconds[sizes] = estimate
        ranked = sorted(seconds, key=seconds.__getitem__)
        for band in range(count):
            jobs.append(
                text(name, random.choice(ranked[band * len(ranked) // count : (band + 1) * len(ranked) // count]))
            )
    return jobs


def large(name: str) -> list[str]:
    """Jobs that move 256 MB to 1 GB on a GPU, to compare with a copy. A program bound by arithmetic has none."""
    return [text(name, sizes) for sizes in LARGE[name]]
