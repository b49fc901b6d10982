"""Programs are compiled for the extents at hand, and Python gets the numbers that it asks for."""

import functools
import math
import re
from types import SimpleNamespace

import numpy as np
import pytest

import acc
from acc import _native


def compiles(f):
    return f.cache_info().compiles + f.cache_info().disk_hits


@pytest.fixture
def signatures(monkeypatch):
    """The first line of each program that is compiled."""
    found, compile_ = [], _native.compile

    def record(context, source, *options):
        found.append(source.partition("\n")[0])
        return compile_(context, source, *options)

    monkeypatch.setattr(_native, "compile", record)
    return found


def bound(signature):
    return re.findall(r"acc.extents = array<i64: ([^>]*)>", signature)


def test_an_axis_is_freed_once_it_has_varied(signatures):
    f = acc.jit(lambda x: x.sum(0), target="cpu")
    for shape in (5, 3), (5, 3), (6, 3), (7, 3), (5, 3), (7, 4), (9, 9), (5, 3):
        assert f(np.ones(shape)).tolist() == [shape[0]] * shape[1]
    assert [*map(bound, signatures)] == [["5, 3"], ["-1, 3"], []]
    assert f.cache_info().traces == 1


def test_a_one_is_static_only_where_it_meets_another_extent(signatures):
    f = acc.jit(lambda x, y: x + y, target="cpu")
    for first, second in [((1, 3), (1, 3)), ((1, 3), (1, 1)), ((1, 1), (1, 1))]:
        assert f(np.ones(first), np.ones(second)).shape == np.broadcast_shapes(first, second)
    types = [re.findall(r"%in\d: tensor<(\w|\?)x(\w|\?)x", each) for each in signatures]
    assert types == [[("?", "?")] * 2, [("?", "?"), ("?", "1")], [("?", "?")] * 2]


@pytest.mark.parametrize(
    ("f", "traces"),
    [
        (lambda x, y: (x * 2).sum() + y.sum(), 1),
        (lambda x, y: x[1:] - x[:-1] if x.size > 10 else x + y.sum(), 2),
        (lambda x, y: x / len(x), None),
    ],
)
def test_a_thousand_shapes_cost_four_compiles(f, traces):
    compiled, rng = acc.jit(f, target="cpu"), np.random.default_rng(0)
    shapes = [(n, 3, 2) for n in range(4)] + [(4, n, 2) for n in range(4)]
    for n, m, k in shapes + rng.integers(0, 40, (1000, 3)).tolist():
        x, y = rng.random((n, m)), rng.random(k)
        np.testing.assert_allclose(compiled(x, y), f(x, y))
    assert compiles(compiled) <= 4
    assert traces in (None, compiled.cache_info().traces)


def test_a_stream_of_many_lengths():
    f = acc.jit(lambda x, y: (x * y).sum(), target="cpu")
    lengths = [7, 8, 7, *range(1000)]
    assert [x.item() for x in f.stream((np.ones(n), np.ones(n)) for n in lengths)] == lengths
    assert compiles(f) == 2


def sums(x):
    shifted = x[1:] * x[:-1]
    return x.sum(), x.sum(0), x.sum(1), x.cumsum(0), x.cumsum(1), shifted.sum(), x @ x[0], x.var(1)


@pytest.mark.parametrize("shape", [(3, 5), (2, 40_000), (9000, 8), (64, 64), (300, 130)])
@pytest.mark.parametrize("contract", [False, True])
def test_bits_do_not_depend_on_earlier_calls(jit, shape, contract):
    jit = functools.partial(jit, contract=contract)
    x = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    generic = jit(sums)
    generic(np.ones((4, 6), np.float32))
    for found, wanted in zip(generic(x), jit(sums)(x), strict=True):
        assert np.asarray(found).tobytes() == np.asarray(wanted).tobytes()
    generic(np.ones((7, 9), np.float32))
    assert compiles(generic) == 2


def halve(xp, x):
    while x.shape[0] > 1:
        half = x.shape[0] // 2
        x = x[:half] + x[half : 2 * half]
    return x


def checks(xp, x):
    assert x.ndim == 2
    assert x.shape[1] >= 1, f"bad shape {x.shape}"
    return x if x.size else -x


RAMP = np.arange(20.0)

NUMBERS = {
    "range": lambda xp, x: sum(x[i] * i for i in range(x.shape[0])),
    "len": lambda xp, x: x.reshape(len(x), -1) / len(x[1:].T),
    "rows": lambda xp, x: xp.stack([row[::-1] for row in x]),
    "int and float": lambda xp, x: x * int(x.size / 4) + float(x.shape[1]),
    "math": lambda xp, x: x / math.sqrt(x.shape[-1]) + math.ceil(x.size / 4) + round(x.size / 3),
    "logarithm": lambda xp, x: x * int(np.log2(x.size)) + int(x.shape[1] ** 0.5),
    "bits": lambda xp, x: x * int(2 ** x.shape[0]) + x.size.bit_length() + int(x.size >> 1 & 3),
    "keys": lambda xp, x: x * {2: 5, 3: 7}.get(x.shape[0], 1) + (hash(x.size) + len({*x.shape})),
    "text": lambda xp, x: x * len(f"{x.shape} {x.size:03d} {x.shape[0] * 50}" + str(x.size)),
    "numpy": lambda xp, x: x + np.ones(x.shape) + np.arange(x.shape[1]) + np.prod(x.shape),
    "vector": lambda xp, x: x + np.linspace(0, 1, x.shape[1]) + np.zeros(x.shape[0])[:, None],
    "equal shapes": lambda xp, x: x + x.T if x.shape == x.T.shape else x,
    "minimum": lambda xp, x: x[: min(x.shape[0], 3)] * max(x.shape),
    "lists": lambda xp, x: x * len([0] * x.shape[0] + x.shape[1] * [1]),
    "table": lambda xp, x: x * [3, 1, 4, 1, 5, 9, 2][x.shape[0]],
    "captured table": lambda xp, x: x * RAMP[x.shape[0]] + RAMP[: x.shape[1]],
    "other kinds": lambda xp, x: x * (x.shape[0] in (None, 3)) + (x.shape[1] != "auto"),
    "derived": lambda xp, x: x * len((xp.concatenate([x, x])[1::3, None] + x).ravel()),
    "step": lambda xp, x: x.ravel()[:: x.shape[1] + 1],
    "loop": halve,
    "assert": checks,
}


@pytest.mark.parametrize("name", NUMBERS)
def test_python_gets_numbers_from_extents(name):
    f = NUMBERS[name]
    compiled = acc.jit(functools.partial(f, acc), target="cpu")
    for turn in range(2):
        traces = compiled.cache_info().traces
        for shape in (2, 3), (3, 3), (6, 1), (2, 12):
            x = np.arange(math.prod(shape), dtype=float).reshape(shape) + turn
            np.testing.assert_allclose(np.asarray(compiled(x)), f(np, x), strict=True)
    assert compiled.cache_info().traces == traces


def test_numbers_in_scalar_functions_and_loops(jit):
    def f(x):
        totals = acc.generate(x.shape[0], lambda i: sum(x[i, j] for j in range(x.shape[1])))
        return acc.fori_loop(0, 2, lambda _, y: y * len(y), totals)

    compiled = jit(f)
    for n, m in (2, 3), (3, 2), (2, 3):
        assert compiled(np.ones((n, m))).tolist() == [m * n * n] * n


def test_a_failed_assertion_leaves_other_shapes_alone():
    f = acc.jit(functools.partial(checks, acc), target="cpu")
    for _ in range(2):
        assert f(np.ones((1, 2))).shape == (1, 2)
        with pytest.raises(AssertionError, match=r"bad shape \(2, 0\)"):
            f(np.ones((2, 0)))


def test_an_extent_as_a_key_that_outlives_the_trace():
    ramp = functools.cache(lambda n: np.arange(int(n)))
    f = acc.jit(lambda x: x + ramp(x.shape[0]), target="cpu")
    assert [f(np.ones(n)).tolist() for n in (2, 3, 2)] == [[1, 2], [1, 2, 3], [1, 2]]
    assert ramp.cache_info().hits == 1


def test_the_extents_of_a_captured_array(jit):
    state = SimpleNamespace(w=np.ones(2))
    f = jit(lambda x: x * len(acc.asarray(state.w)) + (acc.asarray(state.w) * 2).sum())
    for n in 2, 3, 2, 3:
        state.w = np.ones(n)
        assert f(np.ones(1)).tolist() == [3 * n]
    assert f.cache_info().traces == 1


def test_arithmetic_on_extents_keeps_the_trace():
    def f(x):
        n = x.shape[0]
        return x * (np.float32(2) * n) / np.sqrt(n) + np.ones(1) * n + x[n // 2 :].sum()

    compiled = acc.jit(f, target="cpu")
    for n in 2, 5, 9:
        np.testing.assert_allclose(compiled(np.ones(n)), f(np.ones(n)))
    assert compiled.cache_info().traces == 1


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda x, n: [*x[x > 0]], "depends on data"),
        (lambda x, n: range(x.argmax() + n), "not a Python number"),
        (lambda x, n: sorted([x[0], x[1]]), "cannot branch"),
        (lambda x, n: {x.argmax(): 1}, "key"),
        (lambda x, n: f"{x.argmax()}", "no text"),
        (lambda x, n: acc.fori_loop(0, 2, lambda _, y: y[1:] * len([*y]), x), "depends on data"),
    ],
)
def test_data_is_still_no_number(f, message):
    with pytest.raises(acc.TraceError, match=rf"test_extents.py:\d+:\d+: error: .*{message}"):
        acc.jit(f)(np.ones(3), 2)


def test_mlir_accepts_what_the_function_does(target):
    def f(x, y):
        return (x + y)[1:].T * y.sum()

    compiled = acc.jit(f, target="cpu")
    compiled(np.ones((3, 4)), np.ones((1, 4)))
    source = compiled.mlir(np.ones((3, 4)), np.ones((1, 4)))
    assert source == acc.jit(f).mlir(np.ones((2, 2)), np.ones((2, 2)))
    program, rng = target.compile(source), np.random.default_rng(0)
    for shapes in [(3, 4), (3, 4)], [(5, 1), (1, 2)], [(1, 1), (6, 7)], [(0, 3), (1, 3)]:
        x, y = (rng.integers(0, 9, shape).astype(float) for shape in shapes)
        np.testing.assert_array_equal(program(x, y), f(x, y), strict=True)


def test_mlir_checks_what_python_has_read(target):
    def f(x):
        return x * int(x.shape[0]) if x.shape[1] > 2 else x

    program = target.compile(acc.jit(f).mlir(np.ones((2, 3))))
    assert program(np.ones((2, 5))).tolist() == [[2] * 5] * 2
    for shape in (3, 3), (2, 2):
        with pytest.raises(Exception, match=r"test_extents.py:\d+.*traced for extents"):
            program(np.ones(shape))


def test_looking_at_a_function_is_not_a_call(signatures):
    f = acc.jit(lambda x: x * 2, target="cpu")
    f.explain(np.ones(3))
    f.ptx(np.ones(4))
    f.mlir(np.ones(5))
    assert f.cache_info() == (0, 0, 0)
    f(np.ones(6))
    assert [*map(bound, signatures)] == [["3"], ["4"], ["6"]]


def test_explain_tells_of_the_copies_that_a_call_makes():
    table = np.ones(4)

    def step(state, x, rate, *rest):
        state["w"] -= rate * x * table + rest[0]

    misaligned = np.frombuffer(bytes(33), float, offset=1)
    arguments = {"w": np.ones(4)}, misaligned, 0.5, np.ones(4)
    lines = acc.jit(step, target="cpu").explain(*arguments).splitlines()
    assert [line for line in lines if line.startswith("The call")] == [
        "The call copies a result back into `state['w']`, which the function updates.",
        "The call copies `x` before the program runs, since it is not aligned.",
    ]
    on_gpu = acc.jit(step, target="cuda")
    uploaded = re.findall(r"copies (.*) from the host to the GPU", on_gpu.explain(*arguments))
    assert uploaded == ["`state['w']`", "`x`", "`rest[0]`", "a captured array of shape (4,)"]
    assert ".entry" in on_gpu.ptx(*arguments)
    assert arguments[0]["w"].tolist() == [1] * 4
