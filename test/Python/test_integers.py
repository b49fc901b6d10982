"""Python's integers keep their meaning in a jitted function, or the call raises."""

import itertools
import operator
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import acc
from acc._trace import ranges

BYTES = np.array([0, 100, 250], np.uint8)
EDGES = [0, 1, -1, 2, -3, 63, 64, 300, 3_000_000, 2**32, 2**53 + 1, 2**62, 2**63 - 1, -(2**63)]
OPERATORS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "left_shift": operator.lshift,
    "right_shift": operator.rshift,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
}


def exactly(f, a, b):
    """Python's result, or None if it is not an integer of 64 bits."""
    if f in (operator.pow, operator.lshift) and b > 1000:
        b = 1000 + b % 2
    try:
        result = f(a, b)
    except (ValueError, ZeroDivisionError):
        return None
    return result if isinstance(result, int) and -(2**63) <= result < 2**63 else None


@pytest.mark.parametrize("in_kernel", [False, True])
def test_arithmetic_is_exact_or_raises(jit, in_kernel):
    functions = [*OPERATORS.values(), lambda a, _: -a, lambda a, _: abs(a), lambda a, _: a**3]

    def choose(which, a, b, first=0):
        if first == len(functions):
            return 0
        own, rest = lambda: functions[first](a, b), lambda: choose(which, a, b, first + 1)
        return acc.cond(which == first, own, rest)

    compiled = jit(lambda *a: acc.generate((), lambda: choose(*a)) if in_kernel else choose(*a))
    for (which, f), a, b in itertools.product(enumerate(functions), EDGES, EDGES):
        try:
            found = compiled(which, a, b).item()
        except (OverflowError, ValueError, ZeroDivisionError):
            found = None
        assert found == exactly(f, a, b), (f, a, b)


@settings(max_examples=500)
@given(st.sampled_from(list(OPERATORS)), *[st.lists(st.sampled_from(EDGES), min_size=3)] * 2)
def test_ranges_hold_the_results(name, firsts, seconds):
    found = ranges.RULES[name](*(ranges.Range(min(xs), max(xs)) for xs in (firsts, seconds)))
    for a, b in itertools.product(firsts, seconds):
        result = exactly(OPERATORS[name], a, b)
        assert result is None or found.low <= result <= found.high


@pytest.mark.parametrize(
    ("f", "n"),
    [
        (lambda x, n: x // n, 260),
        (lambda x, n: x + n, -1),
        (lambda x, n: x.astype(np.int32) * n, 10**10),
        (lambda x, n: x.astype(np.uint64) * n, -1),
        (lambda x, n: x * (x.shape[0] * n), 100),
        (lambda x, n: 1 / n**3, 3_000_000),
        (lambda x, n: acc.full(3, n, np.uint8), 256),
        (lambda x, n: acc.fold(acc.add, x, n), 256),
        (lambda x, n: acc.clip(x, n, None), 256),
        (lambda x, n: acc.generate(n, lambda i: x[0] + i), 257),
        (lambda x, n: acc.fori_loop(0, n, lambda i, y: y + i, x), 257),
        (lambda x, n: acc.fori_loop(1, n, lambda i, p: p * i, 1), 22),
        (lambda x, n: acc.map(lambda v: acc.fori_loop(1, n, lambda i, p: p * i, 1), x), 22),
        (lambda x, n: acc.fori_loop(0, 2, lambda i, s: s + 1, n), sys.maxsize - 1),
        (lambda x, n: acc.repeat(acc.ones(4), n), 2**62 + 1),
    ],
)
def test_what_does_not_fit_raises(jit, f, n):
    compiled = jit(f)
    compiled(BYTES, 2)
    with pytest.raises(OverflowError, match=r"test_integers.py:\d+.*Python integer"):
        compiled(BYTES, n)


def test_a_branch_that_is_not_taken_does_not_raise(jit):
    compiled = jit(lambda x, n: acc.map(lambda v: acc.cond(n < 9, lambda: v + n, lambda: v), x))
    assert compiled(BYTES, 1000).tolist() == [0, 100, 250]


def test_clip_and_comparisons_are_exact(jit):
    def f(xp, x, n):
        clipped = xp.clip(x, 0, n), xp.clip(x, -n, x.shape[0] * 100), xp.clip(x, -1, 300)
        wide = x.astype(np.uint64)
        compared = x < n, x == n - 200, wide > -n, x < 2**70, wide > -(2**70), n < 2**63
        return *clipped, xp.clip(wide, -n, 2**70), xp.clip(x, -n, 200.5), *compared

    for found, wanted in zip(
        jit(lambda *a: f(acc, *a))(BYTES, 300), f(np, BYTES, 300), strict=True
    ):
        np.testing.assert_array_equal(np.asarray(found), wanted, strict=True)


def test_an_int_and_a_float_compare_exactly(jit):
    def f(n, c):
        return n == c, n < c, c < n, n >= c

    compiled = jit(f)
    for n, c in itertools.product(EDGES, [*map(float, EDGES), 0.5, np.inf, np.nan]):
        assert tuple(x.item() for x in compiled(n, c)) == f(n, c)


def test_pythons_bools_and_powers(jit):
    def f(n, c):
        return (n > 0) + (n > 1), (n > 0) - (n < 0), -(c > 0), n + True, n**-1, (n > 0) & (c > 1)

    found = [x.item() for x in jit(f)(2, 0.5)]
    assert [(x, type(x)) for x in found] == [(x, type(x)) for x in f(2, 0.5)]


def test_indices_wrap_as_int64(jit):
    def f(i):
        mixed = i * 6364136223846793005 + 1
        return mixed % 1000, mixed // 7, mixed >> 60, acc.maximum(mixed, 0) % 9

    found = jit(lambda n: acc.generate(n, f))(4)
    assert found[0].tolist() == [1, 6, 395, 400]
    mixed = np.arange(4) * 6364136223846793005 + 1
    np.testing.assert_array_equal(found[1:], [mixed // 7, mixed >> 60, mixed.clip(0) % 9])


def test_ordinary_kernels_gain_no_checks():
    def f(x, n):
        def escape(i, j):
            def step(state):
                return state[0] + 1, state[1] * 2

            total = acc.fori_loop(0, n, lambda k, s: s + x[i, k + 1], 0)
            return acc.while_loop(lambda s: s[1] < 9, step, (0, total))[0] + i * n + j

        near = acc.generate(x.shape[0], lambda i: x[i, 0] * (i < n - 1) * n)
        return x / n, x[1:] + x[:-1], x.mean(), acc.generate(x.shape, escape), near

    text = acc.jit(f).mlir(np.ones((3, 3), np.int32), 2)
    assert "acc.guard" not in text
