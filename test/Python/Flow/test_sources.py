"""A rewritten function is the one that Python has, with its scopes and defaults."""

import functools
import importlib.util

import numpy as np
import pytest

import acc

from .agreement import agree, assert_same, loops_in

X = np.array([3.0, -1, 4])
calls = 0


def load(path, source):
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_an_edited_file_is_not_what_runs(tmp_path):
    source = "def f(x):\n    for _ in range(20):\n        x = x + 1\n    return x\n"
    module = load(tmp_path / "edited.py", source)
    (tmp_path / "edited.py").write_text(source.replace("+", "-"))
    assert loops_in(agree(module.f, (X,)), X) == 0


def test_a_function_without_source_is_traced_as_it_is():
    agree(eval("lambda x: sum(x * k for k in range(5))"), (X,))
    with pytest.raises(acc.TraceError, match="source"):
        acc.jit(eval("lambda x: x if x[0] > 0 else -x"))(X)


def test_lambdas_on_one_line():
    for f in (lambda x: x if x[0] > 0 else -x), (lambda x: x if x[0] < 0 else -x):
        agree(f, (X,))


def twice(function):
    @functools.wraps(function)
    def wrapper(x, **options):
        return function(function(x, **options), **options)

    return wrapper


def test_scopes_defaults_and_decorators():
    scale = 2

    @twice
    def step(x, shift=1, *rest, power: int = 2):
        """Has a docstring."""
        global calls
        y: np.ndarray = x
        for k in range(10):
            from math import pi

            if y[0] > pi:
                y = y / scale**power
                del k
            else:
                y = y + shift + sum([k * k for k in range(3)]) + calls * 0
        return y

    def pairs(x):
        for k in range(2):
            yield x + k

    def f(x):
        total = 0
        for y in pairs(x):
            match y.ndim, y:
                case 1, vector if len(vector):
                    with np.errstate(all="ignore"):
                        total += functools.partial(step, power=1)(vector)
        try:
            return total
        finally:
            total += 1

    assert loops_in(agree(f, (X,)), X) == 4


def test_the_functions_that_acc_is_given(jit):
    def steps(v):
        count = 0
        while v > 1:
            v, count = v // 2 if v % 2 == 0 else 3 * v + 1, count + 1
        return count

    x = np.arange(1, 30)
    wanted = np.array([*map(steps, x)])
    assert_same(jit(lambda x: acc.map(steps, x))(x), wanted)
    assert_same(acc.vmap(jit(steps))(x), wanted)
    assert_same(jit(lambda x: acc.fori_loop(0, 1, lambda _, v: jit(steps)(v), x[6]))(x), wanted[6])


def test_a_closure_that_outlives_the_trace_is_plain_python():
    kept = []

    def f(x):
        def total(items):
            s = 0
            for k, item in enumerate(items):
                if k and item > 0:
                    s += max(item, len(items))
            return s

        kept.append(total)
        return x

    acc.jit(f, target="cpu")(X)
    assert kept[0]([9, 1, -1, 7]) == 11
