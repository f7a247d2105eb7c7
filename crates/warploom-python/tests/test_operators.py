import pytest
import torch
import warploom
import warploom.torch as ops


def samples(device):
    def randn(*shape):
        return torch.randn(shape, device=device).bfloat16()

    def integers(*values):
        return torch.tensor(values, dtype=torch.int32, device=device)

    x, q, k, angles = randn(2, 5, 32), randn(2, 4, 3, 16), randn(2, 2, 20, 16), torch.randn(9, 8, device=device)
    fp8, weights = x[0].to(torch.float8_e4m3fn), warploom.Int4Weights.quantize(randn(32, 8).cpu(), 32).to(device)
    return [
        ("matmul", (x, randn(6, 32).T), {"bias": randn(6), "activation": "swiglu"}),
        ("matmul", (x[0, 0], randn(3, 1, 32, 4)), {"out_dtype": torch.float32}),
        ("matmul", (x[0], randn(2, 32, 8)), {"group_sizes": integers(2, 3)}),
        ("matmul", (x.char(), x[0, 0].char()), {}),
        ("matmul", (fp8, fp8.T), {}),
        ("int4_matmul", (x, weights.stored, weights.shape, 32, None, None, "swiglu"), {}),
        ("softmax", (x.mT,), {"scale": 2.0}),
        ("log_softmax", (x,), {}),
        ("layer_norm", (x, randn(32), randn(32)), {}),
        ("rms_norm", (x,), {"eps": 0.1}),
        ("add_rms_norm_", (x, randn(2, 5, 32), randn(32)), {}),
        ("argmax", (x,), {}),
        ("transpose", (x,), {}),
        ("swiglu", tuple(x.chunk(2, -1)), {}),
        ("embedding", (x[0], integers([4, 0], [1, 1]).long()), {}),
        ("rope_", (randn(2, 3, 16), integers(7, 1), angles.cos(), angles.sin()), {}),
        ("attention", (q.transpose(1, 2).contiguous().transpose(1, 2), k, k), {"causal": True, "window": [8, 0]}),
        ("attention_with_log_sum_exp", (q, k, k), {"key_lengths": integers(20, 7)}),
        ("merge_attention", (randn(3, 2, 4, 3, 16), torch.randn(3, 2, 4, 3, device=device)), {}),
        ("append_to_cache", (*randn(2, 2, 2, 1, 16), randn(2, 2, 20, 16), randn(2, 2, 20, 16), integers(3, 9)), {}),
    ]


def test_every_operator_has_a_sample():
    registered = {
        name.split("::")[1] for name in torch._C._dispatch_get_all_op_names() if name.startswith("warploom::")
    }
    kernels = {name for name in warploom.__all__ if name[0].islower()} - {"solve_swizzle"}
    assert {name for name, *_ in samples("cpu")} == registered == kernels


@pytest.mark.parametrize("index", range(len(samples("cpu"))), ids=[name for name, *_ in samples("cpu")])
def test_opcheck(device, index):
    name, arguments, options = samples(device)[index]
    checks = ["test_schema", "test_autograd_registration", "test_faketensor", "test_aot_dispatch_dynamic"]
    # PyTorch's check of a schema compares the inputs with `allclose`, which it lacks for FP8.
    is_fp8 = arguments[0].dtype == torch.float8_e4m3fn
    torch.library.opcheck(getattr(torch.ops.warploom, name).default, arguments, options, test_utils=checks[is_fp8:])


def layer(x, residual, weight, packed):
    normed = ops.add_rms_norm_(x * 2, residual)
    q, k, v = ops.matmul(normed, weight.T).unflatten(-1, (3, 2, 32)).permute(2, 0, 3, 1, 4)
    attended = ops.attention(q, k, v, causal=True).transpose(1, 2).flatten(2)
    return ops.softmax(ops.int4_matmul(attended, packed, activation="swiglu"))


def arguments_of_layer(device, tokens):
    x, residual, weight = (torch.randn(shape, device=device).half() for shape in [(2, tokens, 60)] * 2 + [(192, 60)])
    return x, residual, weight / 8, warploom.Int4Weights.quantize(torch.randn(64, 48).half() / 8).to(device)


def test_a_layer_compiles_to_one_graph(device):
    compiled = torch.compile(
        layer, fullgraph=True, dynamic=True, backend="inductor" if device == "cuda" else "aot_eager"
    )
    for tokens in [5, 19]:
        x, residual, *weights = arguments_of_layer(device, tokens)
        twin = residual.clone()
        assert torch.equal(compiled(x, residual, *weights), layer(x, twin, *weights)) and torch.equal(residual, twin)


def test_a_cuda_graph_replays_on_new_data(card):
    (x, residual, *weights), graph = arguments_of_layer(card, 19), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = layer(x, residual, *weights)
    for _ in range(3):
        expected = layer(x.normal_(), residual.clone(), *weights)
        graph.replay()
        assert torch.equal(result, expected)


def test_the_compiler_can_make_the_cuda_graph(card):
    x, residual, *weights = arguments_of_layer(card, 19)
    compiled = torch.compile(lambda x: layer(x, residual + 1, *weights), fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        assert torch.equal(compiled(x.normal_()), layer(x, residual + 1, *weights))
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]


def test_asking_for_a_gradient_says_that_there_is_none():
    result = ops.softmax(torch.ones(3, requires_grad=True))
    with pytest.raises(RuntimeError, match="warploom.softmax.* no autograd formula"):
        result.sum().backward()
