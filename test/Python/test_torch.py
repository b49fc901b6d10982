"""Jitted functions on PyTorch's tensors: their results, autograd and `torch.func`."""

import gc
import weakref

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad
from torch.multiprocessing.reductions import StorageWeakRef
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import acc


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def random(*shape, device="cpu", dtype=torch.float64):
    return torch.randn(shape, device=device, dtype=dtype, requires_grad=True)


@acc.jit
def gated(x, w):
    return acc.tanh(x * w).cumsum(-1)


def plain_gated(x, w):
    return torch.tanh(x * w).cumsum(-1)


def assert_same_gradients(ours, theirs, inputs):
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in (ours, theirs)))


def test_results_are_tensors_of_pytorchs_own(device):
    f = acc.jit(lambda x, more: {"sum": x + more[0], "rest": (x.argmax(), x > 0, x[:0])})
    x = torch.tensor([1.0, -2.0, 3.0], device=device)
    for other in (x, np.float32([1, -2, 3]), x, torch._neg_view(-x)):
        result = f(x, [other])
        assert_close(result, {"sum": 2 * x, "rest": (x.argmax(), x > 0, x[:0])})
        assert result["sum"].untyped_storage().resizable()


def test_a_tensor_that_is_not_aligned():
    """As the weights in a file that is mapped into memory may be."""
    x = torch.frombuffer(bytearray(25), dtype=torch.float64, offset=1).copy_(torch.arange(3))
    for each in (x.clone(), x, x.requires_grad_()):
        assert_close(gated(each, 2.0), plain_gated(x, 2.0))
    assert_same_gradients(gated(x, 2.0), plain_gated(x, 2.0), x)
    assert "since it is not aligned" in gated.explain(x, 2.0)


def test_a_captured_tensor_decides_the_class_of_the_results():
    state = {"w": np.ones(2)}
    f = acc.jit(lambda x: x * state["w"], target="cpu")
    for w in (np.ones(2), torch.ones(2).double(), random(2), np.ones(2)):
        state["w"] = w
        for _ in range(3):
            y = f(np.ones(2))
            assert type(y) is (acc.Array if isinstance(w, np.ndarray) else torch.Tensor)
            assert getattr(y, "requires_grad", False) == getattr(w, "requires_grad", False)


def test_extents_that_depend_on_numbers_and_data(device):
    head, positive = acc.jit(lambda x, n: x[:n] * 2), acc.jit(lambda x: x[x > 0] * 2)
    x = random(9, device=device)
    for n in (3, 3, 3, 0, 5):
        assert_same_gradients(head(x, n), x[:n] * 2, x)
    for y in (x, -x, x.abs(), -x.abs()):
        assert_close(positive(y), y[y > 0] * 2)
    assert_same_gradients(positive(x), x[x > 0] * 2, x)


def test_results_of_unknown_extent_are_not_copied(device):
    f = acc.jit(lambda x: (x[x.real > 0], x[x.real > 99], (x.real > 0).sum()))
    x = torch.randn(1000, dtype=torch.complex64, device=device)
    some, none, count = f(x)
    assert_close((some, none, count), (x[x.real > 0], x[:0], (x.real > 0).sum()))
    assert acc.jit(lambda x: x[x > 0])(x.real).untyped_storage().nbytes() >= x.real.nbytes
    assert some.untyped_storage().resizable()
    assert some._base is None
    storage = StorageWeakRef(some.untyped_storage())
    del some
    assert storage.expired()


def test_temporaries_on_a_gpu_come_from_pytorch(device):
    if device != "cuda":
        pytest.skip("only a GPU's allocator caches")
    f, x = acc.jit(lambda x: np.sort(x)[::2].sum()), torch.randn(2**22, device=device)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    assert_close(f(x), x.sort().values[::2].sum(), rtol=1e-3, atol=1)
    assert torch.cuda.max_memory_allocated() >= before + x.nbytes
    assert torch.cuda.memory_allocated() == before
    with pytest.raises(MemoryError, match=r"test_torch\.py"):
        acc.jit(lambda x, n: np.sort(x[0] * np.arange(n))[::2].sum())(x, 2**40)


def test_errors_name_their_line(device):
    f = acc.jit(lambda x, y, n: (x + y, acc.zeros(n)))
    x, line = torch.ones(3, device=device), f.__wrapped__.__code__.co_firstlineno
    for y, n in ((x[:2], 1), (x, -1)):
        with pytest.raises(ValueError, match=f"test_torch.py:{line}:"):
            f(x, y, n)


def test_derivatives_of_every_order_and_mode(device):
    inputs = random(2, 3, device=device), random(3, device=device)
    assert torch.autograd.gradcheck(gated, inputs, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(gated, inputs, check_fwd_over_rev=True)


def test_complex_derivatives(device):
    f = acc.jit(lambda z, w: (acc.exp(z) * z.conj() * w, abs(z * z)))
    z, w = random(3, device=device, dtype=torch.complex128), random(3, device=device)
    assert_close(f(z.conj(), w), f(z.conj().resolve_conj(), w))
    assert torch.autograd.gradcheck(f, (z, w), check_forward_ad=True)
    assert torch.autograd.gradgradcheck(f, (z, w))


def test_tangents_pass_under_no_grad():
    x, w, t = (random(3).detach() for _ in range(3))
    gated(x, w), gated(x, w)
    with torch.no_grad(), forward_ad.dual_level():
        dual = forward_ad.make_dual(x, t)
        assert_close(*(forward_ad.unpack_dual(f(dual, w)).tangent for f in (gated, plain_gated)))


@pytest.mark.parametrize(
    "transform",
    [
        lambda f: torch.func.grad(lambda x, w: f(x, w).sum(), (0, 1)),
        lambda f: torch.func.vmap(f, (1, 0)),
        lambda f: torch.func.vmap(torch.func.grad(lambda x, w: f(x, w).sum(), 1), (0, None)),
        lambda f: torch.func.grad(lambda x, w: torch.func.vmap(f, (0, None))(x, w).sum(), 1),
        lambda f: torch.func.jacrev(f, 1),
        lambda f: torch.func.hessian(lambda x, w: f(x, w).sum(), 1),
        lambda f: lambda x, w: torch.func.vjp(f, x, w)[1](x),
        lambda f: lambda x, w: torch.func.functionalize(f)(x.detach(), w.detach()),
    ],
    ids=["grad", "vmap", "vmap of grad", "grad of vmap", "jacrev", "hessian", "vjp", "pure"],
)
def test_torch_func(transform, device):
    x, w = random(3, 3, device=device), random(3, device=device)
    assert_close(transform(gated)(x, w), transform(plain_gated)(x, w))


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.inner = torch.nn.Linear(3, 3, dtype=torch.float64)

    @acc.jit
    def forward(self, x):
        y = x @ self.inner.weight + self.inner.bias
        return acc.tanh(y) if self.training else y

    def plain(self, x):
        y = x @ self.inner.weight + self.inner.bias
        return torch.tanh(y) if self.training else y


def test_parameters_of_a_module(device):
    layer, x = Layer().to(device), random(2, 3, device=device)
    optimizer, before = torch.optim.SGD(layer.parameters(), 0.1), Layer.forward.cache_info().traces
    for is_training in (True, True, False, True):
        layer.train(is_training)
        assert_same_gradients(layer(x), layer.plain(x), [x, *layer.parameters()])
        layer(x).sum().backward()
        optimizer.step()
    assert Layer.forward.cache_info().traces - before <= 2
    with torch.no_grad():
        assert not layer(x).requires_grad
    with torch.inference_mode():
        assert_close(layer(x), layer.plain(x))
    swapped = {name: 2 * p for name, p in layer.named_parameters()}
    slopes = torch.func.grad(lambda p: torch.func.functional_call(layer, p, x).sum())(swapped)
    y = torch.tanh(x @ swapped["inner.weight"] + swapped["inner.bias"])
    assert_close([*slopes.values()], [*torch.autograd.grad(y.sum(), [*swapped.values()])])


def test_what_pytorch_computes_from_a_captured_parameter():
    state, x = {}, random(4, 3)
    viewing = acc.jit(lambda x: x @ state["w"].double().T + state["w"][:, 1].unsqueeze(0))
    computing = acc.jit(lambda x: x * state["w"].exp().sum())
    for dtype in (torch.float64, torch.float64, torch.float32, torch.float32):
        state["w"] = random(2, 3, dtype=dtype)
        for f in (viewing, computing):
            assert_same_gradients(f(x), f.__wrapped__(x), [x, state["w"]])
    assert viewing.cache_info().traces == 2


def test_going_back_uses_the_state_of_the_call():
    state = {"w": np.ones(3), "scale": 2.0}
    f, x = acc.jit(lambda x: x * x * state["w"] * state["scale"]), random(3)
    outputs = []
    for _ in range(3):
        outputs.append((f(x), 2 * x * state["w"][0] * state["scale"]))
        state["w"] += 1
        state["scale"] *= 3
    for y, slope in outputs:
        assert_close(torch.autograd.grad(y.sum(), x)[0], slope)


def test_only_what_is_connected_has_gradients():
    f = acc.jit(lambda x, y, z: (x * y, z * 2, x.argsort(), acc.stop_gradient(x) + 1, y.sum()))
    x, y, z = random(3), random(3), torch.ones(3)
    results = f(x, y, z)
    assert [each.requires_grad for each in results] == [True, False, False, False, True]
    results[4].backward()
    assert x.grad is None
    assert_close(y.grad, torch.ones_like(y))


def test_strides_halves_and_scalars(device):
    f = acc.jit(lambda x, scale, shift: x * scale + shift)
    x, scale = random(4, 6, device=device, dtype=torch.bfloat16), random(dtype=torch.bfloat16)
    for view in (x.T, x[::2, 1:]):
        assert_close(f(view, scale, 0.5), view * scale + 0.5)
    slopes = torch.autograd.grad(f(x.T, scale, 0.5).sum(), [x, scale])
    assert_close(slopes, (scale.to(device).expand_as(x), x.sum().cpu()))


def test_a_custom_pullback_and_a_loop():
    @acc.custom_vjp
    def rounded(x):
        return acc.rint(x)

    rounded.defvjp(lambda x: (acc.rint(x), None), lambda _, g: (g,))
    f = acc.jit(lambda x, w: acc.fori_loop(0, 3, lambda _, u: acc.sin(u) * w, rounded(x)))
    x, w = random(4), random(4)
    u = x + (x.round() - x).detach()
    for _ in range(3):
        u = u.sin() * w
    assert_same_gradients(f(x, w), u, [x, w])


def test_updates_in_place(device):
    @acc.jit
    def step(x, w, mean):
        x *= w
        mean += acc.stop_gradient(x.mean())
        return x.sum()

    x, w = random(3, device=device), random(3, device=device)
    y, mean = x.clone(), torch.zeros(1, dtype=torch.float64, device=device)
    total = step(y, w, mean)
    assert (y._version, mean._version, mean.requires_grad) == (1, 1, False)
    assert_close(mean, (x * w).mean()[None])
    assert_same_gradients(y * total, x * w * (x * w).sum(), [x, w])
    with pytest.raises(RuntimeError, match="leaf Variable"):
        step(x, w, mean)
    with pytest.raises(ValueError, match="share memory"):
        step(y, w, y[:1])
    saved = gated(x, w)
    with torch.no_grad():
        step(x, w, np.zeros(1))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        saved.sum().backward()


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_activation_checkpointing(use_reentrant):
    x, w = random(2, 3), random(3)
    checkpoint(lambda x, w: gated(x.sin(), w), x, w, use_reentrant=use_reentrant).sum().backward()
    assert_close((x.grad, w.grad), torch.autograd.grad(plain_gated(x.sin(), w).sum(), [x, w]))


def test_autocast(device):
    linear, x = torch.nn.Linear(3, 3, device=device), torch.ones(2, 3, device=device)
    w = random(3, device=device, dtype=torch.float32)
    with torch.autocast(device, torch.bfloat16):
        ours, theirs = gated(linear(x), w), plain_gated(linear(x), w)
    assert_same_gradients(ours, theirs, [w, linear.weight])


def recurrence(a, b):
    return acc.scan(lambda x, y: (x[0] * y[0], x[1] * y[0] + y[1]), (a, b))[1]


def normalised(a, b):
    e = acc.exp(a - a.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True) * b


def two_layers(a, b):
    return acc.tanh(a @ b.T) @ b


def over_pairs(a, b):
    return acc.log(acc.exp(a[:, None, :, None] * b[None, :, None]).sum(-1)).sum((1, 2))


@pytest.mark.parametrize(
    ("function", "shapes"),
    [(recurrence, [(5, 7)]), (normalised, [(5,), (5,)]), (two_layers, [(5, 5)]), (over_pairs, [])],
)
def test_the_forward_call_keeps_what_is_costly_and_needed(function, shapes, device):
    f = acc.jit(function)
    a, b = (torch.rand(5, 7, dtype=torch.float64, device=device).requires_grad_() for _ in "ab")
    y = f(a, b)
    assert [x.shape for x in y.grad_fn.saved_tensors[2:]] == shapes
    assert torch.autograd.gradcheck(f, (a, b), fast_mode=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(f, (a, b), fast_mode=True)


def test_a_kept_result_may_be_updated(device):
    f = acc.jit(recurrence)
    a, b = (torch.rand(3, 9, device=device).requires_grad_() for _ in "ab")
    wanted = torch.autograd.grad((2 * f(a, b)).sum(), (a, b))
    assert_close(torch.autograd.grad(f(a, b).mul_(2).sum(), (a, b)), wanted)


def test_no_tensor_outlives_its_graph():
    gc.disable()
    try:
        for _ in range(3):
            x = random(3, 3).exp()
            y, alive = gated(x, random(3)), weakref.ref(x)
            del x, y
        assert alive() is None
    finally:
        gc.enable()


def test_no_grad_is_refused_where_it_would_matter():
    w = torch.tensor([1.0, 2.0], requires_grad=True)

    def scaled(x):
        with torch.no_grad():
            total = (x * w).sum()
        return x * w * total

    def normalized(x):
        with torch.no_grad():
            largest = w.abs().max()
        return x * w / largest

    x = torch.tensor([3.0, 4.0])
    with pytest.raises(acc.TraceError, match=r"test_torch.py:.*stop_gradient"):
        acc.jit(scaled)(x)
    with torch.no_grad():
        assert_close(acc.jit(scaled)(x), scaled(x))
    assert_same_gradients(acc.jit(normalized)(x), normalized(x), w)


def test_a_module_keeps_state_in_attributes_and_buffers(device):
    class Layer(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.w = torch.nn.Parameter(torch.arange(3.0))
            self.register_buffer("mean", torch.zeros(3))
            self.register_buffer("calls", torch.zeros(()))

        def forward(self, x):
            self.mean = self.mean * 0.5 + x.mean(0)
            self.calls += 1
            self.penalty = (self.w * self.w).sum()
            return x * self.w

    class Compiled(Layer):
        forward = acc.jit(Layer.forward)

    x, layers = torch.randn(4, 3, device=device), (Layer().to(device), Compiled().to(device))
    for layer in layers * 2:
        (layer(x).sum() + layer.penalty).backward()
    assert_close(*((layer.state_dict(), layer.w.grad) for layer in layers))


def test_a_child_keeps_a_constant_under_a_branch():
    class Child(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.w = torch.nn.Parameter(torch.ones(3))
            self.register_buffer("last", torch.zeros(3))

        def forward(self, x):
            y = x * self.w
            if y.sum() > 0:
                self.last = acc.stop_gradient(y)
            return y + self.last

    class Parent(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.child = Child()

        @acc.jit
        def forward(self, x):
            return self.child(x)

    model = Parent()
    for scale in 2, -1:
        model(torch.ones(3) * scale).sum().backward()
    assert (model.child.last.tolist(), model.child.w.grad.tolist()) == ([2] * 3, [1] * 3)
    model.again = model.child
    with pytest.raises(TypeError, match="as buffer"):
        model(torch.ones(3))
    assert model.child.last.tolist() == [2] * 3


def test_numpy_and_subscripts_take_captured_tensors(device):
    table, keys = random(5, 3, device=device), torch.tensor([4, 0, 4], device=device)
    found = acc.jit(lambda i: table[i] * np.exp(table).sum() + np.sum(table, axis=0))(keys)
    assert_same_gradients(found, table[keys] * table.exp().sum() + table.sum(0), table)
    with pytest.raises(acc.TraceError, match=r"test_torch.py:.*torch's tanh"):
        acc.jit(lambda x: torch.tanh(x))(table)
