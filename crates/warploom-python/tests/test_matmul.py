import io
import pickle
from random import Random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import warploom
from support import FLOATS, assert_close, random_shape, random_view

ACTIVATIONS = {
    None: lambda x: x,
    "relu": F.relu,
    "gelu": F.gelu,
    "swiglu": lambda x: F.silu(x[..., ::2]) * x[..., 1::2],
}


@pytest.mark.parametrize("dtype", FLOATS)
def test_any_views_broadcast_as_in_pytorch(device, dtype):
    for seed in range(150):
        random = Random(seed)
        (m, n, k), batch = (
            (random.choice([0, 1, 1, 2, 6, 8, 17, 40, 64]) for _ in range(3)),
            random_shape(random, range(4)),
        )
        of_a, of_b = ([random.choice([size, size, 1]) for size in batch[random.randint(0, 2) :]] for _ in range(2))
        a = random_view(random, [k] if random.random() < 0.1 else [*of_a, m, k], dtype, device)
        b = random_view(random, [k] if random.random() < 0.1 else [*of_b, k, n], dtype, device)
        expected, options = a.double() @ b.double(), {}
        if random.random() < 0.4:
            options["residual"] = random_view(random, expected.shape, dtype, device)
            expected = expected + options["residual"]
        if b.dim() > 1 and random.random() < 0.4:
            options["bias"] = random_view(random, [n], dtype, device)
            expected = expected + options["bias"]
        activation = random.choice([None, None, "relu", "gelu", "swiglu" if b.dim() > 1 and n % 2 == 0 else None])
        # GELU is exact to within 1e-6.
        result = warploom.matmul(a, b, activation=activation, **options)
        assert_close(result, ACTIVATIONS[activation](expected), dtype, floor=1e-6)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8])
def test_numpy_may_have_negative_strides_and_be_read_only(dtype):
    random = np.random.default_rng(0)
    a = random.integers(-9, 9, (3, 2, 5, 7)).astype(dtype)[::-1, :, ::-1]
    b = np.broadcast_to(random.integers(-9, 9, (2, 7, 1)).astype(dtype)[::-1, ::-1], (2, 7, 4))
    result = warploom.matmul(a, b)
    assert type(result) is np.ndarray and result.dtype == (np.int32 if dtype == np.int8 else dtype)
    np.testing.assert_array_equal(result, a.astype(float) @ b.astype(float))


def test_integers_are_exact(device):
    a, b = (torch.randint(-128, 128, shape, dtype=torch.int8) for shape in [(33, 300), (20, 300)])
    assert torch.equal(warploom.matmul(a.to(device), b.to(device).T).cpu(), a.int() @ b.int().T)


def test_results_can_be_wider(device):
    a, b = torch.randn(2, 40, 72, device=device).bfloat16()
    assert_close(warploom.matmul(a, b.T, out_dtype=torch.float32), a.double() @ b.double().T, torch.float32)


@pytest.mark.parametrize(
    "types", [(torch.float8_e4m3fn, torch.float8_e4m3fn), (torch.float8_e5m2, torch.float8_e4m3fn)]
)
def test_fp8_takes_scales(device, types):
    a, b = torch.randn(48, 256, device=device).to(types[0]), torch.randn(64, 256, device=device).to(types[1]).T
    by_rows, whole = torch.rand(48, 1, device=device), torch.tensor(0.5, device=device)
    result = warploom.matmul(a, b, scale_a=by_rows, scale_b=whole)
    assert_close(result, (a.double() * by_rows) @ (b.double() * whole), torch.bfloat16)


def test_groups_each_take_their_own_matrix(device):
    a, b, sizes = (
        torch.randn(50, 64, device=device).half(),
        torch.randn(3, 24, 64, device=device).half().mT,
        [20, 0, 30],
    )
    expected = torch.cat([rows.double() @ matrix.double() for rows, matrix in zip(a.split(sizes), b)])
    assert_close(warploom.matmul(a, b, group_sizes=torch.tensor(sizes, device=device)), expected)


@pytest.mark.parametrize("dtype", FLOATS[1:])
@pytest.mark.parametrize("group", [32, 64, 128])
def test_int4_is_the_product_with_its_dequantised_weights(device, dtype, group):
    b = torch.randn(72, 200).to(dtype).T
    weights = warploom.Int4Weights.quantize(b, group)
    assert (weights.dequantize() - b).abs().max() < 0.3
    for seed, shape in enumerate([[200], [11, 200], [2, 3, 200], [2, 3, 1, 200]]):
        a, bias = random_view(Random(seed), shape, dtype, device), torch.randn(72).to(device, dtype)
        expected = ACTIVATIONS["swiglu"](a.double() @ weights.dequantize().to(device).double() + bias)
        assert_close(warploom.int4_matmul(a, weights.to(device), bias=bias, activation="swiglu"), expected, dtype)


def test_int4_is_saved_with_its_version():
    weights, file = warploom.Int4Weights.quantize(torch.randn(40, 8).bfloat16(), 32), io.BytesIO()
    torch.save(weights.stored, file)
    stored = torch.load(io.BytesIO(file.getvalue()))
    for loaded in [warploom.Int4Weights(stored), pickle.loads(pickle.dumps(weights))]:
        assert (loaded.shape, loaded.group, loaded.dtype) == ((40, 8), 32, "bfloat16")
        assert torch.equal(loaded.dequantize(), weights.dequantize())
    with pytest.raises(ValueError, match="it has 100 bytes, but its header calls for 5152"):
        warploom.Int4Weights(stored[:100])
    stored[8] = 2
    with pytest.raises(ValueError, match="version 2"):
        warploom.Int4Weights(stored)
    with pytest.raises(TypeError, match="it is of float16, but the weights were packed for bfloat16"):
        warploom.int4_matmul(torch.ones(40).half(), weights)
    with pytest.raises(ValueError, match="`a` has 41 columns, and `b` has 40 rows"):
        warploom.int4_matmul(torch.ones(41).bfloat16(), weights)


def test_int4_works_with_numpy_alone():
    weights = warploom.Int4Weights.quantize(np.array([[-8.0], [3.0]], np.float16), 32, zero_points=False)
    assert warploom.int4_matmul(np.ones(2, np.float16), weights).tolist() == [-5.0]
