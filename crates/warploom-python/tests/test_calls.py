"""What every call has in common: its refusals, its memory, its stream and its threads."""

import multiprocessing
import re
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest
import torch
import warploom
from warploom import append_to_cache, attention, matmul, rms_norm, softmax

X, HEADS = torch.ones(3, 4), torch.ones(1, 2, 4, 8)
LENGTHS = torch.tensor([4], dtype=torch.int32)


def read_only():
    return np.broadcast_to(np.ones(4, np.float32), (3, 4))


@pytest.mark.parametrize(
    ("call", "kind", "cause"),
    [
        (
            lambda: matmul(X, X),
            ValueError,
            "[3, 4] cannot be multiplied by [3, 4]: `a` has 4 columns, and `b` has 3 rows",
        ),
        (lambda: matmul(X.expand(2, 3, 4), X.T.expand(5, 4, 3)), ValueError, "a batch axis of 2 meets one of 5"),
        (lambda: matmul(X, X.T.half()), TypeError, "no kernel on cpu multiplies float32 by float16"),
        (lambda: matmul(X, X.T, bias=X[0]), ValueError, "the bias has 4 elements, but the product has 3 columns"),
        (lambda: matmul(X, X.T, residual=X), ValueError, "its shape is [3, 4], but must be [3, 3]"),
        (lambda: matmul(X, X.T, activation="swiglu"), ValueError, "its shape is [4, 3], and SwiGLU takes"),
        (lambda: matmul(X, X.T, activation="tanh"), ValueError, 'not "tanh"'),
        (lambda: matmul(X, X.T, scale_a=X[:, 0]), ValueError, "its shape is [3], but must be that of a matrix"),
        (lambda: matmul(X[0, 0], X), ValueError, "its shape is [], but must be [..., m, k] or [k]"),
        (lambda: matmul(X.double(), X.T.double(), activation="gelu"), TypeError, "float64 takes no scales"),
        (lambda: softmax(X.long()), TypeError, "it is of int64, but must be of float32, float16 or bfloat16"),
        (lambda: softmax(X.cfloat()), TypeError, "complex64"),
        (lambda: softmax([1.0]), TypeError, "a NumPy array or a PyTorch tensor, not a `list`"),
        (lambda: softmax(X, scale=0.0), ValueError, "`scale` is refused: it is 0"),
        (lambda: softmax(X.to("meta")), (ValueError, BufferError, RuntimeError), "meta"),
        (lambda: softmax(X.to_sparse()), (ValueError, BufferError, RuntimeError), "storage"),
        (lambda: softmax(X.cfloat().conj().imag), ValueError, "resolve_neg"),
        (lambda: softmax(np.zeros(17, np.uint8)[1:].view(np.float32)), ValueError, "is not aligned"),
        (lambda: softmax(np.ones(3, ">f4")), BufferError, "byte order"),
        (lambda: softmax(X.clone().requires_grad_()), NotImplementedError, "no backward pass"),
        (lambda: rms_norm(X, X[0, :3]), ValueError, "it has 3 elements, but a row has 4"),
        (lambda: rms_norm(X, X[0].half()), TypeError, "`weight` is refused: it is of float16"),
        (lambda: warploom.add_rms_norm_(X, read_only()), ValueError, "`residual` is refused"),
        (
            lambda: warploom.rope_(read_only()[None], LENGTHS, X[:, :2], X[:, :2]),
            ValueError,
            "`x` is refused: it is read-only",
        ),
        (lambda: warploom.add_rms_norm_(X, X), ValueError, "its memory lies among that of `x`"),
        (lambda: warploom.swiglu(X, X.T), ValueError, "its shape is [4, 3], but must be [3, 4]"),
        (lambda: warploom.embedding(X, X), TypeError, "`indices` is refused: it is of float32"),
        (lambda: attention(X, X, X), ValueError, "must be [sequences, heads, tokens, size]"),
        (lambda: attention(HEADS, HEADS, HEADS[:, :1]), ValueError, "it is [1, 1, 4, 8], but must be [1, 2, 4, 8]"),
        (lambda: attention(HEADS, HEADS, HEADS, mask=HEADS), TypeError, "must be of bool or uint8"),
        (lambda: append_to_cache(HEADS, HEADS, *[HEADS.clone()] * 2, LENGTHS), ValueError, "among that of `k_cache`"),
    ],
)
def test_a_refusal_names_its_cause(call, kind, cause):
    with pytest.raises(kind, match=re.escape(cause)):
        call()
    assert X.eq(1).all()


def test_devices_must_agree(card):
    with pytest.raises(ValueError, match="`b` is refused: it is on cpu, but `a` is on cuda:0"):
        matmul(X.to(card), X.T)


def test_a_parameter_is_taken_with_no_gradient():
    with torch.no_grad():
        assert type(softmax(torch.nn.Parameter(X))) is torch.Tensor


def test_autograd_sees_a_write_in_place():
    weight, residual = X.clone().requires_grad_(), X.clone()
    loss = (weight * residual).sum()
    warploom.add_rms_norm_(X, residual)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_views_are_not_copied():
    x = np.ones((600, 1000), np.float32)
    tracemalloc.start()
    matmul(x.T[::2, :300], x[:300, :2]), warploom.argmax(x[::2, 3:]), warploom.argmax(np.broadcast_to(x[0], x.shape))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 4000 <= peak < 100_000


def test_no_reference_is_kept():
    x, y = np.ones((2, 2), np.float32), torch.ones(2, 2)
    before = sys.getrefcount(x), sys.getrefcount(y)
    results = matmul(x, y), matmul(y, x)
    assert before == (sys.getrefcount(x), sys.getrefcount(y))
    assert [sys.getrefcount(results[which]) for which in range(2)] == [2, 2]


def test_other_threads_run_during_a_call():
    x, ticks, done = np.ones((1200, 1200), np.float32), [], threading.Event()

    def tick():
        while not done.wait(0.0001):
            ticks.append(time.monotonic())

    # With this interval, only a call that releases the GIL lets the other thread in.
    interval, thread = sys.getswitchinterval(), threading.Thread(target=tick)
    sys.setswitchinterval(1000)
    thread.start()
    start, _, end = time.monotonic(), [matmul(x, x) for _ in range(3)], time.monotonic()
    done.set()
    sys.setswitchinterval(interval)
    thread.join()
    assert any(start < moment < end for moment in ticks)


def multiply():
    x = np.ones((400, 400), np.float32)
    assert matmul(x, x)[0, 0] == 400


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_does_not_wait_for_its_parents_threads():
    multiply()
    child = multiprocessing.get_context("fork").Process(target=multiply, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_numpy_needs_no_pytorch():
    program = "import sys, numpy, warploom; warploom.softmax(numpy.ones(3, 'f')); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_launch_follows_the_current_stream(card):
    x, stream = torch.zeros(64, 64, device=card).half(), torch.cuda.Stream()
    matmul(x, x)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(200_000_000)
        result = matmul(x.fill_(1), x)
        assert not stream.query()
    stream.synchronize()
    assert result.eq(64).all()


def test_a_new_thread_can_launch(card):
    x, results = torch.ones(8, 8, device=card), []
    thread = threading.Thread(target=lambda: results.append(matmul(x, x)))
    thread.start()
    thread.join()
    assert results[0].eq(8).all()
