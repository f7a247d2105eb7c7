from random import Random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import warploom
from support import FLOATS, assert_close, random_shape, random_view


@pytest.mark.parametrize("dtype", FLOATS)
def test_any_views_are_right(device, dtype):
    for seed in range(80):
        random = Random(seed)
        shape = [*random_shape(random, range(5)), random.choice([1, 7, 8, 64, 301])]
        x, up = (random_view(random, shape, dtype, device) for _ in range(2))
        weight, bias = (random_view(random, shape[-1:], dtype, device) for _ in range(2))
        wide, last = x.double(), shape[-1:]
        assert_close(warploom.softmax(x, scale=0.5), (wide / 2).softmax(-1), dtype)
        assert_close(warploom.log_softmax(x), wide.log_softmax(-1), dtype)
        assert_close(
            warploom.layer_norm(x, weight, bias, 0.1), F.layer_norm(wide, last, weight.double(), bias.double(), 0.1)
        )
        assert_close(warploom.rms_norm(x, weight), F.rms_norm(wide, last, weight.double(), 1e-5), dtype)
        assert_close(warploom.swiglu(x, up), F.silu(wide) * up, dtype)
        assert torch.equal(warploom.argmax(x).long(), x.argmax(-1))

        residual = torch.randn(*shape[:-1], shape[-1] + 3, device=device).to(dtype)[..., 1:-2]
        total = residual + x
        assert_close(
            warploom.add_rms_norm_(x, residual, weight), F.rms_norm(total.double(), last, weight.double(), 1e-5)
        )
        assert torch.equal(residual, total)


@pytest.mark.parametrize("dtype", [torch.bool, torch.bfloat16, torch.int32, torch.float64])
def test_transposes_move_any_type(device, dtype):
    for seed in range(40):
        random = Random(seed)
        x = random_view(
            random, [*random_shape(random, range(3)), *random.choices([0, 1, 5, 32, 70], k=2)], dtype, device
        )
        result = warploom.transpose(x)
        assert result.is_contiguous() and torch.equal(result, x.mT)


def test_numpy_may_have_negative_strides():
    x = np.random.default_rng(0).standard_normal((4, 5, 6), np.float32)
    for view in [x[::-1], x[:, ::-1], x[..., ::-1], np.broadcast_to(x[0, 0], (3, 6))]:
        np.testing.assert_allclose(
            warploom.softmax(view), np.exp(view) / np.exp(view).sum(-1, keepdims=True), rtol=1e-5
        )
        np.testing.assert_allclose(warploom.swiglu(view, view), view * view / (1 + np.exp(-view)), rtol=1e-5)
        np.testing.assert_array_equal(warploom.transpose(view), view.swapaxes(-1, -2))


def test_an_index_out_of_range_gives_zeros(device):
    table, indices = torch.randn(9, 5, device=device).T, torch.tensor([[4, -1], [2**32 + 1, 0]], device=device)
    zeros = torch.zeros(9, device=device)
    assert torch.equal(
        warploom.embedding(table, indices), torch.stack([table[4], zeros, zeros, table[0]]).view(2, 2, 9)
    )
    assert torch.equal(warploom.embedding(table, torch.tensor(3, device=device)), table[3])


def test_rope_turns_a_slice_in_place(device):
    qkv, positions, angles = torch.randn(5, 6, 16, device=device), torch.tensor([3, 0, 1, 7, 2]), torch.randn(8, 8)
    (low, high), expected = qkv[:, :4].chunk(2, -1), qkv.clone()
    cos, sin = (table.to(device)[positions, None] for table in (angles.cos(), angles.sin()))
    expected[:, :4] = torch.cat([low * cos - high * sin, high * cos + low * sin], -1)
    warploom.rope_(qkv[:, :4], positions.to(device), angles.cos().to(device), angles.sin().to(device))
    assert_close(qkv, expected)
