"""Each rule of the back end for `torch.compile` gives what eager mode does.

A family of cases is compiled as one function. Values, dtypes and strides must match, and so must
gradients. No op may be left to PyTorch, so a rule that stops firing fails here too.
"""

import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from torch.utils._pytree import tree_leaves

NAN, INF = float("nan"), float("inf")


class Operands:
    def __init__(self, device):
        torch.manual_seed(0)
        with torch.device(device):
            self.x, self.y = torch.randn(2, 4, 6).unbind()
            self.row, self.cube = torch.randn(6), torch.randn(3, 4, 6)
            self.image = torch.randn(2, 4, 3, 5).contiguous(memory_format=torch.channels_last)
            self.edges = torch.tensor([NAN, -INF, INF, -0.0, 0.5, -2.5])
            self.ints = torch.tensor([7, -7, 0, 100, -128, 5])
            self.divisors = torch.tensor([2, 2, -3, -7, -1, 5])
            self.rows = torch.tensor([3, 0, 3, 1])
            self.columns = torch.randint(6, (4, 3))
            self.mask = torch.rand(4, 6) < 0.5
        self.scalar = torch.tensor(0.3, dtype=torch.float64)

    def differentiable(self):
        return [self.x, self.y, self.row, self.cube, self.image]


def unary(names, x):
    return torch.stack([getattr(torch, name)(x) for name in names.split()])


def binary(names, x, y):
    return torch.stack([getattr(torch, name)(x, y) for name in names.split()])


def assigned(x, key, value):
    x = x.clone()
    x[key] = value
    return x


EXACT = {
    "edges": lambda t: unary("abs ceil floor trunc round sign relu neg frac nan_to_num", t.edges),
    "tests": lambda t: unary("isnan isinf isfinite signbit logical_not", t.edges),
    "extremes": lambda t: binary("maximum minimum fmax fmin copysign", t.edges, t.row),
    "clamp": lambda t: t.edges.clamp(-1, 0.25) + t.ints.clamp(min=0.5),
    "comparisons": lambda t: binary("eq ne lt le gt ge logical_and logical_xor", t.ints, t.edges),
    "quotients": lambda t: binary("floor_divide remainder fmod", t.ints, t.divisors),
    "truncation": lambda t: t.ints.to(torch.int8).div(
        t.divisors.to(torch.int8), rounding_mode="trunc"
    ),
    "float quotients": lambda t: binary("floor_divide remainder fmod", t.ints * 0.5, t.divisors),
    "truncated halves": lambda t: (t.x * 99).bfloat16().div(t.y.bfloat16(), rounding_mode="trunc"),
    "bits": lambda t: (~t.ints & 12 | t.divisors ^ 5) << 2 >> 1,
    "wrapping": lambda t: t.ints.to(torch.uint8) * 3 + 200 - (t.ints * 1.5).to(torch.uint8),
    "bools": lambda t: (t.mask + t.mask.flip(0)) * t.mask.flip(1),
    "promotion": lambda t: (t.ints.int() + t.ints[0], t.ints / 2, t.row.half() * t.scalar),
    "halves round each step": lambda t: (t.x.bfloat16() + 256) - 256,
    "a scalar is not rounded": lambda t: (t.x / 1000).half() * 1e5,
    "a comparison rounds it": lambda t: torch.full_like(t.x, 0.1).half() == 0.1,
    "integer powers": lambda t: t.ints**3,
    "integer sums": lambda t: (t.mask.sum(0), t.ints.to(torch.int8).cumsum(0), t.divisors.prod()),
    "logic": lambda t: (t.mask.any(1), t.mask.all(0, keepdim=True), t.mask.count_nonzero()),
    "positions": lambda t: (t.edges.argmax(), (t.x > 0).int().argmin(1), *t.cube.max(1)),
    "sorts": lambda t: (*t.edges.sort(descending=True), *t.x.topk(2, 0, largest=False)),
    "an outer product": lambda t: t.x[:, :1] @ t.y[:1],
    "ranges": lambda t: (
        torch.arange(9, 0, -2, device=t.x.device).float() + t.x[0, 0],
        t.x.new_ones(2, 3).tril(),
    ),
    "axes of 1": lambda t: (
        (t.ints[:1] * 293) * t.x[:1, :1].half(),
        t.cube.permute(2, 0, 1)[:, None].amax((1, 2), keepdim=True).squeeze(1).mT + t.x[:, :1],
    ),
}

SMOOTH = {
    "functions": lambda t: unary("exp expm1 exp2 sin cos tan sinh cosh tanh atan asinh erf", t.x),
    "roots": lambda t: unary("log log2 log10 log1p sqrt rsqrt reciprocal acosh", t.x.abs() + 1.5),
    "arcs": lambda t: unary("asin acos atanh logit erfc", t.x.sigmoid() * 0.9),
    "of two": lambda t: binary("atan2 hypot logaddexp div", t.x, t.row),
    "powers": lambda t: t.x**2 + t.x.exp() ** -0.5 + 2**t.y + t.x.exp() ** t.y,
    "scaled": lambda t: torch.addcmul(t.x.sub(t.y, alpha=3), t.x, t.row, value=2).lerp(t.y, 0.3),
    "activations": lambda t: F.gelu(t.x) + F.silu(t.x) + F.elu(t.y) + F.softplus(t.y),
    "kinks": lambda t: F.leaky_relu(t.x) + F.relu6(t.y) + F.hardswish(t.y).masked_fill(t.mask, 2),
    "moments": lambda t: (t.cube.mean((0, 2)), t.cube.var(1), t.cube.std(correction=0)),
    "folds": lambda t: (t.x.amax(0), t.x.logsumexp(1), t.x.norm(dim=1), t.x.cumsum(1)),
    "softmax": lambda t: t.cube.softmax(1) + t.cube.log_softmax(-1),
    "layer norm": lambda t: F.layer_norm(t.cube, [6], t.row, t.y[0]) + F.rms_norm(t.cube, [6]),
    "batch norm": lambda t: F.batch_norm(t.image, None, None, t.row[:4], training=True),
    "group norm": lambda t: F.group_norm(t.cube, 2, t.row[:4], t.row[2:]),
    "cross entropy": lambda t: F.cross_entropy(t.x, t.rows, t.row.detach().abs(), ignore_index=0),
    "losses": lambda t: F.huber_loss(t.x, t.y) + F.binary_cross_entropy_with_logits(t.x, t.y.abs()),
}

MOVING = {
    "views": lambda t: t.cube.permute(2, 0, 1)[1::2, -2:].reshape(6, 4).t()[:, None] * 2,
    "splits": lambda t: (
        t.x.split(4, 1)[1] * t.x.split([1, 2, 3], 1)[1] + t.cube.unbind(2)[-1][0, 0]
    ),
    "broadcasts": lambda t: t.row.expand(2, 4, 6) + t.x[:, :1],
    "joins": lambda t: torch.cat([t.x, t.x[:0], t.y.double()]).flip(0).roll(2, 1),
    "repeats": lambda t: t.x.repeat(2, 1, 2).triu(1),
    "pads": lambda t: F.pad(F.pad(t.cube, (2, -1, 0, 1), value=3), (1, 2), mode="reflect"),
    "windows": lambda t: t.x.detach().unfold(1, 3, 2).sum() + t.cube.detach().diagonal(1, 2, 0) * 2,
    "assignment": lambda t: assigned(assigned(t.x, (slice(None), slice(1, 5, 2)), 7), -1, t.row),
    "a mask": lambda t: assigned(t.x, t.mask, 1.5),
    "embedding": lambda t: F.embedding(t.columns % 4, t.x, padding_idx=1),
    "gathers": lambda t: t.x.gather(1, t.columns) + t.y.index_select(0, t.rows)[:, :3],
    "indices": lambda t: (t.cube[:, t.rows - 4], t.cube[t.columns % 3, :, t.rows[:, None]]),
    "scatters": lambda t: t.x.scatter_add(1, t.columns, t.y[:, :3]).index_add(0, t.rows, t.y),
    "one for each row": lambda t: t.x.scatter(1, t.columns[:, :1], t.y[:, :1]),
    "extremes": lambda t: t.x.detach().scatter_reduce(
        1, t.columns, t.y.detach(), "amax", include_self=False
    ),
    "puts": lambda t: t.x.index_put((t.rows,), t.row, accumulate=True),
}


def outcome(function, device, differentiates):
    operands = Operands(device)
    leaves = [x.requires_grad_() for x in operands.differentiable()] if differentiates else []
    results = function(operands)
    if not leaves:
        return results, None
    weighed = [x * torch.rand(x.shape).to(x) for x in tree_leaves(results) if x.requires_grad]
    return results, torch.autograd.grad(sum(x.sum() for x in weighed), leaves, allow_unused=True)


@pytest.mark.parametrize("cases", [EXACT, SMOOTH, MOVING], ids=["exact", "smooth", "moving"])
def test_rules_match_eager_mode(cases, torch_device, torch_plans):
    def function(operands):
        return {name: case(operands) for name, case in cases.items()}

    compiled = torch.compile(function, backend="acc", fullgraph=True)
    found, expected = (outcome(f, torch_device, cases is not EXACT) for f in (compiled, function))

    tolerance = 0 if cases is EXACT else 1e-4
    close = {"rtol": tolerance, "atol": tolerance, "equal_nan": True}
    torch.testing.assert_close(found[0], expected[0], check_stride=True, **close)
    torch.testing.assert_close(found[1], expected[1], **close)
    assert torch_plans
    left = {
        str(node.target): why for each in torch_plans for node, why in each.roles.reasons.items()
    }
    assert not {op: why for op, why in left.items() if why != "a tensor is empty"}
