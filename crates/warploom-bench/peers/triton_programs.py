# mypy: allow-untyped-decorators
"""The block programs that only stream through memory, in Triton, each with the configurations that are tried.

A model's own sizes, such as the length of a row, are constants. The number of tokens is not.
"""

from collections.abc import Iterator

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch_programs import CENTRE, EPSILON, NEIGHBOUR
from triton import cdiv, next_power_of_2
from triton_launch import Configuration, launch

LOG2_E = tl.constexpr(1.4426950408889634)


def row_tiles(width: int) -> Iterator[tuple[int, int]]:
    """The rows and warps of programs that hold whole rows of `width`, a power of two, with 8 to 64 values a thread."""
    for warps in (1, 2, 4, 8, 16, 32):
        for values in (8, 16, 32, 64):
            rows = 32 * warps * values // width
            if rows == 1 and (warps, values) != (32, 64) or rows > 1 and warps == 4:
                yield rows, warps


@triton.jit
def add_flat(
    total: tl.tensor,
    x: tl.tensor,
    y: tl.tensor,
    size: tl.tensor,
    m: tl.tensor,
    N: tl.constexpr,
    Y_BATCHES: tl.constexpr,
    Y_ROWS: tl.constexpr,
    Y_COLUMNS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    if Y_BATCHES and Y_ROWS:
        y_at = at if Y_COLUMNS else at // N
    else:
        y_at = at // N // m if Y_BATCHES else at // N % m if Y_ROWS else tl.zeros_like(at)
        if Y_COLUMNS:
            y_at = y_at * N + at % N
    inside = at < size
    tl.store(total + at, tl.load(x + at, inside) + tl.load(y + y_at, inside), inside)


def add(total: Tensor, x: Tensor, y: Tensor) -> Iterator[Configuration]:
    _, m, n = x.shape
    varies = dict(zip(["Y_BATCHES", "Y_ROWS", "Y_COLUMNS"], [a == b for a, b in zip(x.shape, y.shape)], strict=True))
    for block, warps in [(512, 4), (1024, 4), (1024, 8), (2048, 4), (4096, 8)]:
        grid = (cdiv(x.numel(), block),)
        yield launch(add_flat, grid, total, x, y, x.numel(), m, N=n, **varies, BLOCK=block, num_warps=warps)


@triton.jit
def peel(start: tl.tensor, end: tl.tensor, lanes: tl.tensor) -> tuple[tl.tensor, tl.tensor, tl.tensor, tl.tensor]:
    """Splits a range into whole vectors of 8, and the places and mask of what is left at its ends, in 16 lanes."""
    first = (start + 7) // 8 * 8
    last = tl.maximum(end // 8, (start + 7) // 8) * 8
    ends = tl.where(lanes < 8, first - 8 + lanes, last - 8 + lanes)
    return first, last, ends, (ends >= start) & (ends < end)


@triton.jit
def scaled(x: tl.tensor, inside: tl.tensor, LAST: tl.constexpr = False) -> tl.tensor:
    return tl.load(x, inside, -float("inf"), eviction_policy="evict_first" if LAST else "").to(tl.float32) * LOG2_E


@triton.jit(do_not_specialize=["m"])
def softmax_rows(
    y: tl.tensor,
    x: tl.tensor,
    m: tl.tensor,
    N: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
    PEEL: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    first, last = rows * N, rows * N + N
    if PEEL:
        first, last, ends, at_ends = peel(first, last, tl.arange(0, 16)[None, :])
        at_ends &= rows < m
        rest = scaled(x + ends, at_ends)
    columns = tl.arange(0, BLOCK)[None, :]
    inside = (rows < m) & (columns < (last - first if PEEL else N))
    values = scaled(x + first + columns, inside)
    top = tl.max(values, 1, keep_dims=True)
    if PEEL:
        top = tl.maximum(top, tl.max(rest, 1, keep_dims=True))
    values = tl.exp2(values - top)
    total = tl.sum(values, 1, keep_dims=True)
    if PEEL:
        rest = tl.exp2(rest - top)
        total += tl.sum(rest, 1, keep_dims=True)
        tl.store(y + ends, rest * (1 / total), at_ends)
    tl.store(y + first + columns, values * (1 / total), inside)


@triton.jit
def fold(
    x: tl.tensor, start: tl.tensor, end: tl.tensor, BLOCK: tl.constexpr, STAGES: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """The online maximum and sum of a range. Each vector has its own, so that no thread waits inside the loop."""
    first, last, ends, at_ends = peel(start, end, tl.arange(0, 16))
    rest = scaled(x + ends, at_ends)
    vectors = tl.arange(0, BLOCK // 8)[:, None] * 8 + tl.arange(0, 8)[None, :]
    tops = tl.full([BLOCK // 8], -3e38, tl.float32)
    totals = tl.zeros([BLOCK // 8], tl.float32)
    for step in tl.range(tl.cdiv(last - first, BLOCK), num_stages=STAGES):
        at = first + step * BLOCK + vectors
        values = scaled(x + at, at < last)
        higher = tl.maximum(tops, tl.max(values, 1))
        totals = totals * tl.exp2(tops - higher) + tl.sum(tl.exp2(values - higher[:, None]), 1)
        tops = higher
    top = tl.maximum(tl.max(tops), tl.max(rest))
    return top, tl.sum(totals * tl.exp2(tops - top)) + tl.sum(tl.exp2(rest - top))


@triton.jit
def normalise(
    y: tl.tensor,
    x: tl.tensor,
    start: tl.tensor,
    end: tl.tensor,
    top: tl.tensor,
    total: tl.tensor,
    BLOCK: tl.constexpr,
    STAGES: tl.constexpr,
) -> None:
    """Goes backwards, since what was read last is the likeliest to be in the cache."""
    first, last, ends, at_ends = peel(start, end, tl.arange(0, 16))
    rest = scaled(x + ends, at_ends)
    steps = tl.cdiv(last - first, BLOCK)
    for step in tl.range(steps, num_stages=STAGES):
        at = first + (steps - 1 - step) * BLOCK + tl.arange(0, BLOCK)
        values = scaled(x + at, at < last, True)
        tl.store(y + at, tl.exp2(values - top) * (1 / total), at < last, eviction_policy="evict_first")
    tl.store(y + ends, tl.exp2(rest - top) * (1 / total), at_ends)


@triton.jit(do_not_specialize=["n"])
def softmax_online(y: tl.tensor, x: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr, STAGES: tl.constexpr) -> None:
    start = tl.program_id(0) * n
    top, total = fold(x, start, start + n, BLOCK, STAGES)
    normalise(y, x, start, start + n, top, total, BLOCK, STAGES)


@triton.jit(do_not_specialize=["n"])
def softmax_split(
    y: tl.tensor, x: tl.tensor, sums: tl.tensor, n: tl.tensor, BLOCK: tl.constexpr, FINISH: tl.constexpr
) -> None:
    """Shares a row among at most 128 programs, in two launches, for when rows are too few to fill the card."""
    part, parts, row = tl.program_id(0), tl.num_programs(0), tl.program_id(1)
    start = row * n + part * BLOCK
    end = tl.minimum(start + BLOCK, row * n + n)
    sums += 2 * row * parts
    if FINISH:
        each = tl.arange(0, 128)
        tops = tl.load(sums + each, each < parts, -float("inf"))
        totals = tl.load(sums + parts + each, each < parts, 0.0)
        top = tl.max(tops)
        normalise(y, x, start, end, top, tl.sum(totals * tl.exp2(tops - top)), BLOCK, 1)
    else:
        top, total = fold(x, start, end, BLOCK, 1)
        tl.store(sums + part, top)
        tl.store(sums + parts + part, total)


def softmax(y: Tensor, x: Tensor) -> Iterator[Configuration]:
    m, n = x.shape
    width = next_power_of_2(n)
    for rows, warps in row_tiles(width):
        for peeled in [False, True] if n % 8 else [False]:
            grid = (cdiv(m, rows),)
            yield launch(softmax_rows, grid, y, x, m, N=n, ROWS=rows, BLOCK=width, PEEL=peeled, num_warps=warps)
    if n <= 4096:
        return
    for block, warps, stages in [
        (2048, 4, 3),
        (4096, 8, 1),
        (8192, 16, 1),
        (8192, 16, 4),
        (16384, 32, 1),
        (16384, 32, 4),
    ]:
        yield launch(softmax_online, (m,), y, x, n, BLOCK=block, STAGES=stages, num_warps=warps)
    for block, warps in [(2048, 4), (4096, 4), (8192, 8)]:
        if (parts := cdiv(n, block)) <= 128 and m < 1 << 16:
            arguments = y, x, x.new_empty((m, 2, parts), dtype=torch.float32), n
            first, second = (
                launch(softmax_split, (parts, m), *arguments, BLOCK=block, FINISH=finish, num_warps=warps)
                for finish in (False, True)
            )
            yield first + second


@triton.jit(do_not_specialize=["m"])
def rms_norm_rows(
    y: tl.tensor,
    residual: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    m: tl.tensor,
    epsilon: tl.tensor,
    N: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.arange(0, BLOCK)[None, :]
    at, inside = rows * N + columns, (rows < m) & (columns < N)
    rounded = tl.load(residual + at, inside, 0.0) + tl.load(x + at, inside, 0.0)
    weights = tl.load(weight + columns, columns < N)
    tl.store(residual + at, rounded, inside)
    values = rounded.to(tl.float32)
    scale = tl.rsqrt(tl.sum(values * values, 1, keep_dims=True) * (1 / N) + epsilon)
    tl.store(y + at, values * scale * weights.to(tl.float32), inside)


def rms_norm(y: Tensor, residual: Tensor, x: Tensor, weight: Tensor) -> Iterator[Configuration]:
    m, n = x.shape
    width, arguments = next_power_of_2(n), (y, residual, x, weight, m, EPSILON)
    for rows, warps in row_tiles(width):
        yield launch(rms_norm_rows, (cdiv(m, rows),), *arguments, N=n, ROWS=rows, BLOCK=width, num_warps=warps)


@triton.jit(do_not_specialize=["count"])
def rope_heads(
    x: tl.tensor,
    positions: tl.tensor,
    cosines: tl.tensor,
    sines: tl.tensor,
    count: tl.tensor,
    HEADS: tl.constexpr,
    HALF: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """A row is one head of one token, so that no number of heads leaves threads idle."""
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.arange(0, BLOCK)[None, :]
    inside = (rows < count) & (columns < HALF)
    angles = tl.load(positions + rows // HEADS, rows < count, 0) * HALF + columns
    x += rows * (2 * HALF) + columns
    low, high = tl.load(x, inside).to(tl.float32), tl.load(x + HALF, inside).to(tl.float32)
    cos, sin = tl.load(cosines + angles, inside), tl.load(sines + angles, inside)
    tl.store(x, low * cos - high * sin, inside)
    tl.store(x + HALF, high * cos + low * sin, inside)


def rope(x: Tensor, positions: Tensor, cosines: Tensor, sines: Tensor) -> Iterator[Configuration]:
    tokens, heads, size = x.shape
    width, arguments = next_power_of_2(size // 2), (x, positions, cosines, sines, tokens * heads)
    for pairs, warps in [(256, 1), (512, 2), (512, 4), (1024, 4), (2048, 4), (2048, 8), (4096, 8)]:
        rows = max(pairs // width, 1)
        grid = (cdiv(tokens * heads, rows),)
        yield launch(rope_heads, grid, *arguments, HEADS=heads, HALF=size // 2, ROWS=rows, BLOCK=width, num_warps=warps)


@triton.jit(do_not_specialize=["m"])
def stencil_tiles(
    out: tl.tensor,
    u: tl.tensor,
    m: tl.tensor,
    c0: tl.float64,
    c1: tl.float64,
    N: tl.constexpr,
    ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """With no ROWS, a program takes a run of the flattened grid, whose stores are aligned whatever the width."""
    if ROWS:
        across: tl.constexpr = (N + BLOCK - 1) // BLOCK
        rows = tl.program_id(0) // across * ROWS + tl.arange(0, ROWS)[:, None]
        columns = tl.program_id(0) % across * BLOCK + tl.arange(0, BLOCK)[None, :]
        at = rows * N + columns
    else:
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        rows, columns = at // N, at % N
    inside = (rows < m) & (columns < N)
    centre = tl.load(u + at, inside)
    north = tl.load(u + at - N, inside & (rows > 0), 0.0)
    south = tl.load(u + at + N, inside & (rows < m - 1), 0.0)
    west = tl.load(u + at - 1, inside & (columns > 0), 0.0)
    east = tl.load(u + at + 1, inside & (columns < N - 1), 0.0)
    tl.store(out + at, c0 * centre + c1 * (north + south + west + east), inside)


def stencil(out: Tensor, u: Tensor) -> Iterator[Configuration]:
    m, n = u.shape
    flat = [(0, 256, 4), (0, 512, 4), (0, 1024, 4)]
    for rows, block, warps in [*flat, (2, 256, 4), (4, 128, 4), (4, 256, 4), (8, 64, 4), (8, 128, 8), (8, 256, 4)]:
        grid = (cdiv(m, rows) * cdiv(n, block) if rows else cdiv(m * n, block),)
        yield launch(stencil_tiles, grid, out, u, m, CENTRE, NEIGHBOUR, N=n, ROWS=rows, BLOCK=block, num_warps=warps)
