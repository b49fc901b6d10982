"""What cannot be staged happens as often as in Python, or is refused with its line."""

import functools
import inspect
import itertools
import random
import types

import numpy as np
import pytest

import acc

from .agreement import agree, assert_same, loops_in

X = np.array([3.0, -1, 4, 1, -5, 9])


def jit(function):
    return acc.jit(function, target="cpu")


def noisy(source):
    def f(x):
        for _ in range(20):
            x = x / 2 + source()
        return x

    return f


class Ticker:
    def __init__(self):
        self.ticks = 0

    @property
    def next(self):
        self.ticks += 1
        return self.ticks


class Noise:
    def __init__(self):
        self.rng = np.random.default_rng(0)

    def __getitem__(self, _):
        return self.rng.random()

    @property
    def shared(self):
        return np.random.rand()


def generated():
    numbers = (k * k for k in itertools.count())
    return lambda: next(numbers)


def seeded(seed, draw):
    seed(0)
    return draw


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.random.default_rng(0).normal,
        lambda: seeded(np.random.seed, lambda: np.random.rand(6)),
        lambda: random.Random(0).random,
        lambda: itertools.count().__next__,
        lambda: list(range(99)).pop,
        lambda: (lambda ticker: lambda: ticker.next)(Ticker()),
        lambda: eval("lambda: rng.random()", {"rng": random.Random(0)}),
        generated,
        lambda: seeded(np.random.seed, functools.partial(lambda noise: noise.shared, Noise())),
        lambda: functools.partial(lambda noise: noise[0], Noise()),
    ],
)
def test_each_turn_draws_its_own_number(make):
    compiled = jit(noisy(make()))
    found = [compiled(X), compiled(X)]
    plain = noisy(make())
    assert_same(found, [plain(X), plain(X)])


def test_printing_happens_once_a_turn(capsys):
    def f(x, n):
        for i in range(n):
            x = x + 1
            if i % 5 == 0:
                print(i, end=" ")
        return x

    assert_same(jit(f)(X, 12), X + 12)
    assert capsys.readouterr().out == "0 5 10 "


def test_state_that_outlives_the_call_holds_numbers():
    state, cache, outer = types.SimpleNamespace(t=0.0), {}, np.zeros(2)

    def f(x):
        if "ramp" not in cache:
            cache["ramp"] = np.arange(len(x))
        for _ in range(20):
            x, state.t = x + cache["ramp"], state.t + 0.5
        for i in range(20):
            outer[i % 2] += 1
        return x

    compiled = jit(f)
    assert_same([compiled(X), compiled(X)], [X + 20 * np.arange(6)] * 2)
    assert (state.t, type(cache["ramp"]), outer.tolist()) == (20, np.ndarray, [20, 20])


def appends(x):
    found = []
    for v in x:
        if v > 0:  # here
            found.insert(0, v)
    return found


def prints(x):
    while x.sum() > 1:
        print("halving")  # here
        x = x / 2


def differs_in_rank(x):
    return x if x[0] > 0 else 0.0  # here


def differs_in_dtype(x):
    if x[0] > 0:  # here
        x = x.astype(np.float32)
    return x


def updates_one_of_two(x):
    y = x * 2
    z = x if x[0] > 0 else y  # here
    z += 1
    return y


def updates_what_was_chosen(x):
    y, best = x * 2, x * 0
    while y[0] < 99:
        if y[0] < 9:  # here
            best = y
        y += 1
    return best


def changes_a_chosen_list(x):
    first, second = [x], [-x]
    chosen = first if x[0] > 0 else second  # here
    chosen[0] = x * 2
    return first


def recurses(x):
    return recurses(x / 2) if x[0] > 1 else x  # here


def reads_what_is_unbound(x):
    if x[0] < 0:
        y = x
    return y  # here


def asserts(x):
    for v in x:
        assert v > -2, f"{v:.1f} is too small"  # here


def raises(x):
    if x.min() > 0:  # here
        x = x + 1
    else:
        raise ArithmeticError("not positive")
    return x


def rounds_an_integer(x):
    return max(x.astype(int)[0] + 2**60, x[1])  # here


def leaves_the_array(x):
    for i in range(99):
        x[i] = 0  # here


def leaves_the_domain(x):
    import math

    return math.sqrt(x[1])  # here


@pytest.mark.parametrize(
    ("function", "kind", "text"),
    [
        (appends, acc.TraceError, "change a list's length only"),
        (prints, acc.TraceError, "calls print"),
        (differs_in_rank, acc.TraceError, "array of rank 1 on one path.*a number"),
        (differs_in_dtype, acc.TraceError, "`x` is of float32.*float64"),
        (updates_one_of_two, acc.TraceError, "may or may not be the same"),
        (updates_what_was_chosen, acc.TraceError, "may or may not be the same"),
        (changes_a_chosen_list, acc.TraceError, "chooses between lists"),
        (recurses, acc.TraceError, "recursive"),
        (reads_what_is_unbound, ValueError, "y is read, but has not been assigned"),
        (asserts, AssertionError, "assert v > -2"),
        (raises, ArithmeticError, "not positive"),
        (rounds_an_integer, OverflowError, "too large"),
        (leaves_the_array, IndexError, "6"),
        (leaves_the_domain, ValueError, "math domain"),
    ],
)
def test_errors_have_their_line(function, kind, text):
    lines, first = inspect.getsourcelines(function)
    (line,) = (first + k for k, each in enumerate(lines) if each.endswith("# here\n"))
    with pytest.raises(kind, match=rf"test_effects.py:{line}:\d+: error: .*{text}"):
        jit(function)(X.copy())


def test_checks_that_hold_cost_no_branch():
    compiled = agree(raises, (abs(X),))
    assert "scf.if" not in compiled.mlir(X)


def test_a_scalar_argument_is_fixed_only_if_python_needs_it():
    def unrolled(x, n, scale):
        return np.stack([x * k * scale for k in range(n)])

    def kept(x, n, scale):
        for k in range(n):
            x = x + k * scale
        return x

    calls = [(X, n, scale) for n, scale in [(2, 1.0), (2, 3.0), (3, 3.0), (2, 5.0)]]
    assert agree(unrolled, *calls).cache_info().traces == 2
    assert agree(kept, *calls).cache_info()[:2] == (1, 1)


def test_mlir_checks_a_fixed_argument(target):
    program = target.compile(jit(lambda x, n: sum([x] * n)).mlir(X, 2))
    assert program(X, 2).tolist() == (2 * X).tolist()
    with pytest.raises(Exception, match="traced for extents or numbers"):
        program(X, 3)


def test_guards_reach_into_loops_and_helpers():
    config, table = types.SimpleNamespace(rate=0.5), np.arange(6.0)

    def step(x, i):
        return x * config.rate + table[i % 6] if x[0] > 0 else -x

    def f(x):
        for i in range(50):
            x = step(x, i)
        return x + np.polyval(table + np.ones(6), 2)

    compiled = agree(f, (X,), (-X,))
    assert (compiled.cache_info().traces, loops_in(compiled, X)) == (1, 1)
    for config.rate, table[0] in (0.25, 0), (0.25, 7):
        assert_same(compiled(X), f(X))
