"""Ops on arrays inside scalar functions, and batches whose members take different paths."""

import functools
import re

import numpy as np
import pytest
from test_gradients import check_derivatives, close, normal, share

import acc

N = 7
P, A, X = normal((N, 3), (N, 5), (5,))


def by_rows(f, *shape):
    """`acc.generate`, as a loop."""
    return np.array([f(*index) for index in np.ndindex(*shape)]).reshape(shape)


def loop(start, stop, body, state):
    for turn in range(start, stop):
        state = body(turn, state)
    return state


def repeat(test, body, state):
    while test(state):
        state = body(state)
    return state


class Plain:
    generate = staticmethod(lambda shape, f: by_rows(f, *shape))
    map = staticmethod(lambda f, x: by_rows(lambda *i: f(x[i]), *x.shape))
    cond = staticmethod(lambda test, first, second: first() if test else second())
    fori_loop, while_loop = staticmethod(loop), staticmethod(repeat)

    def __getattr__(self, name):
        return getattr(np, name)


def square(d):
    return (d * d).sum()


def softmax(xp, row):
    weights = xp.exp(row - row.max())
    return weights / weights.sum()


def scratch(xp, row):
    own = xp.zeros(5)
    own[1:] = row[:-1]
    own[0] = row[-1] * 2
    return own @ row


CASES = {
    "distances": lambda xp, p, a, x: xp.generate((N, N), lambda i, j: square(p[i] - p[j])),
    "product": lambda xp, p, a, x: xp.generate((N,), lambda i: a[i] @ x),
    "invariant": lambda xp, p, a, x: xp.map(lambda v: v / square(x), a),
    "polynomial": lambda xp, p, a, x: xp.map(lambda v: (x * v ** xp.arange(5)).sum(), p),
    "rank_0": lambda xp, p, a, x: xp.generate((), lambda: square(a[1] + x)),
    "softmax": lambda xp, p, a, x: xp.generate((N,), lambda i: softmax(xp, a[i])[2]),
    "sorted": lambda xp, p, a, x: xp.generate((N,), lambda i: xp.sort(a[i] * x)[2]),
    "scanned": lambda xp, p, a, x: xp.generate((N,), lambda i: xp.cumsum(a[i]).max()),
    "scratch": lambda xp, p, a, x: xp.generate((N,), lambda i: scratch(xp, a[i])),
    "twice": lambda xp, p, a, x: xp.generate(
        (N,), lambda i: xp.generate((N,), lambda j: xp.exp(-square(p[i] - p[j]))).sum()
    ),
    "in_a_loop": lambda xp, p, a, x: xp.generate(
        (N,), lambda i: xp.fori_loop(0, N, lambda j, s: s + xp.sqrt(square(p[i] - p[j]) + 1), 0.0)
    ),
    "carried": lambda xp, p, a, x: xp.generate(
        (N,), lambda i: square(xp.fori_loop(0, N, lambda j, s: s * 0.5 + p[j] * a[i, 0], p[i]))
    ),
    "uneven_loop": lambda xp, p, a, x: xp.generate(
        (N,), lambda i: square(xp.fori_loop(0, i, lambda j, s: s * 0.5 + p[j], p[i]))
    ),
    "uneven_while": lambda xp, p, a, x: xp.generate(
        (N,), lambda i: xp.while_loop(lambda s: square(s) < 9, lambda s: s * 1.5, p[i])[1]
    ),
    "branch": lambda xp, p, a, x: xp.generate(
        (N,), lambda i: xp.cond(i + 1 < N, lambda: square(a[i + 1] - a[i]), lambda: x[0])
    ),
    "branch_of_arrays": lambda xp, p, a, x: xp.generate(
        (N,), lambda i: square(xp.cond(i + 1 < N, lambda: a[i + 1] * x, lambda: -a[i]))
    ),
    "triangle": lambda xp, p, a, x: xp.generate((N,), lambda i: square(a[:i] * x)),
    "ragged_softmax": lambda xp, p, a, x: xp.generate(
        (N,), lambda i: softmax(xp, a[: i + 1, 1]) @ p[: i + 1, 0]
    ),
    "ragged_sort": lambda xp, p, a, x: xp.generate((N,), lambda i: xp.sort(a[: i + 1, 1])[i // 2]),
    "joined": lambda xp, p, a, x: xp.generate(
        (N,), lambda i: square(xp.concatenate([a[i, : i % 3], p[i]]).reshape(1, -1).T)
    ),
}
ONE_KERNEL = ["distances", "product", "twice", "in_a_loop", "branch", "triangle", "ragged_softmax"]


def traced(name):
    return lambda *arrays: CASES[name](acc, *arrays)


@pytest.mark.parametrize("name", CASES)
def test_against_loops(jit, target, name):
    share(target, CASES, name)
    close(jit(traced(name))(P, A, X), CASES[name](Plain(), P, A, X))


@pytest.mark.parametrize("name", ["softmax", "in_a_loop", "triangle", "branch_of_arrays"])
def test_derivatives(name):
    check_derivatives(functools.partial(acc.jit, target="cpu"), traced(name), (P, A, X))


@pytest.mark.parametrize("name", ONE_KERNEL)
def test_one_kernel(name):
    plan = acc.jit(traced(name), target="cuda").explain(P, A, X)
    assert "kernels: 1, temporary arrays: 0" in plan


def test_the_plan_of_a_batch_by_hand():
    def strategies(f):
        plan = acc.jit(f, target="cuda").explain(*normal((3000, 4000), (4000,)))
        return re.findall(r"strategy[^(]*", plan)

    nested = strategies(lambda a, x: acc.generate(a.shape[:1], lambda i: (a[i] * x).max()))
    assert nested == strategies(lambda a, x: (a * x).max(1)) != []


def test_other_functions_take_ops_on_arrays(jit):
    def f(a, x):
        blurred = acc.stencil(lambda w: (w[-1] * x).sum() + (w[1] * acc.sort(x))[0], a[:, 0])
        return acc.filter(lambda v: (v > x).sum() > 1, blurred)

    column = np.pad(A[:, 0], 1, "edge")
    expected = column[:-2] * X.sum() + column[2:] * X.min()
    close(jit(f)(A, X), expected[(expected[:, None] > X).sum(1) > 1])


def test_an_op_that_stores_is_refused_there():
    with pytest.raises(RuntimeError, match=r"test_nesting.py.*store nothing"):
        acc.jit(lambda x: acc.filter(lambda v: acc.sort(v * x)[0] > 0, x))(X)


@pytest.mark.parametrize(
    ("f", "error"),
    [
        (lambda a, x: acc.generate((8,), lambda i: a[i].sum()), IndexError),
        (lambda a, x: acc.generate((7,), lambda i: (a[:i, 0] * x[:2]).sum()), ValueError),
        (lambda a, x: acc.generate((7,), lambda i: a[:i].max()), ValueError),
    ],
)
def test_inner_checks(jit, f, error):
    with pytest.raises(error, match=r"test_nesting\.py"):
        jit(f)(A, X)


def test_members_that_take_other_paths(jit):
    def halve(row, steps):
        row = acc.cond(steps > 0, lambda: row / (4 // steps), lambda: -row)
        return acc.fori_loop(0, steps, lambda k, r: acc.cumsum(r), row)

    steps = np.array([0, 3, 1, 0, 2, 4, 1])
    expected = [
        loop(0, n, lambda k, r: np.cumsum(r), row / (4 // n) if n else -row)
        for row, n in zip(A, steps, strict=True)
    ]
    batched = jit(acc.vmap(halve))
    close(batched(A, steps), expected)
    close(batched(A, steps * 0), -A)


def test_an_empty_batch_keeps_its_extents(jit):
    f = jit(acc.vmap(lambda r: acc.cond(r[0] > 0, lambda: r, lambda: -r)))
    assert f(A[:0]).shape == (0, 5)


def test_uneven_folds_are_accurate_and_share_ties(jit):
    x = np.full(300_000, 0.1, np.float32)
    close(jit(lambda x: acc.generate(2, lambda i: x[i:].sum()))(x), [x.sum(), x[1:].sum()], 2e-5)
    slopes = jit(acc.grad(lambda x: acc.generate(2, lambda i: x[i:].max()).sum()))
    close(slopes(np.array([2.0, 2, 1, 2])), [1 / 3, 5 / 6, 0, 5 / 6])


def test_custom_derivatives_inside(jit):
    norm = acc.custom_vjp(square)
    norm.defvjp(lambda r: (norm(r), r), lambda r, g: (g * acc.sign(r),))
    close(
        jit(acc.grad(lambda x: acc.generate(3, lambda i: norm(x[i:])).sum()))(X[:3] ** 2), [1, 2, 3]
    )
    close(jit(acc.grad(lambda a: acc.generate(N, lambda i: norm(a[i])).sum()))(A), np.sign(A))


def test_a_scatter_combines_with_a_total(jit):
    def f(x, w):
        return acc.permute(lambda a, b: a + b + w.sum(), acc.zeros(2), acc.arange(5) % 2, x)

    close(jit(f)(X, P), [X[::2].sum() + 3 * P.sum(), X[1::2].sum() + 2 * P.sum()])


def test_map_accum_takes_its_results_as_they_come(jit):
    x = np.array([0.5, 0.25, 0.125])
    close(jit(lambda x: acc.map_accum(lambda c, v: (c + v, c), 0, x)[1])(x), [0, 0.5, 0.75])
    heads = jit(lambda x, counts: acc.map_accum(lambda c, k: (c, x[:k]), 0.0, counts)[1])
    close(heads(x, np.array([2, 2])), [x[:2], x[:2]])
    with pytest.raises(ValueError, match="changes from 2 to 1"):
        heads(x, np.array([2, 1]))
