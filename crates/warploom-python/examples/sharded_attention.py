"""A step of decoding over a cache whose keys are divided among the processes.

torchrun --standalone --nproc-per-node 2 sharded_attention.py
"""

import torch
import torch.distributed as dist
import warploom
from torch import Tensor
from world import check, joined


def gathered(own: Tensor) -> Tensor:
    """Every process's tensor, stacked along a new first axis."""
    whole = own.new_empty([dist.get_world_size(), *own.shape])
    dist.all_gather(list(whole), own)
    return whole


def sharded_attention(q: Tensor, k: Tensor, v: Tensor, lengths: Tensor) -> Tensor:
    """Attention over all the shards. `k` and `v` are this process's, and `lengths` counts the keys in them."""
    part, log_sum_exp = warploom.attention_with_log_sum_exp(q, k, v, key_lengths=lengths)
    # Only a head's result and one number cross between processes, however long the cache is.
    return warploom.merge_attention(gathered(part), gathered(log_sum_exp))[0]


def main(device: torch.device, heads: int = 8, kv_heads: int = 2, shard: int = 1024, size: int = 64) -> None:
    # Every process draws the same cache. The first sequence is so short that the later shards have none of it.
    torch.manual_seed(0)
    capacity, first = shard * dist.get_world_size(), shard * dist.get_rank()
    lengths = torch.tensor([5, capacity - 300, capacity], dtype=torch.int32, device=device)
    shapes = [(3, heads, 1, size), (3, kv_heads, capacity, size), (3, kv_heads, capacity, size)]
    q, k, v = (torch.randn(shape).to(device, torch.bfloat16) for shape in shapes)
    own = slice(first, first + shard)
    result = sharded_attention(q, k[:, :, own], v[:, :, own], (lengths - first).clamp(0, shard))

    visible = (torch.arange(capacity, device=device) < lengths[:, None])[:, None, None]
    attend = torch.nn.functional.scaled_dot_product_attention
    check("attention", result, attend(q.float(), k.float(), v.float(), visible, enable_gqa=True))


if __name__ == "__main__":
    with joined() as own:
        main(own)
