import torch

FLOATS = [torch.float32, torch.float16, torch.bfloat16]


def random_view(random, shape, dtype, device):
    """A tensor of this shape whose axes may be permuted, sliced, stepped or broadcast."""
    if random.random() < 0.2:
        return torch.randn(shape, device=device).to(dtype)
    order = list(range(len(shape)))
    if random.random() < 0.4:
        random.shuffle(order)
    cuts = [random.choice([(0, 1, 0)] * 4 + [(1, 1, 2), (8, 1, 0), (0, 2, 0), None]) for _ in shape]
    stored = [1 if cut is None else cut[0] + cut[1] * extent + cut[2] for cut, extent in zip(cuts, shape)]
    whole = torch.randn([stored[axis] for axis in order], device=device).to(dtype)
    whole = whole.permute([order.index(axis) for axis in range(len(shape))])
    slices = [slice(None) if cut is None else slice(cut[0], cut[0] + cut[1] * n, cut[1]) for cut, n in zip(cuts, shape)]
    return whole[tuple(slices)].expand(shape)


def random_shape(random, ranks):
    return [random.choice([0] + [1, 2, 3, 5] * 6) for _ in range(random.choice(ranks))]


def assert_close(result, expected, dtype=None, floor=0.0):
    """Within a few roundings of the greatest element."""
    assert result.is_contiguous() and result.dtype == (dtype or result.dtype)
    step = max(2 * torch.finfo(result.dtype).eps, 2e-5)
    greatest = expected.abs().max().item() if expected.numel() else 0.0
    torch.testing.assert_close(result.double(), expected.double(), rtol=0, atol=step * greatest + floor)
