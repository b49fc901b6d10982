"""Loops over single elements, which run as kernels.

ACC_LOOPS=N tries N random nests.
"""

import os
import random

import numpy as np
import pytest
from test_gradients import close, normal, share

import acc

SEEDS = range(int(os.environ.get("ACC_LOOPS", "12")))


class Traced:
    @staticmethod
    def each(start, stop, body):
        acc.fori_loop(start, stop, lambda i, _: (body(i), 0)[1], 0)

    @staticmethod
    def when(test, body):
        acc.cond(test, lambda: (body(), 0)[1], lambda: 0)


class Plain:
    @staticmethod
    def each(start, stop, body):
        for i in range(start, stop):
            body(i)

    @staticmethod
    def when(test, body):
        if test:
            body()


def product(c, a, b):
    out, n = a * 0, a.shape[0]

    def add(i, j, k):
        out[i, j] += a[i, k] * b[k, j]

    c.each(0, n, lambda i: c.each(0, n, lambda j: c.each(0, n, lambda k: add(i, j, k))))
    return out


def seidel(c, a, b):
    a, n = a.copy(), a.shape[0]

    def relax(i, j):
        a[i, j] = (a[i - 1, j] + a[i, j - 1] + a[i + 1, j] + b[i, j]) / 4

    c.each(1, n - 1, lambda i: c.each(1, n, lambda j: relax(i, j)))
    return a


def bubble(c, a, b):
    x, n = a[0].copy(), a.shape[0]

    def swap(j):
        x[j], x[j + 1] = x[j + 1], x[j]

    c.each(0, n, lambda i: c.each(0, n - 1 - i, lambda j: c.when(x[j] > x[j + 1], lambda: swap(j))))
    return x


def rows(c, a, b):
    """Only the inner loop has independent turns."""
    a, n = a.copy(), a.shape[0]

    def step(i, j):
        a[j, 0] = a[j, 0] * 0.5 + b[i, j]
        a[j, 1] += a[j, 0]

    c.each(0, n, lambda i: c.each(0, n, lambda j: step(i, j)))
    return a


@pytest.mark.parametrize("f", [product, seidel, bubble, rows])
def test_against_python(jit, f):
    traced = jit(lambda a, b: f(Traced, a, b))
    for n in (2, 9, 35):
        a, b = normal((n, n), (n, n))
        close(traced(a, b), f(Plain, a, b))


def explain(f, n, target_name="cuda"):
    return acc.jit(lambda a, b: f(Traced, a, b), target=target_name).explain(
        *normal((n, n), (n, n))
    )


@pytest.mark.parametrize("target_name", ["cpu", "cuda"])
@pytest.mark.parametrize("f", [product, seidel, bubble])
def test_no_launch_for_each_turn(f, target_name):
    plan = explain(f, 9, target_name)
    assert "in a loop" not in plan
    assert "  loop at " in plan


def test_long_inner_loops_are_launched():
    assert "in a loop" in explain(rows, 64)
    assert "in a loop" not in explain(rows, 8)


def test_scalars_and_while(jit):
    def bisect(x, wanted):
        def halve(ends):
            middle = (ends[0] + ends[1]) // 2
            is_less = x[middle] < wanted
            return acc.where(is_less, middle + 1, ends[0]), acc.where(is_less, ends[1], middle)

        total = acc.fori_loop(0, x.shape[0], lambda i, s: s * 0.5 + x[i], x[0])
        return acc.while_loop(lambda ends: ends[0] < ends[1], halve, (0, x.shape[0]))[0], total

    x = np.sort(normal((50,))[0])
    place, total = jit(bisect)(x, 0.25)
    assert int(place) == np.searchsorted(x, 0.25)
    close(total, x[0] * 0.5**50 + x @ 0.5 ** np.arange(49, -1, -1))


def test_a_bad_index_names_its_line(jit):
    def f(x):
        x = x.copy()

        def shift(i):
            x[i] = x[i + 1]

        Traced.each(0, x.shape[0], shift)
        return x

    with pytest.raises(IndexError, match=rf"py:{f.__code__.co_firstlineno + 4}:.*index 5"):
        jit(f)(np.ones(5))


def random_nest(seed):
    """Statements on two matrices. Most subscripts are the counters, so many turns are apart."""
    rng = random.Random(seed)

    def place(depth):
        def subscript(axis):
            usual = rng.random() < 0.75
            counter = min(axis, depth - 1) if usual else rng.randrange(depth)
            shift, flips = (0, False) if usual else (rng.randint(-1, 1), rng.random() < 0.3)
            return lambda at, n: (n - 1 - at[counter] if flips else at[counter]) + shift

        array, row, column = rng.randrange(2), subscript(0), subscript(1)
        return lambda arrays, at, n: (arrays[array], (row(at, n), column(at, n)))

    def statement(depth):
        kind = rng.choice(["loop"] * (6 - 2 * depth) + ["store"] * 2 + ["swap", "branch"])
        if kind == "loop" or not depth:
            inner, is_short = block(depth + 1), depth and rng.random() < 0.3
            return lambda c, arrays, at, n: c.each(
                1, at[-1] if is_short else n - 1, lambda i: inner(c, arrays, (*at, i), n)
            )
        places, inner = [place(depth) for _ in range(3)], kind == "branch" and statement(depth)

        def run(c, arrays, at, n):
            (x, i), (y, j), (z, k) = (each(arrays, at, n) for each in places)
            if inner:
                c.when(x[i] > y[j], lambda: inner(c, arrays, at, n))
            elif kind == "swap":
                x[i], y[j] = y[j], x[i]
            else:
                x[i] = y[j] * 0.5 - z[k] * 0.25

        return run

    def block(depth):
        parts = [statement(depth) for _ in range(rng.randint(1, 2))]
        return lambda *context: [part(*context) for part in parts]

    nest = statement(0)

    def f(c, a, b):
        arrays = [a.copy(), b.copy()]
        nest(c, arrays, (), a.shape[0])
        return arrays[0] + arrays[1] * 3 + a

    return f


@pytest.mark.parametrize("seed", SEEDS)
def test_random_nest(jit, target, seed):
    share(target, SEEDS, seed)
    f, n = random_nest(seed), (7, 36)[seed // 6 % 2]
    a, b = normal((n, n), (n, n))
    close(jit(lambda a, b: f(Traced, a, b))(a, b), f(Plain, a, b))


def eliminate(c, a, b):
    a = a.copy()

    def step(k):
        pivot = k + abs(a[k:, k]).argmax()
        a[[k, pivot]] = a[[pivot, k]]
        a[k + 1 :, k:] -= (a[k + 1 :, k] / a[k, k])[:, None] * a[k, k:]
        a[k, k + 1 :] += a[k, k:-1] * b[0, 0]

    c.each(0, a.shape[0] - 1, step)
    return a


def test_slices_are_updated_where_they_lie(jit):
    """The last statement reads its neighbours, so it still needs a temporary."""
    a, b = normal((37, 37), (1, 1))
    close(jit(lambda a, b: eliminate(Traced, a, b))(a, b), eliminate(Plain, a, b), 1e-6)


def test_no_block_is_stored():
    plan = explain(eliminate, 40)
    assert "updates a copy" not in plan[plan.index("in a loop") :]
    assert plan.count("temporary tensor<?x?x") == 1  # The two rows that are swapped.


@pytest.mark.parametrize("writes", [False, True])
def test_an_assertion_is_kept(jit, writes):
    def f(x):
        y = x + 1
        for i in range(len(x)):
            if writes:
                y[i] = y[i] * 2
            assert x[i] > 0
        return y

    with pytest.raises((AssertionError, ValueError)):
        jit(f)(np.array([3.0] * 40 + [-5]))
