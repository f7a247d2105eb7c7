from random import Random

import pytest
import torch
import warploom
from support import FLOATS, assert_close, random_view


def reference(q, k, v, visible=None, bias=0.0, cap=None, scale=None):
    k, v = (x.double().repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
    scores = q.double() @ k.mT * (scale or q.shape[-1] ** -0.5)
    scores = (cap * (scores / cap).tanh() if cap else scores) + bias
    scores = scores if visible is None else scores.masked_fill(~visible, -torch.inf)
    return scores.softmax(-1).nan_to_num() @ v, scores.logsumexp(-1)


@pytest.mark.parametrize("dtype", FLOATS)
def test_any_views_and_options_are_right(device, dtype):
    if (device, dtype) == ("cuda", torch.float32):
        with pytest.raises(TypeError, match="float16 or bfloat16 on a card"):
            warploom.attention(*torch.ones(3, 1, 1, 8, 8, device=device))
        return
    for seed in range(40):
        random = Random(seed)
        queries, keys = random.choice([1, 5, 70]), random.choice([70, 133])
        q, k, v = (random_view(random, [2, *axes, 64], dtype, device) for axes in [(4, queries), (2, keys), (2, keys)])
        upper_left, window = random.random() < 0.3, random.choice([None, None, (9, 3)])
        options = {"causal": random.random() < 0.5, "upper_left": upper_left, "window": window}
        ahead = torch.arange(keys) - torch.arange(queries)[:, None] - (0 if upper_left else keys - queries)
        visible = ((ahead <= 0) | (not options["causal"])).to(device)
        if window:
            visible &= ((-window[0] <= ahead) & (ahead <= window[1])).to(device)
        if random.random() < 0.3:
            options["mask"] = (torch.rand(keys, queries, device=device) < 0.8).T
            visible &= options["mask"]
        if random.random() < 0.3:
            options["bias"] = random_view(random, [4, 1, keys], dtype, device)
        options |= random.choice([{}, {}, {"soft_cap": 2.0}, {"scale": 0.05}])
        expected = reference(q, k, v, visible, options.get("bias", 0.0), options.get("soft_cap"), options.get("scale"))
        assert_close(warploom.attention(q, k, v, **options), expected[0], dtype)


def test_parts_merge_by_their_log_sum_exp(device):
    q, k, v = torch.randn(3, 2, 2, 90, 32, device=device).half()
    parts = [warploom.attention_with_log_sum_exp(q, k[:, :, own], v[:, :, own]) for own in [slice(20), slice(20, 90)]]
    merged, log_sum_exp = warploom.merge_attention(*(torch.stack(each) for each in zip(*parts)))
    expected = reference(q, k, v)
    assert_close(merged, expected[0])
    torch.testing.assert_close(log_sum_exp, expected[1].float(), rtol=1e-3, atol=0)


def test_a_packed_batch_fills_and_reads_a_paged_cache(device):
    q, k, v = torch.randn(3, 1, 2, 25, 16, device=device).bfloat16()
    caches = torch.full((2, 4, 2, 16, 16), torch.nan, device=device).bfloat16()
    lengths, starts, table = (torch.tensor(each, device=device) for each in [[20, 5], [0, 20, 25], [[3, 0], [1, 2]]])
    warploom.append_to_cache(k, v, *caches, lengths, page_table=table, query_starts=starts)
    paged = warploom.attention(q, *caches, causal=True, key_lengths=lengths, page_table=table, query_starts=starts)
    packed = warploom.attention(q, k, v, causal=True, query_starts=starts, key_starts=starts)
    visible = torch.block_diag(torch.ones(20, 20), torch.ones(5, 5)).tril().bool().to(device)
    assert_close(paged, reference(q, k, v, visible)[0])
    assert_close(packed, reference(q, k, v, visible)[0])
