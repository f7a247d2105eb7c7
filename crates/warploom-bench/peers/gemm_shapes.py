"""Seeded samples of the products that models run."""

import random
from dataclasses import dataclass

# The hidden, feed-forward and key widths of GPT-2, BERT-large, Llama 3.2 1B, Gemma 2 2B, Phi-3 mini, Qwen2.5 7B,
# Llama 2 7B, Llama 3 8B, Qwen2.5 14B and Llama 3 70B.
MODELS = [
    (768, 3072, 768),
    (1024, 4096, 1024),
    (2048, 8192, 512),
    (2304, 9216, 1024),
    (3072, 8192, 3072),
    (3584, 18944, 512),
    (4096, 11008, 4096),
    (4096, 14336, 1024),
    (5120, 13824, 1024),
    (8192, 28672, 1024),
]

# The experts, and the hidden and expert widths, of Mixtral 8x7B, Qwen3 30B, DeepSeek-V2 Lite, OLMoE and Qwen2 57B.
MIXTURES = [(8, 4096, 14336), (128, 2048, 768), (64, 2048, 1408), (64, 2048, 1024), (64, 3584, 2560)]

LARGE_WEIGHTS = [(14336, 4096), (4096, 14336), (18944, 3584), (28672, 4096), (8192, 28672)]


@dataclass(frozen=True)
class Shape:
    family: str
    types: str
    m: int
    n: int
    k: int
    count: int = 1
    b_is_row_major: bool = False
    # The scales of FP8, or the epilogue.
    option: str = ""

    def __str__(self) -> str:
        count = f"{self.count} x " if self.count > 1 else ""
        return (
            f"{self.types} {count}{self.m} x {self.n} x {self.k} {'rr' if self.b_is_row_major else 'rc'} {self.option}"
        )


def rows(draw: random.Random, least: float, most: float) -> int:
    """Servers pad some batches to a power of two, and not others."""
    power = draw.uniform(least, most)
    return int(2 ** round(power) if draw.random() < 0.5 else 2**power)


def layer(draw: random.Random) -> tuple[int, int]:
    hidden, inner, keys = draw.choice(MODELS)
    return draw.choice([(hidden + 2 * keys, hidden), (hidden, hidden), (inner, hidden), (hidden, inner)])


def sample(seed: int) -> list[Shape]:
    draw, shapes = random.Random(seed), []

    def half() -> str:
        return draw.choice(["bf16", "bf16", "f16"])

    for family, least, most in [("1 to 64 rows", 0, 6), ("64 to 1,024 rows", 6, 10), ("1,024 to 16,384 rows", 10, 14)]:
        shapes += [Shape(family, half(), rows(draw, least, most), *layer(draw)) for _ in range(16)]
    for step in range(12):
        side = 64 * round(2 ** (1 + (step + draw.random()) / 2))
        shapes.append(Shape("squares", half(), side, side, side, 1, draw.random() < 0.5))
    for side in [32, 32, 48, 64, 64, 96, 128, 128, 192, 256, 512, 1024]:
        k = draw.choice([side, side, min(side, 64)])
        count = max(4, int(2 ** draw.uniform(20, 25)) // side**2)
        shapes.append(Shape("batches", half(), side, side, k, count, draw.random() < 0.5))
    for step in range(30):
        m, scales = rows(draw, 14 * step / 30, 14 * (step + 1) / 30), ["tensor", "row"][step % 2]
        shapes.append(Shape("FP8", "e4m3", m, *layer(draw), option=scales))
    for _ in range(6):
        shapes.append(Shape("FP8 in blocks", "e4m3", 4 * rows(draw, 2, 11), *layer(draw), option="block"))
    for n, k in LARGE_WEIGHTS:
        shapes += [Shape("int4, up to 16 rows", "int4", rows(draw, least, least + 2), n, k) for least in (0, 2)]
        shapes += [Shape("int4, up to 128 rows", "int4", m, n, k) for m in (rows(draw, 4.6, 6.4), 128)]
    for step in range(12):
        experts, hidden, inner = draw.choice(MIXTURES)
        n, k = draw.choice([(inner, hidden), (hidden, inner)])
        shapes.append(Shape("grouped", "bf16", rows(draw, 6 + step * 0.7, 6.7 + step * 0.7), n, k, experts))
    for option in ["residual", "gelu", "swiglu"] * 3:
        shapes.append(Shape("epilogues", "bf16", rows(draw, 4, 13), *layer(draw), option=option))
    return shapes
