"""Jitted functions where PyTorch traces: `torch.compile`, `torch.export` and several processes."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import acc
from acc._bridge.torch import operator


@pytest.fixture(autouse=True)
def fresh():
    torch.manual_seed(0)
    torch.compiler.reset()


def compiled(function, **options):
    """Also gives what counts the graphs."""
    counter = CompileCounterWithBackend("aot_eager")
    return torch.compile(function, backend=counter, **{"fullgraph": True, **options}), counter


def assert_same(ours, theirs, inputs):
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in (ours, theirs)))


@acc.jit
def gated(x, w):
    return acc.tanh(x * w).cumsum(-1)


class Layer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.w = torch.nn.Linear(3, 3), torch.nn.Parameter(torch.randn(3))

    @acc.jit
    def mix(self, x):
        y = x * self.w[None] + x @ self.inner.weight.T + self.inner.bias
        return acc.tanh(y) if self.training else y

    def forward(self, x):
        return gated(self.mix(self.inner(x)), self.w)[1:].sin()


def test_a_module_whose_state_changes(device):
    layer, x = Layer().to(device), torch.randn(4, 3, device=device)
    fast, counter = compiled(layer)
    for is_training in (True, True, False, True):
        layer.train(is_training)
        assert_same(fast(x), layer(x), [*layer.parameters()])
        layer.w = torch.nn.Parameter(layer.w + 1)
    assert counter.frame_count == 2


def test_dynamic_extents_and_numbers():
    @acc.jit
    def f(x, count, scale):
        joined = acc.concatenate([x[1:], x[: x.shape[0] // 2]])[:count] * scale
        return joined if x.shape[0] < 20 else -joined

    def model(x):
        return f(x.cos(), x.shape[0] + 1, 0.5).flatten() + 1

    fast, counter = compiled(model, dynamic=True)
    for rows in (8, 9, 13, 25, 30):
        x = torch.randn(rows, 3, requires_grad=True)
        assert_same(fast(x), model(x), x)
    assert counter.frame_count == 2


def test_python_needs_a_number():
    f = acc.jit(lambda x, k: (acc.sin, acc.cos)[k - 2](x))
    (fast, _), x = compiled(lambda x, k: f(x, k), dynamic=True), torch.randn(3)
    assert_close([fast(x, k) for k in (2, 3, 2)], [x.sin(), x.cos(), x.sin()])


def test_a_float_that_varies_and_a_static_integer():
    f = acc.jit(lambda x, scale, axis: x.sum(axis) * scale, static_argnames="axis")
    (fast, counter), x = compiled(lambda *given: f(*given)), torch.randn(2, 3, requires_grad=True)
    counts = []
    for scale, axis in ((0.5, 0), (1.5, 0), (2.5, 0), (3.5, 0), (3.5, 1)):
        assert_same(fast(x, scale, axis), x.sum(axis) * scale, x)
        counts.append(counter.frame_count)
    assert counts[1] == counts[3]


@pytest.mark.parametrize("pre_dispatch", [False, True])
def test_real_tensors_are_traced(pre_dispatch):
    x, w = torch.randn(2, 3), torch.randn(3)
    gated(x, w)
    graph = make_fx(lambda x, w: gated(x, w), pre_dispatch=pre_dispatch)(x, w)
    assert_close(graph(-x, w), gated(-x, w))


def test_closures_nests_and_keywords():
    state = {"w": torch.randn(3, requires_grad=True), "scale": 2.0, "table": np.float32([1, 2, 3])}

    @acc.jit
    def f(inputs, *, how):
        y = inputs["x"] * state["w"] * state["scale"] * state["table"]
        return {"y": getattr(y, how)(), "rest": (y.argmax(), None)}

    fast, _ = compiled(lambda x: f({"x": x + 1}, how="sum"))
    x = torch.randn(3, requires_grad=True)
    for change in ({}, {"scale": 3.0}, {"w": state["w"].exp().detach().requires_grad_()}):
        state.update(change)
        state["table"] += 1
        ours, theirs = fast(x), f({"x": x + 1}, how="sum")
        assert_close(ours, theirs)
        assert_same(ours["y"], theirs["y"], [x, state["w"]])


def test_a_dataclass():
    @dataclasses.dataclass
    class Affine:
        w: torch.Tensor
        shift: float

    f, x, given = acc.jit(lambda x, a: x * a.w + a.shift), torch.ones(2), Affine(None, 0.0)
    fast, _ = compiled(lambda x, a: f(x, a) + f(x, Affine(x + 1, 1.0)))
    for given.w, given.shift in ((x, 1.0), (2 * x, 1.0), (x, 5.0)):
        assert_close(fast(x, given), given.w + given.shift + 3)


def test_a_jitted_function_is_compiled_itself_or_transformed():
    x, w = torch.randn(2, 3, requires_grad=True), torch.randn(3)
    assert_same(compiled(gated)[0](x, w), gated(x, w), x)
    each = torch.func.vmap(torch.func.grad(lambda x: gated(x, w).sum()))
    assert_close(compiled(each)[0](x.detach()), each(x))


def test_updates_and_extents_that_depend_on_data():
    @acc.jit
    def f(x, seen):
        seen += x > 0
        return x[x > 0]

    x, seen = torch.tensor([1.0, -1, 2], requires_grad=True), torch.zeros(3)
    fast, _ = compiled(lambda x, seen: gated(f(x, seen), 2.0).sum() + seen)
    assert_same(fast(x, seen), gated(x[x > 0], 2.0).sum() + seen, x)
    assert seen.tolist() == [1, 0, 1]


def test_what_cannot_be_in_the_graph_runs_outside_it():
    state, calls = {"scale": 1.0}, []
    scaled, logged = acc.jit(lambda x: x * state["scale"]), acc.jit(lambda x: calls.append(1) or x)

    def changing(x):
        state["scale"] += 1
        return scaled(x + 1)

    x = torch.ones(1)
    fast, _ = compiled(lambda x: logged(changing(x)), fullgraph=False)
    assert [fast(x).item() for _ in range(3)] == [4, 6, 8]
    assert len(calls) == 3
    for function, reason in ((changing, "compiled code has changed"), (logged, "on each call")):
        torch.compiler.reset()
        with pytest.raises(torch._dynamo.exc.Unsupported, match=reason):
            compiled(function)[0](x)


def test_opcheck(device):
    inputs = torch.randn(3, 2, device=device).T.requires_grad_(), torch.randn(3, device=device)
    computation = gated.computation(gated.trace(inputs, {}))
    report = torch.library.opcheck(operator.op, operator.operands(computation, inputs))
    assert set(report.values()) == {"SUCCESS"}


@pytest.mark.parametrize("strict", [False, True])
def test_export(strict):
    layer, shapes = Layer(), {"x": {0: torch.export.Dim.DYNAMIC}}
    exported = torch.export.export(layer, (torch.ones(4, 3),), dynamic_shapes=shapes, strict=strict)
    assert sum(node.target is operator.op for node in exported.graph.nodes) == 2
    assert not exported.constants
    module, x = exported.module(), torch.randn(7, 3)
    ours, theirs = module(x), layer(x)
    assert_close(ours, theirs)
    assert_close(*(torch.autograd.grad(y.sum(), m.w) for y, m in ((ours, module), (theirs, layer))))


LOAD = """
import sys, torch, acc._bridge.torch.operator
y = torch.export.load(sys.argv[1]).module()(torch.ones(4, 3))
print(y.tolist())
y.sum().backward()
"""


def test_another_process_runs_an_exported_program(tmp_path):
    layer, x, path = Layer(), torch.ones(4, 3), tmp_path / "layer.pt2"
    torch.export.save(torch.export.export(layer, (x,)), path)
    done = subprocess.run([sys.executable, "-c", LOAD, path], capture_output=True, text=True)
    assert done.stdout == f"{layer(x).tolist()}\n", done.stderr
    assert "gradients only in the process that traced it" in done.stderr


DISTRIBUTED = """
import os, sys, torch, acc
from torch import distributed

class Model(torch.nn.Linear):
    @acc.jit
    def forward(self, x):
        return acc.tanh(x @ self.weight + self.bias).cumsum(-1)

def train(wrap, rows):
    torch.manual_seed(0)
    model, x = wrap(Model(3, 3)), torch.randn(3, 8, 3)
    for batch in x:
        model.zero_grad()
        model(batch[rows]).square().mean().backward()
        for p in model.parameters():
            p.data -= p.grad
    return [*model.parameters()]

rank = int((child := os.fork()) == 0)
distributed.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=2)
shared = train(torch.nn.parallel.DistributedDataParallel, slice(rank, None, 2))
torch.testing.assert_close(shared, train(lambda model: model, slice(None)))
distributed.destroy_process_group()
sys.exit(child and os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_two_processes_train_as_one_does(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    subprocess.run([sys.executable, "-c", DISTRIBUTED, tmp_path / "store"], check=True, timeout=200)


def test_exporting_a_jitted_forward_whose_results_share_a_mask():
    class Chosen(torch.nn.Module):
        @acc.jit
        def forward(self, x, y):
            mask = y > 0
            return x[mask], y[mask]

    given = torch.randn(9), torch.randn(9)
    exported = torch.export.export(Chosen(), given)
    first, second = (node.meta["val"] for node in exported.graph.output_node().args[0])
    assert first.shape[0].node.expr == second.shape[0].node.expr
    assert_close(exported.module()(*given), Chosen()(*given))
