"""PyTorch, CuPy and JAX on a GPU: no copies, their streams, and CUDA graphs."""

import subprocess
import sys

import numpy as np
import pytest

import acc

pytestmark = pytest.mark.usefixtures("gpu")

double = acc.jit(lambda x: x * 2)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_arrays_go_in_and_out_uncopied(library, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    xp = pytest.importorskip(library)
    x = xp.arange(1000).cuda() if library == "torch" else xp.arange(1000)
    before = acc.statistics()
    result = [double(x) for _ in range(2)][-1]
    y = xp.from_dlpack(result)
    after = acc.statistics()
    assert (after.copies, after.transfers) == (before.copies, before.transfers)
    address = {"torch": lambda: y.data_ptr(), "cupy": lambda: y.data.ptr}.get(library)
    assert (address or y.unsafe_buffer_pointer)() == result.view.address
    assert y.tolist() == list(range(0, 2000, 2))


def test_views(torch):
    x = torch.arange(24.0).cuda().reshape(4, 6)
    reverse = pytest.importorskip("cupy").arange(9)[::-2]
    for view in (x, x.T, x[1:], x[:, 1::2], x[1].expand(3, 6), x.bfloat16(), x.cpu().T, reverse):
        assert double(view).tolist() == (view * 2).tolist()


def test_gradients_are_refused(torch):
    x = torch.ones(3).cuda()
    double(x)
    with pytest.raises(TypeError, match="detach"):
        double(x.requires_grad_())


def test_a_busy_side_stream(torch):
    x, side = torch.zeros(1 << 20).cuda(), torch.cuda.Stream()
    for value in (1, 2, 3):
        with torch.cuda.stream(side):
            torch.cuda._sleep(50_000_000)
            result = double(x.fill_(value))
        # The first round loads kernels, for which the driver may wait.
        assert value == 1 or not side.query()
        assert torch.from_dlpack(double(result)).eq(4 * value).all()


def test_graph_capture(torch):
    f, x = acc.jit(acc.cumsum, checked=False), torch.ones(100_000).cuda()
    f(x)
    graph, out = torch.cuda.CUDAGraph(), torch.empty_like(x)
    with torch.cuda.graph(graph):
        out.copy_(torch.from_dlpack(f(x)))
    for value in (2, 3):
        x.fill_(value)
        graph.replay()
        np.testing.assert_array_equal(out.cpu(), value * np.arange(1, 100_001))


@pytest.mark.parametrize(
    "order", ["acc, torch, triton, jax, numba", "numba, jax, triton, torch, acc"]
)
def test_import_order(order):
    for name in order.split(", "):
        pytest.importorskip(name)
    code = f"import {order}; print(acc.jit(acc.sum)(torch.ones(3).cuda()).item())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "3.0\n"
