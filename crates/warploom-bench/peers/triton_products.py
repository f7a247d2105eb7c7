# mypy: allow-untyped-decorators
"""The block programs that multiply matrices, in Triton, each with the configurations that are tried."""

from collections.abc import Iterator
from functools import cache, partial

import torch
import triton
import triton.language as tl
from torch import Tensor
from triton import cdiv, next_power_of_2
from triton.tools.tensor_descriptor import TensorDescriptor
from triton_launch import Configuration, launch

describe = TensorDescriptor.from_tensor


@triton.jit
def grouped(
    tile: tl.tensor, m: tl.tensor, n: tl.tensor, BM: tl.constexpr, BN: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """A tile's origin. Tiles go down bands of 8 rows, so that those in flight share their operands in the L2 cache."""
    in_band = 8 * tl.cdiv(n, BN)
    top = tile // in_band * 8
    height = tl.minimum(tl.cdiv(m, BM) - top, 8)
    return (top + tile % in_band % height) * BM, tile % in_band // height * BN


@triton.jit
def biased_gelu(sums: tl.tensor, bias: tl.tensor, left: tl.tensor, n: tl.tensor) -> tl.tensor:
    columns = left + tl.arange(0, sums.shape[1])
    biases = tl.load(bias + columns, columns < n)
    z = sums + biases.to(tl.float32)[None, :]
    return (0.5 * z * (1 + tl.erf(z * 0.7071067811865476))).to(biases.dtype)


@triton.jit(do_not_specialize=["m"])
def matmul_pointers(
    d: tl.tensor,
    a: tl.tensor,
    w: tl.tensor,
    bias: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    EVEN: tl.constexpr,
) -> None:
    top, left = grouped(tl.program_id(0), m, n, BM, BN)
    rows, columns, depths = top + tl.arange(0, BM), left + tl.arange(0, BN), tl.arange(0, BK)
    # Rows and columns past the edge wrap round, so that only the store needs their masks.
    a += (rows % m)[:, None] * k + depths[None, :]
    w += (columns % n)[None, :] * k + depths[:, None]
    sums = tl.zeros([BM, BN], tl.float32)
    for depth in range(0, k, BK):
        if EVEN:
            sums = tl.dot(tl.load(a), tl.load(w), sums)
        else:
            inside = depths < k - depth
            sums = tl.dot(tl.load(a, inside[None, :], 0.0), tl.load(w, inside[:, None], 0.0), sums)
        a += BK
        w += BK
    at = rows[:, None] * n + columns[None, :]
    tl.store(d + at, biased_gelu(sums, bias, left, n), (rows < m)[:, None] & (columns < n)[None, :])


@triton.jit
def tma_tile(
    d: tl.tensor, a: tl.tensor, w: tl.tensor, bias: tl.tensor, m: tl.tensor, n: tl.tensor, k: tl.tensor, tile: tl.tensor
) -> None:
    BM: tl.constexpr = a.block_shape[0]
    BN: tl.constexpr = w.block_shape[0]
    BK: tl.constexpr = a.block_shape[1]
    top, left = grouped(tile, m, n, BM, BN)
    sums = tl.zeros([BM, BN], tl.float32)
    for step in range(tl.cdiv(k, BK)):
        sums = tl.dot(a.load([top, step * BK]), w.load([left, step * BK]).T, sums)
    if d.block_shape[1] == BN:
        d.store([top, left], biased_gelu(sums, bias, left, n))
    else:
        # Storing by halves leaves shared memory for another stage.
        first, second = sums.reshape(BM, 2, BN // 2).permute(0, 2, 1).split()
        d.store([top, left], biased_gelu(first, bias, left, n))
        d.store([top, left + BN // 2], biased_gelu(second, bias, left + BN // 2, n))


@triton.jit(do_not_specialize=["m"])
def matmul_tma(
    d: tl.tensor,
    a: tl.tensor,
    w: tl.tensor,
    bias: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    TILE: tl.constexpr,
    SCHEDULE: tl.constexpr,
) -> None:
    if SCHEDULE == "plain":
        tma_tile(d, a, w, bias, m, n, k, tl.program_id(0))
    else:
        tiles = tl.cdiv(m, TILE[0]) * tl.cdiv(n, TILE[1])
        # With `warp_specialize`, Triton 3.6 fails to compile this loop for Hopper.
        for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), flatten=True):
            tma_tile(d, a, w, bias, m, n, k, tile)


@cache
def multiprocessors() -> int:
    return int(torch.cuda.get_device_properties().multi_processor_count)


def resident(tiles: int, each: int, _: object) -> tuple[int]:
    """A persistent grid. Triton asks for it at the launch, so that compiling needs no card."""
    return (min(tiles, each * multiprocessors()),)


# BM, BN, BK, warps and stages.
TILES = [
    (16, 16, 512, 2, 4),
    (16, 32, 256, 2, 6),
    (16, 64, 256, 4, 4),
    (16, 64, 128, 4, 5),
    (16, 128, 128, 4, 4),
    (32, 32, 256, 4, 5),
    (32, 64, 128, 4, 6),
    (64, 16, 256, 4, 5),
    (64, 32, 128, 4, 8),
    (64, 64, 128, 4, 6),
    (64, 64, 64, 4, 6),
    (64, 128, 128, 4, 4),
    (64, 128, 64, 4, 4),
    (64, 256, 64, 8, 5),
    (128, 64, 64, 4, 4),
    (128, 64, 128, 4, 4),
    (128, 128, 64, 4, 3),
    (128, 128, 64, 8, 3),
    (128, 128, 64, 8, 6),
    (128, 256, 64, 8, 3),
    (128, 256, 64, 8, 4),
    (256, 128, 64, 8, 4),
]
# The same, and then the schedule, the stores of a tile, and the programs on a multiprocessor.
PERSISTENT_TILES = [
    (64, 128, 64, 4, 4, "persistent", 1, 2),
    (128, 128, 64, 4, 3, "persistent", 2, 2),
    (128, 128, 64, 8, 5, "persistent", 1, 1),
    (128, 256, 64, 8, 3, "persistent", 1, 1),
    (128, 256, 64, 8, 4, "persistent", 2, 1),
    (256, 128, 64, 8, 4, "persistent", 2, 1),
]


def matmul(d: Tensor, a: Tensor, w: Tensor, bias: Tensor) -> Iterator[Configuration]:
    (m, k), n = a.shape, len(w)
    for bm, bn, bk, warps, stages, schedule, stores, each in [(*t, "plain", 1, 0) for t in TILES] + PERSISTENT_TILES:
        tiles = cdiv(m, bm) * cdiv(n, bn)
        # A tile is not tried if it is mostly padding, or so small that it reads the operands over and over.
        if bm > max(2 * m, 64) or bm < m and bm * bn < 8192 and tiles > 1024 or each and tiles <= 64:
            continue
        options = {"num_warps": warps, "num_stages": stages}
        if not each:
            constants = {"BM": bm, "BN": bn, "BK": bk, "EVEN": k % bk == 0}
            yield launch(matmul_pointers, (tiles,), d, a, w, bias, m, n, k, **constants, **options)
        if bk <= 256 and n % 8 == 0 and k % 8 == 0:
            grid = partial(resident, tiles, each) if each else (tiles,)
            operands = describe(d, [bm, bn // stores]), describe(a, [bm, bk]), describe(w, [bn, bk]), bias
            yield launch(matmul_tma, grid, *operands, m, n, k, TILE=(bm, bn, bk), SCHEDULE=schedule, **options)


@triton.jit
def rows_of(
    x: tl.tensor,
    head: tl.tensor,
    first: tl.tensor,
    tokens: tl.tensor,
    ROWS: tl.constexpr,
    D: tl.constexpr,
    TMA: tl.constexpr,
    MASKED: tl.constexpr,
) -> tl.tensor:
    if TMA:
        tile = x.load([head, first, 0]).reshape(ROWS, D)
    else:
        rows = tl.arange(0, ROWS)[:, None]
        at = x + (head * tokens + first) * D + (rows * D + tl.arange(0, D)[None, :])
        tile = tl.load(at, rows < tokens - first, 0.0) if MASKED else tl.load(at)
    return tile


@triton.jit(do_not_specialize=["heads", "tokens", "section"])
def attention_causal(
    o: tl.tensor,
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    heads: tl.tensor,
    tokens: tl.tensor,
    section: tl.tensor,
    D: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    TMA: tl.constexpr,
) -> None:
    # The longest tiles go first, within a section of heads whose keys and values fit in the L2 cache.
    tiles = tl.cdiv(tokens, BM)
    first_head, place = tl.program_id(0) // (section * tiles) * section, tl.program_id(0) % (section * tiles)
    width = tl.minimum(heads - first_head, section)
    head, first = first_head + place % width, (tiles - 1 - place // width) * BM

    scale: tl.constexpr = 1.4426950408889634 / D**0.5
    rows = first + tl.arange(0, BM)
    queries = rows_of(q, head, first, tokens, BM, D, TMA, True)
    top = tl.full([BM], -float("inf"), tl.float32)
    total = tl.zeros([BM], tl.float32)
    sums = tl.zeros([BM, D], tl.float32)
    diagonal = first // BN * BN
    for masked in tl.static_range(2):
        for key in range(diagonal if masked else 0, tl.minimum(first + BM, tokens) if masked else diagonal, BN):
            scores = tl.dot(queries, rows_of(k, head, key, tokens, BN, D, TMA, masked).T)
            if masked:
                scores = tl.where(rows[:, None] >= key + tl.arange(0, BN)[None, :], scores, -float("inf"))
            higher = tl.maximum(top, tl.max(scores, 1) * scale)
            weights = tl.exp2(scores * scale - higher[:, None])
            decay = tl.exp2(top - higher)
            total = total * decay + tl.sum(weights, 1)
            values = rows_of(v, head, key, tokens, BN, D, TMA, masked)
            sums = tl.dot(weights.to(values.dtype), values, sums * decay[:, None])
            top = higher
    result = (sums * (1 / total)[:, None]).to(queries.dtype)
    if TMA:
        o.store([head, first, 0], result.reshape(1, BM, D))
    else:
        tl.store(o + (head * tokens + rows[:, None]) * D + tl.arange(0, D)[None, :], result, rows[:, None] < tokens)


# BM, BN, warps, stages, and a limit on registers that lets a second program share the multiprocessor.
ATTENTION_TILES = [
    (64, 32, 4, 3, None),
    (64, 64, 4, 2, None),
    (64, 64, 4, 3, None),
    (64, 128, 4, 2, None),
    (128, 64, 4, 2, None),
    (128, 64, 4, 3, None),
    (128, 64, 8, 2, 128),
    (128, 64, 8, 3, None),
    (128, 128, 8, 2, None),
    (128, 128, 8, 3, None),
]


def attention(*operands: Tensor) -> Iterator[Configuration]:
    flat = [tensor.flatten(0, 1) for tensor in operands]
    heads, tokens, size = flat[0].shape
    sections = cdiv(heads, max((24 << 20) // (4 * tokens * size), 1))
    sizes = heads, tokens, cdiv(heads, sections)
    for bm, bn, warps, stages, registers in ATTENTION_TILES:
        grid = (heads * cdiv(tokens, bm),)
        constants = {"D": size, "BM": bm, "BN": bn, "num_warps": warps, "num_stages": stages, "maxnreg": registers}
        descriptors = [describe(tensor, [1, rows, size]) for tensor, rows in zip(flat, [bm, bm, bn, bn], strict=True)]
        yield launch(attention_causal, grid, *descriptors, *sizes, TMA=True, **constants)
        yield launch(attention_causal, grid, *flat, *sizes, TMA=False, **constants)


@triton.jit
def eighths(x: tl.tensor) -> tuple[tl.tensor, ...]:
    """The eight columns of `x`."""
    even, odd = x.reshape(x.shape[0], 2, 2, 2).split()
    x04, x26 = even.split()
    x15, x37 = odd.split()
    x0, x4 = x04.split()
    x1, x5 = x15.split()
    x2, x6 = x26.split()
    x3, x7 = x37.split()
    return x0, x1, x2, x3, x4, x5, x6, x7


@triton.jit(do_not_specialize=["n", "one"])
def int4_gemv_rows(
    y: tl.tensor,
    x: tl.tensor,
    w: tl.tensor,
    scales: tl.tensor,
    n: tl.tensor,
    one: tl.tensor,
    K: tl.constexpr,
    ROWS: tl.constexpr,
    WORDS: tl.constexpr,
    STAGES: tl.constexpr,
) -> None:
    """Converting integers would be the bound, so a nibble is masked into the mantissa of a power of two instead.

    What those powers add to a word's sum is the same in every row, and is taken off beforehand. `one` holds the bits of
    1.0: in a register, the mask and the exponent are applied by one instruction.
    """
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    clamped = tl.minimum(rows, n - 1)[:, None]
    bits: tl.constexpr = (11, 15, 19, 12, 16, 11, 15, 19)
    sums = tl.zeros([ROWS, WORDS // 4], tl.float32)
    for first in tl.range(0, K // 8, WORDS, num_stages=STAGES):
        columns = first + tl.arange(0, WORDS)
        inside = (columns < K // 8) | (K // 8 % WORDS == 0)
        words = tl.load(w + clamped * (K // 8) + columns[None, :], inside[None, :])
        groups = (first // 4 + tl.arange(0, WORDS // 4)[None, :]) // 4
        factors = tl.load(scales + clamped * (K // 128) + groups, (groups < K // 128) | (K // 8 % WORDS == 0), 0.0)
        xs = eighths(tl.load(x + columns[:, None] * 8 + tl.arange(0, 8)[None, :], inside[:, None], 0.0))
        excess = tl.zeros([WORDS], tl.float32)
        for j in tl.static_range(8):
            excess -= xs[j].to(tl.float32) * ((1 << 23 - bits[j]) + 8.0)
        products = tl.broadcast_to(excess[None, :], ROWS, WORDS)
        for j in tl.static_range(8):
            moved = words << 11 if j < 3 else words if j < 5 else words >> 9
            weights = moved & (15 << bits[j]) | one + (23 - bits[j] << 23)
            products += weights.to(tl.float32, bitcast=True) * xs[j].to(tl.float32)[None, :]
        sums += tl.sum(products.reshape(ROWS, WORDS // 4, 4), 2) * factors.to(tl.float32)
    tl.store(y + rows, tl.sum(sums, 1), rows < n)


# Rows, words, warps and stages.
INT4_TILES = [
    (rows, 128 * warps, warps, stages)
    for warps in (1, 2, 4, 8)
    for rows, stages in [(2, 1), (4, 1), (8, 1), (16, 1), (8, 3)]
] + [(16, 128, 4, 1), (32, 128, 4, 1), (32, 128, 4, 3)]


def int4_gemv(y: Tensor, x: Tensor, w: Tensor, scales: Tensor) -> Iterator[Configuration]:
    n, k = len(y), len(x)
    arguments = y, x, w, scales, n, 0x3F800000
    for rows, words, warps, stages in INT4_TILES:
        if words <= max(next_power_of_2(k // 8), 128):
            grid = (cdiv(n, rows),)
            yield launch(int4_gemv_rows, grid, *arguments, K=k, ROWS=rows, WORDS=words, STAGES=stages, num_warps=warps)
