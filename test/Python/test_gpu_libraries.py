"""PyTorch, CuPy and JAX on a GPU: no copies, their streams, and CUDA graphs."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import acc

pytestmark = pytest.mark.usefixtures("gpu")

double = acc.jit(lambda x: x * 2)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def frugal_jax(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_results_are_the_librarys_own_and_stay_on_the_gpu(library):
    x = on_gpu(library, np.arange(1000))
    before = acc.statistics()
    results = [double(x) for _ in range(3)]
    after = acc.statistics()
    assert (after.copies, after.transfers) == (before.copies, before.transfers)
    for y in results:
        assert (type(y), y.__dlpack_device__()) == (type(x), x.__dlpack_device__())
        assert y.tolist() == list(range(0, 2000, 2))


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_an_array_is_lent_uncopied(library):
    result = double(np.arange(1000, dtype=np.int32))
    y = pytest.importorskip(library).from_dlpack(result)
    address = {"torch": lambda: y.data_ptr(), "cupy": lambda: y.data.ptr}.get(library)
    assert (address or y.unsafe_buffer_pointer)() == result.view.address


def test_results_come_from_pytorchs_pool(torch):
    x = torch.ones(1 << 16).cuda()
    gc.collect()
    ours, theirs = acc.statistics().allocations, torch.cuda.memory_allocated()
    y = double(x)
    assert acc.statistics().allocations == ours
    assert torch.cuda.memory_allocated() == theirs + y.nbytes
    assert not double(x.cpu()).is_cuda
    assert not acc.jit(acc.negative, target="cuda")(x.cpu()).is_cuda


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_conversions_stay_on_the_gpu(library):
    xp, values = pytest.importorskip(library), np.arange(1000, dtype=np.float32)
    results = [double(values) for _ in range(2)]
    before = acc.statistics()
    # JAX fails to make this copy on a GPU, whichever library's array it is given.
    copy = None if library == "jax.numpy" else True
    copied, converted = xp.from_dlpack(results[0], copy=copy), xp.asarray(results[1])
    assert acc.statistics().transfers == before.transfers
    copied += 1
    assert results[0].tolist() == (2 * values).tolist()
    del results
    intruders = [double(-values) for _ in range(4)]
    for array, wanted in ((copied, 2 * values + 1), (converted, 2 * values)):
        assert array.__dlpack_device__() == intruders[0].__dlpack_device__()
        assert array.tolist() == wanted.tolist()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_tensors_whose_bytes_are_not_their_values(torch, device):
    class Doubled(torch.Tensor):
        def __mul__(self, other):
            return 2 * super().__mul__(other)

    plain = torch.ones(1, device=device)
    for x in (plain, torch.nn.Parameter(plain, requires_grad=False)):
        assert [double(x).item() for _ in range(2)] == [2, 2]
    for size in (1, 3):
        negated = torch.tensor([1 + 2j] * size, device=device).conj().imag
        assert double(negated).tolist() == [-4] * size
    for x in (plain.as_subclass(Doubled), torch.masked.masked_tensor(plain, plain < 0)):
        with pytest.raises(TypeError, match="may mean more than its elements"):
            double(x)
    with pytest.raises((BufferError, RuntimeError)):
        double(plain.to_sparse())


def test_jax_donates_what_has_just_been_read():
    jax = pytest.importorskip("jax")
    step, total = jax.jit(lambda x: x + 1, donate_argnums=0), acc.jit(acc.max)
    x, totals = step(jax.numpy.zeros(1 << 26)), []
    for _ in range(20):
        totals.append(total(x))
        old, x = x, step(x)
        assert old.is_deleted()
    assert [each.item() for each in totals] == list(range(1, 21))


def test_a_thread_with_jax_inputs_outlives_the_main_one():
    pytest.importorskip("jax")
    code = """import acc, jax.numpy as jnp, threading
f, x = acc.jit(acc.cumsum), jnp.ones(2)
threading.Timer(0.5, lambda: print(f(x).tolist())).start()"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[1.0, 2.0]\n"


@pytest.mark.parametrize("is_over", [False, True], ids=["live thread", "ended thread"])
def test_a_per_thread_stream_is_ordered_with_other_threads(is_over):
    cupy = pytest.importorskip("cupy")
    spin = cupy.RawKernel(
        'extern "C" __global__ void spin() {'
        " long long start = clock64(); while (clock64() - start < 200000000); }",
        "spin",
    )
    scale, x = acc.jit(lambda x, factor: x * factor), double(np.full(1 << 20, 0.5, np.float32))
    np.asarray(scale(x, 1.0))

    def make(factor):
        with cupy.cuda.Stream.ptds:
            spin((1,), (1,), ())
            return scale(x, factor)

    def use(result):
        with cupy.cuda.Stream.ptds:
            return cupy.from_dlpack(scale(result, 1.0)).max().item()

    for factor, read in ((5.0, lambda result: np.asarray(result).max()), (7.0, use)):
        pool = ThreadPoolExecutor(1)
        result = pool.submit(make, factor).result()
        if is_over:
            pool.shutdown()
        assert read(result) == factor


def test_views(torch):
    x = torch.arange(24.0).cuda().reshape(4, 6)
    reverse = pytest.importorskip("cupy").arange(9)[::-2]
    for view in (x, x.T, x[1:], x[:, 1::2], x[1].expand(3, 6), x.bfloat16(), x.cpu().T, reverse):
        assert double(view).tolist() == (view * 2).tolist()


def test_a_busy_side_stream(torch):
    x, side = torch.zeros(1 << 20).cuda(), torch.cuda.Stream()
    for value in (1, 2, 3):
        with torch.cuda.stream(side):
            torch.cuda._sleep(50_000_000)
            result = double(x.fill_(value))
        # The first round loads kernels, for which the driver may wait.
        assert value == 1 or not side.query()
        side.synchronize()
        assert result.eq(2 * value).all()


def test_an_array_from_a_busy_side_stream(torch):
    x, side = double(np.ones(1 << 20, np.float32)), torch.cuda.Stream()
    scale = acc.jit(lambda x, factor: x * factor)
    for value in (1, 2, 3):
        with torch.cuda.stream(side):
            torch.cuda._sleep(50_000_000)
            result = scale(x, value)
        assert torch.from_dlpack(double(result)).eq(4 * value).all()


def test_graph_capture(torch):
    f, x = acc.jit(acc.cumsum, checked=False), torch.ones(100_000).cuda()
    f(x)
    graph, out = torch.cuda.CUDAGraph(), torch.empty_like(x)
    with torch.cuda.graph(graph):
        out.copy_(f(x))
    for value in (2, 3):
        x.fill_(value)
        graph.replay()
        np.testing.assert_array_equal(out.cpu(), value * np.arange(1, 100_001))


def test_a_checked_step_of_training_is_captured(torch):
    f = acc.jit(lambda x, w: acc.tanh(x * w).cumsum(-1))
    x, w = (torch.rand(64, 256, device="cuda", requires_grad=True) for _ in range(2))
    graphed = torch.cuda.make_graphed_callables(lambda x, w: f(x, w), (x, w))
    for _ in range(2):
        x = torch.rand_like(x, requires_grad=True)
        both = graphed(x, w), torch.tanh(x * w).cumsum(-1)
        torch.testing.assert_close(*both)
        torch.testing.assert_close(*(torch.autograd.grad(y.mean(), (x, w)) for y in both))


@pytest.mark.parametrize("size", [1024, 1 << 22])
def test_garbage_is_collected_during_a_capture(torch, size):
    x, side = torch.ones(size).cuda(), torch.cuda.Stream()
    unrelated, captured = (acc.jit(lambda x: x * 2, checked=False) for _ in range(2))
    results = unrelated.stream([np.ones(size, np.float32)] * 2)
    host = np.ones(size, np.float32)
    garbage = [unrelated, captured, unrelated(host), next(results), results]
    state = [captured(host)]
    with torch.cuda.stream(side):
        captured(state[0])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        state[0] = captured(state[0])
        del unrelated, captured, results, garbage
        gc.collect()
        x.add_(1)
    intruders = [acc.jit(acc.negative)(host) for _ in range(3)]
    graph.replay()
    assert x.eq(2).all()
    assert torch.from_dlpack(state[0]).eq(4).all()
    assert all(torch.from_dlpack(each).eq(-1).all() for each in intruders)


def test_a_kernel_with_a_loop_is_captured(torch):
    def halve(n):
        return acc.while_loop(lambda n: n > 9, lambda n: n / 2, n)

    f, x = acc.jit(lambda x: acc.map(halve, x)), torch.ones(100).cuda()
    f(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = f(x)
    x.fill_(2.0**100)
    graph.replay()
    assert result.eq(8).all()


@pytest.mark.parametrize(
    "order", ["acc, torch, triton, jax, numba", "numba, jax, triton, torch, acc"]
)
def test_import_order(order):
    for name in order.split(", "):
        pytest.importorskip(name)
    code = f"import {order}; print(acc.jit(acc.sum)(torch.ones(3).cuda()).item())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "3.0\n"


def on_gpu(library, values):
    xp = pytest.importorskip(library)
    return xp.asarray(values).cuda() if library == "torch" else xp.asarray(values)


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_arguments_are_updated_on_the_gpu(library):
    @acc.jit
    def step(x, y):
        x += y
        x += y

    x = on_gpu(library, np.arange(6, dtype=np.float32))
    before = acc.statistics().transfers
    step(x, x), step(x[::2], x[1::2]), step(x[5:].reshape(()), 0.5)
    assert acc.statistics().transfers == before
    assert x.tolist() == [8, 4, 32, 12, 56, 21]
    with pytest.raises(ValueError, match="share memory"):
        step(x[1:], x[:-1])
    result = double(np.float32(x.tolist()))
    step(result, 1)
    assert result.tolist() == [18, 10, 66, 26, 114, 44]


def test_a_host_tensor_is_updated(torch):
    x = torch.ones(3, dtype=torch.bfloat16)
    acc.jit(lambda x: x.__iadd__(1))(x[1:])
    assert x.tolist() == [1, 2, 2]


def test_a_jax_array_is_bound_anew():
    def f(x):
        y = x
        x += 0.5
        return x, y

    x = on_gpu("jax.numpy", np.arange(2, dtype=np.float32))
    assert [each.tolist() for each in (*acc.jit(f)(x), x)] == [[0.5, 1.5], [0, 1], [0, 1]]
    with pytest.raises(TypeError, match="immutable"):
        acc.jit(lambda x: x.fill(0))(x)


@pytest.mark.parametrize("library", ["torch", "cupy", "jax.numpy"])
def test_captured_arrays_are_read_as_they_are(library):
    state = {"w": on_gpu(library, np.ones(2, np.float32))}
    plain = acc.jit(lambda x: x * state["w"] + state["w"] * x)
    derived = acc.jit(lambda x: x * state["w"] + x * (2 * state["w"]) + x * state["w"])
    x = on_gpu(library, np.ones(2, np.float32))
    for scale in (1, 5, 25):
        assert (plain(x).tolist(), derived(x).tolist()) == ([2 * scale] * 2, [4 * scale] * 2)
        state["w"] *= 5
    assert sum(derived.cache_info()[1:]) == 1
    assert plain.cache_info().traces == 1, plain.explain(x)


def test_a_module_of_pytorch(torch):
    class Scale(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("w", torch.ones(2, device="cuda"))

        @acc.jit
        def forward(self, x):
            return x * self.w if self.training else x

        @acc.jit
        def descend(self, g):
            self.w -= g

    model, x = Scale(), torch.ones(2, device="cuda")
    model.w *= 3
    assert [each(x).tolist() for each in (model, model)] == [[3, 3]] * 2
    assert Scale.forward.cache_info().traces == 1, Scale.forward.explain(model, x)
    assert model.eval()(x).tolist() == [1, 1]
    with pytest.raises(acc.TraceError, match="pass it as an argument"):
        model.descend(x)
    params = [model.w]

    @acc.jit
    def descend(g):
        for p in params:
            p -= g

    descend(x)
    assert model.w.tolist() == [2, 2]


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("shape", [(40, 1024), (3, 7, 1009), (1 << 17,)])
def test_large_transforms_go_to_cufft(gpu, shape, dtype):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(dtype)
    tolerance = 100 * np.finfo(dtype).eps * np.sqrt(x.size)
    for function in np.fft.ifft, np.fft.fftn, lambda x: np.fft.rfft(2 * x.imag) + 1:
        np.testing.assert_allclose(acc.jit(function)(x), function(x), atol=tolerance)
    f = acc.jit(np.fft.fft)
    before = acc.statistics("cuda").launches
    np.testing.assert_allclose(f(x), np.fft.fft(x), atol=tolerance)
    assert acc.statistics("cuda").launches - before == 1
