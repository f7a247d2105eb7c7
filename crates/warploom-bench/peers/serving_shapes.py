"""Seeded samples of the attention and the rows that servers run."""

import random
from dataclasses import dataclass

# The heads, the KV heads and the head size of Llama 3 8B, Llama 3 70B, Llama 2 7B, Llama 3.2 1B, Qwen2.5 7B,
# Qwen2.5 0.5B, Phi-3 mini, Gemma 2 9B, Gemma 2B, GPT-2 and Mistral Large.
MODELS = [
    (32, 8, 128),
    (64, 8, 128),
    (32, 32, 128),
    (32, 8, 64),
    (28, 4, 128),
    (14, 2, 64),
    (32, 32, 96),
    (16, 8, 256),
    (8, 1, 256),
    (12, 12, 64),
    (96, 8, 128),
]
HIDDEN = [128, 768, 1024, 2048, 3584, 4096, 5120, 8192]
VOCABULARIES = [32000, 50257, 128256, 151936, 262144]
MOST_CACHE = 16e9


@dataclass(frozen=True)
class Heads:
    element: str
    sequences: int
    heads: int
    kv_heads: int
    queries: int
    keys: int
    size: int
    is_causal: bool = False

    @property
    def cache_bytes(self) -> int:
        return 2 * self.sequences * self.kv_heads * self.keys * self.size * (4 if self.element == "f32" else 2)

    def __str__(self) -> str:
        heads = f"{self.sequences} x {self.heads}/{self.kv_heads}"
        return f"{self.element} {heads} x {self.queries} x {self.keys} x {self.size}{' causal' * self.is_causal}"


@dataclass(frozen=True)
class Rows:
    kernel: str
    element: str
    rows: int
    length: int

    def __str__(self) -> str:
        return f"{self.kernel} {self.element} {self.rows} x {self.length}"


def count(draw: random.Random, least: float, most: float) -> int:
    """Half of all counts are powers of two."""
    power = draw.uniform(least, most)
    return int(2 ** round(power) if draw.random() < 0.5 else 2**power)


def half(draw: random.Random) -> str:
    return draw.choice(["bf16", "bf16", "f16"])


def decoding(seed: int) -> list[Heads]:
    draw, shapes = random.Random(seed), list[Heads]()
    while len(shapes) < 48:
        (heads, kv_heads, size), queries = draw.choice(MODELS), draw.choice([1] * 9 + [2, 5, 16])
        sequences, keys = count(draw, -1, 8) or 1, count(draw, 7, 17)
        shape = Heads(half(draw), sequences, heads, kv_heads, queries, keys, size)
        shapes += [shape] * (shape.cache_bytes <= MOST_CACHE)
    return shapes


def prompts(seed: int) -> list[Heads]:
    """Each size that models use, twice or more, and then others."""
    draw, shapes = random.Random(seed), []
    for size in [40, 64, 64, 72, 80, 96, 128, 128, 128, 160, 192, 256] * 3 + draw.sample(range(8, 257, 8), 8):
        (heads, kv_heads, _), tokens = draw.choice(MODELS), count(draw, 8, 13.5)
        sequences = max(count(draw, 11, 14) // tokens, 1)
        shapes.append(Heads(half(draw), sequences, heads, kv_heads, tokens, tokens, size, draw.random() < 0.6))
    return shapes


def on_cpu(seed: int) -> list[Heads]:
    draw, shapes = random.Random(seed), []
    for step in range(24):
        (heads, kv_heads, size), is_prompt = draw.choice(MODELS), step % 3 > 0
        keys = count(draw, 5, 10.5) if is_prompt else count(draw, 7, 13)
        sequences, queries = draw.choice([1, 1, 2]), keys if is_prompt else 1
        shapes.append(Heads("f32", sequences, heads, kv_heads, queries, keys, size, step % 3 == 2))
    return shapes


def rows(seed: int) -> list[Rows]:
    """From one row up, and then 64 MB or more. Half of the large ones have lengths that are not aligned."""
    draw, shapes = random.Random(seed), []
    for kernel in ["softmax", "layer_norm", "rms_norm"]:
        for step in range(12):
            length = draw.choice(HIDDEN + VOCABULARIES * (kernel == "softmax"))
            element = draw.choice(["f32", half(draw)])
            shapes.append(Rows(kernel, element, min(count(draw, step - 1, step) or 1, 2**25 // length), length))
        for step in range(16):
            length = int(2 ** (7 + 11 * (step + draw.random()) / 16))
            length, element = length | 1 if step % 2 else -(-length // 64) * 64, draw.choice(["f32", half(draw)])
            shapes.append(Rows(kernel, element, count(draw, 25.1, 27) // length + 1, length))
    return shapes
