"""`torch.compile(backend="acc")` keeps PyTorch's semantics around its programs, in whole models."""

import copy
import re
import sys

import pytest
import torch
from torch.testing import assert_close

import acc
from harness import REPOSITORY

sys.path.append(str(REPOSITORY))


def compiled(function, **options):
    return torch.compile(function, backend="acc", fullgraph=True, **options)


def count_compiles(monkeypatch):
    sources, compile_ = [], acc.function.Options.compile

    def counting(self, context, source):
        sources.append(source)
        return compile_(self, context, source)

    monkeypatch.setattr(acc.function.Options, "compile", counting)
    return sources


@pytest.mark.parametrize("name", ["distilgpt2", "resnet18"])
def test_a_model_has_the_logits_and_gradients_of_eager_mode(name, torch_device):
    """In training mode, so dropout must draw the same numbers and batch norm update its buffers."""
    from bench.models.architectures import TASKS

    def step(model, run):
        torch.manual_seed(1)
        output = run(**{key: x.to(torch_device) for key, x in batch.items()})
        output.loss.backward()
        return output.logits, [p.grad for p in model.parameters()], list(model.buffers())

    torch.manual_seed(0)
    model, batch = TASKS[name](small=True)
    twin = copy.deepcopy(model.to(torch_device))
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        assert_close(step(model, compiled(model)), step(twin, twin), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("trains", [True, False], ids=["training", "inference"])
def test_only_convolutions_see_channels_last(trains, torch_device, torch_plans):
    def function(x, first, second):
        hidden = torch.max_pool2d(torch.conv2d(x, first).relu(), 2)
        last = torch.conv2d(hidden, second, padding=1)
        return last, last[:, 1:], (last + hidden).view(2, -1), hidden.lgamma().isinf()

    def run(f):
        results = f(*given)
        loss = results[0].sum() + results[2].square().sum()
        return results, torch.autograd.grad(loss, given) if trains else ()

    torch.manual_seed(0)
    shapes = [(2, 3, 8, 8), (72, 3, 3, 3), (72, 72, 3, 3)]
    given = [(torch.randn(s, device=torch_device) / 9).requires_grad_(trains) for s in shapes]
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        found, expected = run(compiled(function)), run(function)
    assert_close(found[0], expected[0], check_stride=True, rtol=1e-4, atol=1e-4)
    assert_close(found[1], expected[1], rtol=1e-4, atol=1e-3)
    assert found[0][0].untyped_storage().data_ptr() == found[0][1].untyped_storage().data_ptr()
    nodes = [node for plan in torch_plans for node in plan.roles.nodes]
    images = [x.args[0].meta["val"] for x in nodes if "convolution" in str(x.target)]
    assert [image.stride(1) for image in images] == [1] * (4 if trains else 2)
    weights = {x.args[1 + ("backward" in str(x.target))] for x in nodes if "conv" in str(x.target)}
    assert {each.meta["val"].stride(1) for each in weights} == {1}


@pytest.fixture
def padded_products(torch_device, torch_plans, monkeypatch):
    """Pads products of any size. Gives a function that lists the nodes of an op in all graphs."""
    from acc.torch.backend import products

    monkeypatch.setattr(products, "_DEVICE", torch_device)
    monkeypatch.setattr(products, "_LEAST_WORK", 0)
    monkeypatch.setattr(products, "_LEAST_WORK_PER_BYTE", 0)
    return lambda op: [x for plan in torch_plans for x in plan.roles.nodes if op in str(x.target)]


def whole_numbers(device, dtype, *shapes):
    """Their products are exact, in any order."""
    return [torch.randint(-2, 3, s, device=device, dtype=dtype).requires_grad_() for s in shapes]


def test_an_output_layer_is_padded_inside_its_neighbours(
    torch_device, torch_plans, padded_products
):
    def function(x, w, bias):
        logits = torch.nn.functional.linear(x, w.bfloat16(), bias.bfloat16())
        return logits, logits.float().square().sum()

    def run(f):
        results = f(*given)
        return results, torch.autograd.grad(results[1], given)

    dynamic = compiled(function)
    weights = whole_numbers(torch_device, torch.float32, (13, 8), (13,))
    for rows in (3, 5):
        given = [*whole_numbers(torch_device, torch.bfloat16, (rows, 8)), *weights]
        torch._dynamo.mark_dynamic(given[0], 0)
        assert_close(run(dynamic), run(function), check_stride=True)
    shapes = [" ".join(map(str, x.meta["val"].shape)) for x in padded_products("mm.")]
    assert sorted(re.sub(r"s\d+", "n", each) for each in shapes) == ["16 8", "n 16", "n 8"]
    pads = padded_products("aten.constant_pad_nd")
    assert len(pads) == 3, "the weights, the bias and the gradient"
    steps = [step for plan in torch_plans for step in plan.steps if hasattr(step, "partition")]
    alone = {step.partition.own[0] for step in steps if len(step.partition.own) == 1}
    assert alone.isdisjoint([*pads, *padded_products("aten.clone")])


def test_padding_keeps_the_values_and_strides_of_products(torch_device, padded_products):
    def function(a, b, column):
        return (
            a.mT @ b,
            torch.addmm(column, a[0].t(), b[0], beta=2, alpha=3),
            a[1].t() @ a[0, :, 1:],
        )

    given = whole_numbers(torch_device, torch.float16, (2, 5, 9), (2, 5, 3), (9, 1))
    with torch.no_grad():
        assert_close(compiled(function)(*given), function(*given), check_stride=True)
    shapes = [x.meta["val"].shape for x in padded_products("mm.")]
    assert shapes == [(2, 16, 8), (16, 8), (16, 8)]


def test_the_casts_of_weights_share_a_call(torch_device, torch_plans):
    from acc.torch.backend.casts import Casts

    def function(x, *weights):
        for each in weights:
            x = x @ each.bfloat16().t()
        return x

    def run(f):
        result = f(x, *weights)
        return result, torch.autograd.grad(result, weights, torch.ones_like(result))

    x = torch.ones(2, 4, device=torch_device, dtype=torch.bfloat16)
    weights = whole_numbers(torch_device, torch.float32, (3, 4), (3, 5), (2, 5))
    weights[1] = weights[1].detach().t().requires_grad_()
    assert_close(run(compiled(function)), run(function))
    groups = [x for plan in torch_plans for x in plan.steps if isinstance(x, Casts)]
    assert [len(each.nodes) for each in groups] == [3, 3]


def test_one_compilation_serves_all_sizes(torch_device, monkeypatch):
    def function(x, w, shift):
        halves = x.flatten(0, 1).view(-1, 2, 4)[1:]
        y = torch.cat([halves[:, 1], -halves[:, 0]], -1) @ w
        y = y.softmax(0)[: int(x.shape[1] * 0.6)]
        return y * (x.shape[1] // 2 + shift), x[:, -1].sum() / x.shape[0] ** 0.5, len(y)

    sources, dynamic, counts = count_compiles(monkeypatch), compiled(function, dynamic=True), set()
    w = torch.randn(8, 3, device=torch_device)
    for rows, columns, shift in [(5, 7, 2), (9, 4, -3), (2, 33, 10)]:
        x = torch.randn(rows, columns, 8, device=torch_device, requires_grad=True)
        found, expected = dynamic(x, w, shift), function(x, w, shift)
        assert_close(found, expected)
        slopes = [torch.autograd.grad(y[0][0, 0] + y[1], x) for y in (found, expected)]
        assert_close(*slopes)
        counts.add(len(sources))
    assert len(counts) == 1
    assert sources


def test_the_backward_graph_recomputes_what_is_cheap(torch_device):
    x, saved = torch.randn(8, 50, device=torch_device, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        compiled(lambda x: (x.tanh().transpose(0, 1) * x.t()).log_softmax(0)[0].sum())(x)
    assert [each.data_ptr() for each in saved if each.numel() >= x.numel()] == [x.data_ptr()]


def test_weights_may_lie_at_any_address():
    """As those of a mapped safetensors file do."""
    import acc.torch  # noqa: F401

    weights = torch.frombuffer(
        bytearray(1) + torch.ones(4).numpy().tobytes(), dtype=torch.float32, offset=1
    )
    assert compiled(lambda x: x * 3)(weights).tolist() == [3] * 4


def test_a_jitted_function_runs_inside_the_graph(torch_device):
    """Also as an attribute of a layer, which Dynamo would take for a method."""
    layer = torch.nn.Module()
    layer.running_maximum = acc.jit(lambda x: acc.scan(acc.maximum, x))
    x = torch.randn(3, 9, device=torch_device, requires_grad=True)
    found = compiled(lambda x: layer.running_maximum(x * 2).sin())(x)
    expected = (x * 2).cummax(1).values.sin()
    assert_close(found, expected)
    assert_close(*(torch.autograd.grad(y.sum(), x) for y in (found, expected)))


def test_a_jitted_attribute_is_guarded_and_hides_a_method():
    class Layer:
        __slots__ = "__dict__", "slot"

        @acc.jit
        def scale(self, x):
            return x * 2

    layer, x = Layer(), torch.ones(2)
    layer.slot = acc.jit(lambda x: x + 1)
    function = torch.compile(lambda x: layer.scale(layer.slot(x)), backend="eager", fullgraph=True)
    assert function(x).tolist() == [4, 4]
    layer.scale = acc.jit(lambda x: x * 3)
    assert function(x).tolist() == [6, 6]
    layer.slot = layer.scale
    assert function(x).tolist() == [9, 9]


def test_a_batch_norm_takes_two_kernels_each_way(torch_device):
    """Its statistics, running averages and gradients come from the kernels of its reductions."""
    import acc.torch

    model = torch.nn.Sequential(torch.nn.BatchNorm2d(32), torch.nn.ReLU()).to(torch_device)
    x = torch.randn(16, 48, 48, 32, device=torch_device).permute(0, 3, 1, 2).requires_grad_()
    text = acc.torch.explain(model, for_gpu=True)(x)
    assert re.findall(r"kernels: (\d+)", text) == ["2", "2"]
    assert model[0].num_batches_tracked == 1


def test_results_have_the_strides_and_aliases_of_eager_mode(torch_device):
    def function(x, wide):
        y = x.sin()
        return y, y[1:].t(), x[0], x.clone(), x + 1, x + 1, wide[:, ::2] * 2, wide.sum().expand(3)

    x, wide = torch.randn(5, 4, device=torch_device).t(), torch.randn(3, 8, device=torch_device)
    found, expected = compiled(function)(x, wide[1:]), function(x, wide[1:])
    assert_close(found, expected, check_stride=True)

    def sharing(results):
        memories = [each.untyped_storage().data_ptr() for each in (x, wide, *results)]
        return [memories.index(each) for each in memories]

    assert sharing(found) == sharing(expected)


def test_a_transposed_result_can_be_updated_under_autograd(torch_device):
    x = torch.ones(2, 3, device=torch_device, requires_grad=True)
    compiled(lambda x: x.t() * 2)(x).mul_(3).sum().backward()
    assert x.grad.eq(6).all()


def test_inputs_are_updated_after_they_are_read(torch_device):
    def function(a, b, count):
        old = a.clone()
        a.copy_(b)
        b[1:].add_(old[:-1])
        count += 1
        return old * 2, a.sum()

    def run(f):
        given = [torch.arange(4.0), torch.ones(4), torch.tensor(0)]
        given = [x.to(torch_device) for x in given]
        return f(*given), given

    assert_close(run(compiled(function)), run(function))


def test_an_optimiser_takes_the_same_steps(torch_device, monkeypatch):
    def train(wrap):
        torch.manual_seed(0)
        parameters = [torch.randn(n, device=torch_device) for n in (5, 5, 5, 7)]
        optimiser = torch.optim.AdamW(parameters, lr=0.1, foreach=True)
        step = wrap(optimiser.step)
        for p in parameters:
            p.grad = torch.randn_like(p)
        step()
        step()
        return parameters

    sources = count_compiles(monkeypatch)
    assert_close(train(torch.compile(backend="acc")), train(lambda step: step))
    assert len(sources) == 2, "one program for each shape"


def test_pytorch_runs_what_acc_cannot(torch_device):
    def function(x, nothing):
        spectrum = torch.fft.fft(x * 2).abs() + torch.rand_like(x)
        chosen = x[spectrum > 1] + 1
        return chosen.sum() * 2, (nothing + 1).sum(0) + x, x * x.max().item()

    def run(f):
        torch.manual_seed(0)
        return f(torch.randn(6, device=torch_device), torch.ones(0, 6, device=torch_device))

    assert_close(run(compiled(function)), run(function))


def test_explain_names_the_ops_that_pytorch_runs(torch_device):
    import acc.torch

    layers = [m for _ in range(3) for m in (torch.nn.Linear(4, 4), torch.nn.Tanh())]
    model = torch.nn.Sequential(*layers).to(torch_device)
    text = acc.torch.explain(lambda x: model(x).lgamma())(torch.ones(2, 4, device=torch_device))
    assert "aten.lgamma.default runs in PyTorch: acc has no rule for it" in text
    assert "aten.digamma.default runs in PyTorch" in text.partition("The backward graph")[2]
    assert "Program 1, called 3 times: tanh\n    kernel 1" in text


def test_bad_data_raises_as_in_eager_mode():
    """On a GPU these end the CUDA context, as they do in eager mode."""
    import acc.torch  # noqa: F401

    function = compiled(lambda x, i, n: (x[i] + 1, i // n))
    x, one = torch.arange(3.0), torch.tensor([1])
    assert function(x, -3 * one, one)[0].tolist() == [1]
    for index in (3, -4, 2**40):
        with pytest.raises(IndexError, match="out of bounds"):
            function(x, index * one, one)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        function(x, one + 0, one * 0)


def test_an_unknown_option_is_refused():
    import acc.torch  # noqa: F401

    with pytest.raises(Exception, match=r"has the options .* not \['fast'\]"):
        compiled(lambda x: x - 1, options={"fast": True})(torch.ones(2))
